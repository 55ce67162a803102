"""Temporary folders that are removed even after mm was killed: by the next one that makes such a folder."""

import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from mm_tui.system.locks import locked


class Scratch:
    """It blocks: use it from a thread. A lock on the folder tells other processes that it is in use."""

    def __init__(self, parent: Path) -> None:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = ExitStack()
        with locked(parent):  # or the folder could be swept away before it is locked
            for other in parent.iterdir():
                with suppress(OSError), locked(other, os.O_DIRECTORY | os.O_NOFOLLOW, waits=False):
                    _remove(other)
            self.folder = parent / os.urandom(6).hex()
            self.folder.mkdir(mode=0o700)
            self._lock.enter_context(locked(self.folder))
            self._lock.callback(_remove, self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._lock.close()


def _remove(folder: Path) -> None:
    # The kernel's work folder for an overlay, and Go's module cache, are not writable as they are left.
    for parent, children, _ in os.walk(folder):
        for child in (os.path.join(parent, name) for name in children):
            with suppress(OSError):
                if not os.path.islink(child):
                    os.chmod(child, 0o700)
    shutil.rmtree(folder, ignore_errors=True)
