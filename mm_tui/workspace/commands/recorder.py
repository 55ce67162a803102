"""Finds out what a command did to the project's files. It keeps a copy of each, since any may change."""

import os
import stat
import tempfile
import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import IO, NamedTuple

from mm_tui.values.files import File, Link, Node
from mm_tui.values.paths import is_secret
from mm_tui.values.results import Effects
from mm_tui.workspace.commands.node_changes import change_between
from mm_tui.workspace.index import FileIndex, Listing, Stamp
from mm_tui.workspace.project import Project
from mm_tui.workspace.text import MAX_FILE_BYTES
from mm_tui.workspace.watched import WatchedSources

MAX_COPIED_BYTES = 2_000_000_000
_CLOCK_TICK_NS = 2_000_000_000  # of the coarsest disks


class _Copy(NamedTuple):
    offset: int
    size: int
    mode: int


class State(NamedTuple):
    listing: Listing
    stamps: dict[str, Stamp]
    copies: dict[str, _Copy]
    links: dict[str, Link]
    time_ns: int


class Recorder:
    """Its methods block. The copies lie in one file without a name, which goes when mm does."""

    def __init__(self, project: Project, index: FileIndex) -> None:
        self._project = project
        self._files = WatchedSources(project, index, lambda path: True)
        self._state = State(Listing([], [], False), {}, {}, {}, 0)
        self._size = 0
        self._lock = threading.Lock()

    @cached_property
    def _store(self) -> IO[bytes]:
        return tempfile.TemporaryFile(buffering=0)

    def look(self) -> State:
        with self._lock:
            now, earlier = time.time_ns(), self._state
            self._files.refresh()
            listing, stamps, copies = self._files.listing or earlier.listing, self._files.stamps, earlier.copies
            if stamps is not earlier.stamps or listing is not earlier.listing:
                ignored = set(listing.ignored)
                stale = {path for path, _ in stamps.items() ^ earlier.stamps.items()} | set(earlier.listing.ignored)
                copies = {path: copy for path, copy in copies.items() if path not in stale}
                fresh = (path for path in stale - ignored if path in stamps)
                copies |= {path: copy for path in fresh if (copy := self._copy(path))}
            links = {path: link for path in listing.links if (link := self._link(path))}
            self._state = State(listing, stamps, copies, links, now)
            return self._state

    def since(self, before: State, title: str, is_hidden: Callable[[str], bool]) -> Effects:
        after, states, uncovered = self.look(), {}, []
        paths = {path for path, _ in before.links.items() ^ after.links.items()}
        if after.stamps is not before.stamps:
            paths |= {path for path, _ in before.stamps.items() ^ after.stamps.items()}
        ignored = {*before.listing.ignored, *before.listing.in_ignored_folders, *after.listing.ignored} if paths else ()
        for path in sorted(paths.difference(ignored)):
            was, now = (path in it.stamps or path in it.links for it in (before, after))
            if not (was and now) and self._only_the_rules_changed(path, was, before):
                continue
            old, new = self._node(before, path), self._node(after, path)
            if bool(old) == was and bool(new) == now and not is_hidden(path):
                states[path] = old, new
            elif not (was and now) or self._was_written(path, before):
                uncovered.append(path)
        return Effects(change_between(title, states), uncovered=tuple(uncovered))

    def close(self) -> None:
        if "_store" in self.__dict__:
            self._store.close()

    def _only_the_rules_changed(self, path: str, was_listed: bool, before: State) -> bool:
        """Then it did not come or go, but began or ceased to be ignored."""
        file = self._project.file(path)
        try:
            if was_listed:
                return not stat.S_ISDIR(file.lstat().st_mode) and os.path.realpath(file.parent) == str(file.parent)
            # A folder that was moved keeps the times of its files, and gets a new one itself.
            way = (file, *(folder for folder in file.parents if self._project.root in folder.parents))
            return all(it.lstat().st_ctime_ns < before.time_ns - _CLOCK_TICK_NS for it in way)
        except OSError:
            return False

    def _was_written(self, path: str, before: State) -> bool:
        """The stamp of a young file differs each time."""
        try:
            return self._project.file(path).lstat().st_ctime_ns >= before.time_ns
        except OSError:
            return True

    def _copy(self, path: str) -> _Copy | None:
        try:
            with open(os.open(self._project.file(path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
                status = os.fstat(file.fileno())
                if is_secret(path) or status.st_size > min(MAX_FILE_BYTES, MAX_COPIED_BYTES - self._size):
                    return None
                content = file.readall()
            if os.pwrite(self._store.fileno(), content, self._size) < len(content):
                return None
        except OSError:
            return None
        self._size += len(content)
        return _Copy(self._size - len(content), len(content), stat.S_IMODE(status.st_mode))

    def _link(self, path: str) -> Link | None:
        try:
            return Link(os.readlink(self._project.file(path)))
        except OSError:
            return None

    def _node(self, state: State, path: str) -> Node | None:
        if copy := state.copies.get(path):
            return File(os.pread(self._store.fileno(), copy.size, copy.offset), copy.mode)
        return state.links.get(path)
