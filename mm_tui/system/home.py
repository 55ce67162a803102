"""The user's home folder, which some containers and services lack."""

import os
import pwd
import stat
from pathlib import Path
lazy import tempfile

from mm_tui.values.errors import UsageError


def has_home() -> bool:
    return os.path.isabs(os.environ.get("HOME", "")) or _account_home() is not None


def home_folder() -> Path:
    """Without one, a private folder among the temporary files stands in."""
    if os.path.isabs(home := os.environ.get("HOME", "")):
        return Path(home)
    return _account_home() or _temporary_home()


def java_user_folder() -> Path:
    """Java takes the account's home folder, whatever HOME says."""
    return _account_home() or home_folder()


def _account_home() -> Path | None:
    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:
        return None


def _temporary_home() -> Path:
    folder = Path(tempfile.gettempdir(), f"mm-home-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode != stat.S_IFDIR | 0o700:
        raise UsageError(f"there is no home folder, and {folder} is not private; set HOME to a folder of your own")
    return folder
