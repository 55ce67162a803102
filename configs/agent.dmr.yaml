# Docker Model Runner. Run with: mm -config configs/agent.dmr.yaml
#
#   docker desktop enable model-runner --tcp 12434     (Docker Desktop only)
#   docker model pull ai/qwen3-coder
#   docker model configure --context-size 32768 ai/qwen3-coder
provider: dmr
model: ai/qwen3-coder
# From inside a container:
# baseUrl: http://model-runner.docker.internal/engines/v1
