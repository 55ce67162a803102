"""Finds the secrets in a project, which the sandbox shows as empty files."""

import os
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from mm_tui.values.errors import ToolError
from mm_tui.values.paths import is_secret

MAX_SECRETS = 2000  # each takes a mount
_TICK_NANOSECONDS = 2_000_000_000
# Packages bring certificates of their own, and build output is large.
_MARKS_OF_GENERATED_FOLDERS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})


def find_secrets(top: Path) -> list[Path]:
    found = []
    for secret in _secrets(str(top)):
        found.append(Path(secret))
        if len(found) > MAX_SECRETS:
            raise ToolError(
                f"{top} has more than {MAX_SECRETS:,} key and secret files, which is more than the sandbox can hide; "
                "open a project without them, or set sandbox.enabled to false"
            )
    return found


def _secrets(top: str) -> Iterator[str]:
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        try:
            status = os.stat(folder)
            # File clocks tick coarsely, so a folder that has just changed may change again unseen.
            is_young = time.time_ns() - status.st_ctime_ns < _TICK_NANOSECONDS
            folders, secrets = (_list.__wrapped__ if is_young else _list)(
                top, folder, status.st_ino, status.st_ctime_ns
            )
        except OSError:
            continue
        waiting += folders
        yield from secrets


@lru_cache(50_000)
def _list(top: str, folder: str, *version: int) -> tuple[list[str], list[str]]:
    """The folders to look into, and the secrets."""
    with os.scandir(folder) as found:
        entries = list(found)
    folders, secrets = [], []
    is_generated = folder != top and any(entry.name in _MARKS_OF_GENERATED_FOLDERS for entry in entries)
    for entry in () if is_generated else entries:
        if entry.is_dir(follow_symlinks=False):
            if entry.name != "node_modules" and not (entry.name == "objects" and "/.git/" in entry.path):
                folders.append(entry.path)
        elif is_secret(entry.path[len(top) :]) and entry.is_file(follow_symlinks=False):
            secrets.append(entry.path)
    return folders, secrets
