"""Keeps one server's picture of the files true to the disk, or to an overlay."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import lru_cache
from os.path import basename
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

from mm_tui.lsp.capabilities import Abilities, lookup
from mm_tui.lsp.catalogue import Entry, extension
from mm_tui.lsp.connection import Json
from mm_tui.lsp.source import Source
from mm_tui.lsp.watching import CREATED, DELETED, OtherFiles, changes
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import is_outside
from mm_tui.values.words import encodable
from mm_tui.workspace.index import Listing, Stamp, stamp
from mm_tui.workspace.project import Project

KEPT_OPEN = 120
KEPT_SOURCES = 2000
MANY_CHANGES = 200  # past this, as after a switch of branch, a new start is the surer way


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


def _folders(paths: Iterable[str]) -> set[str]:
    nearest = {path.rpartition("/")[0] for path in paths}
    return {str(folder) for path in nearest for folder in PurePath(path, "file").parents}


class Shelf:
    """The files that all servers see: the disk's, under an overlay while a change is being judged."""

    def __init__(self, project: Project, is_private: Callable[[str], bool] = lambda path: False) -> None:
        self.project, self.is_private = project, is_private
        self.stamps: Mapping[str, Stamp] = {}
        self.listing: Listing | None = None
        self.overlay: Mapping[str, Source] = {}
        self.unsaved: Mapping[str, str] = {}
        """An editor's text, which is part of every overlay."""
        self._read: dict[str, tuple[Stamp, Source]] = {}
        self.path_of_uri = lru_cache(maxsize=20_000)(self._path_of_uri)

    def source(self, path: str) -> Source | None:
        return self.overlay.get(path) or self.on_disk(path)

    def lay(self, texts: Mapping[str, str]) -> bool:
        """Whether the overlay is now another."""
        laid = {**self.unsaved, **texts}
        laid = {path: text for path, text in laid.items() if not (saved := self.on_disk(path)) or saved.content != text}
        if laid == {path: source.content for path, source in self.overlay.items()}:
            return False
        self.overlay = {path: Source(path, text) for path, text in laid.items()}
        return True

    def on_disk(self, path: str) -> Source | None:
        if self.is_private(path):
            raise ToolError(
                f"{path} {'lies outside the project' if is_outside(path) else 'may hold secrets'}, so it is left out"
            )
        if not (now := self.stamps.get(path) or stamp(self.project.file(path))):
            return None
        then, source = self._read.pop(path, (None, None))
        if then != now or not source:
            if (content := self.project.read(path)) is None:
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


@dataclass
class _Document:
    source: Source
    version: int


