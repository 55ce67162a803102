"""What the turn loop knows of a model."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from mm_tui.config.schema import Effort
from mm_tui.values.events import Emit
from mm_tui.values.messages import Message, Reply, ToolSpec


class Request(Struct, frozen=True):
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec]
    effort: Effort | None = None
    is_greedy: bool = False
    """Temperature 0, unless the user has set one."""
    conversation: str = ""
    """Its id, by which a provider may find the requests that it has cached."""


class Model(Protocol):
    provider: str
    name: str
    """Empty until the server has been asked, if the agent file names no model."""
    context_window: int | None
    parameters: int | None
    """How many it has, if its server says."""

    async def inspect(self) -> list[str]:
        """Ask the server for the model's name and context size, if either is unknown. Gives warnings; never raises."""

    async def get_ready(self, emit: Emit) -> None:
        """Like `inspect`, before a turn. A failure is left for the request to report."""

    async def reply(self, request: Request, emit: Emit) -> Reply:
        """Stream one reply as `TextDelta` and `ThoughtDelta` events, with a `Notice` for each retry.

        Raises `ContextOverflow` or another `ModelError`. Cancelling the task closes the connection.
        """

    async def close(self) -> None: ...
