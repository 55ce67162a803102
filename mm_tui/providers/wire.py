"""What a wire protocol has to provide."""

from collections.abc import Callable, Sequence
from typing import Protocol

from mm_tui.providers.coding import Json
from mm_tui.providers.draft import Draft
from mm_tui.providers.presets import Preset
from mm_tui.values.messages import Image, Reply, ToolMessage, ToolSpec


class StreamedError(Exception):
    """The event is the server's report of a failure."""


class Wire(Protocol):
    """A module. The messages that it is given are already fit to send: see `history`."""

    @property
    def ROUTE(self) -> str: ...

    @property
    def HISTORY_FIELD(self) -> str: ...

    def opening(self, system: str, tools: Sequence[ToolSpec]) -> tuple[Json, list[Json]]:
        """The request's fields, and the items that its history starts with."""

    def user(self, text: str, images: Sequence[Image]) -> Json: ...

    def assistant(self, reply: Reply, preset: Preset) -> list[Json]: ...

    def results(self, messages: Sequence[ToolMessage]) -> list[Json]: ...

    @property
    def Reader(self) -> Callable[[Draft], "EventReader"]: ...


class EventReader(Protocol):
    def read(self, data: str) -> None:
        """Raises `StreamedError`, or `ValueError` for an event that makes no sense."""


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"
