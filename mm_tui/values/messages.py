"""The conversation, in a form that belongs to no wire protocol."""

from typing import Any, Literal

from msgspec import Struct, field

from mm_tui.values.results import Image as Image
from mm_tui.values.results import ToolResult

StopReason = Literal["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"]


class ToolCall(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, so possibly broken."""


class Usage(Struct, frozen=True, omit_defaults=True):
    input: int = 0
    """Tokens in the whole request, the cached ones included."""
    output: int = 0
    cached: int = 0


class _Message(Struct, frozen=True, tag_field="role", omit_defaults=True):
    pass


class UserMessage(_Message, frozen=True, tag="user"):
    text: str
    images: tuple[Image, ...] = ()
    context: str = ""
    """Sent ahead of the text but not shown: what happened since the model last spoke."""

    @property
    def for_model(self) -> str:
        return f"{self.context}\n\n{self.text}" if self.context else self.text


class Reply(_Message, frozen=True, tag="assistant"):
    text: str = ""
    thought: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop_reason: StopReason = "end_turn"
    usage: Usage = Usage()
    provider_state: dict[str, Any] | None = field(default=None, name="keepsake")
    """What the provider needs back with this message, such as signed reasoning. Opaque to all else."""
    cost: float = 0.0
    """In US dollars, if the model's price is known."""


class ToolMessage(_Message, frozen=True, tag="tool"):
    call_id: str
    result: ToolResult

    @property
    def images(self) -> tuple[Image, ...]:
        return self.result.images


Message = UserMessage | Reply | ToolMessage


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
