"""Finds the git repository around a folder, and reads from it."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from mm_tui.system.programs import find_program
from mm_tui.values.errors import ToolError

_SECONDS = 60
# A repository that came in an archive brings its own settings, some of which name programs or fetch objects.
_INERT = ("-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "--no-pager", "--no-optional-locks")


def repository_of(folder: Path) -> Path:
    """The top of the repository, or else the folder itself."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Only for commands that read objects and the index, and so run no filter or hook. It blocks."""
    if not (program := find_program("git", outside=repository_of(folder))):
        raise ToolError("git is not on the PATH")
    env = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "LC_ALL": "C"}
    try:
        done = subprocess.run(
            [program, *_INERT, *arguments], cwd=folder, env=env, input=stdin, capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(f"git failed: {error}") from None
    if done.returncode:
        raise ToolError(f"git says: {done.stderr.decode(errors='replace').strip().partition(chr(10))[0]}")
    return done.stdout


def branch_of(folder: Path) -> str:
    git = next((above / ".git" for above in (folder, *folder.parents) if (above / ".git").exists()), None)
    with suppress(OSError, ValueError):
        if git and git.is_file():  # a worktree
            git = git.parent / git.read_text().removeprefix("gitdir:").strip()
        if git and (git / "HEAD").is_file():
            head = (git / "HEAD").read_text().strip()
            return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:8]
    return ""
