"""What a command prints, kept within bounds."""

import codecs
import re
import shutil
import tempfile
import weakref
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO

from mm_tui.values.words import without_escapes

MAX_SPILL_BYTES = 10_000_000
_SPILLS_KEPT = 20
_LIVE_BYTES = 8_000
_OVERWRITTEN = re.compile(rb"(?m)^[^\n]*\r(?=[^\r\n])")
"""What a progress bar has drawn over."""


def readable(printed: bytes) -> str:
    return without_escapes(_OVERWRITTEN.sub(b"", printed).decode(errors="replace")).replace("\r\n", "\n")


class Output:
    """Keeps the head and the tail in memory, and what is longer than both in a file."""

    def __init__(self, shown: int, folder: SpillFolder) -> None:
        self._shown, self._folder = shown, folder
        self._head, self._tail, self._fresh = b"", b"", b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._total = 0
        self.spill: IO[bytes] | None = None

    def add(self, chunk: bytes) -> None:
        if b"\r" in chunk:  # one carriage return stays, since the line may have begun in an earlier chunk
            chunk = _OVERWRITTEN.sub(b"\r", chunk)
        with suppress(OSError):  # on a full disk, head and tail must do
            if self._total <= self._shown < self._total + len(chunk):
                self.spill = self._folder.new_file()
                self.spill.write(self._tail)
            if self.spill and self._total < MAX_SPILL_BYTES:
                self.spill.write(chunk[: MAX_SPILL_BYTES - self._total])
        self._total += len(chunk)
        self._head += chunk[: self._shown // 3 - len(self._head)]
        self._tail = (self._tail + chunk[-self._shown :])[-self._shown :]
        self._fresh = (self._fresh + chunk[-_LIVE_BYTES:])[-_LIVE_BYTES:]

    def take_fresh(self) -> str:
        fresh, self._fresh = self._fresh, b""
        return self._decoder.decode(fresh)

    def text(self) -> str:
        content = self._tail
        if (left_out := self._total - self._shown) > 0:
            spilled = self.spill.tell() if self.spill else 0
            kept = "all of it" if spilled == self._total else f"the first {spilled:,} bytes"
            where = f"; read_file {self.spill.name} has {kept}" if self.spill else ""
            content = self._head + f"\n[{left_out:,} bytes left out{where}]\n".encode() + content[len(self._head) :]
        return readable(content)


class SpillFolder:
    """Holds the last few long outputs until mm ends."""

    def __init__(self) -> None:
        self._count = 0

    @cached_property
    def _folder(self) -> Path:
        folder = tempfile.mkdtemp(prefix="mm-output-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def new_file(self) -> IO[bytes]:
        self._count += 1
        (self._folder / f"{self._count - _SPILLS_KEPT}.txt").unlink(missing_ok=True)
        return open(self._folder / f"{self._count}.txt", "wb", buffering=0)
