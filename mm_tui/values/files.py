"""What can stand at a path."""

from collections.abc import Mapping

from msgspec import Struct


class File(Struct, frozen=True):
    content: bytes
    mode: int = 0o644


class Link(Struct, frozen=True):
    target: str


type Node = File | Link
type Layer = Mapping[str, Node | None]
"""By path, what differs from the files below. None stands for a file that is deleted."""
