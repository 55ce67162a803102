"""Finds the models at hand when no agent file names one."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import aclosing

from msgspec import Struct

from mm_tui.config.schema import ProviderName
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.presets import PRESETS
from mm_tui.providers.probes import Prober
from mm_tui.values.errors import ModelError
lazy from mm_tui.providers.transport import Transport

USUAL_ADDRESSES = {name: preset.base_url for name, preset in PRESETS.items() if preset.base_url and not preset.hosted}
_PATIENCE_SECONDS = 1.5


class Offer(Struct, frozen=True):
    provider: ProviderName
    model: str
    base_url: str
    hosted: bool

    @property
    def settings(self) -> dict[str, str]:
        """The keys of an agent file that chooses it. The usual address is left out: naming it would drop the key."""
        address = {} if self.base_url == PRESETS[self.provider].base_url else {"baseUrl": self.base_url}
        return {"provider": self.provider, "model": self.model} | address


async def discover(addresses: Mapping[ProviderName, str] = USUAL_ADDRESSES) -> list[Offer]:
    """The models of the local servers that answer, then one for each hosted provider whose key is set.

    No hosted server is contacted.
    """
    local = await asyncio.gather(*(_served_at(provider, url) for provider, url in addresses.items()))
    hosted = [
        Offer(provider, preset.model, preset.base_url, hosted=True)
        for provider, preset in PRESETS.items()
        if preset.hosted and preset.model and os.environ.get(preset.key_variable, "").strip()
    ]
    # Ollama lists the models that it relays to its own cloud among the local ones.
    return sorted((*offers for offers in local), key=lambda offer: offer.hosted) + hosted


async def _served_at(provider: ProviderName, url: str) -> list[Offer]:
    endpoint = Endpoint(provider, url, PRESETS[provider].key_variable)
    try:
        async with aclosing(Transport(endpoint)) as transport, asyncio.timeout(_PATIENCE_SECONDS):
            names = await Prober(transport, endpoint).model_names()
    except ModelError, TimeoutError:
        return []
    return [Offer(provider, name, url, hosted=name.endswith((":cloud", "-cloud"))) for name in names]
