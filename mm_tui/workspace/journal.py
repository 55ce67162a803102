"""Writes a change set to the disk whole or not at all, even if mm is killed half way."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from mm_tui.system.locks import locked
from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.values.content import decode, encode
from mm_tui.values.errors import StaleChange, ToolError
from mm_tui.values.words import first_few
from mm_tui.workspace.folders import new_folders, remove_emptied_folders
from mm_tui.workspace.project import Project, is_respelling
from mm_tui.workspace.text import read_bytes
from mm_tui.workspace.undo_log import UndoLog
from mm_tui.workspace.writing import Step, Writer


class _Record(msgspec.Struct):
    title: str
    steps: list[Step]
    new_folders: list[bytes]
    format: int = 1
    is_dated: bool = False
    """mm wrote no content after the entry's time of modification, so a younger file is someone else's work."""


class _Progress(msgspec.Struct):
    """How far an interrupted change has come."""

    way_back: list[Step] = []
    made: list[Step] = []
    changed_since: list[bytes] = []


class Journal:
    """Its methods block: call them from a thread."""

    def __init__(self, project: Project, folder: Path, undo_log: UndoLog) -> None:
        self._project, self._folder, self._undo_log = project, folder, undo_log

    def verify(self, change: ChangeSet) -> None:
        """Raise if the disk is not as it was when the change was prepared."""
        project, deleted = self._project, {file.path for file in change.changed if not file.new}
        for file in change.changed:
            source, target = project.file(file.path), project.file(file.final_path)
            if file.moved_to and os.path.lexists(target) and not is_respelling(source, target):
                raise StaleChange(f"{file.final_path} changed on disk")
            folders = {source.parent, target.parent}
            is_relinked = any(os.path.realpath(f) != str(f) for f in folders if not self._is_deleted(f, deleted))
            is_link = stat.S_ISLNK(file.modes[0] or 0)
            if self._is_deleted(source.parent, deleted) or any(p.startswith(f"{file.path}/") for p in deleted):
                continue  # a file makes way for a folder, or a folder for a file
            if is_relinked or source.is_symlink() != is_link or _read(bytes(source), file.path) != _bytes(file.before):
                raise StaleChange(f"{file.path} changed on disk")

    def apply(self, change: ChangeSet) -> None:
        with self._alone():
            self.verify(change)
            folders = new_folders(self._project, change)
            record = _Record(_title(change), self._steps(change), list(map(bytes, folders)), is_dated=True)
            with self._recorded(record) as entry:
                writer = Writer(entry.stem, record.steps)
                writer.stage()
                os.utime(entry)
                writer.commit(record.new_folders)
                for folder, mode in folders.items():
                    if mode is not None:
                        folder.chmod(mode)
        remove_emptied_folders(self._project, change)

    @contextmanager
    def guarding(self, change: ChangeSet) -> Iterator[None]:
        """For a change that an editor writes. An `OSError` inside, or a crash, rolls the disk back."""
        with ExitStack() as guard:
            with self._alone():
                folders = list(map(bytes, new_folders(self._project, change)))
                guard.enter_context(self._recorded(_Record(_title(change), self._steps(change), folders)))
            yield

    def recover(self, *, may_write: bool = True) -> list[str]:
        """Roll back changes that a killed mm left half made. Gives what the user should know."""
        if not any(self._folder.glob("*.journal")):
            return []
        with self._alone():
            return [*self._recover(entry, may_write) for entry in sorted(self._folder.glob("*.journal"))]

    def _is_deleted(self, folder: Path, deleted: set[str]) -> bool:
        return bool(deleted) and any(self._name(bytes(f)) in deleted for f in (folder, *folder.parents))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Agents in one project take turns, so that none writes between another's check and its write."""
        with ExitStack() as lock:
            try:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock.enter_context(locked(self._folder))
            except OSError as error:
                raise ToolError(f"{self._problem(error)}; nothing was changed") from None
            yield

    def _recover(self, entry: Path, may_write: bool) -> list[str]:
        try:
            with locked(entry, waits=False):
                record = msgspec.msgpack.decode(entry.read_bytes(), type=_Record)
                if not may_write:
                    return [f"an interrupted change ({record.title}) is left half made, since permissions are readonly"]
                news = self._settle(entry, record)
        except BlockingIOError, FileNotFoundError:  # its mm is alive
            return []
        except msgspec.DecodeError:  # cut short, so no file had been touched
            news = []
        except (OSError, ToolError) as error:
            return [f"an interrupted change could not be rolled back: {error}; it is kept in {entry}"]
        entry.unlink()
        return news

    def _settle(self, entry: Path, record: _Record) -> list[str]:
        progress = _progress(record, entry.stat().st_mtime_ns if record.is_dated else None)
        if not progress.changed_since:
            _roll_back(entry, record, progress)
            return [f"rolled back an interrupted change ({record.title})"]
        Writer(entry.stem, record.steps).discard()
        self._undo_log.add(ChangeSet(record.title, tuple(map(self._file_change, progress.made))))
        names = first_few([self._name(file) for file in progress.changed_since], 3)
        return [
            f"a change ({record.title}) was interrupted, and {names} changed since, so all files are left as they are; "
            "to take the change back, run mm undo"
        ]

    def _steps(self, change: ChangeSet) -> list[Step]:
        steps = []
        for file in change.changed:
            source, target = self._project.file(file.path), self._project.file(file.final_path)
            mode = source.lstat().st_mode if file.old else 0
            is_writable = mode & 0o222 and (stat.S_ISLNK(mode) or os.access(source, os.W_OK))
            if file.old and file.old != file.new and not is_writable and not file.modes[0]:
                raise ToolError(f"{file.path} is read-only, so nothing was changed")
            moved_to = bytes(target) if file.moved_to else None
            steps.append(Step(bytes(source), _bytes(file.before), _bytes(file.after), moved_to, mode, file.modes[1]))
        return steps

    def _file_change(self, step: Step) -> FileChange:
        before, after = (None if content is None else decode(content) for content in (step.before, step.after))
        modes = (step.mode or None, step.new_mode) if step.new_mode or step.after is None else (None, None)
        moved_to = self._name(step.moved_to) if step.moved_to else None
        return FileChange(self._name(step.file), before, after, moved_to, modes=modes)

    @contextmanager
    def _recorded(self, record: _Record) -> Iterator[Path]:
        entry = self._folder / f"{os.urandom(8).hex()}.journal"
        with ExitStack() as lock:
            try:
                lock.enter_context(locked(entry, os.O_CREAT))
                with open(os.open(entry, os.O_WRONLY | os.O_SYNC), "wb") as stream:
                    stream.write(msgspec.msgpack.encode(record))
                yield entry
                entry.unlink()
            except OSError as error:
                try:
                    _roll_back(entry, record, _progress(record, None))
                    entry.unlink(missing_ok=True)
                except OSError, ToolError:
                    raise ToolError(f"{self._problem(error)}; mm will put the files back when it next starts") from None
                raise ToolError(f"{self._problem(error)}; nothing was changed") from None

    def _problem(self, error: OSError) -> str:
        return f"cannot write {self._name(error.filename or bytes(self._folder))}: {error.strerror}"

    def _name(self, file: bytes | str) -> str:
        return self._project.path_of_real(os.fsdecode(file))


