"""Where each provider is, and how it differs from the others."""

from typing import Any, Literal

from msgspec import Struct, field

from mm_tui.config.schema import Effort, ProviderName

Probe = Literal["list", "llamacpp", "ollama", "lmstudio", "dmr", "anthropic", "gemini", "nowhere"]

_COUNT_TOKENS = {"stream_options": {"include_usage": True}}


class Preset(Struct, frozen=True, kw_only=True):
    base_url: str = ""
    protocol: Literal["chat", "responses", "anthropic"] = "chat"
    probe: Probe = "list"
    """Where it tells a model's context size."""
    hosted: bool = False
    maker: str = ""
    """Its name in the catalogue of prices and context sizes."""
    key_variable: str = ""
    key_header: str = ""
    """The header that holds the bare key, if that is no bearer token."""
    address_variable: str = ""
    """Its maker's SDKs take the address from this, so a key in the environment may be meant for a gateway."""
    address_suffix: str = ""
    """What those SDKs add to that address."""
    model: str = ""
    """What to offer, and to use if the agent file names none, where the server's list is too long to choose from."""
    how_to_start: str = "start it, or correct baseUrl in the agent file"
    how_to_find: str = "check model and baseUrl in the agent file"
    how_to_widen: str = "load the model with a larger context"

    extras: dict[str, Any] = field(default_factory=lambda: _COUNT_TOKENS)
    """Fields that improve a request. One that the server refuses by name is left out from then on."""
    extras_by_family: dict[str, dict[str, Any]] = field(default_factory=dict)
    """More of them, for models whose name starts with the key."""
    usual_effort: Effort | None = None
    """For a provider whose models may not reason at all unless they are told to."""
    sends_item_ids: bool = True
    call_ids: str = r"[\w-]{1,40}"
    """The ids that it accepts."""
    thought_field: Literal["", "reasoning_content", "reasoning"] = ""
    """The field in which it wants its own reasoning back."""
    needs_thought: bool = False
    """That field must be on every reply, even on another model's."""
    unsigned_call: dict[str, Any] | None = None
    """The `extra_content` for a call that has none, where calls must be signed."""
    roles_alternate: bool = False
    """A user message may only follow the model's."""
    native_tools: bool = True
    """If not, tools are described in the prompt and calls are read from the text."""
    sees_images: bool = True
    tags_in_text: bool = True
    """Its models may leave reasoning and calls in their text."""
    truncates_silently: bool = False
    swallows_calls: bool = False
    """A call that it cannot match to a tool comes back as an empty reply."""


