"""Text files, read so that writing them back gives the same bytes."""

import os
import re
import stat
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from mm_tui.values.errors import ToolError

MAX_FILE_BYTES = 20_000_000
BOM = "\ufeff"
LINE_END = re.compile(r"\r\n?|\n")
_OTHER_ENDS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def read_bytes(file: Path | str, path: str) -> bytes | None:
    """The content of a regular file, or None if there is none. `path` is its name in messages."""
    try:
        status = os.stat(file)
        if not stat.S_ISREG(status.st_mode):  # opening a pipe or a device could wait for ever
            raise ToolError(f"{path} is {'a folder' if stat.S_ISDIR(status.st_mode) else 'not a regular file'}")
        if status.st_size > MAX_FILE_BYTES:
            raise ToolError(f"{path} has {status.st_size:,} bytes, past the limit of {MAX_FILE_BYTES:,}; use bash")
        with open(file, "rb", buffering=0) as stream:
            return stream.readall()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ToolError(f"cannot read {path}: {error.strerror}") from None


def create(file: Path | str, text: str, mode: int = 0o666, folder: int | None = None) -> None:
    """Make a new file. A full disk leaves none, since a cut one would pass for whole and block the next try."""
    descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder)
    try:
        with open(descriptor, "w", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        os.unlink(file, dir_fd=folder)
        raise OSError(error.errno, error.strerror, str(file)) from None


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike `str.splitlines`, a form feed or U+2028 ends none."""
    return _LINE.findall(text) if any(map(text.__contains__, _OTHER_ENDS)) else text.splitlines(keepends=True)


def usual_ending(text: str) -> str:
    """Empty if no line of the text ends."""
    both = text.count("\r\n")
    counts = {"\n": text.count("\n") - both, "\r\n": both, "\r": text.count("\r") - both}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ""


def with_line_endings_of(model: str, text: str) -> str:
    """`text` with the line ending that `model` mostly has."""
    ending = usual_ending(model) if "\n" in text else ""
    return re.sub(r"\r?\n", ending, text) if ending else text


class Text:
    """A file's content, addressed by offset or by line. Here lines and columns count from 0.

    A byte order mark is part of the content but of no line.
    """

    def __init__(self, content: str) -> None:
        self.content = content

    @cached_property
    def line_starts(self) -> list[int]:
        ends = list(accumulate(map(len, split_lines(self.content))))
        return [int(self.content.startswith(BOM)), *(ends if self.content.endswith(("\n", "\r")) else ends[:-1])]

    def line(self, number: int) -> str:
        starts = self.line_starts
        if not 0 <= number < len(starts):
            return ""
        return self.content[starts[number] : starts[number + 1] if number + 1 < len(starts) else None].rstrip("\r\n")

    def position(self, offset: int) -> tuple[int, int]:
        line = max(0, bisect_right(self.line_starts, offset) - 1)
        return line, max(0, offset - self.line_starts[line])

    def offset(self, line: int, column: int) -> int:
        """A place past the end of a line, or of the text, counts as that end."""
        starts = self.line_starts
        if line >= len(starts):
            return len(self.content)
        if line >= 0 and line + 1 < len(starts) and 0 <= column <= starts[line + 1] - starts[line] - len("\r\n"):
            return starts[line] + column
        return starts[max(0, line)] + min(max(0, column), len(self.line(line)))
