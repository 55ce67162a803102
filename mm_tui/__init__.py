"""mm, a coding agent that asks the language server instead of guessing."""

from typing import TYPE_CHECKING

from mm_tui.values.version import VERSION as __version__

if TYPE_CHECKING:
    from mm_tui.api.agent import Agent
    from mm_tui.values.errors import MmError

__all__ = ["Agent", "MmError", "__version__"]

# Resolved on first use, so that the command line loads only what it runs.
_HOMES = {"Agent": "mm_tui.api.agent", "MmError": "mm_tui.values.errors"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(_HOMES[name]), name)
