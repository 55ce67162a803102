"""Writes a change set to the disk whole or not at all, even if mm is killed half way."""

import fcntl
import operator
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

import msgspec

from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import StaleChange, ToolError
from mm_tui.workspace.project import Project
from mm_tui.workspace.text import encode, read_bytes


class _Step(msgspec.Struct):
    """One file's part of a change. Names are bytes, since they need not be UTF-8."""

    file: bytes
    before: bytes | None
    after: bytes | None
    moved_to: bytes | None
    mode: int


class _Record(msgspec.Struct):
    title: str
    steps: list[_Step]
    new_folders: list[bytes]
    format: int = 1


class Journal:
    """Its methods block: call them from a thread."""

    def __init__(self, project: Project, folder: Path) -> None:
        self._project, self._folder = project, folder

    def verify(self, change: ChangeSet) -> None:
        """Raise if the disk is not as it was when the change was prepared."""
        for file in change.changed:
            moved_onto_a_file = file.moved_to and os.path.lexists(self._project.file(file.moved_to))
            relinked = any(self._project.path_of(self._project.file(p)) != p for p in (file.path, file.final_path))
            if moved_onto_a_file or relinked or self._project.read(file.path) != file.before:
                raise StaleChange(f"{file.final_path if moved_onto_a_file else file.path} changed on disk")

    def apply(self, change: ChangeSet) -> None:
        with self._alone():
            self.verify(change)
            record = self._record(change)
            with self._recorded(record):
                for folder in record.new_folders:
                    os.mkdir(folder)
                for step in record.steps:
                    _carry_out(step)
        for step in record.steps:
            if step.moved_to or step.after is None:
                self._remove_emptied_folders(Path(os.fsdecode(step.file)))

    @contextmanager
    def guarding(self, change: ChangeSet) -> Iterator[None]:
        """For a change that an editor writes. An `OSError` inside, or a crash, rolls the disk back."""
        with ExitStack() as guard:
            with self._alone():
                guard.enter_context(self._recorded(self._record(change)))
            yield

    def recover(self) -> list[str]:
        """Roll back changes that a killed mm left half made. Gives what the user should know."""
        if not any(self._folder.glob("*.journal")):
            return []
        with self._alone():
            return [*self._recover(entry) for entry in sorted(self._folder.glob("*.journal"))]

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Agents in one project take turns, so that none writes between another's check and its write."""
        with ExitStack() as lock:
            try:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock.enter_context(_locked(self._folder, os.O_RDONLY))
            except OSError as error:
                raise ToolError(f"{self._problem(error)}; nothing was changed") from None
            yield

    def _recover(self, entry: Path) -> list[str]:
        try:
            with _locked(entry, os.O_RDONLY, fcntl.LOCK_NB):
                record = msgspec.msgpack.decode(entry.read_bytes(), type=_Record)
                kept = _roll_back(record)
        except BlockingIOError, FileNotFoundError:  # its mm is alive
            return []
        except msgspec.DecodeError:  # cut short, so no file had been touched
            entry.unlink()
            return []
        except (OSError, ToolError) as error:
            return [f"an interrupted change could not be rolled back: {error}; it is kept in {entry}"]
        entry.unlink()
        left = [f"{self._name(file)} was edited since, and is left as it is" for file in kept]
        return [f"rolled back an interrupted change ({record.title})", *left]

    def _record(self, change: ChangeSet) -> _Record:
        steps = []
        new_folders: set[bytes] = set()
        for file in change.changed:
            source, target = self._project.file(file.path), self._project.file(file.final_path)
            mode = 0 if file.before is None else source.stat().st_mode & 0o7777
            if file.before is not None and file.before != file.after and not mode & 0o222:
                raise ToolError(f"{file.path} is read-only, so nothing was changed")
            before, after = (None if text is None else encode(text) for text in (file.before, file.after))
            steps.append(_Step(bytes(source), before, after, bytes(target) if file.moved_to else None, mode))
            new_folders.update(bytes(folder) for folder in target.parents if not folder.exists())
        return _Record(change.title.encode(errors="replace").decode(), steps, sorted(new_folders))

    @contextmanager
    def _recorded(self, record: _Record) -> Iterator[None]:
        entry = self._folder / f"{os.urandom(8).hex()}.journal"
        with ExitStack() as lock:
            try:
                lock.enter_context(_locked(entry, os.O_CREAT))
                _write(bytes(entry), msgspec.msgpack.encode(record), os.O_SYNC)
                yield
                entry.unlink()
            except OSError as error:
                try:
                    _roll_back(record)
                    entry.unlink(missing_ok=True)
                except OSError, ToolError:
                    raise ToolError(f"{self._problem(error)}; mm will put the files back when it next starts") from None
                raise ToolError(f"{self._problem(error)}; nothing was changed") from None

    def _problem(self, error: OSError) -> str:
        return f"cannot write {self._name(error.filename or bytes(self._folder))}: {error.strerror}"

    def _name(self, file: bytes | str) -> str:
        return self._project.path_of_real(os.fsdecode(file))

    def _remove_emptied_folders(self, file: Path) -> None:
        with suppress(OSError):
            for folder in file.parents:
                if self._project.root not in folder.parents:
                    return
                folder.rmdir()


