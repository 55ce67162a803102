"""Turns the agent file into a model. This is on the launch path, so it does no I/O and loads no HTTP client."""

from functools import partial
from pathlib import Path

from mm_tui.config.schema import Config
from mm_tui.providers.base import Model
from mm_tui.providers.endpoint import configured_endpoint, key_variables
from mm_tui.providers.http_model import HttpModel
from mm_tui.providers.trace import Tracer
from mm_tui.system.processes import ProcessManager
lazy from mm_tui.providers.key_command import key_from
lazy from mm_tui.providers.local.model import LocalModel

__all__ = ["key_variables", "open_model"]


def open_model(
    config: Config, project: Path, processes: ProcessManager, secrets: list[str] | None = None
) -> Model | None:
    """None if the agent file chooses no model server. Raises `UsageError` if its choice cannot work."""
    if not (config.provider or config.base_url):
        return None
    tracer = None
    if config.trace.enabled:  # the children's are also those of agent files that were overruled
        tracer = Tracer(project, key_variables(config) | processes.hidden_variables | set(config.pass_env))
    if config.provider == "local":
        return LocalModel(config, project, processes, tracer)
    command = config.api_key_command
    get_key = partial(key_from, command, project, processes, [] if secrets is None else secrets) if command else None
    return HttpModel(configured_endpoint(config), config, tracer, get_key)
