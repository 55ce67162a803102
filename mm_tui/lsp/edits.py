"""Turns a server's workspace edits into a change set: all of them, or none."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from copy import replace
from itertools import accumulate, pairwise

from mm_tui.lsp.connection import Json
from mm_tui.lsp.documents import Shelf
from mm_tui.lsp.source import STAND_IN, Source, as_sent
from mm_tui.values.changes import ChangeSet, Edit, FileChange, combined, edited
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.workspace.diff import differences
from mm_tui.workspace.folders import BYTECODE
from mm_tui.workspace.project import is_respelling
from mm_tui.workspace.text import with_line_endings_of

_TOKEN = re.compile(r"\r\n|\w+|.", re.DOTALL)


def ordered(path: str, edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """Insertions at one place keep their order. A replacement that is listed twice is made once."""
    result: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.start == edit.end or result[-1:] != [edit]:
            result.append(edit)
    if any(first.end > second.start for first, second in pairwise(result)):
        raise ServerError(f"the server's edits overlap in {path}, so nothing was changed")
    return tuple(result)


class Draft:
    """The files as a series of edits and file operations leaves them."""

    def __init__(self, shelf: Shelf, version_of: Callable[[str], int | None]) -> None:
        self._shelf, self._version_of = shelf, version_of
        self._steps: list[FileChange] = []
        self._texts: dict[str, str | None] = {}  # of the paths that the steps have touched

    @property
    def files(self) -> list[FileChange]:
        edits = {(step.before, step.after): step.edits for step in self._steps if step.edits}
        whole = combined("", [ChangeSet("", tuple(self._steps))])
        files = (replace(file, edits=edits.get((file.before, file.after), ())) for file in whole.files)
        return sorted(files, key=lambda file: file.path)

    def add(self, workspace_edit: Json) -> Draft:
        try:
            for step in self._steps_of(workspace_edit or {}):
                if "kind" in step:
                    self._operate(step)
                else:
                    self._read_edits(step["textDocument"], step["edits"])
        except LookupError, TypeError, AttributeError:
            raise ServerError("the server's edit could not be read, so nothing was changed") from None
        return self

    def edit(self, path: str, edits: tuple[Edit, ...]) -> None:
        self._take(FileChange(path, text := self._text(path), edited(text or "", edits), edits=edits))

    def move(self, old: str, new: str) -> None:
        """Move a file, or every file in a folder."""
        if not (paths := self._files_at(old)):
            raise ServerError(f"the server wants to move {old}, which does not exist")
        for path in paths:
            target = new + path.removeprefix(old)
            if self._files_at(target) and not is_respelling(*map(self._shelf.project.file, (path, target))):
                raise ToolError(f"{target} already exists, so nothing was changed")
            self._take(FileChange(path, text := self._text(path), text, target))

    def _files_at(self, path: str) -> list[str]:
        """The file, or the files in the folder."""
        project = self._shelf.project
        found = {path} if not os.path.isdir(project.file(path)) else set()
        for folder, folders, names in os.walk(project.file(path)):
            for file in (os.path.join(folder, name) for name in (*folders, *names)):
                if os.path.islink(file):
                    raise ToolError(f"{project.path_of_real(file)} is a link, which mm does not move or delete")
            if os.path.basename(folder) != BYTECODE:
                found.update(project.path_of_real(os.path.join(folder, name)) for name in names)
        found.update(touched for touched in self._texts if touched.startswith(f"{path}/"))
        return sorted(file for file in found if self._text(file) is not None)

    def _steps_of(self, edit: Json) -> list[Json]:
        """Each works on the result of those before it."""
        by_uri = ({"textDocument": {"uri": uri}, "edits": e} for uri, e in (edit.get("changes") or {}).items())
        steps: list[Json] = []
        latest: dict[str, Json] = {}
        for step in edit.get("documentChanges") or by_uri:  # some servers send both
            if "kind" in step:
                latest.clear()
                steps.append(step)
                continue
            document = step["textDocument"]
            earlier = latest.get(path := self._path(document["uri"]))
            if earlier and _are_one_text(earlier["textDocument"], document):
                earlier["edits"] += [item for item in step["edits"] if item not in earlier["edits"]]
            else:
                latest[path] = step | {"edits": list(step["edits"])}
                steps.append(latest[path])
        return steps

    def _operate(self, step: Json) -> None:
        kind, options = step["kind"], step.get("options") or {}
        path = self._path(step["newUri" if kind == "rename" else "uri"])
        if kind == "delete":
            if not (present := self._files_at(path)) and not options.get("ignoreIfNotExists"):
                raise ServerError(f"the server wants to delete {path}, which does not exist")
            if present not in ([], [path]) and not options.get("recursive"):
                raise ServerError(f"the server wants to delete {path}, a folder that is not empty")
            return self._delete(present)
        if kind not in ("create", "rename"):
            raise LookupError(kind)
        if (old := self._path(step["oldUri"]) if kind == "rename" else None) == path:
            return None
        if options.get("overwrite"):
            self._delete(self._files_at(path))
        elif options.get("ignoreIfExists") and self._files_at(path):
            return None
        if old:
            return self.move(old, path)
        if self._text(path) is not None:
            raise ToolError(f"{path} already exists, so nothing was changed")
        return self._take(FileChange(path, None, ""))

    def _delete(self, paths: list[str]) -> None:
        for path in paths:
            self._take(FileChange(path, self._text(path), None))

    def _read_edits(self, document: Json, items: list[Json]) -> None:
        if (text := self._text(path := self._path(document["uri"]))) is None:
            raise ServerError(f"the server wants to change {path}, which does not exist")
        if 0 < (document.get("version") or 0) < (self._version_of(path) or 0):  # to gopls, 0 is the disk's text
            raise ServerError(f"the server's edit is for an older text of {path}, so nothing was changed")
        known = None if path in self._texts else self._shelf.source(path)
        source = known or Source(path, text)
        whole = ordered(path, (Edit(*source.span_of(item["range"])[1:], item["newText"]) for item in items))
        self.edit(path, tuple([*_faithful(source, edit) for edit in whole]))

    def _take(self, step: FileChange) -> None:
        self._steps.append(step)
        self._texts |= {step.path: None, step.final_path: step.after}

    def _text(self, path: str) -> str | None:
        if path in self._texts:
            return self._texts[path]
        source = self._shelf.source(path)
        return source.content if source else None

    def _path(self, uri: str) -> str:
        if not (path := self._shelf.path_of_uri(uri)):
            raise ServerError(f"the server wants to change {uri}, which is not a file")
        return path


def _are_one_text(first: Json, second: Json) -> bool:
    """Two lists of edits count from the same text if they name one version, or one file in two ways."""
    return first["uri"] != second["uri"] or (first.get("version") is not None and first == second)


def _faithful(source: Source, edit: Edit) -> Iterator[Edit]:
    """Where an edit spans bytes that the server was not sent as they are, or odd line ends, it leaves them alone."""
    old = source.content[edit.start : edit.end]
    pieces = [edit]
    if with_line_endings_of(source.content, as_sent(old)) != old:
        before, after = _TOKEN.findall(old), _TOKEN.findall(edit.text)
        starts = list(accumulate(map(len, before), initial=edit.start))
        plain = ([as_sent(token).replace("\r\n", "\n") for token in side] for side in (before, after))
        pieces = [Edit(starts[a], starts[b], "".join(after[c:d])) for a, b, c, d in differences(*plain)]
    for piece in pieces:
        if STAND_IN in piece.text and source.for_server.count(STAND_IN) > source.content.count(STAND_IN):
            raise ToolError(f"this would lose characters of {source.path} that the server cannot read")
        yield replace(piece, text=with_line_endings_of(source.content, piece.text))
