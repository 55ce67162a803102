"""Stores the texts of changed files once, by hash.

A stored file is a CRC-32 of the rest, the hash of its base or zeros, and the packed data. Those that only the undo log
needs lie in a folder of their own, which is swept.
"""

import os
import threading
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import replace
from pathlib import Path
from typing import Annotated, Any
from weakref import WeakValueDictionary

import msgspec

from mm_tui.values.changes import ChangeSet, Edit, FileChange, Modes
from mm_tui.values.content import Content, Packed
from mm_tui.values.errors import LostContent
from mm_tui.values.words import without_keys

_LONGEST_INLINE = 1000  # characters
_NO_BASE = bytes(32)
_CHECKSUM, _BASE, _DATA = slice(4), slice(4, 36), slice(36, None)
_MAX_BASES = 16


class _Reference(msgspec.Struct):
    sha256: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


class _StoredFile(msgspec.Struct):
    path: str
    before: str | _Reference | None
    after: str | _Reference | None
    moved_to: str | None = None
    edits: tuple[Edit, ...] = ()
    offers: tuple[Edit, ...] = ()
    modes: Modes = (None, None)


class ContentStore:
    def __init__(self, folder: Path, keys: Sequence[str] = (), *, lasting: bool = False) -> None:
        """What is `lasting` stays, as conversations do. The `keys` never reach the disk."""
        self._lasting_folder, self._recent_folder = folder, folder / "recent"
        self._folder = self._lasting_folder if lasting else self._recent_folder
        self.keys = keys
        self._known: WeakValueDictionary[str, Packed] = WeakValueDictionary()
        self._latest: dict[str, Packed] = {}  # by path
        self._lock = threading.RLock()

    def packed(self, change: ChangeSet) -> ChangeSet:
        """The same change, in little memory."""
        return replace(change, files=tuple(map(self._packed_file, change.files)))

    def encode_file(self, file: FileChange) -> dict[str, Any]:
        """For `to_json`. Raises `OSError` if a text cannot be written."""
        return file.fields() | {"before": self._save(file.path, file.old), "after": self._save(file.path, file.new)}

    def decode_file(self, fields: Any) -> FileChange:
        """For `from_json`. Raises `LostContent`."""
        stored = msgspec.convert(fields, _StoredFile)
        try:
            old, new = (self._load(c.sha256) if isinstance(c, _Reference) else c for c in (stored.before, stored.after))
        except LostContent as error:
            raise LostContent(f"the stored text of {stored.path} is lost ({error})") from None
        file = FileChange(stored.path, old, new, stored.moved_to, stored.edits, stored.offers, stored.modes)
        return self._packed_file(file)

    def sweep(self, kept: Iterable[ChangeSet]) -> None:
        """Remove the recent texts that these changes do not need."""
        needed = set()
        for content in [*(file.old, file.new) for change in kept for file in change.files]:
            while isinstance(content, Packed):
                needed.add(content.digest)
                content = content.base
        for file in self._recent_folder.glob("*"):
            if file.name not in needed:
                file.unlink(missing_ok=True)

    def _packed_file(self, file: FileChange) -> FileChange:
        return replace(file, before=self._pack(file.path, file.old), after=self._pack(file.path, file.new))

    def _pack(self, path: str, content: Content | None) -> Content | None:
        if not content or isinstance(content, Packed):
            return content
        if len(content.text) <= _LONGEST_INLINE or without_keys(content.text, self.keys) != content.text:
            return content
        with self._lock:
            try:
                packed = self._load(content.digest)
            except LostContent:
                packed = self._known[content.digest] = content.packed(like=self._latest.get(path))
            self._latest[path] = packed
            return packed

    def _save(self, path: str, content: Content | None) -> str | _Reference | None:
        if content and not isinstance(content, Packed):
            content = self._pack(path, Content(without_keys(content.text, self.keys)))
        if not isinstance(content, Packed):
            return content.text if content else None
        self._write(content)
        return _Reference(content.digest)

    def _write(self, content: Packed) -> None:
        file = self._folder / content.digest
        if content.base:
            self._write(content.base)
        if _read(file):
            return
        body = (bytes.fromhex(content.base.digest) if content.base else _NO_BASE) + content.data
        self._lasting_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._recent_folder.mkdir(exist_ok=True)
        partial = self._recent_folder / f"partial-{os.urandom(8).hex()}"  # where a sweep finds one that a kill left
        try:
            partial.write_bytes(zlib.crc32(body).to_bytes(4) + body)
            partial.replace(file)
        except OSError:
            partial.unlink(missing_ok=True)
            raise

    def _load(self, digest: str, depth: int = 0) -> Packed:
        with self._lock:
            if known := self._known.get(digest):
                return known
            file = self._lasting_folder / digest
            stored = _read(file) or _read(self._recent_folder / digest)
            if not stored or depth > _MAX_BASES:
                raise LostContent(f"{file} is {'damaged' if file.exists() else 'missing'}")
            base = None if stored[_BASE] == _NO_BASE else self._load(stored[_BASE].hex(), depth + 1)
            packed = self._known[digest] = Packed(digest, stored[_DATA], base)
            return packed


def _read(file: Path) -> bytes | None:
    """None unless it is whole."""
    with suppress(OSError):
        stored = file.read_bytes()
        if stored[_DATA] and stored[_CHECKSUM] == zlib.crc32(stored[_CHECKSUM.stop :]).to_bytes(4):
            return stored
    return None
