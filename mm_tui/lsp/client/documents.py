"""Keeps one server's picture of the files true to the disk, or to an overlay."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import lru_cache
from os.path import basename
from pathlib import PurePath

lazy from lsprotocol import types

from mm_tui.lsp.client.capabilities import Abilities
from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.protocol import lookup
from mm_tui.lsp.client.source import Source
from mm_tui.lsp.client.source_files import KEPT_SOURCES, SourceFiles
from mm_tui.lsp.client.watching import CREATED, DELETED, OtherFiles, changes
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import extension
from mm_tui.values.words import encodable

KEPT_OPEN = 120
MANY_CHANGES = 200  # past this, as after a switch of branch, a new start is the surer way


def _folders(paths: Iterable[str]) -> set[str]:
    nearest = {path.rpartition("/")[0] for path in paths}
    return {str(folder) for path in nearest for folder in PurePath(path, "file").parents}


@dataclass
class _Document:
    source: Source
    version: int


class Documents:
    def __init__(
        self, entry: Entry, files: SourceFiles, abilities: Abilities, notify: Callable[[str, object], None]
    ) -> None:
        self._entry, self._files, self._abilities, self._notify = entry, files, abilities, notify
        self._open: dict[str, _Document] = {}
        self._blank: set[str] = set()
        self._versions = itertools.count(1)
        self._seen = files.stamps
        self._other_files = OtherFiles(files.project, entry.serves)
        self.watch_other_files()
        self.uri = lru_cache(maxsize=KEPT_SOURCES)(lambda path: files.project.file(path).as_uri())
        self.last_change = 0
        """A document with a lower version was sent before the text of some file changed."""
        self.just_changed: list[str] = []
        """The open documents whose text `align` has changed, until whoever has them built empties this."""

    def identifier(self, path: str) -> types.TextDocumentIdentifier:
        return types.TextDocumentIdentifier(self.uri(path))

    def version(self, path: str) -> int | None:
        return self._open[path].version if path in self._open else None

    def watch_other_files(self) -> None:
        """Those that the catalogue names, since the tested servers ask for every file; or else those asked for."""
        asked = self._abilities.listed("workspace/didChangeWatchedFiles", "watchers")
        globs = [lookup(watcher, "globPattern.pattern") or lookup(watcher, "globPattern") for watcher in asked]
        self._other_files.watch(self._entry.also_reads or map(str, globs), self._files.listing)

    def open(self, path: str) -> bool:
        """Whether it was not open before."""
        if document := self._open.pop(path, None):
            self._open[path] = document  # now the most recently used
            return False
        if not (source := self._files.source(path)):
            raise ToolError(f"{path} does not exist")
        self._send_open(source)
        return True

    def resend(self, path: str) -> None:
        """Make a server that only pushes diagnostics look at an unchanged file again."""
        # On a change, clangd first publishes what it finds with the old headers, under the new version.
        self._send_change(self._open[path].source, anew=self._entry.diagnostics == "push")

    def close_surplus(self) -> None:
        for path in list(self._open)[:-KEPT_OPEN]:
            if path not in self._files.overlay:
                self._close(path)

    def align(self) -> bool:
        """Tell the server of every change since the last time. False if it must start again instead."""
        events = self._disk_events()
        if events is None:
            return False
        self._blank_private_links()
        events |= {p: kind for p, kind in self._other_files.changes(self._files.listing).items() if p not in events}
        if events:
            news = [types.FileEvent(self.uri(path), types.FileChangeType(kind)) for path, kind in events.items()]
            self._notify(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, types.DidChangeWatchedFilesParams(news))
        served = [path for path in (*events, *self._files.overlay) if self._entry.serves(path)]
        # Changed files are opened, since some servers act late on the notification above, and some never.
        changed = [path for path in dict.fromkeys([*self._open, *served]) if self._align_one(path, events.get(path))]
        self.just_changed = [path for path in dict.fromkeys([*self.just_changed, *changed]) if path in self._open]
        if events or changed:
            self.last_change = next(self._versions)
        return True

    def _blank_private_links(self) -> None:
        """A server follows a link by itself and may quote what it finds, unless it has been given another text."""
        files = self._files
        links = filter(self._entry.serves, files.listing.links if files.listing else ())
        targets = {link: files.project.path_of(files.project.file(link)) for link in links}
        private = {link: target for link, target in targets.items() if files.is_private(target)}
        blank = {*private, *private.values()}  # some servers know a file by its real path
        for path in sorted(self._blank - blank):
            self._announce_closing(path)
        for path in sorted(blank - self._blank):
            self._announce(Source(path, ""), next(self._versions))
        self._blank = blank

    def _disk_events(self) -> dict[str, int] | None:
        seen, now = self._seen, self._files.stamps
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
            events |= dict.fromkeys((f for f in before - after if not self._files.project.file(f).exists()), DELETED)
        return events

    def _align_one(self, path: str, event: int | None) -> bool:
        try:
            source = self._files.source(path)
        except ToolError:
            source = None
        if not source and path in self._files.overlay:  # no document can hide a file, but an empty one comes close
            source = Source(path, "")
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
        if event and path not in self._files.overlay and (sync := self._abilities.sync).saving:
            saved = types.DidSaveTextDocumentParams(
                self.identifier(path), source.for_server if sync.saved_text else None
            )
            self._notify(types.TEXT_DOCUMENT_DID_SAVE, saved)
        return differs

    def _send_open(self, source: Source) -> None:
        document = self._open[source.path] = _Document(source, next(self._versions))
        self._announce(source, document.version)

    def _announce(self, source: Source, version: int) -> None:
        path = source.path
        language = self._entry.languages.get(extension(path)) or next(iter(self._entry.languages.values()))
        item = types.TextDocumentItem(self.uri(path), language, version, source.for_server)
        if self._abilities.sync.opening:
            self._notify(types.TEXT_DOCUMENT_DID_OPEN, types.DidOpenTextDocumentParams(item))

    def _send_change(self, source: Source, *, anew: bool = False) -> None:
        if anew or not self._abilities.sync.changes:
            self._close(source.path)
            self._send_open(source)
            return
        document = self._open[source.path] = _Document(source, next(self._versions))
        identifier = types.VersionedTextDocumentIdentifier(document.version, self.uri(source.path))
        whole = types.TextDocumentContentChangeWholeDocument(source.for_server)
        self._notify(types.TEXT_DOCUMENT_DID_CHANGE, types.DidChangeTextDocumentParams(identifier, [whole]))

    def _close(self, path: str) -> None:
        del self._open[path]
        self._announce_closing(path)

    def _announce_closing(self, path: str) -> None:
        if self._abilities.sync.opening:
            self._notify(types.TEXT_DOCUMENT_DID_CLOSE, types.DidCloseTextDocumentParams(self.identifier(path)))
