# OpenAI, through its Responses API. The key is read from OPENAI_API_KEY.
provider: openai
model: gpt-6.2-sol
# sampling: {reasoning: {effort: high, summary: auto}}
