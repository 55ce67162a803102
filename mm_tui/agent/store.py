"""Conversations on disk: one file each, written as they happen, held by one process at a time."""

import fcntl
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from mm_tui.agent.records import FORMAT, Header, Lost, Record
from mm_tui.config.folders import make_private, project_state_folder
from mm_tui.values.errors import UsageError
from mm_tui.values.messages import UserMessage
from mm_tui.values.words import shorten, without_keys

_DECODER: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


class Stored(Struct, frozen=True):
    id: str
    title: str
    updated: float


def new_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-") + os.urandom(3).hex()


def to_json(value: object, keys: Sequence[str] = ()) -> bytes:
    try:
        line = msgspec.json.encode(value)
    except UnicodeEncodeError:  # msgspec cannot carry the bytes of a file that is not UTF-8
        line = json.dumps(msgspec.to_builtins(value)).encode()
    return without_keys(line.decode(), (json.dumps(key)[1:-1] for key in keys)).encode() if keys else line


def _decode(line: bytes) -> Record:
    try:
        return _DECODER.decode(line)
    except ValueError, RecursionError:
        try:
            record: Record = msgspec.convert(json.loads(line), Record)  # as `to_json` wrote it the slow way
        except ValueError, RecursionError:
            return Lost()
        return record


def _folder(project: Path) -> Path:
    return project_state_folder(project) / "conversations"


def stored_conversations(project: Path, *, titles: bool = True) -> list[Stored]:
    """The newest first."""
    found = []
    for file in _folder(project).glob("*.jsonl"):
        with suppress(OSError):
            found.append(Stored(file.stem, _title(file) if titles else "", file.stat().st_mtime))
    return sorted(found, key=lambda stored: (stored.updated, stored.id), reverse=True)


def _title(file: Path) -> str:
    with file.open("rb") as lines:
        first = next((_decode(line) for line in lines if line.startswith(b'{"role":"user"')), None)
    return shorten(" ".join(first.text[:400].split()), 100) if isinstance(first, UserMessage) else "(no prompt)"


def find_conversation(project: Path, wanted: str) -> str:
    """The id that holds `wanted`; the latest, if that is empty."""
    names = [stored.id for stored in stored_conversations(project, titles=False)]
    fitting = [name for name in names if wanted in name] if wanted else names[:1]
    if len(fitting) == 1:
        return fitting[0]
    if not names:
        raise UsageError("there is no stored conversation for this folder")
    raise UsageError(f"{len(fitting) or 'no'} conversations here match {wanted}; mm --resume lists them")


class Store:
    """The file is made with the first record."""

    def __init__(self, project: Path, conversation_id: str, keys: Sequence[str]) -> None:
        self.file = _folder(project) / f"{conversation_id}.jsonl"
        self._keys = keys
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
                records = self._read(lines)
        except BlockingIOError:
            raise UsageError(f"{name} is open in another mm; close it there first") from None
        except OSError as error:
            self.close()
            raise UsageError(f"{name} cannot be opened: {error.strerror}") from None
        if damaged := sum(isinstance(record, Lost) for record in records):
            warnings.append(f"{name}: {damaged} damaged or half-written line(s) were skipped")
        return records

    def _read(self, lines: Iterator[bytes]) -> list[Record]:
        if not (line := next(lines, b"")):
            return []
        with suppress(ValueError):  # the records of a file whose header is damaged may still be readable
            if (version := msgspec.json.decode(line, type=Header).format) > FORMAT:
                self.close()
                raise UsageError(f"conversation {self.file.stem} has format {version}; upgrade mm to open it")
        records = [_decode(line := following) for following in lines]
        self._unwritten = bytearray(b"" if line.endswith(b"\n") else b"\n")
        return records

    def append(self, record: Record) -> None:
        """Raises OSError on a full disk. The record is then kept, and written with the next."""
        self._unwritten += to_json(record, self._keys) + b"\n"
        self.flush()

    def flush(self) -> None:
        stream = self._stream or self._open()
        while self._unwritten:
            del self._unwritten[: stream.write(self._unwritten)]

    def close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None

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
