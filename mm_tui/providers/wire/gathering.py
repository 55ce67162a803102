"""A streamed body in as few pieces as possible, so that the layers above run once for many events."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable

# Waking for each event of a fast stream costs several times what the event does.
_PAUSE_SECONDS = 0.03
_SHORT_REPLY_PIECES = 100
_FULL_READ_PIECES = 100  # a read that takes this many gains nothing from a pause
_FULL_READ_BYTES = 1 << 15
_SAMPLE_PIECES = 20
_MAX_BACKLOG = 1 << 18  # past it, the server waits for mm


class Gatherer:
    def __init__(self, body: AsyncIterable[bytes]) -> None:
        self._body = body
        self._pieces: list[bytes] = []
        self._backlog = 0
        self._news, self._taken = asyncio.Event(), asyncio.Event()
        self._should_pause = False
        self._reader = asyncio.create_task(self._read())

    async def _read(self) -> None:
        try:
            async for piece in self._body:
                if self._should_pause:
                    await asyncio.sleep(_PAUSE_SECONDS)
                    self._should_pause = False
                self._pieces.append(piece)
                self._backlog += len(piece)
                self._news.set()
                if self._backlog > _MAX_BACKLOG:
                    self._taken.clear()
                    await self._taken.wait()
        finally:
            self._news.set()

    async def batches(self) -> AsyncGenerator[bytes]:
        """Runs only when the reader waits for the network, and so finds all that one read has brought."""
        total, arrivals = 0, deque[float](maxlen=_SAMPLE_PIECES)
        while self._pieces or not self._reader.done():
            await self._news.wait()
            self._news.clear()
            if pieces := self._pieces:
                is_full_read = len(pieces) >= _FULL_READ_PIECES or self._backlog >= _FULL_READ_BYTES
                self._pieces, self._backlog, now = [], 0, time.monotonic()
                self._taken.set()
                total += len(pieces)
                arrivals.extend([now] * len(pieces))
                is_fast = now - arrivals[0] < _SAMPLE_PIECES * _PAUSE_SECONDS / 2
                self._should_pause = is_fast and total > _SHORT_REPLY_PIECES and not is_full_read
                yield b"".join(pieces)
        self._reader.result()

    async def aclose(self) -> None:
        if self._reader.cancel():
            await asyncio.wait([self._reader])
        if not self._reader.cancelled():
            self._reader.exception()  # or asyncio logs it as unheard, when the reply failed for another reason
