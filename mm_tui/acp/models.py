"""The models in an editor's menu."""

import asyncio
from contextlib import aclosing

from mm_tui.api.agent import Agent
from mm_tui.api.commands import Option, model_options
from mm_tui.providers.endpoint import configured_endpoint
from mm_tui.providers.probes import Prober
from mm_tui.values.errors import ModelError
lazy from mm_tui.providers.transport import Transport

_PATIENCE_SECONDS = 10


async def menu(agent: Agent) -> list[Option]:
    """Those of the server that the agent file names. Other servers are looked for only if it names none."""
    config = agent.settings.config
    if not (config.provider or config.base_url):
        return [option for option in await model_options(agent) if option.value != "local"]
    if config.provider == "local" or (endpoint := configured_endpoint(config)).preset.hosted:
        return []
    try:
        async with aclosing(Transport(endpoint)) as transport, asyncio.timeout(_PATIENCE_SECONDS):
            names = await Prober(transport, endpoint).model_names()
    except ModelError, TimeoutError:
        return []
    return [Option(name, name, endpoint.provider) for name in names if " " not in name]


def as_argument(agent: Agent, value: str) -> str:
    """For `/model`, which would take a local model that is called `mistral` for the hosted provider."""
    return f"{agent.model.provider} {value} {agent.config.base_url}" if agent.model and " " not in value else value
