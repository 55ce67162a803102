"""What happens in a conversation, as every front end hears it."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from mm_tui.values.changes import ChangeSet, Verdict
from mm_tui.values.messages import StopReason, ToolCall, Usage
from mm_tui.values.results import ToolKind, ToolResult


class _Event(Struct, frozen=True):
    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class Prompted(_Event, frozen=True, tag="prompt"):
    """The user's words entered the conversation."""

    text: str


class TextDelta(_Event, frozen=True, tag="text"):
    text: str


class ThoughtDelta(_Event, frozen=True, tag="thought"):
    text: str


class ReplyEnded(_Event, frozen=True, tag="reply_end"):
    usage: Usage


class CallStarted(_Event, frozen=True, tag="tool_call"):
    call: ToolCall
    kind: ToolKind
    title: str
    """The arguments in a few words: `references main.go greet`."""
    depth: int = 0
    """Above 0 for the call of an agent that another one started."""


class CallProposed(_Event, frozen=True, tag="tool_change"):
    """The change that the call would make, together with the edits just before it in the same reply."""

    call_id: str
    change: ChangeSet


class CallChecked(_Event, frozen=True, tag="tool_verdict"):
    call_id: str
    verdict: Verdict


class CallRunning(_Event, frozen=True, tag="tool_running"):
    """The call has its permission."""

    call_id: str


class CallOutput(_Event, frozen=True, tag="tool_output"):
    call_id: str
    text: str


class CallEnded(_Event, frozen=True, tag="tool_result"):
    call_id: str
    result: ToolResult


class Notice(_Event, frozen=True, tag="notice"):
    text: str
    level: Literal["info", "warning", "error"] = "info"


class Recap(Struct, frozen=True):
    commands: int = 0
    lsp_calls: int = 0
    files_changed: int = 0
    tokens: int = 0


class TurnEnded(_Event, frozen=True, tag="turn_end"):
    stop_reason: StopReason
    text: str
    """All that the model said in the turn."""
    recap: Recap
    handed_back: bool = False
    """The turn was cancelled before any call ran, so its prompt left the history."""


Event = (
    Prompted
    | TextDelta
    | ThoughtDelta
    | ReplyEnded
    | CallStarted
    | CallProposed
    | CallChecked
    | CallRunning
    | CallOutput
    | CallEnded
    | Notice
    | TurnEnded
)
type Emit = Callable[[Event], Awaitable[None]]


async def ignore(event: Event) -> None:
    """The `Emit` of a caller that wants only the result."""
