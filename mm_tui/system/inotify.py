"""Has Linux tell whether anything has happened in some folders."""

import os
import sys
from pathlib import Path
lazy import ctypes

MAX_FOLDERS = 8000  # the user's editor needs watches too
WRITES = 0x2 | 0x4 | 0x8
"""IN_MODIFY, IN_ATTRIB and IN_CLOSE_WRITE."""
NAMES = 0x4 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
"""IN_ATTRIB, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE, IN_DELETE, IN_DELETE_SELF and IN_MOVE_SELF."""
_LOCAL_FILE_SYSTEMS = {"ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"}


class Watch:
    """Raises OSError if the folders cannot all be watched."""

    def __init__(self, mask: int) -> None:
        if sys.platform != "linux":
            raise OSError("only Linux has inotify")
        self._mask = mask
        self._libc = ctypes.CDLL(None)
        if (descriptor := self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) < 0:
            raise OSError("no inotify instance is left")
        self._events = open(descriptor, "rb", buffering=0)  # noqa: SIM115 (it lives as long as the watch)

    def cover(self, folders: set[str]) -> None:
        mounts = [line.split() for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()]
        local = {fields[2] for fields in mounts if fields[fields.index("-") + 1] in _LOCAL_FILE_SYSTEMS}
        for folder in folders:
            device = os.stat(folder).st_dev
            if f"{os.major(device)}:{os.minor(device)}" not in local or len(folders) > MAX_FOLDERS:
                raise OSError(f"{folder} is not worth watching")
            if self._libc.inotify_add_watch(self._events.fileno(), os.fsencode(folder), self._mask) < 0:
                raise OSError("no inotify watch is left")

    def saw_an_event(self) -> bool:
        """Since this was last asked."""
        saw = False
        while self._events.read(1 << 20):
            saw = True
        return saw
