"""What can stand at a path."""

import stat
from collections.abc import Mapping

from msgspec import Struct

from mm_tui.values.content import decode


class File(Struct, frozen=True):
    content: bytes
    mode: int = 0o644

    @property
    def text(self) -> str:
        return decode(self.content)

    @property
    def st_mode(self) -> int:
        return stat.S_IFREG | self.mode


class Link(Struct, frozen=True):
    target: str

    @property
    def text(self) -> str:
        return self.target

    @property
    def st_mode(self) -> int:
        return stat.S_IFLNK | 0o777


type Node = File | Link
type Layer = Mapping[str, Node | None]
"""By path, what differs from the files below. None stands for a file that is deleted."""
