"""Writes the files of one change. Each is replaced atomically, so nobody reads half of it and no hard link changes."""

import errno
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec


class Step(msgspec.Struct):
    """One file's part of a change. Names are bytes, since they need not be UTF-8."""

    file: bytes
    before: bytes | None
    after: bytes | None
    moved_to: bytes | None
    mode: int
    """Its `st_mode` before."""
    new_mode: int | None = None

    @property
    def writes(self) -> bool:
        return self.after is not None and (self.after != self.before or self.new_mode not in (None, self.mode))


class Writer:
    """All new contents are first written beside their files, so a full disk is met before any file has changed."""

    def __init__(self, name: str, steps: Sequence[Step]) -> None:
        self._prefix, self._steps = f".mm-{name}-".encode(), steps
        self._staged: dict[bytes, bytes] = {}

    def stage(self) -> None:
        for number, step in enumerate(self._steps):
            if step.writes:
                temporary = os.path.join(_nearest_folder(step.file), b"%b%d" % (self._prefix, number))
                try:
                    with _naming(step.file):
                        _stage(step, temporary)
                    self._staged[step.file] = temporary
                except PermissionError:  # the file is someone else's, or its folder is closed
                    _remove(temporary)
                    if not _can_be_rewritten(step):
                        raise

    def commit(self, new_folders: Iterable[bytes] = ()) -> None:
        for step in self._steps:
            if step.after is None:
                os.unlink(step.file)
        for folder in new_folders:
            os.makedirs(folder, exist_ok=True)
        for step in self._steps:
            with _naming(step.file):
                if step.writes:
                    self._replace(step)
                if step.moved_to:
                    _make_room_for(step.moved_to)
                    os.rename(step.file, step.moved_to)

    def discard(self) -> None:
        """Remove the staged files, also those of a process that was killed."""
        files = [*(step.file, step.moved_to or step.file) for step in self._steps]
        for folder in {*_folders_above(file) for file in files}:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                for name in os.listdir(folder):
                    if name.startswith(self._prefix):
                        os.unlink(os.path.join(folder, name))

    def _replace(self, step: Step) -> None:
        if not (temporary := self._staged.get(step.file)):
            return _rewrite(step)
        _make_room_for(step.file)
        try:
            return os.rename(temporary, step.file)
        except OSError as error:
            if error.errno != errno.EBUSY or not _can_be_rewritten(step):  # a container mounts single files
                raise
        _remove(temporary)
        return _rewrite(step)


def _stage(step: Step, temporary: bytes) -> None:
    content, mode = step.after or b"", step.new_mode or step.mode
    if stat.S_ISLNK(mode):
        return os.symlink(content, temporary)
    # A private file must not be readable on its way.
    _write(temporary, content, os.O_CREAT | os.O_EXCL, 0o600 if mode else 0o666)
    if step.before is not None and not stat.S_ISLNK(step.mode):
        old, new = os.lstat(step.file), os.lstat(temporary)
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(temporary, old.st_uid, old.st_gid)
        shutil.copystat(step.file, temporary)  # for its access lists and extended attributes
        os.utime(temporary)
    if mode:
        os.chmod(temporary, stat.S_IMODE(mode))
    return None


def _can_be_rewritten(step: Step) -> bool:
    return step.before is not None and step.new_mode in (None, step.mode) and os.lstat(step.file).st_nlink == 1


def _rewrite(step: Step) -> None:
    _write(step.file, step.after or b"", os.O_TRUNC)


def _write(file: bytes, content: bytes, flags: int, mode: int = 0o600) -> None:
    with open(os.open(file, os.O_WRONLY | os.O_NOFOLLOW | flags, mode), "wb") as stream:
        stream.write(content)


def _make_room_for(file: bytes) -> None:
    """The change may have emptied a folder of that name."""
    if not os.path.islink(file):
        for folder, _, _ in os.walk(file, topdown=False):
            os.rmdir(folder)
    os.makedirs(os.path.dirname(file), exist_ok=True)


def _remove(file: bytes) -> None:
    with suppress(FileNotFoundError):
        os.unlink(file)


def _folders_above(file: bytes) -> Iterator[bytes]:
    while file != (file := os.path.dirname(file)):
        yield file


def _nearest_folder(file: bytes) -> bytes:
    return next(filter(os.path.isdir, _folders_above(file)))


@contextmanager
def _naming(file: bytes) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, file) from None
