# mm starts and stops llama.cpp's llama-server, which must be on the PATH.
provider: local
# A Hugging Face name, downloaded once you agree (this one is 5.7 GB), or the path of a .gguf file.
model: unsloth/Qwen3.5-9B-GGUF:Q4_K_M
contextWindow: 32768
