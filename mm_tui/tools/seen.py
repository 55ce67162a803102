"""Which lines of which files the model has read, so that it never replaces text that it has not seen."""

from dataclasses import dataclass

from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import ToolError


@dataclass
class _Reading:
    text_hash: int
    unread: set[int]
    """Line numbers, from 1."""


class SeenFiles:
    def __init__(self) -> None:
        self._readings: dict[str, _Reading] = {}

    def __contains__(self, path: str) -> bool:
        return path in self._readings

    def clear(self) -> None:
        self._readings.clear()

    def note(self, path: str, text: str, line_count: int, read: set[int]) -> None:
        reading = self._readings.get(path)
        if not reading or reading.text_hash != hash(text):
            reading = self._readings[path] = _Reading(hash(text), set(range(1, line_count + 1)))
        reading.unread -= read

    def follow(self, change: ChangeSet) -> None:
        """A file that it made is known, and one that it knew stays so after its change."""
        for file in change.changed:
            reading = self._readings.get(file.path) if file.before else _Reading(hash(file.before), set())
            if file.new and reading and reading.text_hash == hash(file.before):
                self._readings[file.final_path] = _Reading(hash(file.after), reading.unread)

    def require_whole(self, path: str, text: str) -> None:
        if not (reading := self._readings.get(path)):
            raise ToolError(f"{path} exists; read it before replacing it, or use edit_file")
        if reading.text_hash != hash(text):
            raise ToolError(f"{path} changed since you read it; read it again")
        if reading.unread:
            raise ToolError(
                f"you have read only a part of {path}, so replacing it would lose the rest; "
                f"use edit_file, or read on with offset {min(reading.unread)}"
            )
