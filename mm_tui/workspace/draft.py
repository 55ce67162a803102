"""Changes that lie over the project and have not touched the disk. Each conversation has one draft."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from mm_tui.system.locks import locked
from mm_tui.values.changes import ChangeSet, Tests, combined
from mm_tui.values.errors import LostContent, ToolError
from mm_tui.values.serializing import from_json, to_json
from mm_tui.workspace.contents import ContentStore

TITLE = "the draft"


class _Stored(msgspec.Struct):
    change: ChangeSet
    tests: Tests | None = None
    format: int = 1


class Step(msgspec.Struct, frozen=True):
    change: ChangeSet
    turn: int


def stored_drafts(folder: Path) -> list[str]:
    """The names of their conversations, the latest first."""
    times = {}
    for file in folder.glob("*.json"):
        with suppress(OSError):
            times[file.stem] = file.stat().st_mtime_ns
    return sorted(times, key=times.__getitem__, reverse=True)


class Draft:
    """It is stored after each step, and held by one process at a time. Its methods block."""

    def __init__(self, folder: Path, name: str, contents: ContentStore) -> None:
        """Raises `ToolError` if the stored one cannot be opened."""
        self._file, self._contents = folder / f"{name}.json", contents
        self.steps: list[Step] = []
        self.undone: list[Step] = []
        self.change = ChangeSet(TITLE, ())
        self.tests: Tests | None = None
        self._lock: ExitStack | None = None
        if self._file.exists():
            self._load()

    def add(self, change: ChangeSet, turn: int) -> None:
        """Raises `ToolError`, and then stays as it was."""
        self._become([*self.steps, Step(change, turn)], combined(TITLE, [self.change, change]))
        self.undone = []

    def take_back(self, count: int) -> Sequence[Step]:
        kept, taken = self.steps[: len(self.steps) - count], self.steps[len(self.steps) - count :]
        self._become(kept, combined(TITLE, (step.change for step in kept)))
        self.undone += reversed(taken)
        return taken

    def note_tests(self, tests: Tests) -> None:
        self._store(self.change, tests)
        self.tests = tests

    def clear(self) -> None:
        self._become([], ChangeSet(TITLE, ()))
        self.tests, self.undone = None, []

    def close(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def _become(self, steps: list[Step], change: ChangeSet) -> None:
        tests = self.tests and msgspec.structs.replace(self.tests, is_outdated=True)
        self._store(change, tests)
        self.steps, self.change, self.tests = steps, change, tests

    def _store(self, change: ChangeSet, tests: Tests | None) -> None:
        """With its texts inside, so that it needs nothing else."""
        try:
            if not change.files:
                self._file.unlink(missing_ok=True)
                self._file.with_suffix(".lock").unlink(missing_ok=True)
                return self.close()
            self._hold()
            partial = self._file.with_suffix(".partial")
            partial.write_bytes(to_json(_Stored(change, tests), self._contents.keys))
            partial.replace(self._file)
        except OSError as error:
            raise ToolError(f"the draft cannot be stored ({error.strerror}), so it stays as it was") from None
        return None

    def _hold(self) -> None:
        if not self._lock:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = ExitStack()
            try:
                lock.enter_context(locked(self._file.with_suffix(".lock"), os.O_CREAT, waits=False))
            except BlockingIOError:
                raise ToolError("this draft is open in another mm; review it there") from None
            self._lock = lock

    def _load(self) -> None:
        self._hold()
        try:
            stored: _Stored = from_json(self._file.read_bytes(), _Stored, self._contents.decode_file)
        except OSError, ValueError, RecursionError:
            self.close()
            raise LostContent(f"the draft {self._file} is damaged; remove that file") from None
        self.steps, self.change, self.tests = [Step(stored.change, 0)], stored.change, stored.tests
