# DeepSeek. The key is read from DEEPSEEK_API_KEY.
provider: deepseek
model: deepseek-v4-pro
# DeepSeek does not tell the context size. Without it, mm compacts only when a request is refused.
# contextWindow: 128000
