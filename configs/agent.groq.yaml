# Groq. The key is read from GROQ_API_KEY.
provider: groq
model: openai/gpt-oss-120b
