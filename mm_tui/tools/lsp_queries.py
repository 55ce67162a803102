"""The actions of the `lsp` tool that change nothing."""

import asyncio

from msgspec.structs import replace

from mm_tui.lsp import code_actions, queries
from mm_tui.lsp.catalogue import extension
from mm_tui.lsp.inquiry import Inquiry, inquire
from mm_tui.lsp.locating import Target, locate
from mm_tui.lsp.outline import outline
from mm_tui.lsp.problems import diagnose
from mm_tui.lsp.source import Span
from mm_tui.tools.base import Context
from mm_tui.tools.lsp import LspArguments
from mm_tui.tools.reports import PAGE_BYTES, page, partial_lines, place_line, problem_line, widened_from
from mm_tui.values.code import CodeAction, Location, Symbol
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import is_outside, is_secret
from mm_tui.values.results import Actions, Hover, Outline, Places, Problems, ToolResult
from mm_tui.values.words import shorten

MAX_PROJECT_FILES = 3000
MAX_ANSWERED_SYMBOLS = 5
_NOUNS = frozendict(references="reference", callers="call", callees="callee", implementation="implementation")


async def answer(context: Context, arguments: LspArguments) -> ToolResult:
    return await inquire(context.pool, lambda inquiry: Query(context, inquiry, arguments).answer())


