"""The source files on disk: which changed since the last look, and which hold a word."""

import os
import re
import threading
import time
from collections.abc import Callable
from functools import lru_cache

from mm_tui.values.content import encode
from mm_tui.values.errors import ToolError
from mm_tui.values.files import File
from mm_tui.workspace.index import FileIndex, Listing, Stamp, stamp
from mm_tui.workspace.project import Project
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import read_bytes

CACHE_BYTES = 32_000_000
REMEMBERED_SEARCHES = 256


@lru_cache(maxsize=256)
def word_pattern(word: str) -> re.Pattern[str]:
    # The word comes first so that the engine can skip ahead to it.
    return re.compile(rf"{re.escape(word)}(?<!\w.{{{len(word)}}})(?!\w)", re.DOTALL)


@lru_cache(maxsize=256)
def _bytes_pattern(word: str) -> re.Pattern[bytes]:
    spelt = encode(word)
    return re.compile(rb"%b(?<!\w.{%d})(?!\w)" % (re.escape(spelt), len(spelt)), re.DOTALL)


class Sources:
    """All methods block: call them from a thread."""

    def __init__(self, project: Project, index: FileIndex, wanted: Callable[[str], bool]) -> None:
        self.index = index
        self.stamps: dict[str, Stamp] = {}
        """Replaced, never changed, and only when a file did change."""
        self.cut_short = False
        self.unreadable: dict[str, str] = {}
        """Of the files that were searched, those that could not be read, and why."""
        self._project, self._wanted = project, wanted
        self._listing: Listing | None = None
        self._files: dict[str, str] = {}
        self._contents: dict[str, tuple[Stamp, bytes]] = {}
        self._cached_bytes = 0
        self._searches: dict[re.Pattern[bytes], tuple[dict[str, Stamp], list[str]]] = {}
        self._lock = threading.RLock()

    def refresh(self) -> None:
        with self._lock:
            listing = self.index.listing()
            if listing is not self._listing:
                self._listing, self.cut_short = listing, listing.cut_short
                root = self._project.root
                self._files = {p: os.path.join(root, p) for p in listing.files + listing.ignored if self._wanted(p)}
            stamps = {path: now for path, file in self._files.items() if (now := stamp(file))}
            if stamps != self.stamps:
                self.stamps = stamps

    def forget_listing(self) -> None:
        """Call it when other files are wanted than before."""
        self._listing = None

    def watch_for_changes(self) -> Callable[[], bool]:
        """Gives a function that tells whether any file has changed since the last refresh."""
        then, started = self.stamps, time.time_ns()

        def has_changed() -> bool:
            self.refresh()
            now = self.stamps
            return now is not then and any(differs(path, now) for path, _ in then.items() ^ now.items())

        def differs(path: str, now: dict[str, Stamp]) -> bool:
            if path not in then or path not in now or then[path][1:] != now[path][1:]:
                return True
            try:  # the stamp of a young file differs each time
                return os.stat(self._project.file(path)).st_ctime_ns >= min(started, then[path][0])
            except OSError:
                return True

        return has_changed

    def containing(self, word: str) -> list[str]:
        """The files in which `word` stands by itself."""
        return self.matching(_bytes_pattern(word))

    def matching(self, pattern: re.Pattern[bytes]) -> list[str]:
        with self._lock:
            searched, found = self._searches.pop(pattern, ({}, []))
            if searched is not self.stamps:
                search, earlier = pattern.search, set(found)
                found = [
                    path
                    for path, now in self.stamps.items()
                    if (path in earlier if searched.get(path) == now else search(self.content(path)))
                ]
            self._searches[pattern] = self.stamps, found
            if len(self._searches) > REMEMBERED_SEARCHES:
                del self._searches[next(iter(self._searches))]
            return found

    def containing_in(self, snapshot: Snapshot, word: str) -> list[str]:
        found, search = (
            [path for path in self.containing(word) if path not in snapshot.layer],
            _bytes_pattern(word).search,
        )
        layered = ((path, node) for path, node in snapshot.layer.items() if self._wanted(path))
        return found + [path for path, node in layered if isinstance(node, File) and search(node.content)]

    def content(self, path: str) -> bytes:
        """Empty for a file that cannot be read, which a server cannot read either."""
        with self._lock:
            if not (now := self.stamps.get(path)):  # deleted since the caller looked
                return b""
            then, content = self._contents.get(path, (None, b""))
            if then == now:
                return content
            self._cached_bytes -= len(content)
            self._contents.pop(path, None)
            content = b""
            try:
                content = read_bytes(self._files[path], path) or b""
                self.unreadable.pop(path, None)
            except ToolError as error:
                self.unreadable[path] = str(error)
            if self._cached_bytes + len(content) <= CACHE_BYTES:
                self._contents[path] = now, content
                self._cached_bytes += len(content)
            return content

    def contents(self) -> dict[str, bytes | None]:
        """Every file as it stands; None for those past the cache's size."""
        with self._lock:
            self.refresh()
            for path, (_, size, _) in self.stamps.items():
                if path in self._contents or self._cached_bytes + size <= CACHE_BYTES:
                    self.content(path)
            return {path: self._contents[path][1] if path in self._contents else None for path in self.stamps}
