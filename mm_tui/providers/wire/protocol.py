"""What a wire protocol has to provide."""

from collections.abc import Callable, Container, Sequence
from typing import Protocol

from mm_tui.providers.presets import Preset
from mm_tui.providers.wire.fields import Json, decoded, dig, parsed
from mm_tui.providers.wire.reply_builder import ReplyBuilder
from mm_tui.values.messages import Image, Reply, ToolMessage, ToolSpec


class StreamedError(Exception):
    """The event is the server's report of a failure."""


class Abandoned(Exception):
    """The server gave up on the reply. The message is its stop reason."""


class Wire(Protocol):
    """A module. The messages that it is given are already fit to send: see `encoder`."""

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
    def StreamParser(self) -> Callable[[ReplyBuilder], EventParser]: ...


class EventParser(Protocol):
    def read(self, data: str) -> None:
        """Raises `StreamedError`, `Abandoned`, or `ValueError` for an event that makes no sense."""


def event_of[Event](data: str, shape: type[Event], used: Container[str]) -> Event | None:
    """None for an event of another type than the `used` ones that does not fit: protocols gain new ones."""
    if data == "[DONE]":  # from a gateway
        return None
    try:
        return decoded(data, shape)
    except ValueError:
        if isinstance(kind := dig(parsed(data), "type"), str) and kind not in used:
            return None
        raise


def laid_out(reply: Reply, call_type: str, text_item: Json, calls: list[Json]) -> list[Json]:
    """A reply's items. Signed reasoning is valid only among the items that it came with, in their order.

    In a provider state's `items`, an item of `call_type` holds the place of the next call.
    """
    if not (items := dig(reply.provider_state, "items")):
        return [text_item, *calls] if reply.text.strip() else calls
    waiting = iter(calls)
    placed = [next(waiting, None) if item["type"] == call_type else item for item in items]
    return [*filter(None, placed), *waiting]


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"
