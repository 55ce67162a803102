"""Searches text and lists files. Ignored files and secrets are left out."""

import asyncio
import os
import re
from collections.abc import Callable
from contextlib import aclosing
from itertools import groupby
from typing import Annotated, Any

from msgspec import Meta
lazy from pathspec import PathSpec

from mm_tui.tools.base import Action, Arguments, Tool, fitting
from mm_tui.tools.files.read_file import missing
from mm_tui.tools.reports import partial_lines, widened_from
from mm_tui.values.code import Location
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import is_outside, is_secret
from mm_tui.values.results import Places, ToolKind, ToolResult
from mm_tui.values.words import shorten
from mm_tui.workspace.index import MAX_FILES, FileIndex
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import split_lines
lazy from mm_tui.workspace.searching import matching_lines

MAX_MATCHES = 1000
TIMEOUT = 30
_ANSWER_BYTES = 12_000


class SearchArguments(Arguments, frozen=True):
    pattern: str = ""
    path: str = "."
    glob: str = ""
    context: Annotated[int, Meta(ge=0, le=50)] = 0


class Search(Tool[SearchArguments]):
    name = "search"
    description = "Find lines matching a regex. Without pattern, list files."
    arguments = SearchArguments
    synonyms = {"query": "pattern", "regex": "pattern", "include": "glob"}
    full_description = "Find lines matching a regex, with context lines around each. Without pattern, list files."

    def hidden_fields(self) -> tuple[str, ...]:
        return () if self.context.profile == "full" else ("context",)

    def kind(self, arguments: SearchArguments) -> ToolKind:
        return "search"

    def title(self, arguments: SearchArguments) -> str:
        where = self.short(arguments.path)
        return " ".join(filter(None, (arguments.pattern, "" if where == "." else where, arguments.glob))) or "all files"

    def repair(self, fields: dict[str, Any]) -> dict[str, Any]:
        path = fields.get("path")
        is_glob = isinstance(path, str) and "*" in path and not self.project.has(path)
        return fields | {"path": ".", "glob": path} if is_glob and not fields.get("glob") else fields

    def reads(self, arguments: SearchArguments) -> list[str]:
        return [self.project.path_of(arguments.path)]

    async def prepare(self, arguments: SearchArguments, snapshot: Snapshot) -> Action:
        if "\n" in arguments.pattern:
            raise ToolError("pattern is matched against one line at a time; search for one of its lines")
        try:
            re.compile(arguments.pattern)
        except (re.error, RecursionError, OverflowError) as error:
            plain = re.escape(arguments.pattern)
            raise ToolError(f"pattern is not a valid regex ({error}); as plain text it is {plain}") from None
        return Action("search", lambda progress: self._search(arguments, snapshot))

    async def _search(self, arguments: SearchArguments, snapshot: Snapshot) -> ToolResult:
        named = self.project.path_of(arguments.path)
        is_made_up = arguments.pattern and not snapshot.exists(named)  # which need not cost another request
        partial = [widened_from(named)] if is_made_up else []
        named = "." if is_made_up else named
        files = await asyncio.to_thread(self._files, snapshot, named, arguments.glob, partial)
        if arguments.pattern:
            found = await self._matches(snapshot, arguments.pattern, files, named, partial)
            lines = [f"{place.path}:{place.line}  {shorten(place.source.strip(), 200)}" for place in found]
            if arguments.context:
                lines = await asyncio.to_thread(_with_context, snapshot, found, arguments.context)
            heading = f"{len(found)} match(es):" if found else f"no matches in {len(files)} file(s)"
            if arguments.glob and not files:
                heading = f"no file fits the glob {arguments.glob}, so nothing was searched"
        else:
            lines = await asyncio.to_thread(lambda: [path for path in files if self._may_show(path, named)])
            found = [Location(path, 1, 1) for path in lines[:MAX_MATCHES]]
            heading = f"{len(lines)} file(s):" if lines else "no files"
        shown = fitting(lines, min(_ANSWER_BYTES, self.context.result_bytes - 300))
        rest = [f"[{len(lines) - shown} more; narrow it with path or glob]"] if shown < len(lines) else []
        text = "\n".join([heading, *lines[:shown], *rest, *partial_lines(partial)])
        return ToolResult(text, data=Places("search", self.title(arguments), tuple(found)), partial=tuple(partial))

    def _files(self, snapshot: Snapshot, path: str, glob: str, partial: list[str]) -> list[str]:
        """Those to look at. If they may not be all, the reason is added to `partial`."""
        if not snapshot.is_folder(path):
            if not self.project.file(path).is_file() and snapshot.read(path) is None:  # which names what is no file
                raise missing(snapshot, path)
            return [path]
        listing = self.context.workspace.index.listing()
        prefix = "" if path == "." else os.path.join(path, "")
        files = [file for file in listing.files if file.startswith(prefix)] if prefix else listing.files
        if prefix and (not files or listing.cut_short):  # outside the project, or ignored and asked for by name
            listing = FileIndex(self.project, self.project.file(path)).listing()
            files = listing.files
        if snapshot.layer:
            files = [file for file in snapshot.among(files) if file.startswith(prefix)]
        if glob:
            matches = _glob(glob)
            files = [file for file in files if matches(file, prefix)]
        if listing.cut_short:
            partial.append(f"only the first {MAX_FILES:,} files were looked at")
        return files

    def _may_show(self, path: str, named: str) -> bool:
        """The file or folder that the call `named` has been cleared, even if it lies outside the project."""
        if path == named or self.context.may_read(path):
            return True
        return is_outside(path) and not is_secret(path) and not self.context.denied(path)

    async def _matches(
        self, snapshot: Snapshot, pattern: str, files: list[str], named: str, partial: list[str]
    ) -> list[Location]:
        # Only a pattern that cannot run away is run here again, for the column.
        search = re.compile(re.escape(pattern) if re.search(r"[*+{|?]", pattern) else pattern).search
        found: list[Location] = []
        try:
            async with (
                asyncio.timeout(TIMEOUT),
                aclosing(matching_lines(self.context.workspace, snapshot, pattern, files, partial)) as lines,
            ):
                async for path, number, text in lines:
                    if self._may_show(path, named):
                        start, end = match.span() if (match := search(text)) else (0, 0)
                        found.append(Location(path, number, start + 1, end - start, text))
                    if len(found) == MAX_MATCHES:
                        partial.append(f"the search stopped at {MAX_MATCHES} matches")
                        break
        except TimeoutError:
            partial.append(f"the search stopped after {TIMEOUT} s")
        return sorted(found)


