"""Asks a server which models it has, and what is in force for one of them."""

import re
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from mm_tui.config.scalars import MAX_NUMBER
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.failures import Failure
from mm_tui.providers.wire.fields import dig
from mm_tui.values.words import printable
lazy from mm_tui.providers.transport import Transport

# Where lists of models give the context size: vLLM, OpenRouter, Mistral, llama.cpp, Docker, Groq.
_SIZE_FIELDS = [
    ("max_model_len",),
    ("top_provider", "context_length"),
    ("context_length",),
    ("max_context_length",),
    ("meta", "n_ctx"),
    ("dmr", "context_window"),
    ("context_window",),
]


class Facts(Struct, frozen=True):
    context_window: int | None = None
    takes_tools: bool = True
    longest_reply: int | None = None
    parameters: int | None = None


class Prober:
    """Raises `ModelError` if the server is down or refuses the key. A page that it lacks tells nothing."""

    def __init__(self, transport: Transport, endpoint: Endpoint) -> None:
        self._transport, self._endpoint = transport, endpoint

    async def model_names(self) -> list[str]:
        """Those that can chat, the loaded ones first."""
        listed = _items(await self._page(f"{self._endpoint.url}/models"), "data")
        names = [name for entry in listed if isinstance(name := dig(entry, "id"), str) and name]
        names = [name for name in names if name == printable(name) and not re.search("embed|rerank", name.lower())]
        if self._endpoint.preset.probe == "ollama" and len(names) > 1:
            loaded = [dig(entry, "name") for entry in await self._loaded_by_ollama()]
            names.sort(key=lambda name: name not in loaded)
        return names

    async def facts(self, model: str) -> Facts:
        endpoint = self._endpoint
        match endpoint.preset.probe:
            case "list":
                entry = await self._entry(model)
                return await self._llamacpp(model) if dig(entry, "owned_by") == "llamacpp" else Facts(_listed(entry))
            case "llamacpp":
                return await self._llamacpp(model)
            case "ollama":
                return await self._ollama(model)
            case "lmstudio":  # `max_context_length` is the model's limit, not the size that it was loaded with
                models = _items(await self._page(f"{endpoint.root}/api/v1/models"), "models")
                loaded = [*_items(entry, "loaded_instances") for entry in models]
                return Facts(_size(dig(_named(loaded, "id", model), "config", "context_length")))
            case "dmr":
                engines = endpoint.url.partition("/engines")[0] + "/engines"
                settings = await self._page(f"{engines}/_configure?model={quote(model, safe='')}")
                configured = _size(dig(_named(_items(settings), "Model", model), "Config", "context-size"))
                return Facts(configured or _listed(await self._entry(model)))
            case "anthropic":
                page = await self._page(f"{endpoint.url}/models/{quote(model)}")
                return Facts(_size(dig(page, "max_input_tokens")), longest_reply=_size(dig(page, "max_tokens")))
            case "gemini":  # only its native API tells, and that takes the key in another header
                url = f"{endpoint.url.removesuffix('/openai')}/models/{quote(model.removeprefix('models/'))}"
                return Facts(_size(dig(await self._page(url, {"x-goog-api-key": endpoint.key()}), "inputTokenLimit")))
            case "nowhere":
                return Facts()

    async def _llamacpp(self, model: str) -> Facts:
        props = await self._page(f"{self._endpoint.root}/props?model={quote(model, safe='')}")
        size = _size(dig(props, "default_generation_settings", "n_ctx"))
        # Some templates list the tools and leave out the calls, so that the model never sees what it has asked.
        abilities = [dig(props, "chat_template_caps", name) for name in ("supports_tools", "supports_tool_calls")]
        return Facts(size, takes_tools=False not in abilities)

    async def _ollama(self, model: str) -> Facts:
        """The size in force is known once the model is loaded. `model_info` has only the size it was trained on."""
        shown = await self._transport.ask(f"{self._endpoint.root}/api/show", {"model": model})
        loaded = _size(dig(_named(await self._loaded_by_ollama(), "name", model), "context_length"))
        parameter = re.search(r"^num_ctx +(\d{1,9})\b", str(dig(shown, "parameters")), re.MULTILINE)
        capabilities = _items(shown, "capabilities")
        return Facts(
            loaded or _size(parameter and int(parameter[1])),
            takes_tools=not capabilities or "tools" in capabilities,
            parameters=_size(dig(shown, "model_info", "general.parameter_count")),
        )

    async def _loaded_by_ollama(self) -> list[Any]:
        return _items(await self._page(f"{self._endpoint.root}/api/ps"), "models")

    async def _entry(self, model: str) -> Any:
        listed = _items(await self._page(f"{self._endpoint.url}/models"), "data")
        return _named(listed, "id", model) or (listed[0] if len(listed) == 1 else None)

    async def _page(self, url: str, credentials: dict[str, str] | None = None) -> Any:
        try:
            return await self._transport.ask(url, credentials=credentials)
        except Failure as failure:
            if failure.status in (400, 404, 405, 501):
                return None
            raise


def _items(page: Any, *keys: str) -> list[Any]:
    return found if isinstance(found := dig(page, *keys), list) else []


def _named(entries: list[Any], key: str, model: str) -> Any:
    """Ollama and Docker add a tag to a name that has none, and Docker its registry."""
    spellings = [prefix + model + tag for prefix in ("", "docker.io/") for tag in ("", ":latest")]
    return next((entry for entry in entries if dig(entry, key) in spellings), None)


def _listed(entry: Any) -> int | None:
    return next(filter(None, (_size(dig(entry, *keys)) for keys in _SIZE_FIELDS)), None)


def _size(value: Any) -> int | None:
    return value if type(value) is int and 0 < value <= MAX_NUMBER else None
