"""Reads a file, a part of it, one definition in it, or a folder."""

import os
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from mm_tui.tools.base import Action, Arguments, Tool, fitting
from mm_tui.tools.images import image_of, media_type
from mm_tui.values.content import encode
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import is_outside
from mm_tui.values.results import Excerpt, ToolKind, ToolResult
from mm_tui.values.words import did_you_mean
from mm_tui.workspace.project import instructions_in
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import BOM, split_lines
lazy from mm_tui.lsp.navigate.definitions import Definition, find_definition
lazy from mm_tui.tools.files import notebooks

MAX_LINES = 2000
MAX_LINE_LENGTH = 2000
_NAMES_COMPARED = 5000
_SNIFFED_CHARACTERS = 8000
Count = Annotated[int, Meta(ge=0)]


class ReadArguments(Arguments, frozen=True):
    path: str = ""
    offset: Count = 1
    limit: Count = MAX_LINES
    numbered: bool = False
    symbol: str = ""


def missing(snapshot: Snapshot, path: str) -> ToolError:
    folder, name = os.path.split(path)
    if folder and snapshot.exists(name):  # small models invent a folder for a file that lies at the top
        return ToolError(f"{path} does not exist; did you mean {name}?")
    siblings = snapshot.names_in(folder or ".") if snapshot.is_folder(folder or ".") else []
    return ToolError(
        f"{path} does not exist{did_you_mean(name, [it.rstrip('/') for it in siblings[:_NAMES_COMPARED]])}"
    )


class ReadFile(Tool[ReadArguments]):
    name = "read_file"
    description = "Read a file (offset, limit: lines), one symbol's definition, or a folder."
    full_description = "Read a file (offset, limit: lines), one symbol's definition, a folder, an image or a notebook."
    arguments = ReadArguments

    def kind(self, arguments: ReadArguments) -> ToolKind:
        return "read"

    def title(self, arguments: ReadArguments) -> str:
        start = f"from line {arguments.offset}" if arguments.offset > 1 else ""
        return " ".join(filter(None, (self.short(arguments.path), arguments.symbol or start)))

    def repair(self, fields: dict[str, Any]) -> dict[str, Any]:
        path = fields.get("path")
        if not (fields.get("symbol") and path and isinstance(path, str)):
            return fields
        if not self.project.has(path):  # made up; the result says where the symbol is
            return fields | {"path": ""}
        has_no_symbols = self.project.file(self.project.path_of(path)).is_file() and not self.context.pool.knows(path)
        return fields | {"symbol": "", "offset": 1, "limit": 0} if has_no_symbols else fields

    def reads(self, arguments: ReadArguments) -> list[str]:
        path = self.project.path_of(arguments.path)
        if is_outside(path) and not os.path.exists(path) and self.project.file(os.path.basename(path)).is_file():
            raise missing(Snapshot(self.project), path)  # not worth a question to the user
        return [path]

    async def prepare(self, arguments: ReadArguments, snapshot: Snapshot) -> Action:
        if not (arguments.path or arguments.symbol):
            raise ToolError('give path: the file to read, or "." for the project\'s folder')
        return Action("read", lambda progress: self._read(arguments, snapshot))

    async def _read(self, arguments: ReadArguments, snapshot: Snapshot) -> ToolResult:
        path = self.project.path_of(arguments.path)
        first, limit = max(1, arguments.offset), arguments.limit or MAX_LINES
        if arguments.symbol:
            found = await self._definition(arguments, snapshot)
            path, first, limit = found.source.path, found.first_line, found.last_line - found.first_line + 1
        is_folder = snapshot.is_folder(path)
        if media_type(path) and not is_folder and (picture := snapshot.read(path)):
            return ToolResult(f"[the image {path}]", images=(image_of(encode(picture), path),))
        content = found.source.content if arguments.symbol else "" if is_folder else _text(snapshot, path)
        cells = notebooks.as_text(content.removeprefix(BOM)) if path.lower().endswith(".ipynb") else None
        lines = self._listing(snapshot, path) if is_folder else split_lines(cells or content.removeprefix(BOM))
        if first > max(1, len(lines)):
            raise ToolError(f"{path} ends at line {len(lines)}")
        shown = [_cut(line.rstrip("\r\n")) for line in lines[first - 1 : first - 1 + limit]]
        if arguments.numbered:
            shown = [f"{number}\t{line}" for number, line in enumerate(shown, first)]
        pointers = self._unread_instructions(path)
        shown = shown[: fitting(shown, self.context.result_bytes - 200 - len(pointers))]
        last = first + len(shown) - 1
        if not (is_folder or cells):
            whole = {n for n in range(first, last + 1) if len(lines[n - 1].rstrip("\r\n")) <= MAX_LINE_LENGTH}
            self.context.seen.note(path, content, len(lines), whole)
        text = "\n".join(shown) if lines else f"[{path} is empty]"
        if arguments.symbol:
            text = f"[{path}, lines {first}-{last}]\n{text}"
        if last < len(lines) and not (arguments.symbol and len(shown) == limit):
            text += f"\n[lines {first}-{last} of {len(lines)}; go on with offset {last + 1}]"
        return ToolResult(text + pointers, data=Excerpt(path, first, len(shown)))

    def _unread_instructions(self, path: str) -> str:
        """Those of the folders on the way to the file. The project's own are in the prompt."""
        folders = () if is_outside(path) else reversed(Path(path).parents[:-1])
        files = filter(None, (instructions_in(self.project.root / folder) for folder in folders))
        unread = (
            found for found in map(self.project.path_of, files) if found != path and found not in self.context.seen
        )
        return "".join(
            f"\n[{found} has instructions for this folder; read it before you change anything here]"
            for found in unread
            if self.context.may_read(found)
        )

    async def _definition(self, arguments: ReadArguments, snapshot: Snapshot) -> Definition:
        context, named = self.context, arguments.path and self.project.path_of(arguments.path)
        found = await find_definition(context.pool, snapshot, arguments.symbol, named)
        path = found.source.path
        if not (named or context.may_read(path)):
            raise ToolError(f"{arguments.symbol} is defined in {path}; give that as path")
        # An editor's unsaved text is known only once it has been asked for that file.
        if (fuller := await context.workspace.files.snapshot([path])).read(path) != found.source.content:
            return await find_definition(context.pool, fuller, arguments.symbol, path)
        return found

    def _listing(self, snapshot: Snapshot, path: str) -> list[str]:
        prefix = "" if path == "." else os.path.join(path, "")
        names = (name for name in snapshot.names_in(path) if name.rstrip("/") != ".git")
        return [name for name in names if not self.context.denied(prefix + name)]


def _text(snapshot: Snapshot, path: str) -> str:
    if (text := snapshot.read(path)) is None:
        raise missing(snapshot, path)
    if "\0" in text[:_SNIFFED_CHARACTERS]:
        raise ToolError(f"{path} is a binary file, or text that is not UTF-8")
    return text


def _cut(line: str) -> str:
    rest = len(line) - MAX_LINE_LENGTH
    return f"{line[:MAX_LINE_LENGTH]}[{rest:,} more characters on this line]" if rest > 0 else line
