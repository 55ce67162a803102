"""Turns a server's workspace edits into a change set: all of them, or none."""

import os
from collections.abc import Iterable
from itertools import pairwise

from msgspec.structs import replace

from mm_tui.lsp.connection import Json
from mm_tui.lsp.inquiry import Inquiry
from mm_tui.lsp.source import STAND_IN, Source
from mm_tui.values.changes import Edit, FileChange, edited
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.workspace.diff import trimmed
from mm_tui.workspace.text import with_line_endings_of


def ordered(path: str, edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """Without duplicates. Insertions at one place keep their order."""
    result = sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end))
    if any(first.end > second.start for first, second in pairwise(result)):
        raise ServerError(f"the server's edits overlap in {path}, so nothing was changed")
    return tuple(result)


class Draft:
    """The files as a series of edits and file operations leaves them."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._files: dict[str, FileChange] = {}  # by final path

    @property
    def files(self) -> list[FileChange]:
        return sorted((file for file in self._files.values() if file.has_effect), key=lambda file: file.path)

    def add(self, workspace_edit: Json) -> "Draft":
        try:
            edit = workspace_edit or {}
            # Some servers send both forms, and name one file in two ways.
            by_uri = ({"textDocument": {"uri": uri}, "edits": e} for uri, e in (edit.get("changes") or {}).items())
            steps = edit.get("documentChanges") or by_uri
            previous: dict[str, Json] = {}
            for step in steps:
                if "kind" in step:
                    self._operate(step)
                elif previous.get(path := self._path(step["textDocument"]["uri"])) != step["edits"]:
                    previous[path] = step["edits"]
                    self._edit(path, step["edits"])
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            raise ServerError("the server's edit could not be read, so nothing was changed") from None
        return self

    def move(self, old: str, new: str) -> None:
        """Move a file, or every file in a folder."""
        project = self._inquiry.project
        if not project.file(old).is_dir():
            return self._move_file(old, new)
        for folder, folders, names in os.walk(project.file(old)):
            for file in (os.path.join(folder, name) for name in (*folders, *names)):
                if os.path.islink(file):
                    raise ToolError(f"{project.path_of_real(file)} is a link, which mm does not move")
            for name in names if os.path.basename(folder) != "__pycache__" else ():
                path = project.path_of_real(os.path.join(folder, name))
                self._move_file(path, new + path.removeprefix(old))
        return None

    def _move_file(self, old: str, new: str) -> None:
        if self._inquiry.project.file(new).exists() or self._file(new).after is not None:
            raise ToolError(f"{new} already exists, so nothing was changed")
        file = self._existing(old)
        del self._files[old]
        self._files[new] = FileChange(new, None, file.after) if file.before is None else replace(file, moved_to=new)

    def _operate(self, step: Json) -> None:
        if step["kind"] == "rename":
            return self.move(self._path(step["oldUri"]), self._path(step["newUri"]))
        path, options = self._path(step["uri"]), step.get("options") or {}
        file = self._file(path)
        if step["kind"] == "delete":
            self._files[path] = FileChange(file.path, file.before, None)
        elif not file.after or options.get("overwrite"):
            self._files[path] = replace(file, after="", edits=())
        elif not options.get("ignoreIfExists"):
            raise ToolError(f"{path} already exists, so nothing was changed")
        return None

    def _edit(self, path: str, items: list[Json]) -> None:
        file = self._existing(path)
        text = file.after or ""
        known = self._inquiry.shelf.source(path)
        source = known if known and known.content == text else Source(path, text)
        edits = []
        for item in items:
            _, start, end = source.span_of(item["range"])
            edit = Edit(start, end, with_line_endings_of(text, item["newText"]))
            if source.is_disputed and STAND_IN in edit.text:
                edit = trimmed(text[: source.line_starts[0]] + source.for_server, edit)
                if STAND_IN in edit.text:
                    raise ToolError(f"this would lose characters of {path} that the server cannot read")
            edits.append(edit)
        steps = ordered(path, edits)
        self._files[path] = replace(file, after=edited(text, steps), edits=steps if file.before == text else ())

    def _path(self, uri: str) -> str:
        if not (path := self._inquiry.shelf.path_of_uri(uri)):
            raise ServerError(f"the server wants to change {uri}, which is not a file")
        return path

    def _file(self, path: str) -> FileChange:
        if path not in self._files:
            source = self._inquiry.shelf.source(path)
            content = source.content if source else None
            self._files[path] = FileChange(path, content, content)
        return self._files[path]

    def _existing(self, path: str) -> FileChange:
        if (file := self._file(path)).after is None:
            raise ServerError(f"the server wants to change {path}, which does not exist")
        return file
