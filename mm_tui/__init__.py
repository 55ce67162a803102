"""mm, a coding agent that asks the language server instead of guessing."""

from mm_tui.values.version import VERSION as __version__

# Loaded on first use, so that the command line loads only what it runs.
lazy from mm_tui.agent.permissions import Decision, Question
lazy from mm_tui.api.agent import Agent
lazy from mm_tui.values import events
lazy from mm_tui.values.changes import ChangeSet, Verdict
lazy from mm_tui.values.errors import MmError, ModelError, UsageError
lazy from mm_tui.values.events import Event, TurnEnded
lazy from mm_tui.values.messages import Image
lazy from mm_tui.values.results import ToolResult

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