def _title(change: ChangeSet) -> str:
    return change.title.encode(errors="replace").decode()


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else encode(text)


def _read(file: bytes, name: str) -> bytes | None:
    return os.readlink(file) if os.path.islink(file) else read_bytes(os.fsdecode(file), name)


def _is_file(file: bytes) -> bool:
    return os.path.islink(file) or os.path.isfile(file)


def _has_moved(step: Step) -> bool:
    if not (step.moved_to and _is_file(step.moved_to)):
        return False
    if is_respelling(Path(os.fsdecode(step.file)), Path(os.fsdecode(step.moved_to))):
        return os.path.basename(step.moved_to) in os.listdir(os.path.dirname(step.moved_to))
    return not os.path.lexists(step.file)


def _progress(record: _Record, written_until: int | None) -> _Progress:
    progress = _Progress()
    for step in record.steps:
        has_moved = _has_moved(step)
        file = step.moved_to if step.moved_to and has_moved else step.file
        status = os.lstat(file) if _is_file(file) else None
        now, mode = (_read(file, os.fsdecode(file)), status.st_mode) if status else (None, 0)
        is_as_before = now == step.before and not (step.new_mode and mode == step.new_mode != step.mode)
        if is_as_before and not has_moved:
            continue
        is_younger = status and written_until and status.st_mtime_ns > written_until
        if not is_as_before and (now != step.after or is_younger):
            progress.changed_since.append(file)
        else:
            moved_back = step.file if has_moved else None
            progress.way_back.append(Step(file, now, step.before, moved_back, mode, step.mode or None))
        progress.made.append(step if has_moved else msgspec.structs.replace(step, moved_to=None))
    return progress


def _roll_back(entry: Path, record: _Record, progress: _Progress) -> None:
    Writer(entry.stem, record.steps).discard()
    # One at a time, and the new files first: on a full disk, the others need the room.
    for step in sorted(progress.way_back, key=lambda step: step.after is not None):
        writer = Writer(entry.stem, [step])
        writer.stage()
        writer.commit()
    for folder in reversed(record.new_folders):
        with suppress(OSError):
            os.rmdir(folder)
