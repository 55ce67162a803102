# xAI. The key is read from XAI_API_KEY.
provider: xai
model: grok-4.7
