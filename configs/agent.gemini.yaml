# Google Gemini. The key is read from GEMINI_API_KEY.
provider: gemini
model: gemini-flash-latest
# sampling: {reasoning_effort: low}
