"""Reads which files a Python checker is told to leave out. It calls those clean, even while they are open."""

import os
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec


def toml_table(file: Path | None, *keys: str) -> dict[str, Any]:
    """Empty if the file is missing or broken, which the server reports by itself."""
    try:
        table = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
        for key in keys:
            table = table[key]
        return dict(table)
    except OSError, ValueError, LookupError, TypeError:
        return {}


def matcher(folder: Path, patterns: Iterable[object]) -> Callable[[Path], bool]:
    """The patterns count from the folder, and one that names a folder covers all in it."""
    lines = []
    for pattern in map(str, patterns):
        relative = os.path.relpath(folder / pattern.removeprefix("!"), folder)
        lines.append("!" * pattern.startswith("!") + ("*" if relative == "." else f"/{relative}"))
    spec = GitIgnoreSpec.from_lines(lines)
    return lambda file: file.is_relative_to(folder) and spec.match_file(file.relative_to(folder))
