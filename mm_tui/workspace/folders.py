"""What a change does to folders: it makes those that its files need, moves whole ones, and removes emptied ones."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mm_tui.values.changes import ChangeSet
from mm_tui.workspace.project import Project

BYTECODE = "__pycache__"  # it stays behind in a move, and would keep the old package importable
_OPEN_TO_ALL = 0o755


def new_folders(project: Project, change: ChangeSet) -> dict[Path, int | None]:
    """Each with the mode that it must have."""
    targets = (project.file(file.final_path) for file in change.changed if file.new)
    found: dict[Path, int | None] = {folder: None for file in targets for folder in file.parents}
    moved: dict[Path, int] = {}
    for old, new in ((project.file(old), project.file(new)) for old, new in change.moved_folders):
        moved |= {folder: stat.S_IMODE(folder.stat().st_mode) for folder in _tree(old)}
        moved = {new / f.relative_to(old) if f.is_relative_to(old) else f: mode for f, mode in moved.items()}
    return {folder: mode for folder, mode in sorted((found | moved).items()) if not folder.is_dir()}


def remove_emptied_folders(project: Project, change: ChangeSet) -> None:
    """A private one stays, since an undo would make it again with the usual mode."""
    left = [project.file(file.path) for file in change.changed if file.moved_to or not file.new]
    filled_again = {new for _, new in change.moved_folders[-1:]}
    for old in (project.file(old) for old, _ in change.moved_folders if old not in filled_again):
        left.append(old)
        for folder in reversed(list(_tree(old))):
            with suppress(OSError):
                if os.listdir(folder) == [BYTECODE]:
                    shutil.rmtree(folder / BYTECODE)
                folder.rmdir()
    for file in left:
        with suppress(OSError):
            for folder in file.parents:
                is_ordinary = folder.stat().st_mode & _OPEN_TO_ALL == _OPEN_TO_ALL or _has_mode_of_parent(folder)
                if project.root not in folder.parents or not is_ordinary:
                    break
                folder.rmdir()


def _has_mode_of_parent(folder: Path) -> bool:
    return folder.stat().st_mode == folder.parent.stat().st_mode


def _tree(top: Path) -> Iterator[Path]:
    for folder, children, _ in top.walk():
        children[:] = [child for child in children if child != BYTECODE]
        yield folder
