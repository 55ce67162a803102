"""A model on a server: asks it, streams its reply, and tries again where that can help."""

import asyncio
import os
from contextlib import aclosing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mm_tui.config.schema import Config
from mm_tui.providers import chat, failures
from mm_tui.providers.base import Request
from mm_tui.providers.coding import cleaned, dig
from mm_tui.providers.draft import Draft
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.history import Encoder
from mm_tui.providers.wire import StreamedError, Wire
from mm_tui.values.errors import ModelError
from mm_tui.values.events import Emit, Notice
from mm_tui.values.messages import Reply

if TYPE_CHECKING:
    from mm_tui.providers.transport import Transport


class ServedModel:
    def __init__(self, endpoint: Endpoint, config: Config, project: Path) -> None:
        self.provider: str = endpoint.provider
        self.name = config.model or endpoint.preset.model
        self.context_window = config.context_window
        self._endpoint, self._config = endpoint, config
        self._wire: Wire = chat
        self._call_ids: set[str] = set()

    @cached_property
    def _transport(self) -> "Transport":
        from mm_tui.providers.transport import Transport

        return Transport(self._endpoint)

    @cached_property
    def _encoder(self) -> Encoder:
        fields = {"model": self.name, "stream": True} | self._endpoint.preset.extras | self._config.sampling
        return Encoder(self._wire, self._endpoint.preset, fields, self.name)

    async def inspect(self) -> list[str]:
        try:
            await self._ask_name()
        except ModelError as error:
            return [str(error)]
        return []

    async def _ask_name(self) -> None:
        if not self.name:
            self.name = dig(await self._transport.ask(f"{self._endpoint.url}/models"), "data", 0, "id") or ""

    async def reply(self, request: Request, emit: Emit) -> Reply:
        tries = 0
        while True:
            draft = Draft(request.tools, tags_in_text=True)
            try:
                await self._ask_name()
                await self._stream(self._encoder.encode(request), draft, emit)
                break
            except failures.Failure as failure:
                if draft.text or tries >= len(failure.waits):
                    raise
                await emit(Notice(f"{failure.cause}; trying again in {failure.waits[tries]:g} s", "warning"))
                await asyncio.sleep(failure.waits[tries])
                tries += 1
        reply, calls = draft.reply(), []
        for call in reply.calls if reply.stop_reason == "end_turn" else ():
            if not call.id or call.id in self._call_ids or call.id in self._encoder.call_ids:
                call = replace(call, id=f"call_{os.urandom(8).hex()}")
            self._call_ids.add(call.id)
            calls.append(call)
        return replace(reply, calls=tuple(calls), keepsake=cleaned(reply.keepsake))

    async def _stream(self, body: bytes, draft: Draft, emit: Emit) -> None:
        reader = self._wire.Reader(draft)
        async with aclosing(self._transport.events(self._endpoint.url + self._wire.ROUTE, body)) as batches:
            async for batch in batches:
                for data in batch:
                    try:
                        reader.read(data)
                    except StreamedError:
                        raise failures.refused(self._endpoint, 200, data, {}) from None
                    except (ValueError, RecursionError):
                        raise failures.nonsense(self._endpoint, data) from None
                for delta in draft.news():
                    await emit(delta)
        if not draft.stop_reason:
            raise failures.cut_off(self._endpoint)
        for delta in draft.news(last=True):
            await emit(delta)

    async def close(self) -> None:
        if transport := self.__dict__.pop("_transport", None):
            await transport.close()