def _with_context(snapshot: Snapshot, found: list[Location], context: int) -> list[str]:
    """As grep prints them: a colon after the path of a match, and a dash after that of a line around it."""
    rows: list[str] = []
    for path, places in groupby(found, lambda place: place.path):
        lines, matching = split_lines(snapshot.read(path) or ""), {place.line for place in places}
        near = {n for line in matching for n in range(max(1, line - context), min(len(lines), line + context) + 1)}
        for number in sorted(near):
            rows += ["--"] if rows and number - 1 not in near else []
            rows.append(
                f"{path}{':' if number in matching else '-'}{number}  {shorten(lines[number - 1].rstrip(), 200)}"
            )
    return rows


def _glob(glob: str) -> Callable[[str, str], bool]:
    """Whether a path fits, taken from the project or from the folder that is searched. `!` in front inverts it."""
    choice = re.search(r"\{([^{}]*)\}", glob)
    globs = [glob.replace(choice[0], option) for option in choice[1].split(",")] if choice else [glob]
    try:
        fits = PathSpec.from_lines("gitignore", [g.removeprefix("!").removeprefix("./") for g in globs]).match_file
    except ValueError:
        raise ToolError(f"{glob} is not a valid glob") from None
    return lambda path, folder: (fits(path) or bool(folder and fits(path.removeprefix(folder)))) != glob.startswith("!")
