"""Conversations on disk: one file each, written as they happen, held by one process at a time."""

import fcntl
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec

from mm_tui.agent.records import FORMAT, Header, Record
from mm_tui.config.folders import make_private, project_state_folder
from mm_tui.values.errors import UsageError
from mm_tui.values.messages import UserMessage
from mm_tui.values.words import REDACTED, shorten

_DECODER: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


@dataclass(frozen=True)
class Stored:
    id: str
    title: str
    updated: float


def new_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-") + os.urandom(3).hex()


def to_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # msgspec cannot carry the bytes of a file that is not UTF-8
        return json.dumps(msgspec.to_builtins(value)).encode()


def _decode(line: bytes) -> Record | None:
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(line)
    with suppress(ValueError, RecursionError):
        record: Record = msgspec.convert(json.loads(line), Record)
        return record
    return None


def _folder(project: Path) -> Path:
    return project_state_folder(project) / "conversations"


def stored_conversations(project: Path, *, titles: bool = True) -> list[Stored]:
    """The newest first."""
    found = []
    for file in _folder(project).glob("*.jsonl"):
        with suppress(OSError), file.open("rb") as lines:
            first = next(
                (_decode(line) for line in (lines if titles else ()) if line.startswith(b'{"role":"user"')), None
            )
            title = " ".join(first.text[:400].split()) if isinstance(first, UserMessage) else "(no prompt)"
            found.append(Stored(file.stem, shorten(title, 100), file.stat().st_mtime))
    return sorted(found, key=lambda stored: (stored.updated, stored.id), reverse=True)


class Store:
    """The file is made with the first record."""

    def __init__(self, project: Path, conversation_id: str, secrets: list[str]) -> None:
        self.file = _folder(project) / f"{conversation_id}.jsonl"
        self._secrets = [secret.encode() for secret in secrets]
        self._stream: IO[bytes] | None = None
        self._unwritten = to_json(Header(FORMAT, conversation_id, str(project))) + b"\n"

    @property
    def exists(self) -> bool:
        return self._stream is not None

    def load(self, warnings: list[str]) -> list[Record]:
        name = self.file.stem
        try:
            stream = self._open()
            stream.seek(0)
            content = stream.read()
        except BlockingIOError:
            raise UsageError(f"conversation {name} is open in another mm; close it there first") from None
        except OSError as error:
            raise UsageError(f"conversation {name} cannot be opened: {error.strerror}") from None
        first, *lines = content.split(b"\n")
        try:
            if (version := msgspec.json.decode(first, type=Header).format) > FORMAT:
                self.close()
                raise UsageError(f"conversation {name} has format {version}, from a newer mm; upgrade to open it")
        except ValueError:
            lines.insert(0, first)
        records = [_decode(line) for line in lines if line.strip()]
        if damaged := records.count(None):
            warnings.append(f"conversation {name}: {damaged} damaged or half-written line(s) were skipped")
        self._unwritten = b"" if content.endswith(b"\n") else b"\n"
        return [record for record in records if record is not None]

    def append(self, record: Record) -> None:
        """Raises OSError on a full disk. The record is then kept, and written with the next."""
        line = to_json(record)
        for secret in self._secrets:
            line = line.replace(secret, REDACTED.encode())
        self._unwritten += line + b"\n"
        stream = self._stream or self._open()
        while self._unwritten:
            self._unwritten = self._unwritten[stream.write(self._unwritten) :]

    def close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None

    def _open(self) -> IO[bytes]:
        make_private(self.file.parent)
        stream = open(self.file, "a+b", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            stream.close()
            raise
        self._stream = stream
        return stream
