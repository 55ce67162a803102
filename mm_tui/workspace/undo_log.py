"""The project's latest changes, whichever front end made them. Its methods block."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mm_tui.system.locks import locked
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import LostContent
from mm_tui.values.serializing import from_json, to_json
from mm_tui.workspace.contents import ContentStore

KEPT_CHANGES = 100
_SLACK = 20  # so that the contents are not swept after each change


class UndoLog:
    def __init__(self, folder: Path, contents: ContentStore) -> None:
        self._folder, self._contents = folder, contents

    def add(self, change: ChangeSet) -> None:
        """Raises `OSError` if it cannot be stored."""
        with self._entries() as entries:
            partial = self._folder / "partial"
            partial.write_bytes(to_json(change, self._contents.keys, self._contents.encode_file))
            entries.append(partial.replace(self._folder / f"{int(entries[-1].stem) + 1 if entries else 1}.json"))
            if len(entries) > KEPT_CHANGES + _SLACK:
                for entry in entries[:-KEPT_CHANGES]:
                    entry.unlink()
                self._contents.sweep(change for _, change in self._readable(entries[-KEPT_CHANGES:]))

    def last(self) -> ChangeSet | None:
        """An entry that cannot be read raises `LostContent` once, and then makes way for the one before it."""
        with self._entries() as entries:
            try:
                return self._read(entries[-1]) if entries else None
            except LostContent as error:
                entries[-1].unlink()
                raise LostContent(
                    f"the last change cannot be undone, since {error}; the one before it is next"
                ) from None

    def remove(self, change: ChangeSet) -> None:
        """It has been undone."""
        with self._entries() as entries:
            for entry, logged in self._readable(entries[::-1]):
                if logged.has_effect_of(change):
                    return entry.unlink()
        return None

    @contextmanager
    def _entries(self) -> Iterator[list[Path]]:
        """The oldest first."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self._folder):
            numbered = (entry for entry in self._folder.glob("*.json") if entry.stem.isdecimal())
            yield sorted(numbered, key=lambda entry: int(entry.stem))

    def _readable(self, entries: list[Path]) -> Iterator[tuple[Path, ChangeSet]]:
        for entry in entries:
            with suppress(LostContent):
                yield entry, self._read(entry)

    def _read(self, entry: Path) -> ChangeSet:
        try:
            change: ChangeSet = from_json(entry.read_bytes(), ChangeSet, self._contents.decode_file)
        except ValueError, RecursionError:
            raise LostContent(f"{entry} is damaged") from None
        return change
