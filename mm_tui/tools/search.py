"""Searches text and lists files. Ignored files and secrets are left out."""

import asyncio
import os
import re
import shutil
import sys
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from subprocess import DEVNULL, PIPE

from mm_tui.tools.base import Action, Arguments, Progress, Staged, Tool, fitting
from mm_tui.tools.read_file import missing
from mm_tui.values.code import Location
from mm_tui.values.errors import ToolError
from mm_tui.values.results import Places, ToolKind, ToolResult
from mm_tui.values.words import shorten
from mm_tui.workspace.index import MAX_FILES, FileIndex
from mm_tui.workspace.project import is_outside, is_secret

MAX_MATCHES = 1000
TIMEOUT = 30
_ANSWER_BYTES = 12_000
_ARGUMENT_BYTES = 120_000
_RIPGREP = (
    "--no-config --crlf --null --line-number --with-filename --no-heading --max-columns=300 --max-columns-preview"
)


class SearchArguments(Arguments, frozen=True):
    pattern: str = ""
    path: str = "."
    glob: str = ""


class Search(Tool[SearchArguments]):
    name = "search"
    description = "Find lines matching a regex. Without pattern, list files."
    arguments = SearchArguments
    synonyms = {"query": "pattern", "regex": "pattern", "include": "glob"}

    def kind(self, arguments: SearchArguments) -> ToolKind:
        return "search"

    def title(self, arguments: SearchArguments) -> str:
        where = self.short(arguments.path)
        return " ".join(filter(None, (arguments.pattern, "" if where == "." else where, arguments.glob))) or "all files"

    def reads(self, arguments: SearchArguments) -> list[str]:
        return [self.project.path_of(arguments.path)]

    async def prepare(self, arguments: SearchArguments, staged: Staged) -> Action:
        try:
            re.compile(arguments.pattern)
        except (re.error, RecursionError, OverflowError) as error:
            raise ToolError(
                f"pattern is not a valid regex ({error}); as plain text it is {re.escape(arguments.pattern)}"
            ) from None
        return Action("search", lambda progress: self._search(arguments, progress))

    async def _search(self, arguments: SearchArguments, progress: Progress) -> ToolResult:
        files, partial = await asyncio.to_thread(self._files, arguments)
        if arguments.pattern:
            found = await self._matches(arguments.pattern, files, partial)
            lines = [f"{place.path}:{place.line}  {shorten(place.source.strip(), 200)}" for place in found]
            heading = f"{len(found)} match(es):" if found else f"no matches in {len(files)} file(s)"
        else:
            files = [path for path in files if self._may_show(path)]
            found, lines = [Location(path, 1, 1) for path in files[:MAX_MATCHES]], files
            heading = f"{len(files)} file(s):" if files else "no files"
        shown = fitting(lines, min(_ANSWER_BYTES, self.context.result_bytes - 300))
        rest = [f"[{len(lines) - shown} more; narrow it with path or glob]"] if shown < len(lines) else []
        text = "\n".join([heading, *lines[:shown], *rest, *(f"partial: {reason}" for reason in partial)])
        return ToolResult(text, data=Places("search", self.title(arguments), tuple(found)), partial=tuple(partial))

    def _files(self, arguments: SearchArguments) -> tuple[list[str], list[str]]:
        path = self.project.path_of(arguments.path)
        if self.project.file(path).is_file():
            self.context.free_to_read.add(path)  # it was cleared, as the call named it
            return [path], []
        if not self.project.file(path).is_dir():
            raise missing(self.project, path)
        listing = self.context.workspace.index.listing()
        prefix = "" if path == "." else os.path.join(path, "")
        files = [file for file in listing.files if file.startswith(prefix)] if prefix else listing.files
        if prefix and (not files or listing.cut_short):  # outside the project, or ignored and asked for by name
            listing = FileIndex(self.project, self.project.file(path)).listing()
            files = listing.files
        if arguments.glob:
            matches = _glob(arguments.glob)
            files = [file for file in files if matches(file) or matches(file.removeprefix(prefix))]
        return files, [f"only the first {MAX_FILES:,} files were looked at"] if listing.cut_short else []

    def _may_show(self, path: str) -> bool:
        return self.context.may_read(path) or (
            is_outside(path) and not is_secret(path) and not self.context.denied(path)
        )

    async def _matches(self, pattern: str, files: list[str], partial: list[str]) -> list[Location]:
        search = re.compile(re.escape(pattern) if re.search(r"[*+{|]", pattern) else pattern).search
        found: list[Location] = []
        try:
            async with asyncio.timeout(TIMEOUT), aclosing(self._grep(pattern, files)) as lines:
                async for line in lines:
                    path, _, rest = line.partition("\0")
                    number, _, text = rest.partition(":")
                    if number.isdigit() and self._may_show(path):
                        start, end = match.span() if (match := search(text)) else (0, 0)
                        found.append(Location(path, int(number), start + 1, end - start, text))
                    if len(found) == MAX_MATCHES:
                        partial.append(f"the search stopped at {MAX_MATCHES} matches")
                        break
        except TimeoutError:
            partial.append(f"the search stopped after {TIMEOUT} s")
        return sorted(found)

    async def _grep(self, pattern: str, files: list[str]) -> AsyncGenerator[str, None]:
        stand_in = [
            sys.executable,
            "-I",
            "-S",
            os.path.join(os.path.dirname(__file__), "../workspace/grep.py"),
            pattern,
        ]
        ripgrep = shutil.which("rg")
        command = [ripgrep, *_RIPGREP.split(), "--no-messages", "--regexp", pattern, "--"] if ripgrep else stand_in
        children, start = self.context.workspace.children, 0
        while start < len(files):
            batch = files[start : start + 10_000]
            batch = batch[: fitting(batch, _ARGUMENT_BYTES)]
            process = await children.start(
                [*command, *batch], self.project.root, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
            )
            assert process.stdout and process.stderr
            try:
                async for line in process.stdout:
                    yield line.decode(errors="surrogateescape").rstrip("\r\n")
                complaint = await process.stderr.read()
            finally:
                await children.stop(process)
            if not complaint:
                start += len(batch)
            elif command is stand_in:
                raise ToolError(f"the search failed: {complaint.decode(errors='replace').splitlines()[-1]}")
            else:
                command = stand_in  # ripgrep has no look-around and no back-references


def _glob(glob: str) -> Callable[[str], bool]:
    from pathspec import PathSpec

    choice = re.search(r"\{([^{}]*)\}", glob)
    globs = [glob.replace(choice[0], option) for option in choice[1].split(",")] if choice else [glob]
    try:
        spec = PathSpec.from_lines("gitignore", [g.removeprefix("!").removeprefix("./") for g in globs])
    except ValueError:
        raise ToolError(f"{glob} is not a valid glob") from None
    return lambda path: spec.match_file(path) != glob.startswith("!")
