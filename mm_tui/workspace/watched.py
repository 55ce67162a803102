"""Source files that need no look while the kernel says that none was written.

A large project is spared the look at each source before every request, where the kernel can say that none changed.
Files that come and go show in the folders' own stamps, so only writes are watched. Where watching may miss a write,
as on a network share, or is not to be had, each file is looked at.
"""

import os
import sys
from pathlib import Path
lazy import ctypes

from mm_tui.workspace.index import Listing
from mm_tui.workspace.sources import Sources

MANY_FILES = 1000
MAX_FOLDERS = 8000  # the user's editor needs watches too
_LOCAL_FILE_SYSTEMS = {"ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"}
_MODIFIED, _ATTRIBUTES_CHANGED, _CLOSED_AFTER_WRITING = 0x2, 0x4, 0x8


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
