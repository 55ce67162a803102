"""The snapshot that the language servers are being shown, as source files."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from mm_tui.lsp.client.source import Source
from mm_tui.values.errors import ToolError
from mm_tui.values.files import Layer
from mm_tui.values.paths import is_outside
from mm_tui.values.words import encodable
from mm_tui.workspace.index import Listing, Stamp, stamp
from mm_tui.workspace.project import Project
from mm_tui.workspace.snapshot import Snapshot

KEPT_SOURCES = 2000


def file_of_uri(uri: str) -> str | None:
    """None for what is not a file, such as a class inside a jar."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    file = unquote(parts.path, errors="surrogateescape")
    if parts.scheme != "file" or parts.netloc.lower() not in ("", "localhost") or "\0" in file:
        return None
    return file[1].upper() + file[2:] if re.match(r"/[a-zA-Z]:/", file) else file


def misnamed(path: str) -> str:
    return f"the name of {encodable(path)} is not UTF-8, so no language server can open it; rename the file"


class SourceFiles:
    def __init__(self, project: Project, is_private: Callable[[str], bool], mounted: Layer | None = None) -> None:
        """What is `mounted`, the servers find on their disk."""
        self.project, self.is_private, self._mounted = project, is_private, mounted or {}
        self.stamps: Mapping[str, Stamp] = {}
        self.listing: Listing | None = None
        self.snapshot = self._disk = Snapshot(project)
        self.layered: Mapping[str, Source | None] = {}
        """The files that differ from the disk."""
        self._read: dict[str, tuple[Stamp, Source]] = {}
        self.path_of_uri = lru_cache(maxsize=20_000)(self._path_of_uri)

    @property
    def overlay(self) -> Mapping[str, Source | None]:
        """What the servers must be sent as open documents."""
        layer, mounted = self.snapshot.layer, self._mounted
        if not mounted:
            return self.layered
        return {p: source for p, source in self.layered.items() if p not in mounted or mounted[p] != layer.get(p)}

    def show(self, snapshot: Snapshot) -> bool:
        """Whether any text is now another."""
        self.snapshot, layered = snapshot, {}
        for path in snapshot.differences():
            text, known = None if snapshot.is_folder(path) else snapshot.read(path), self.layered.get(path)
            is_same = known is not None and known.content == text
            layered[path] = known if is_same else None if text is None else Source(path, text)
        has_changed, self.layered = layered != self.layered, layered
        return has_changed

    def source(self, path: str) -> Source | None:
        if self.is_private(path):
            reason = "lies outside the project" if is_outside(path) else "may hold secrets"
            raise ToolError(f"{path} {reason}, so it is left out")
        return self.layered[path] if path in self.layered else self._on_disk(path)

    def _on_disk(self, path: str) -> Source | None:
        if not (now := self.stamps.get(path) or stamp(self.project.file(path))):
            return None
        then, source = self._read.pop(path, (None, None))
        if then != now or not source:
            if (content := self._disk.read(path)) is None:
                return None
            if not source or source.content != content:
                source = Source(path, content)
        self._read[path] = now, source
        if len(self._read) > KEPT_SOURCES:
            del self._read[next(iter(self._read))]
        return source

    def _path_of_uri(self, uri: str) -> str | None:
        file = file_of_uri(uri)
        return file and self.project.path_of(file)
