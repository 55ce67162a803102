"""The SDK's transport, with a trail on stderr."""

from collections.abc import Callable
from typing import Any

from mm_tui.api.stdio import Json, Stdio, log
from mm_tui.values.words import shorten


class Followed(dict[str, Any]):
    """A result, and what to do once it is sent."""

    def __init__(self, result: Json, then: Callable[[], None]) -> None:
        super().__init__(result)
        self.then = then


class Transport(Stdio):
    async def receive(self) -> Json | None:
        if (message := await super().receive()) and "method" in message:
            log(f"[acp] {shorten(message['method'], 100)}")
        return message

    async def send(self, message: Json) -> None:
        await super().send(message)
        if isinstance(result := message.get("result"), Followed):
            result.then()
