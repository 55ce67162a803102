"""Locks between processes, which the system lets go of however a process ends."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(file: Path, flags: int = os.O_RDONLY, *, waits: bool = True) -> Iterator[None]:
    """A file or a folder, opened with those flags. Unless it `waits`, it raises `BlockingIOError` for a held lock."""
    descriptor = os.open(file, flags, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
