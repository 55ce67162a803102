# OpenRouter: any of its models that takes tools. The key is read from OPENROUTER_API_KEY.
provider: openrouter
model: anthropic/claude-sonnet-5
# sampling: {reasoning: {effort: high}}
