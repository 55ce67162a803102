# OpenAI, through its Responses API. The key is read from OPENAI_API_KEY.
provider: openai
model: gpt-6.2-sol
# OpenAI does not tell the context size. Without it, mm compacts only when a request is refused.
# contextWindow: 272000
# sampling: {reasoning: {effort: high, summary: auto}}
