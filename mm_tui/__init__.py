"""mm, a coding agent that asks the language server instead of guessing."""

from typing import TYPE_CHECKING

from mm_tui.values.version import VERSION as __version__

if TYPE_CHECKING:
    from mm_tui.agent.permissions import Decision, Question
    from mm_tui.api.agent import Agent
    from mm_tui.values import events
    from mm_tui.values.changes import ChangeSet, Verdict
    from mm_tui.values.errors import MmError, ModelError, UsageError
    from mm_tui.values.events import Event, TurnEnded
    from mm_tui.values.messages import Image
    from mm_tui.values.results import ToolResult

__all__ = [
    "Agent",
    "ChangeSet",
    "Decision",
    "Event",
    "Image",
    "MmError",
    "ModelError",
    "Question",
    "ToolResult",
    "TurnEnded",
    "UsageError",
    "Verdict",
    "__version__",
    "events",
]
_HOMES = ("values.errors", "values.events", "values.messages", "values", "api.agent")


def __getattr__(name: str) -> object:
    """The names are loaded on first use, so that the command line loads only what it runs."""
    from importlib import import_module

    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