PRESETS: frozendict[ProviderName, Preset] = frozendict(
    {
        "llamacpp": Preset(
            base_url="http://127.0.0.1:8080/v1",
            probe="llamacpp",
            key_variable="LLAMA_API_KEY",
            how_to_start="start it with llama-server -m MODEL.gguf, or correct baseUrl in the agent file",
            how_to_widen="start llama-server with -c 32768",
            thought_field="reasoning_content",
        ),
        "ollama": Preset(
            base_url="http://127.0.0.1:11434/v1",
            probe="ollama",
            how_to_start="start it with ollama serve",
            how_to_find="fetch the model with ollama pull, or name one from ollama list",
            how_to_widen="start Ollama with OLLAMA_CONTEXT_LENGTH=32768",
            truncates_silently=True,
            swallows_calls=True,
        ),
        "lmstudio": Preset(
            base_url="http://127.0.0.1:1234/v1",
            probe="lmstudio",
            key_variable="LM_API_TOKEN",
            how_to_start="start it with lms server start",
        ),
        "dmr": Preset(
            base_url="http://127.0.0.1:12434/engines/v1",
            probe="dmr",
            how_to_start="start Docker, and switch the port on with docker desktop enable model-runner --tcp 12434",
            how_to_find="fetch the model with docker model pull, or name one from docker model list",
            how_to_widen="run docker model configure --context-size 32768 MODEL",
            thought_field="reasoning_content",
        ),
        "vllm": Preset(
            base_url="http://127.0.0.1:8000/v1",
            key_variable="VLLM_API_KEY",
            how_to_start="start it with vllm serve MODEL --enable-auto-tool-choice --tool-call-parser PARSER",
            how_to_widen="start vLLM with a larger --max-model-len",
            thought_field="reasoning",
        ),
        "local": Preset(
            probe="llamacpp",
            how_to_start="send the prompt again to restart it",
            how_to_widen="raise contextWindow, or choose a model that was trained on a longer context",
            thought_field="reasoning_content",
        ),
        "openai-compatible": Preset(),
        "anthropic": Preset(
            base_url="https://api.anthropic.com/v1",
            protocol="anthropic",
            probe="anthropic",
            hosted=True,
            maker="anthropic",
            key_variable="ANTHROPIC_API_KEY",
            address_variable="ANTHROPIC_BASE_URL",
            address_suffix="/v1",
            model="claude-sonnet-5-6",
            extras={"cache_control": {"type": "ephemeral"}, "thinking": {"type": "adaptive", "display": "summarized"}},
            tags_in_text=False,
        ),
        "openai": Preset(
            base_url="https://api.openai.com/v1",
            protocol="responses",  # recent models refuse tools together with reasoning on chat completions
            probe="nowhere",
            hosted=True,
            maker="openai",
            usual_effort="medium",
            key_variable="OPENAI_API_KEY",
            address_variable="OPENAI_BASE_URL",
            model="gpt-6.2-sol",
            extras={"include": ["reasoning.encrypted_content"], "reasoning": {"summary": "auto"}},
            tags_in_text=False,
        ),
        "gemini": Preset(
            base_url="https://generativelanguage.googleapis.com/v1beta/openai",
            probe="gemini",
            hosted=True,
            maker="google",
            key_variable="GEMINI_API_KEY",
            address_variable="GOOGLE_GEMINI_BASE_URL",
            address_suffix="/v1beta/openai",
            model="gemini-flash-latest",
            unsigned_call={"google": {"thought_signature": "skip_thought_signature_validator"}},
            tags_in_text=False,
        ),
        "openrouter": Preset(
            base_url="https://openrouter.ai/api/v1",
            hosted=True,
            maker="openrouter",
            key_variable="OPENROUTER_API_KEY",
            model="anthropic/claude-sonnet-5",
            extras_by_family={"anthropic/": {"cache_control": {"type": "ephemeral"}}},
        ),
        "deepseek": Preset(
            base_url="https://api.deepseek.com",
            probe="nowhere",
            hosted=True,
            maker="deepseek",
            key_variable="DEEPSEEK_API_KEY",
            model="deepseek-v4-pro",
            thought_field="reasoning_content",
            needs_thought=True,
        ),
        "mistral": Preset(
            base_url="https://api.mistral.ai/v1",
            hosted=True,
            maker="mistral",
            key_variable="MISTRAL_API_KEY",
            model="mistral-medium-latest",
            extras={},  # it refuses fields that it does not know, and counts tokens unasked
            call_ids=r"[a-zA-Z0-9]{9}",
            roles_alternate=True,
        ),
        "azure": Preset(
            protocol="responses",
            probe="nowhere",
            hosted=True,
            maker="azure",
            usual_effort="medium",
            key_variable="AZURE_OPENAI_API_KEY",
            key_header="api-key",
            address_variable="AZURE_OPENAI_ENDPOINT",
            address_suffix="/openai/v1",
            how_to_find="set model to the name of a deployment, and check baseUrl in the agent file",
            extras={"include": ["reasoning.encrypted_content"], "reasoning": {"summary": "auto"}},
            tags_in_text=False,
        ),
        "groq": Preset(
            base_url="https://api.groq.com/openai/v1",
            hosted=True,
            maker="groq",
            key_variable="GROQ_API_KEY",
            model="openai/gpt-oss-120b",
        ),
        "xai": Preset(
            base_url="https://api.x.ai/v1",
            probe="nowhere",
            hosted=True,
            maker="x-ai",
            key_variable="XAI_API_KEY",
            model="grok-4.7",
            tags_in_text=False,
        ),
    }
)
