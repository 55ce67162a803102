"""When a file came into being. Linux tells that only through `statx`, which many builds of Python lack."""

import struct
import sys
from pathlib import Path
lazy import ctypes

_WORKING_FOLDER, _BIRTH_TIME = -100, 0x800  # AT_FDCWD and STATX_BTIME
_STATX = struct.Struct("I76xqI164x")  # the mask, and the birth time's seconds and nanoseconds


def birth_time(file: Path) -> int:
    """In nanoseconds, and 0 where the file system keeps no such time."""
    if sys.platform != "linux":
        return int(getattr(file.stat(), "st_birthtime", 0) * 1e9)
    status = ctypes.create_string_buffer(_STATX.size)
    ctypes.CDLL(None).statx(_WORKING_FOLDER, bytes(file), 0, _BIRTH_TIME, status)
    known, seconds, nanoseconds = _STATX.unpack(status.raw)
    return int(seconds * 10**9 + nanoseconds) if known & _BIRTH_TIME else 0
