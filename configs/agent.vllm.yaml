# vLLM. mm asks it for the model's name and context size.
#
#   vllm serve MODEL --enable-auto-tool-choice --tool-call-parser PARSER
provider: vllm
# baseUrl: http://127.0.0.1:8000/v1
# apiKeyEnv: VLLM_API_KEY     # name it whenever you set baseUrl and the server wants a key
