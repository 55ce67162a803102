"""The model that the user picked in mm, used where no agent file names one."""

from contextlib import suppress

import msgspec

from mm_tui.config.folders import make_private, state_folder
from mm_tui.config.schema import Config, ProviderName

NO_MODEL = (
    "no model yet: start Ollama, llama.cpp, LM Studio or Docker Model Runner, or set a key such as ANTHROPIC_API_KEY; "
    "then pick one with /model, or name it with --provider and --model"
)


class Choice(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    provider: ProviderName
    model: str = ""
    base_url: str = ""

    def laid_over(self, config: Config) -> Config:
        if self.provider == config.provider and self.base_url in ("", config.base_url):
            window = config.context_window if self.model == config.model else None
            return msgspec.structs.replace(config, model=self.model, context_window=window)
        return msgspec.structs.replace(
            config,
            provider=self.provider,
            model=self.model,
            base_url=self.base_url,
            api_key_env="" if self.base_url else None,
            context_window=None,
        )

    def remember(self) -> None:
        with suppress(OSError):
            (make_private(state_folder()) / "model.json").write_bytes(msgspec.json.encode(self))


def remembered() -> Choice | None:
    with suppress(OSError, ValueError):
        return msgspec.json.decode((state_folder() / "model.json").read_bytes(), type=Choice)
    return None


async def at_hand() -> list[tuple[Choice, bool]]:
    """The models that can be used now, the local ones first, each with whether it is hosted."""
    from mm_tui.providers.discovery import discover

    return [(msgspec.convert(offer.settings, Choice), offer.hosted) for offer in await discover()]