class Query:
    def __init__(self, context: Context, inquiry: Inquiry, arguments: LspArguments) -> None:
        self._context, self._inquiry, self._arguments = context, inquiry, arguments
        path = inquiry.project.path_of(arguments.path or ".")
        is_by_name = arguments.symbol and arguments.action not in ("diagnostics", "code_actions")
        if is_by_name and not (arguments.changes_files or inquiry.project.has(path)):  # small models make paths up
            inquiry.doubt(widened_from(path))
            self._arguments, path = replace(arguments, path="", line=None, column=None), "."
        self._folder = path if inquiry.project.file(path).is_dir() else None
        self.path = None if self._folder else inquiry.source(path).path

    async def answer(self) -> ToolResult:
        match self._arguments.action:
            case "symbols":
                return await self._symbols()
            case "diagnostics":
                return await self._diagnostics()
            case "code_actions":
                return await self._code_actions()
            case "hover":
                return await self._hover()
        return await self._places()

    async def targets(self) -> list[Target]:
        arguments = self._arguments
        if self.path and not (arguments.symbol or arguments.line):
            raise ToolError(f"{arguments.action} needs symbol; for a whole file use action symbols or diagnostics")
        targets = await locate(self._inquiry, arguments.symbol, self.path, arguments.line, arguments.column)
        return [target for target in targets if self._in_folder(target.anchor.path)] or targets

    async def span(self) -> Span:
        """The range that code actions are wanted for."""
        arguments = self._arguments
        if arguments.symbol and not arguments.line:
            return (await self.targets())[0].anchor
        if not self.path:
            raise ToolError("code_actions needs path, and usually line")
        source = self._inquiry.source(self.path)
        first, last = arguments.line or 1, arguments.end_line or arguments.line or len(source.line_starts)
        if not first <= last <= len(source.line_starts):
            raise ToolError(f"{self.path} has no lines {first}-{last}: it ends at line {len(source.line_starts)}")
        indent = len(source.line(first - 1)) - len(source.line(first - 1).lstrip())
        start = source.offset(first - 1, arguments.column - 1 if arguments.column else indent)
        if arguments.column and not (arguments.end_column or arguments.end_line):
            return Span(self.path, start, start)
        end = source.offset(last - 1, (arguments.end_column or 1 << 30) - 1)
        return Span(self.path, start, max(start, end))

    def _in_folder(self, path: str) -> bool:
        return self._folder in (None, ".") or path.startswith(f"{self._folder}/")

    def _visible(self, location: Location) -> bool:
        context, path = self._context, location.path
        if context.denied(path) or is_secret(path):
            self._inquiry.doubt("places in files that may not be read are left out")
            return False
        if is_outside(path):
            context.free_to_read.add(path)
        return True

    def _result(self, lines: list[str], data: Places | Outline | Problems | Hover | Actions) -> ToolResult:
        doubts = self._inquiry.doubts
        return ToolResult("\n".join([*lines, *partial_lines(doubts)]), data=data, partial=doubts)

    def _page(self, rows: list[tuple[str, str]]) -> list[str]:
        return page(rows, self._arguments.offset, self._context.result_bytes)

    async def _places(self) -> ToolResult:
        inquiry, targets = self._inquiry, await self.targets()
        action: str = self._arguments.action
        lines = [f"{len(targets)} different symbols are named {targets[0].name}"] if len(targets) > 1 else []
        if len(targets) > MAX_ANSWERED_SYMBOLS and action != "definition":
            lines, action = [f"{lines[0]}; ask again with path and line, or with one of these names:"], "choices"
        rows: list[tuple[str, str]] = []
        found: list[Location] = []
        for target in targets:
            locations = list(filter(self._visible, await self._find(action, target)))
            whose = f" of {target.label} ({inquiry.location(target.anchor)})" if len(targets) > 1 else ""
            if action in _NOUNS and (action != "implementation" or whose or not locations):
                heading = f"{len(locations)} {_NOUNS[action]}(s){whose}{':' * bool(locations)}"
                if whose:
                    rows.append(("", heading))
                else:
                    lines.append(heading)
            rows += [(location.path, place_line(location)) for location in locations]
            found += locations
        subject = targets[0].label if len(targets) == 1 else targets[0].name
        return self._result(lines + self._page(rows), Places(action, subject, tuple(sorted(set(found)))))

    async def _find(self, action: str, target: Target) -> list[Location]:
        inquiry = self._inquiry
        match action:
            case "references":
                return await queries.references(
                    inquiry, target, include_declaration=self._arguments.include_declaration
                )
            case "callers":
                return await queries.callers(inquiry, target)
            case "callees":
                return await queries.callees(inquiry, target)
            case "implementation":
                return await queries.implementation(inquiry, target)
            case "definition":
                return await queries.definition(inquiry, target)
        return [inquiry.location(target.anchor, target.distinct_label)]

    async def _hover(self) -> ToolResult:
        inquiry = self._inquiry
        targets = [target for target in await self.targets() if self._visible(inquiry.location(target.anchor))]
        if not targets:
            raise ToolError("that symbol is declared in a file that may not be read")
        parts = []
        for target in targets[:MAX_ANSWERED_SYMBOLS]:
            heading = f"{target.label} ({inquiry.location(target.anchor)})\n" if len(targets) > 1 else ""
            parts.append(
                heading + (await queries.hover(inquiry, target) or f"the server knows nothing of {target.label}")
            )
        parts += [f"also {inquiry.location(t.anchor)}  {t.label}" for t in targets[MAX_ANSWERED_SYMBOLS:]]
        text = "\n\n".join(parts)
        data = Hover(targets[0].label, text, inquiry.location(targets[0].anchor))
        place = [place_line(data.location)] if len(targets) == 1 else []
        return self._result([shorten(text, min(PAGE_BYTES, self._context.result_bytes // 2)), *place], data)

    async def _symbols(self) -> ToolResult:
        query = self._arguments.symbol
        if self.path:
            symbols = [symbol for symbol in await outline(self._inquiry, self.path) if not symbol.local]
            rows = [(self.path, "  " * symbol.depth + _symbol_line(symbol, symbol.depth > 0)) for symbol in symbols]
            return self._result(self._page(rows) or [f"no symbols in {self.path}"], Outline(self.path, tuple(symbols)))
        if not query:
            raise ToolError("symbols needs path, for a file's outline; or symbol, to search the project")
        found = await queries.search_symbols(self._inquiry, query)
        symbols = [s for s in found if self._in_folder(s.location.path) and self._visible(s.location)]
        if len(symbols) == 1 and (whole := symbols[0]).name == query:  # whoever asks for a class wants its members
            inner = await outline(self._inquiry, whole.location.path)
            symbols += [symbol for symbol in inner if symbol.container == whole.full_name and not symbol.local]
        rows = [(symbol.location.path, _symbol_line(symbol, False)) for symbol in symbols]
        return self._result(self._page(rows) or [f"no symbol's name holds {query}"], Outline(query, tuple(symbols)))

    async def _diagnostics(self) -> ToolResult:
        inquiry, subject = self._inquiry, self.path or ("the project" if self._folder == "." else self._folder)
        paths = [self.path] if self.path else await self._project_files()
        found, unchecked = await diagnose(
            inquiry, paths[:MAX_PROJECT_FILES], build=True, skip_left_out=self._folder == "."
        )
        if len(paths) > MAX_PROJECT_FILES:
            unchecked.append(
                f"{len(paths) - MAX_PROJECT_FILES} files past the first {MAX_PROJECT_FILES}; give a folder as path"
            )
        if not paths:
            unchecked.append(f"{subject} has no file that a language server covers")
        problems = sorted((*some for some in found.values()), key=lambda p: (p.severity, p.location))
        lines = self._page([(problem.location.path, problem_line(problem)) for problem in problems])
        if not (problems or unchecked or inquiry.doubts):
            lines = [f"no diagnostics: {subject} is clean"]
        doubts = inquiry.doubts
        lines += [f"not checked: {reason}" for reason in unchecked] + partial_lines(doubts)
        return ToolResult("\n".join(lines), data=Problems(tuple(found), tuple(problems)), partial=(*unchecked, *doubts))

    async def _project_files(self) -> list[str]:
        inquiry = self._inquiry
        listed = (await asyncio.to_thread(self._context.workspace.index.listing)).files
        paths = [path for path in listed if self._in_folder(path) and self._context.may_read(path)]
        for path in {extension(path): path for path in paths}.values():
            if inquiry.pool.knows(path) and not inquiry.pool.serves(path) and inquiry.pool.has_marker_for(path):
                inquiry.doubt(f"there is no language server for the {extension(path)} files")
        return [path for path in paths if inquiry.pool.serves(path)]

    async def _code_actions(self) -> ToolResult:
        span = await self.span()
        found = await code_actions.offered(self._inquiry, span)
        actions = tuple(CodeAction(action.get("kind") or "command", action["title"]) for action in found)
        lines = [f"{number}. [{action.kind}] {action.title}" for number, action in enumerate(actions, 1)]
        location = self._inquiry.location(span)
        return self._result(lines or [f"no code actions at {location}"], Actions(location, actions))


def _symbol_line(symbol: Symbol, nested: bool) -> str:
    return f"{symbol.location}  {symbol.kind} {symbol.name if nested else symbol.full_name}"
