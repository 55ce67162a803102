"""Finds the secrets in a project, which the sandbox shows as empty files."""

import os
from collections.abc import Iterator
from pathlib import Path

from mm_tui.values.errors import ToolError
from mm_tui.values.paths import is_secret

MAX_SECRETS = 2000  # each takes a mount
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
            with os.scandir(folder) as found:
                entries = list(found)
        except OSError:
            continue
        is_generated = folder != top and any(entry.name in _MARKS_OF_GENERATED_FOLDERS for entry in entries)
        for entry in () if is_generated else entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name != "node_modules" and not (entry.name == "objects" and "/.git/" in entry.path):
                    waiting.append(entry.path)
            elif is_secret(entry.path[len(top) :]) and entry.is_file(follow_symlinks=False):
                yield entry.path
