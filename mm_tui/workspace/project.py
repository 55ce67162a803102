"""The project folder, and how files are named from it."""

import os
from pathlib import Path

from mm_tui.values.content import decode
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import folded
from mm_tui.workspace.text import read_bytes


def instructions_in(folder: Path) -> Path | None:
    """The folder's AGENTS.md, or else its CLAUDE.md."""
    return next(iter(all_instructions_in(folder)), None)


def all_instructions_in(folder: Path) -> list[Path]:
    """In any letter case."""
    try:
        names = sorted(os.listdir(folder), reverse=True)
    except OSError:
        return []
    found = {name.lower(): name for name in names}
    return [folder / found[name] for name in ("agents.md", "claude.md") if name in found]


def is_respelling(old: Path, new: Path) -> bool:
    """Whether both name one file, as `button.tsx` and `Button.tsx` do on a disk that ignores letter case."""
    is_alike = old != new and folded(str(old)) == folded(str(new))
    return is_alike and old.exists() and new.exists() and old.samefile(new) and not new.is_symlink()


class Project:
    """Files go by their *path*: links resolved, relative to the project, or absolute if they lie outside it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._prefix = os.path.join(self.root, "")

    def path_of(self, spelling: str | Path) -> str:
        """The path of a file, however it was spelt."""
        try:
            real = os.path.realpath(os.path.join(self._prefix, os.path.expanduser(spelling)))
        except ValueError:
            raise ToolError(f"{spelling!r} is not a valid path") from None
        return self.path_of_real(real)

    def path_of_real(self, real: str) -> str:
        return "." if real == str(self.root) else real.removeprefix(self._prefix)

    def file(self, path: str) -> Path:
        return self.root / path

    def has(self, spelling: str) -> bool:
        """Whether a file or folder of that name exists, inside the project or not."""
        return os.path.lexists(self.file(self.path_of(spelling)))

    def read(self, path: str) -> str | None:
        content = read_bytes(os.path.join(self._prefix, path), path)
        return None if content is None else decode(content)
