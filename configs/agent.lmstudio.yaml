# LM Studio. Load a model with a context of 32,768 tokens or more, then:
#
#   lms server start
provider: lmstudio
# model: qwen/qwen3.5-9b      # else the first that the server lists
# baseUrl: http://127.0.0.1:1234/v1
