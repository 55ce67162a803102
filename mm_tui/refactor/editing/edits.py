"""Turns a server's workspace edits into a change set: all of them, or none."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import replace
from itertools import accumulate, pairwise

lazy from lsprotocol import types

from mm_tui.lsp.client.protocol import Unreadable, items_of, lookup, read
from mm_tui.lsp.client.source import STAND_IN, Source, as_sent
from mm_tui.lsp.client.source_files import SourceFiles
from mm_tui.values.changes import ChangeSet, Edit, FileChange, combined, edited
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.files import Link
from mm_tui.workspace.diff import differences
from mm_tui.workspace.folders import BYTECODE
from mm_tui.workspace.project import is_respelling
from mm_tui.workspace.text import with_line_endings_of

type Step = types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile
_TOKEN = re.compile(r"\r\n|\w+|.", re.DOTALL)


def read_edit(raw: object) -> types.WorkspaceEdit:
    """Unlike other replies, it is refused whole if any part is odd."""
    kinds: dict[object, type[Step]] = {
        "create": types.CreateFile,
        "rename": types.RenameFile,
        "delete": types.DeleteFile,
    }

    def text_edits(uri: object, version: object, items: object) -> types.TextDocumentEdit:
        document = read(types.OptionalVersionedTextDocumentIdentifier, {"uri": uri, "version": version})
        if not isinstance(items, list):
            raise TypeError
        return types.TextDocumentEdit(document, [read(types.TextEdit, item) for item in items])

    def step(item: object) -> Step:
        if (kind := lookup(item, "kind")) is not None:
            return read(kinds[kind], item)
        return text_edits(*(lookup(item, key) for key in ("textDocument.uri", "textDocument.version", "edits")))

    try:
        if steps := [step(item) for item in items_of(lookup(raw, "documentChanges"))]:  # some servers send both
            return types.WorkspaceEdit(document_changes=steps)
        if not isinstance(raw, dict | None):
            raise TypeError
        by_uri = (lookup(raw, "changes") or {}).items()
        return types.WorkspaceEdit(document_changes=[text_edits(uri, None, items) for uri, items in by_uri])
    except Unreadable, LookupError, TypeError, AttributeError:
        raise ServerError("the server's edit could not be read, so nothing was changed") from None


def ordered(path: str, edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """Insertions at one place keep their order. A replacement that is listed twice is made once."""
    result: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.start == edit.end or result[-1:] != [edit]:
            result.append(edit)
    if any(first.end > second.start for first, second in pairwise(result)):
        raise ServerError(f"the server's edits overlap in {path}, so nothing was changed")
    return tuple(result)


def narrowest(text: str, edit: Edit) -> list[Edit]:
    """The same edit, as the tokens that differ. Bytes that the server was not sent as they are do not count."""
    before, after = _TOKEN.findall(text[edit.start : edit.end]), _TOKEN.findall(edit.text)
    starts = list(accumulate(map(len, before), initial=edit.start))
    plain = ([as_sent(token).replace("\r\n", "\n") for token in side] for side in (before, after))
    return [Edit(starts[a], starts[b], "".join(after[c:d])) for a, b, c, d in differences(*plain)]


class EditBuilder:
    """Collects edits and file operations, each made on the result of those before it."""

    def __init__(self, files: SourceFiles, version_of: Callable[[str], int | None]) -> None:
        self._files, self._version_of = files, version_of
        self._snapshot = files.snapshot
        self._steps: list[FileChange] = []
        self._touched: set[str] = set()

    @property
    def changes(self) -> list[FileChange]:
        edits = {(step.old, step.new): step.edits for step in self._steps if step.edits}
        whole = combined("", [ChangeSet("", tuple(self._steps))])
        files = (replace(file, edits=edits.get((file.old, file.new), ())) for file in whole.files)
        return sorted(files, key=lambda file: file.path)

    def add(self, edit: types.WorkspaceEdit) -> EditBuilder:
        for step in self._joined(edit.document_changes or ()):
            match step:
                case types.TextDocumentEdit():
                    self._edit_document(step)
                case types.DeleteFile():
                    self._delete(step)
                case _:
                    self._create_or_rename(step)
        return self

    def edit(self, path: str, edits: tuple[Edit, ...]) -> None:
        text = self._text(path)
        self._take(FileChange(path, text, edited(text or "", edits), edits=edits))

    def move(self, old: str, new: str) -> None:
        """Move a file, or every file in a folder."""
        if not (paths := self._files_at(old)):
            raise ServerError(f"the server wants to move {old}, which does not exist")
        if paths != [old] and self._snapshot.exists(new):
            raise ToolError(f"{new} already exists, so nothing was changed")
        for path in paths:
            target, text = new + path.removeprefix(old), self._text(path)
            if self._files_at(target) and not is_respelling(*map(self._files.project.file, (path, target))):
                raise ToolError(f"{target} already exists, so nothing was changed")
            self._take(FileChange(path, text, text, target))

    def _files_at(self, path: str) -> list[str]:
        """The file, or the files in the folder."""
        if not self._snapshot.is_folder(path):
            return [] if self._text(path) is None else [path]
        paths = [file for file in self._snapshot.files_in(path) if f"/{BYTECODE}/" not in file]
        if link := next((file for file in paths if isinstance(self._snapshot.node(file), Link)), None):
            raise ToolError(f"{link} is a link, which mm does not move or delete")
        return paths

    def _joined(self, steps: Sequence[Step]) -> list[Step]:
        """Lists of edits that count from the same text become one."""
        joined: list[Step] = []
        latest: dict[str, types.TextDocumentEdit] = {}
        for step in steps:
            if not isinstance(step, types.TextDocumentEdit):
                latest.clear()
                joined.append(step)
                continue
            path = self._path(step.text_document.uri)
            if (earlier := latest.get(path)) and _are_one_text(earlier.text_document, step.text_document):
                earlier.edits = [*earlier.edits, *(item for item in step.edits if item not in earlier.edits)]
            else:
                latest[path] = types.TextDocumentEdit(step.text_document, step.edits)
                joined.append(latest[path])
        return joined

    def _delete(self, step: types.DeleteFile) -> None:
        path, options = self._path(step.uri), step.options or types.DeleteFileOptions()
        if not (present := self._files_at(path)) and not options.ignore_if_not_exists:
            raise ServerError(f"the server wants to delete {path}, which does not exist")
        if present not in ([], [path]) and not options.recursive:
            raise ServerError(f"the server wants to delete {path}, a folder that is not empty")
        self._remove(present)

    def _create_or_rename(self, step: types.CreateFile | types.RenameFile) -> None:
        old = self._path(step.old_uri) if isinstance(step, types.RenameFile) else None
        path = self._path(step.new_uri if isinstance(step, types.RenameFile) else step.uri)
        if old == path:
            return
        if step.options and step.options.overwrite:
            self._remove(self._files_at(path))
        elif step.options and step.options.ignore_if_exists and self._files_at(path):
            return
        if old:
            self.move(old, path)
        elif self._text(path) is None:
            self._take(FileChange(path, None, ""))
        else:
            raise ToolError(f"{path} already exists, so nothing was changed")

    def _remove(self, paths: list[str]) -> None:
        for path in paths:
            self._take(FileChange(path, self._text(path), None))

    def _edit_document(self, step: types.TextDocumentEdit) -> None:
        path = self._path(step.text_document.uri)
        if (text := self._text(path)) is None:
            raise ServerError(f"the server wants to change {path}, which does not exist")
        if 0 < (step.text_document.version or 0) < (self._version_of(path) or 0):  # to gopls, 0 is the disk's text
            raise ServerError(f"the server's edit is for an older text of {path}, so nothing was changed")
        source = (None if path in self._touched else self._files.source(path)) or Source(path, text)
        items = (item for item in step.edits if not isinstance(item, types.SnippetTextEdit))
        whole = ordered(path, (Edit(*source.span_of(item.range)[1:], item.new_text) for item in items))
        self.edit(path, tuple([*_faithful(source, edit) for edit in whole]))

    def _take(self, step: FileChange) -> None:
        self._steps.append(step)
        self._touched |= {step.path, step.final_path}
        self._snapshot = self._snapshot.with_change(ChangeSet("", (step,)))

    def _text(self, path: str) -> str | None:
        if not self._snapshot.exists(path):
            return None
        if path in self._touched:
            return self._snapshot.read(path)
        source = self._files.source(path)
        return source.content if source else None

    def _path(self, uri: str) -> str:
        if not (path := self._files.path_of_uri(uri)):
            raise ServerError(f"the server wants to change {uri}, which is not a file")
        return path


def _are_one_text(
    first: types.OptionalVersionedTextDocumentIdentifier, second: types.OptionalVersionedTextDocumentIdentifier
) -> bool:
    """Two lists of edits count from the same text if they name one version, or one file in two ways."""
    return first.uri != second.uri or (first.version is not None and first.version == second.version)


def _faithful(source: Source, edit: Edit) -> Iterator[Edit]:
    """Where an edit spans bytes that the server was not sent as they are, or odd line ends, it leaves them alone."""
    old = source.content[edit.start : edit.end]
    is_as_sent = with_line_endings_of(source.content, as_sent(old)) == old
    for piece in [edit] if is_as_sent else narrowest(source.content, edit):
        if STAND_IN in piece.text and source.for_server.count(STAND_IN) > source.content.count(STAND_IN):
            raise ToolError(f"this would lose characters of {source.path} that the server cannot read")
        yield replace(piece, text=with_line_endings_of(source.content, piece.text))
