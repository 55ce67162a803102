"""Finds out which files changed on disk.

A large project is spared the look at each source before every request, where the kernel can say that none changed.
Files that come and go show in the folders' own stamps, so only writes are watched. Where watching may miss a write,
as on a network share, or is not to be had, each file is looked at.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from fnmatch import translate
from pathlib import Path
lazy import ctypes

from mm_tui.workspace.index import Listing, Stamp, stamp
from mm_tui.workspace.project import Project
from mm_tui.workspace.sources import Sources

MANY_FILES = 1000
MAX_FOLDERS = 8000  # the user's editor needs watches too
_LOCAL_FILE_SYSTEMS = {"ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"}
_MODIFIED, _ATTRIBUTES_CHANGED, _CLOSED_AFTER_WRITING = 0x2, 0x4, 0x8
CREATED, CHANGED, DELETED = 1, 2, 3  # as the protocol numbers them


def changes(before: Mapping[str, Stamp], after: Mapping[str, Stamp]) -> dict[str, int]:
    paths = sorted({path for path, _ in before.items() ^ after.items()})
    return {path: DELETED if path not in after else CHANGED if path in before else CREATED for path in paths}


class _Watch:
    """Raises OSError if the folders cannot all be watched."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        if (descriptor := self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) < 0:
            raise OSError("no inotify instance is left")
        self._events = open(descriptor, "rb", buffering=0)  # noqa: SIM115 (it lives as long as the watch)

    def cover(self, folders: set[str]) -> None:
        mounts = [line.split() for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()]
        local = {fields[2] for fields in mounts if fields[fields.index("-") + 1] in _LOCAL_FILE_SYSTEMS}
        mask = _MODIFIED | _ATTRIBUTES_CHANGED | _CLOSED_AFTER_WRITING
        for folder in folders:
            device = os.stat(folder).st_dev
            if f"{os.major(device)}:{os.minor(device)}" not in local or len(folders) > MAX_FOLDERS:
                raise OSError(f"{folder} is not worth watching")
            if self._libc.inotify_add_watch(self._events.fileno(), os.fsencode(folder), mask) < 0:
                raise OSError("no inotify watch is left")

    def saw_a_write(self) -> bool:
        """Since this was last asked."""
        saw = False
        while self._events.read(1 << 20):
            saw = True
        return saw


class WatchedSources(Sources):
    _watch: _Watch | None = None
    listing: Listing | None = None

    def refresh(self) -> None:
        with self._lock:
            listing = self.index.listing()
            saw_a_write = not self._watch or self._watch.saw_a_write()
            if listing is not self.listing:
                self.listing, self._watch = listing, self._covering(listing)
            elif not saw_a_write:
                return
            super().refresh()

    def _covering(self, listing: Listing) -> _Watch | None:
        if sys.platform != "linux" or len(listing.files) < MANY_FILES:
            return None
        folders = {path.rpartition("/")[0] for path in listing.files + listing.ignored if self._wanted(path)}
        try:
            watch = self._watch or _Watch()
            watch.cover({os.path.join(self._project.root, folder) for folder in folders})
        except OSError:
            return None
        return watch


class OtherFiles:
    """The files that a server reads and that are not its sources, such as imported JSON or ignored, generated code."""

    def __init__(self, project: Project, is_source: Callable[[str], bool]) -> None:
        self._project, self._is_source = project, is_source
        self._names: set[str] = set()
        self._listing: Listing | None = None
        self._files: dict[str, str] = {}
        self._stamps: dict[str, Stamp] = {}

    def watch(self, globs: Iterable[str], listing: Listing | None) -> None:
        """Only a glob's last part counts: to hear of a file too many does a server no harm."""
        if (names := {*_last_parts(glob) for glob in globs}) != self._names or not self._listing:
            earlier, self._names, self._listing = self._stamps, names, None
            self.changes(listing)
            self._stamps |= earlier

    def changes(self, listing: Listing | None) -> dict[str, int]:
        """Since this was last asked."""
        if not listing:
            return {}
        if listing is not self._listing:
            fits = re.compile("|".join(map(translate, self._names)) or "(?!)").match
            paths = [path for path in listing.files + listing.ignored if fits(path.rpartition("/")[2])]
            paths += filter(self._is_source, listing.in_ignored_folders)
            self._listing, self._files = listing, {path: os.path.join(self._project.root, path) for path in paths}
        before = self._stamps
        self._stamps = {path: now for path, file in self._files.items() if (now := stamp(file))}
        return changes(before, self._stamps)


def _last_parts(glob: str) -> list[str]:
    """`**/*.{mod,sum}` gives `*.mod` and `*.sum`."""
    if not (choice := re.search(r"\{([^{}]*)\}(?=[^{]*$)", glob)):
        return [glob.rpartition("/")[2]]
    spelt = (glob[: choice.start()] + option + glob[choice.end() :] for option in choice[1].split(","))
    return [re.sub(r"\{.*\}", "*", each).rpartition("/")[2] for each in spelt]
