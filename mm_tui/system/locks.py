"""Locks between processes, which the system lets go of however a process ends."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

_POLL_SECONDS = 0.05


@contextmanager
def locked(file: Path, flags: int = os.O_RDONLY, *, waits: bool = True) -> Iterator[None]:
    """A file or a folder, opened with those flags. Unless it `waits`, it raises `BlockingIOError` for a held lock."""
    descriptor = os.open(file, flags, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@asynccontextmanager
async def taking_turns(folder: Path) -> AsyncIterator[None]:
    """Waits for the lock without holding up the event loop, and so that a cancel ends the wait."""
    with ExitStack() as lock:
        while True:
            try:
                lock.enter_context(locked(folder, waits=False))
                break
            except BlockingIOError:
                await asyncio.sleep(_POLL_SECONDS)
        yield
