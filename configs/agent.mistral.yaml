# Mistral. The key is read from MISTRAL_API_KEY.
provider: mistral
model: mistral-medium-latest
