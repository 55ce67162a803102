"""A copy-on-write view of the project. What is proposed, and what commands write, goes to a layer that lies over it."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from mm_tui.system.scratch import Scratch
from mm_tui.values.errors import ToolError
from mm_tui.values.files import File, Layer, Link, Node

MAX_FILE_BYTES = 100_000_000
_OPAQUE = "user.overlay.opaque"  # on a folder that hides the one below it


class View:
    """It is mounted afresh for each command, since a mounted overlay misses changes on the disk below.

    Its methods block, and must not be called while a command runs in it.
    """

    def __init__(self, project: Path, scratch_parent: Path) -> None:
        self.project = project
        self._scratch = Scratch(scratch_parent)
        self.upper, self.work = self._scratch.folder / "upper", self._scratch.folder / "work"
        self.work.mkdir()
        self.upper.mkdir()
        shutil.copymode(project, self.upper)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._scratch.close()

    def lay(self, layer: Layer) -> None:
        for path in sorted(layer, key=lambda path: layer[path] is not None):  # a deleted file may make way for a folder
            if os.path.isabs(path) or ".." in Path(path).parts:
                raise ToolError(f"{path} is outside the project, so it cannot be part of a view")
            file = self._make_room(Path(path))
            match layer[path]:
                case File(content, mode):
                    file.write_bytes(content)
                    file.chmod(mode)
                case Link(target):
                    file.symlink_to(target)
                case None if self._shows_disk_at(Path(path)):
                    os.mknod(file, stat.S_IFCHR)  # a whiteout

    def folder(self, name: str) -> Path:
        """One that lasts as long as the view."""
        (folder := self._scratch.folder / name).mkdir(exist_ok=True)
        return folder

    def contents(self, wanted: Callable[[str, bool], bool]) -> dict[str, Node | None]:
        """What the view has in place of the disk's files. `wanted` is told whether it is asked about a folder."""
        found: dict[str, Node | None] = {}
        waiting = [(Path(), False)]
        while waiting:
            folder, is_covered = waiting.pop()
            for path in (folder / name for name in os.listdir(self.upper / folder)):
                above, below = self.upper / path, self.project / path
                is_folder = _is_folder(above)
                if not wanted(str(path), is_folder or (_is_folder(below) and above.is_char_device())):
                    continue
                covers = is_covered or not is_folder or _is_opaque(above) or not _is_folder(below)
                if covers and not is_covered:
                    found |= dict.fromkeys(it for it in self._files_on_disk(path) if wanted(it, False))
                if is_folder:
                    waiting.append((path, covers))
                elif node := read_node(above):
                    found[str(path)] = node
        return dict(sorted(found.items()))

    def _make_room(self, path: Path) -> Path:
        """A command may have left a link on the way, which must not lead a write out of the layer."""
        for folder in reversed(path.parents[:-1]):
            above, below = self.upper / folder, self.project / folder
            if not _is_folder(above):
                was_replaced = os.path.lexists(above)
                above.unlink(missing_ok=True)
                above.mkdir()
                if was_replaced:
                    os.setxattr(above, _OPAQUE, b"y")
                elif _is_folder(below):
                    above.chmod(below.stat().st_mode | stat.S_IRWXU)
        file = self.upper / path
        if _is_folder(file):
            shutil.rmtree(file)
        file.unlink(missing_ok=True)
        return file

    def _shows_disk_at(self, path: Path) -> bool:
        """A whiteout with nothing below it would be listed in its folder."""
        is_merged = all(_is_folder(self.project / f) and not _is_opaque(self.upper / f) for f in path.parents)
        return is_merged and os.path.lexists(self.project / path)

    def _files_on_disk(self, path: Path) -> Iterator[str]:
        file = self.project / path
        if _is_folder(file):
            for folder, _, names in file.walk():
                yield from (str((folder / name).relative_to(self.project)) for name in names)
        elif os.path.lexists(file):
            yield str(path)


def read_node(file: Path) -> Node | None:
    """None for what is neither a file nor a link, such as a whiteout or a socket."""
    status = file.lstat()
    if stat.S_ISLNK(status.st_mode):
        return Link(os.readlink(file))
    if not stat.S_ISREG(status.st_mode):
        return None
    if status.st_size > MAX_FILE_BYTES:
        raise ToolError(f"{file.name} has {status.st_size:,} bytes, past the limit of {MAX_FILE_BYTES:,} for a view")
    return File(file.read_bytes(), stat.S_IMODE(status.st_mode))


def _is_folder(file: Path) -> bool:
    return file.is_dir(follow_symlinks=False)


def _is_opaque(folder: Path) -> bool:
    return _OPAQUE in os.listxattr(folder) and os.getxattr(folder, _OPAQUE) == b"y"