@contextmanager
def _locked(file: Path, flags: int, waiting: int = 0) -> Iterator[None]:
    descriptor = os.open(file, flags, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | waiting)
        yield
    finally:
        os.close(descriptor)


def _carry_out(step: _Step) -> None:
    if step.after is None:
        os.unlink(step.file)
    elif step.after != step.before:
        _write(step.file, step.after, os.O_CREAT | os.O_EXCL if step.before is None else 0)
    if step.moved_to:
        os.rename(step.file, step.moved_to)


def _roll_back(record: _Record) -> list[bytes]:
    """Gives the files that were left alone, because someone else has written to them."""
    kept = []
    # Files that grew go first: on a full disk, the others need the room.
    for step in sorted(record.steps, key=lambda step: len(step.before or b"") - len(step.after or b"")):
        if step.moved_to and os.path.isfile(step.moved_to) and not os.path.lexists(step.file):
            os.rename(step.moved_to, step.file)
        now = read_bytes(os.fsdecode(step.file), os.fsdecode(step.file)) if os.path.isfile(step.file) else None
        if now == step.before:
            continue
        if not _is_our_doing(now, step):
            kept.append(step.file)
        elif step.before is None:
            os.unlink(step.file)
        else:
            _write(step.file, step.before, os.O_CREAT)
            if step.after is None:
                os.chmod(step.file, step.mode)
    for folder in reversed(record.new_folders):
        with suppress(OSError):
            os.rmdir(folder)
    return kept


def _is_our_doing(now: bytes | None, step: _Step) -> bool:
    """Whether `now` is what a write of the step leaves, finished or cut off."""
    if now is None:
        return step.after is None
    before, after = step.before or b"", step.after or b""
    if now == after:
        return True
    # The write goes over the old bytes, and a roll-back over the new ones; either may have stopped anywhere.
    restored = _alike(now, before)
    written = restored + _alike(now[restored:], after[restored:])
    return len(now) >= min(len(before), len(after)) and now[written:] in (before[written:], b"")


def _alike(one: bytes, other: bytes) -> int:
    """For how many bytes the two begin the same."""
    return sum(takewhile(bool, map(operator.eq, one, other, strict=False)))


def _write(file: bytes, content: bytes, flags: int) -> None:
    # In place, so that mode, owner and hard links stay; cut to length last, so that the old content's room is kept.
    descriptor = os.open(file, os.O_WRONLY | os.O_NOFOLLOW | flags, 0o666)
    try:
        rest = memoryview(content)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        os.ftruncate(descriptor, len(content))
    except OSError as error:
        raise OSError(error.errno, error.strerror, file) from None
    finally:
        os.close(descriptor)
