"""Turns the agent file into a model. This is on the launch path, so it does no I/O and loads no HTTP client."""

from pathlib import Path

from mm_tui.config.schema import Config
from mm_tui.providers.base import Model
from mm_tui.providers.endpoint import configured_endpoint
from mm_tui.providers.presets import PRESETS
from mm_tui.providers.served import ServedModel
from mm_tui.workspace.processes import Children


def open_model(config: Config, project: Path, children: Children) -> Model | None:
    """None if the agent file chooses no model server. Raises `UsageError` if its choice cannot work."""
    if not (config.provider or config.base_url):
        return None
    return ServedModel(configured_endpoint(config), config, project)


def key_variables(config: Config) -> frozenset[str]:
    """The environment variables that may hold a model's key."""
    return frozenset(filter(None, [config.api_key_env, *(preset.key_variable for preset in PRESETS.values())]))
