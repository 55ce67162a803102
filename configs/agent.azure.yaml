# Azure OpenAI. The model is the name of your deployment.
provider: azure
baseUrl: https://RESOURCE.openai.azure.com/openai/v1
apiKeyEnv: AZURE_OPENAI_API_KEY
model: gpt-6.2-sol
