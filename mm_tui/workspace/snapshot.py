"""The project as it would be: the disk under layers, such as an editor's unsaved text or a proposed change."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from mm_tui.values.changes import ChangeSet
from mm_tui.values.content import decode, encode
from mm_tui.values.errors import ToolError
from mm_tui.values.files import File, Layer, Link, Node
from mm_tui.workspace.project import Project
from mm_tui.workspace.text import read_bytes

_MAX_LINKS = 40


@dataclass(frozen=True)
class Snapshot:
    """The layer never changes, and the disk shows through wherever it says nothing. As in git, only files count."""

    project: Project
    layer: frozendict[str, Node | None] = frozendict()

    def with_layer(self, layer: Layer) -> Snapshot:
        return Snapshot(self.project, self.layer | frozendict(layer))

    def with_text(self, path: str, text: str) -> Snapshot:
        return self.with_layer({path: self._node_of(text, None, path)})

    def with_change(self, change: ChangeSet) -> Snapshot:
        layer: dict[str, Node | None] = {file.path: None for file in change.changed}
        for file in change.changed:
            if (after := file.after) is not None:
                layer[file.final_path] = self._node_of(
                    after, file.modes[1], file.path if self.exists(file.path) else file.final_path
                )
        return self.with_layer(layer)

    def differences(self) -> dict[str, Node | None]:
        """The layer, less what the disk has anyway."""
        disk = Snapshot(self.project)
        return {path: node for path, node in self.layer.items() if not disk._has(path, node)}

    def node(self, path: str) -> Node | None:
        """A link is not followed."""
        if path in self.layer:
            return self.layer[path]
        file = self.project.file(path)
        if self._is_covered(path) or file.is_dir(follow_symlinks=False) or not os.path.lexists(file):
            return None
        if file.is_symlink():
            return Link(os.readlink(file))
        return File(read_bytes(file, path) or b"", stat.S_IMODE(file.stat().st_mode))

    def read(self, path: str) -> str | None:
        """None if there is no such file."""
        for _ in range(_MAX_LINKS):
            if path in self._folders:
                raise ToolError(f"{path} is a folder")
            if path not in self.layer:
                is_gone = self._is_covered(path) or (self._is_emptied(path) and self.project.file(path).is_dir())
                content = None if is_gone else read_bytes(self.project.file(path), path)
                return None if content is None else decode(content)
            if not isinstance(node := self.layer[path], Link):
                return node.text if node else None
            target = os.path.normpath(self.project.file(path).parent / node.target)
            path = self.project.path_of_real(target)
        raise ToolError(f"{path} is part of a loop of links")

    def is_folder(self, path: str) -> bool:
        if path in self._folders:
            return True
        is_on_disk = os.path.isdir(self.project.file(path)) and not self._is_covered(path)
        return is_on_disk and path not in self.layer and not self._is_emptied(path)

    def exists(self, path: str) -> bool:
        if self.is_folder(path) or self.layer.get(path):
            return True
        file = self.project.file(path)
        return path not in self.layer and not self._is_covered(path) and os.path.lexists(file) and not file.is_dir()

    def names_in(self, folder: str) -> list[str]:
        """In order, each folder with a slash at its end."""
        prefix = "" if folder == "." else os.path.join(folder, "")
        names = {path.removeprefix(prefix).partition("/")[0] for path in self.layer if path.startswith(prefix)}
        if os.path.isdir(self.project.file(folder)):
            names.update(os.listdir(self.project.file(folder)))
        present = (name for name in names if self.exists(prefix + name))
        return sorted(name + "/" if self.is_folder(prefix + name) else name for name in present)

    def files_in(self, folder: str) -> list[str]:
        """At any depth, with the links and the ignored files."""
        on_disk = [*(top / name for name in names) for top, _, names in self.project.file(folder).walk()]
        paths = self.among(self.project.path_of_real(str(file)) for file in on_disk)
        return sorted(path for path in paths if folder == "." or path.startswith(f"{folder}/"))

    def among(self, on_disk: Iterable[str]) -> list[str]:
        """Those files less the deleted ones, and all that the layer has."""
        kept = [path for path in on_disk if path not in self.layer] if self.layer else list(on_disk)
        return kept + [path for path, node in self.layer.items() if node]

    @cached_property
    def _folders(self) -> frozenset[str]:
        """Those that the layer's own files lie in."""
        return frozenset(str(folder) for path, node in self.layer.items() if node for folder in PurePath(path).parents)

    def _is_covered(self, path: str) -> bool:
        """Whether the layer has put something else in place of one of its folders."""
        return bool(self.layer) and any(str(folder) in self.layer for folder in PurePath(path).parents)

    def _is_emptied(self, folder: str) -> bool:
        return any(path.startswith(f"{folder}/") for path in self.layer) and not self.files_in(folder)

    def _has(self, path: str, node: Node | None) -> bool:
        try:
            return self.node(path) == node
        except ToolError:
            return False

    def _node_of(self, text: str, mode: int | None, like: str) -> Node:
        """Without a mode, it is of the same kind as the file `like`."""
        if mode is None and like in self.layer:
            mode = earlier.st_mode if (earlier := self.layer[like]) else None
        elif mode is None and self.project.file(like).is_file():
            mode = self.project.file(like).stat().st_mode
        if mode and stat.S_ISLNK(mode):
            return Link(text)
        return File(encode(text), stat.S_IMODE(mode)) if mode else File(encode(text))
