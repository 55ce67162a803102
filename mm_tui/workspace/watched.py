"""Source files that need no look while the kernel says that none was written.

A large project is spared the look at each source before every request, where the kernel can say that none changed.
Files that come and go show in the folders' own stamps, so only writes are watched. Where watching may miss a write,
as on a network share, or is not to be had, each file is looked at.
"""

import os

from mm_tui.system.inotify import WRITES, Watch
from mm_tui.workspace.index import Listing
from mm_tui.workspace.sources import Sources

MANY_FILES = 1000


class WatchedSources(Sources):
    _watch: Watch | None = None
    listing: Listing | None = None

    def refresh(self) -> None:
        with self._lock:
            listing = self.index.listing()
            saw_a_write = not self._watch or self._watch.saw_an_event()
            if listing is not self.listing:
                self.listing, self._watch = listing, self._covering(listing)
            elif not saw_a_write:
                return
            super().refresh()

    def _covering(self, listing: Listing) -> Watch | None:
        if len(listing.files) < MANY_FILES:
            return None
        folders = {path.rpartition("/")[0] for path in listing.files + listing.ignored if self._wanted(path)}
        try:
            watch = self._watch or Watch(WRITES)
            watch.cover({os.path.join(self._project.root, folder) for folder in folders})
        except OSError:
            return None
        return watch
