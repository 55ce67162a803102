"""Conversations on disk: one file each, written as they happen, held by one process at a time."""

import fcntl
import json
import os
import shutil
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec import Struct

from mm_tui.agent.records import FORMAT, Header, Lost, Record
from mm_tui.config.folders import make_private, project_state_folder, state_folder
from mm_tui.values.changes import FileChange
from mm_tui.values.errors import LostContent, UsageError
from mm_tui.values.messages import UserMessage
from mm_tui.values.serializing import from_json, to_json
from mm_tui.values.words import shorten
from mm_tui.workspace.contents import ContentStore

_OLD_HEADER = b'{"format":1,'


class Stored(Struct, frozen=True):
    id: str
    title: str
    updated: float


def new_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-") + os.urandom(3).hex()


def _folder(project: Path) -> Path:
    return project_state_folder(project) / "conversations"


def stored_conversations(project: Path, *, titles: bool = True, most: int | None = None) -> list[Stored]:
    """The newest first."""
    found = []
    for file in _folder(project).glob("*.jsonl"):
        with suppress(OSError):
            found.append((file.stat().st_mtime, file))
    newest = sorted(found, reverse=True)[:most]
    return [Stored(file.stem, _title(file) if titles else "", updated) for updated, file in newest]


def _title(file: Path) -> str:
    try:
        with file.open("rb") as lines:
            first = next((line for line in lines if line.startswith(b'{"role":"user"')), b"")
        return shorten(" ".join(msgspec.convert(json.loads(first), UserMessage).text[:400].split()), 100)
    except OSError, ValueError, RecursionError:
        return "(no prompt)"


def find_conversation(project: Path, wanted: str) -> str:
    """The id that holds `wanted`; the latest, if that is empty."""
    names = [stored.id for stored in stored_conversations(project, titles=False)]
    fitting = [name for name in names if wanted in name] if wanted else names[:1]
    if len(fitting) == 1:
        return fitting[0]
    if wanted and not fitting and (moved := _take_over(project, wanted)):
        return moved
    if not names:
        raise UsageError("there is no stored conversation for this folder")
    raise UsageError(f"{len(fitting) or 'no'} conversations here match {wanted}; mm --resume lists them")


def _take_over(project: Path, wanted: str) -> str | None:
    """Brings a conversation here, with the stored texts of its changes, if its folder has been renamed or moved."""
    files = [file for file in state_folder().glob("projects/*/conversations/*.jsonl") if wanted in file.stem]
    if len(files) != 1:
        return None
    file = files[0]
    try:
        with file.open("rb") as lines:
            origin = msgspec.json.decode(next(lines, b""), type=Header).project
    except ValueError:
        return None
    if os.path.isdir(origin) and project_state_folder(Path(origin)) == file.parent.parent:
        raise UsageError(f"conversation {file.stem} belongs to {origin}; resume it there")
    folder = make_private(_folder(project))
    if (contents := file.parent.parent / "contents").is_dir():
        shutil.copytree(contents, folder.parent / "contents", dirs_exist_ok=True)
    file.rename(folder / file.name)
    return file.stem


class Store:
    """The file is made with the first record."""

    def __init__(self, project: Path, conversation_id: str, contents: ContentStore) -> None:
        self.file = _folder(project) / f"{conversation_id}.jsonl"
        self._contents = contents
        self._waiting: deque[Record] = deque()
        self._is_format_1 = False
        self._stream: IO[bytes] | None = None
        self._unwritten = bytearray(to_json(Header(FORMAT, conversation_id, str(project))) + b"\n")

    @property
    def exists(self) -> bool:
        return self._stream is not None

    def load(self, warnings: list[str]) -> list[Record]:
        name = f"conversation {self.file.stem}"
        try:
            self._open()
            with self.file.open("rb", buffering=1 << 20) as lines:
                records = self._read(lines, warnings)
        except BlockingIOError:
            raise UsageError(f"{name} is open in another mm; close it there first") from None
        except OSError as error:
            self.close()
            raise UsageError(f"{name} cannot be opened: {error.strerror}") from None
        if damaged := sum(isinstance(record, Lost) for record in records):
            warnings.append(f"{name}: {damaged} damaged or half-written line(s) were skipped")
        return records

    def _read(self, lines: Iterator[bytes], warnings: list[str]) -> list[Record]:
        if not (line := next(lines, b"")):
            return []
        self._is_format_1 = line.startswith(_OLD_HEADER)
        with suppress(ValueError):  # the records of a file whose header is damaged may still be readable
            if (version := msgspec.json.decode(line, type=Header).format) > FORMAT:
                self.close()
                raise UsageError(f"conversation {self.file.stem} has format {version}; upgrade mm to open it")
        records = [self._decode(line := following, warnings) for following in lines]
        self._unwritten = bytearray(b"" if line.endswith(b"\n") else b"\n")
        return records

    def _decode(self, line: bytes, warnings: list[str]) -> Record:
        def decode_file(fields: Any) -> FileChange:
            try:
                return self._contents.decode_file(fields)
            except LostContent as error:
                lost.append(str(error))
                return FileChange(fields["path"], None, None)

        lost: list[str] = []
        try:
            record: Record = from_json(line, Record, decode_file)
        except ValueError, RecursionError:
            return Lost()
        for loss in lost:
            if (warning := f"conversation {self.file.stem}: {loss}, so that change cannot be undone") not in warnings:
                warnings.append(warning)
        return record

    def append(self, record: Record) -> None:
        """Raises OSError on a full disk. The record is then kept, and written with the next."""
        self._waiting.append(record)
        self.flush()

    def flush(self) -> None:
        stream = self._stream or self._open()
        if self._is_format_1:
            self._mark_as_format_2()
        while self._waiting:
            self._unwritten += to_json(self._waiting[0], self._contents.keys, self._contents.encode_file) + b"\n"
            self._waiting.popleft()
        while self._unwritten:
            del self._unwritten[: stream.write(self._unwritten)]

    def close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None

    def _mark_as_format_2(self) -> None:
        """Its records are valid as they are, so one byte changes, which no kill can cut short."""
        with self.file.open("r+b") as header:
            header.write(_OLD_HEADER.replace(b"1", b"2"))
        self._is_format_1 = False

    def _open(self) -> IO[bytes]:
        make_private(self.file.parent)
        descriptor = os.open(self.file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
            raise
        self._stream = os.fdopen(descriptor, "ab", buffering=0)
        return self._stream
