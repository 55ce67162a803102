# A llama-server that you start yourself. mm asks it for the model's name and context size.
#
#   llama-server -m MODEL.gguf -c 32768
provider: llamacpp
# baseUrl: http://127.0.0.1:8080/v1
# apiKeyEnv: LLAMA_API_KEY    # name it whenever you set baseUrl and the server wants a key
