# DeepSeek. The key is read from DEEPSEEK_API_KEY.
provider: deepseek
model: deepseek-v4-pro
