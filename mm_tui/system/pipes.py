"""Reads what a child process prints."""

import asyncio
import os
from collections.abc import Callable
from typing import Self

_CHUNK_BYTES = 1 << 16
_CHUNKS_IN_A_PIPE = 16


class OutputPipe:
    """Give `writing` to the child, and leave the block once it has ended.

    asyncio's own pipes would wait for whatever the child left running in the background. What that prints later is
    dropped here, so that it can go on.
    """

    def __init__(self, on_chunk: Callable[[bytes], object]) -> None:
        self._on_chunk, self._is_open = on_chunk, True
        self._reading, self.writing = os.pipe()
        os.set_blocking(self._reading, False)

    def __enter__(self) -> Self:
        asyncio.get_running_loop().add_reader(self._reading, self._read)
        return self

    def __exit__(self, *error: object) -> None:
        os.close(self.writing)
        for _ in range(_CHUNKS_IN_A_PIPE):
            if not self._read():
                break
        self._on_chunk = lambda chunk: None

    def rest(self, seconds: float) -> None:
        """Reads nothing for a while. The child waits once the pipe is full."""

        def go_on() -> None:
            if self._is_open:
                loop.add_reader(self._reading, self._read)

        loop = asyncio.get_running_loop()
        loop.remove_reader(self._reading)
        loop.call_later(seconds, go_on)

    def _read(self) -> bool:
        """Whether there may be more."""
        try:
            chunk = os.read(self._reading, _CHUNK_BYTES)
        except BlockingIOError:
            return False
        if chunk:
            self._on_chunk(chunk)
        else:
            asyncio.get_running_loop().remove_reader(self._reading)
            os.close(self._reading)
            self._is_open = False
        return bool(chunk)
