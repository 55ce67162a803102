"""Keeps what the user has granted a project, and knows it from another project that later takes its path.

A project is its folder and its `.git`, each known by inode and time of birth. A new clone has others.
"""

import os
from pathlib import Path
from typing import Literal, get_args

from mm_tui.config.folders import make_private, project_state_folder
from mm_tui.system.birth import birth_time

Grant = Literal["trusted", "trusted-agent-file", "allowed-commands"]
"""The names of the files in the project's state folder."""
_HOLDER = "granted-to"


def read_grant(project: Path, grant: Grant) -> str | None:
    """None if this project does not have it."""
    file = project_state_folder(project) / grant
    return file.read_text("utf-8-sig", "replace") if file.is_file() and _holds(project, file) else None


def write_grant(project: Path, grant: Grant, text: str = "") -> None:
    folder = make_private(project_state_folder(project))
    for earlier in map(folder.joinpath, get_args(Grant)):
        if earlier.is_file() and not _holds(project, earlier):
            earlier.unlink()
    for name, content in ((_HOLDER, repr(_identity(project))), (grant, text)):
        partial = folder / f"{name}.{os.getpid()}"
        partial.write_text(content)
        partial.replace(folder / name)


def _holds(project: Path, grant_file: Path) -> bool:
    holder, identity = grant_file.with_name(_HOLDER), _identity(project)
    if holder.is_file():
        return holder.read_text(errors="replace") == repr(identity)
    # Version 0.1 did not name the project. Its grants are for one that was there when they were made.
    return all(born <= grant_file.stat().st_mtime_ns for _, born in identity)


def _identity(project: Path) -> list[tuple[int, int]]:
    return [(file.stat().st_ino, birth_time(file)) for file in (project, project / ".git") if file.exists()]