class Documents:
    def __init__(self, entry: Entry, shelf: Shelf, abilities: Abilities, notify: Callable[[str, Json], None]) -> None:
        self._entry, self._shelf, self._abilities, self._notify = entry, shelf, abilities, notify
        self._open: dict[str, _Document] = {}
        self._blank: set[str] = set()
        self._versions = itertools.count(1)
        self._seen = shelf.stamps
        self._other_files = OtherFiles(shelf.project)
        self.watch_other_files()
        self.uri = lru_cache(maxsize=KEPT_SOURCES)(lambda path: shelf.project.file(path).as_uri())
        self.last_change = 0
        """A document with a lower version was sent before the text of some file changed."""
        self.just_changed: list[str] = []
        """The open documents whose text `align` has changed, until whoever has them built empties this."""

    def version(self, path: str) -> int | None:
        return self._open[path].version if path in self._open else None

    def watch_other_files(self) -> None:
        """Those that the catalogue names, since the tested servers ask for every file; or else those asked for."""
        asked = self._abilities.listed("workspace/didChangeWatchedFiles", "watchers")
        globs = [lookup(watcher, "globPattern.pattern") or lookup(watcher, "globPattern") for watcher in asked]
        self._other_files.watch(self._entry.also_reads or map(str, globs), self._shelf.listing)

    def open(self, path: str) -> bool:
        """Whether it was not open before."""
        if document := self._open.pop(path, None):
            self._open[path] = document  # now the most recently used
            return False
        if not (source := self._shelf.source(path)):
            raise ToolError(f"{path} does not exist")
        self._send_open(source)
        return True

    def resend(self, path: str) -> None:
        """Make a server that only pushes diagnostics look at an unchanged file again."""
        # On a change, clangd first publishes what it finds with the old headers, under the new version.
        self._send_change(self._open[path].source, anew=self._entry.diagnostics == "push")

    def close_surplus(self) -> None:
        for path in list(self._open)[:-KEPT_OPEN]:
            if path not in self._shelf.overlay:
                self._close(path)

    def align(self) -> bool:
        """Tell the server of every change since the last time. False if it must start again instead."""
        events = self._disk_events()
        if events is None:
            return False
        self._blank_private_links()
        events |= {p: kind for p, kind in self._other_files.changes(self._shelf.listing).items() if p not in events}
        if events:
            news = [{"uri": self.uri(path), "type": kind} for path, kind in events.items()]
            self._notify("workspace/didChangeWatchedFiles", {"changes": news})
        served = [path for path in (*events, *self._shelf.overlay) if self._entry.serves(path)]
        # Changed files are opened, since some servers act late on the notification above, and some never.
        changed = [path for path in dict.fromkeys([*self._open, *served]) if self._align_one(path, events.get(path))]
        self.just_changed = [path for path in dict.fromkeys([*self.just_changed, *changed]) if path in self._open]
        if events or changed:
            self.last_change = next(self._versions)
        return True

    def _blank_private_links(self) -> None:
        """A server follows a link by itself and may quote what it finds, unless it has been given another text."""
        shelf = self._shelf
        links = filter(self._entry.serves, shelf.listing.links if shelf.listing else ())
        targets = {link: shelf.project.path_of(shelf.project.file(link)) for link in links}
        private = {link: target for link, target in targets.items() if shelf.is_private(target)}
        blank = {*private, *private.values()}  # some servers know a file by its real path
        for path in sorted(self._blank - blank):
            self._notify("textDocument/didClose", {"textDocument": {"uri": self.uri(path)}})
        for path in sorted(blank - self._blank):
            self._announce(Source(path, ""), next(self._versions))
        self._blank = blank

    def _disk_events(self) -> dict[str, int] | None:
        seen, now = self._seen, self._shelf.stamps
        if seen is now:
            return {}
        self._seen = now
        events = {}
        for path, kind in changes(seen, now).items():
            name = basename(path)
            if name in self._entry.root_markers or any(fnmatch(name, glob) for glob in self._entry.config_files):
                return None
            if (self._entry.serves(path) or name in self._entry.workspace_markers) and encodable(path) == path:
                events[path] = kind
        if len(events) > MANY_CHANGES:
            return None
        if {CREATED, DELETED} & set(events.values()):  # ty overlooks a file in a folder of which it has not heard
            before, after = _folders(seen), _folders(now)
            events = dict.fromkeys(sorted(after - before), CREATED) | events
            events |= dict.fromkeys((f for f in before - after if not self._shelf.project.file(f).exists()), DELETED)
        return events

    def _align_one(self, path: str, event: int | None) -> bool:
        try:
            source = self._shelf.source(path)
        except ToolError:
            source = None
        document = self._open.get(path)
        if not source:
            if not document and self._entry.diagnostics != "push":  # closing it makes a server look at the disk
                self._send_open(Source(path, ""))
            if path in self._open:
                self._close(path)
            return True
        differs = not document or document.source.content != source.content
        if not document:
            self._send_open(source)
        elif differs:
            self._send_change(source)
        if event and path not in self._shelf.overlay and (sync := self._abilities.sync).saving:
            text = {"text": source.for_server} if sync.saved_text else {}
            self._notify("textDocument/didSave", {"textDocument": {"uri": self.uri(path)}, **text})
        return differs

    def _send_open(self, source: Source) -> None:
        document = self._open[source.path] = _Document(source, next(self._versions))
        self._announce(source, document.version)

    def _announce(self, source: Source, version: int) -> None:
        path = source.path
        language = self._entry.languages.get(extension(path)) or next(iter(self._entry.languages.values()))
        item = {"uri": self.uri(path), "languageId": language, "version": version, "text": source.for_server}
        if self._abilities.sync.opening:
            self._notify("textDocument/didOpen", {"textDocument": item})

    def _send_change(self, source: Source, *, anew: bool = False) -> None:
        if anew or not self._abilities.sync.changes:
            self._close(source.path)
            self._send_open(source)
            return
        document = self._open[source.path] = _Document(source, next(self._versions))
        change = {
            "textDocument": {"uri": self.uri(source.path), "version": document.version},
            "contentChanges": [{"text": source.for_server}],
        }
        self._notify("textDocument/didChange", change)

    def _close(self, path: str) -> None:
        del self._open[path]
        if self._abilities.sync.opening:
            self._notify("textDocument/didClose", {"textDocument": {"uri": self.uri(path)}})
