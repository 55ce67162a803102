# Anthropic, with prompt caching and adaptive thinking. The key is read from ANTHROPIC_API_KEY.
provider: anthropic
model: claude-sonnet-5-6
# sampling: {max_tokens: 64000}    # the longest reply; else 32,000
