# Ollama. Its usual context of 4,096 tokens is too small for an agent:
#
#   OLLAMA_CONTEXT_LENGTH=32768 ollama serve
#   ollama pull qwen3.5:9b
provider: ollama
model: qwen3.5:9b
# baseUrl: http://127.0.0.1:11434/v1
