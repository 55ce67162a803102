"""The model that the user picked in mm, used where no agent file names one."""

from contextlib import suppress

import msgspec

from mm_tui.config.folders import make_private, state_folder
from mm_tui.config.schema import Config, ProviderName
from mm_tui.providers.presets import PRESETS
from mm_tui.values.errors import ModelError
from mm_tui.values.words import first_few
lazy from mm_tui.providers.discovery import discover

NO_MODEL = (
    "no model yet: start Ollama, llama.cpp, LM Studio or Docker Model Runner, or set a key such as ANTHROPIC_API_KEY; "
    "then pick one with /model, or name it with --provider and --model"
)


def ways_to_a_model() -> str:
    local = [f"  {name:11}{it.base_url}" for name, it in PRESETS.items() if it.base_url and not it.hosted]
    hosted = ", ".join(it.key_variable for it in PRESETS.values() if it.hosted and it.model)
    lines = ["No model server answers at its usual address. Start one, and type /model again:", *local]
    return "\n".join([*lines, f"Or start mm with one of these keys set: {hosted}."])


class Choice(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    provider: ProviderName
    model: str = ""
    base_url: str = ""

    def laid_over(self, config: Config) -> Config:
        if self.provider == config.provider and self.base_url in ("", config.base_url):
            window = config.context_window if self.model == config.model else None
            return msgspec.structs.replace(config, model=self.model, context_window=window)
        is_unchosen = not (config.provider or config.base_url)
        return msgspec.structs.replace(
            config,
            provider=self.provider,
            model=self.model,
            base_url=self.base_url,
            api_key_env="" if self.base_url else None,
            api_key_command="",
            headers={},
            context_window=config.context_window if is_unchosen else None,
            sampling=config.sampling if is_unchosen or self.provider == config.provider else {},
        )

    def remember(self) -> None:
        with suppress(OSError):
            (make_private(state_folder()) / "model.json").write_bytes(msgspec.json.encode(self))


def remembered() -> Choice | None:
    with suppress(OSError, ValueError):
        return msgspec.json.decode((state_folder() / "model.json").read_bytes(), type=Choice)
    return None


def with_remembered(config: Config) -> Config:
    """The model that the user picked last, if the agent file names no server."""
    if config.provider or config.base_url or not (earlier := remembered()):
        return config
    return msgspec.structs.replace(earlier, model=config.model or earlier.model).laid_over(config)


async def first_local(name: str) -> Choice:
    """The local model of that name, or any if it is empty. A hosted one is used only once the user has picked it."""
    offers = await at_hand()
    local = [found for found, hosted in offers if not hosted]
    if fitting := [found for found in local if name in ("", found.model)]:
        return fitting[0]
    if local:
        served = first_few([found.model for found in local], 10)
        raise ModelError(f"no local server has the model {name}; they have {served}. Or name its --provider")
    if offers:
        provider = offers[0][0].provider
        raise ModelError(
            f"no local model is running; to send your code to {provider}, choose it with /model or --provider"
        )
    raise ModelError(NO_MODEL)


async def at_hand() -> list[tuple[Choice, bool]]:
    """The models that can be used now, the local ones first, each with whether it is hosted."""
    return [(msgspec.convert(offer.settings, Choice), offer.hosted) for offer in await discover()]
