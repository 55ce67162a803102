"""The actions of the `lsp` tool that change nothing."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from mm_tui.check.against_git import change_since
from mm_tui.check.packages import across_packages
from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate import queries
from mm_tui.lsp.navigate.analysis import Analysis, analyze
from mm_tui.lsp.navigate.locating import Target, locate
from mm_tui.lsp.navigate.outline import outline
from mm_tui.lsp.navigate.problems import Findings, diagnose, leave_out_strays
from mm_tui.refactor import code_actions
from mm_tui.tools.base import Context
from mm_tui.tools.lsp.arguments import LspArguments
from mm_tui.tools.reports import PAGE_BYTES, page, partial_lines, place_line, problem_line, verdict_lines, widened_from
from mm_tui.values.code import CodeAction, Location, Symbol
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import extension, is_outside, is_secret
from mm_tui.values.results import Actions, Hover, Outline, Places, Problems, ToolResult
from mm_tui.values.words import shorten
from mm_tui.workspace.snapshot import Snapshot

MAX_PROJECT_FILES = 3000
MAX_ANSWERED_SYMBOLS = 5
_REASONS_GIVEN = 5
_ERRORS_OF_A_CHECK = 200
_NOUNS = frozendict(references="reference", callers="call", callees="callee", implementation="implementation")


async def answer(context: Context, snapshot: Snapshot, arguments: LspArguments) -> ToolResult:
    if arguments.action == "check":
        return await _check(context, snapshot, arguments.symbol or "HEAD")
    if arguments.action in ("references", "callers", "implementation"):
        snapshot = await asyncio.to_thread(across_packages, snapshot, context.pool.sources.index)
    return await analyze(context.pool, snapshot, lambda analysis: Query(context, analysis, arguments).answer())


async def _check(context: Context, snapshot: Snapshot, revision: str) -> ToolResult:
    change = await asyncio.to_thread(change_since, context.pool, revision)
    verdict = await context.checker.judge(change, snapshot, names_prose=False)
    return ToolResult("\n".join(verdict_lines(verdict, applied=True, most=_ERRORS_OF_A_CHECK)), verdict=verdict)


class Query:
    def __init__(self, context: Context, analysis: Analysis, arguments: LspArguments) -> None:
        self._context, self._analysis, self._arguments = context, analysis, arguments
        path = analysis.project.path_of(arguments.path or ".")
        is_by_name = arguments.symbol and arguments.action not in ("diagnostics", "code_actions")
        if is_by_name and not (arguments.changes_files or analysis.snapshot.exists(path)):  # small models make paths up
            analysis.doubts.add(widened_from(path))
            self._arguments, path = replace(arguments, path="", line=None, column=None), "."
        self._folder = path if analysis.snapshot.is_folder(path) else None
        self.path = None if self._folder else analysis.source(path).path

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
        targets = await locate(self._analysis, arguments.symbol, self.path, arguments.line, arguments.column)
        return [target for target in targets if self._in_folder(target.anchor.path)] or targets

    async def span(self) -> Span:
        """The range that code actions are wanted for."""
        arguments = self._arguments
        if arguments.symbol and not arguments.line:
            return (await self.targets())[0].anchor
        if not self.path:
            raise ToolError("code_actions needs path, and usually line")
        source = self._analysis.source(self.path)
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
            self._analysis.doubts.add("places in files that may not be read are left out")
            return False
        if is_outside(path):
            context.free_to_read.add(path)
        return True

    def _result(self, lines: list[str], data: Places | Outline | Problems | Hover | Actions) -> ToolResult:
        doubts = self._analysis.partial
        return ToolResult("\n".join([*lines, *partial_lines(doubts)]), data=data, partial=doubts)

    def _page(self, rows: list[tuple[str, str]]) -> list[str]:
        return page(rows, self._arguments.offset, self._context.result_bytes)

    async def _places(self) -> ToolResult:
        analysis, targets = self._analysis, await self.targets()
        action: str = self._arguments.action
        lines = [f"{len(targets)} different symbols are named {targets[0].name}"] if len(targets) > 1 else []
        if len(targets) > MAX_ANSWERED_SYMBOLS and action != "definition":
            lines, action = [f"{lines[0]}; ask again with path and line, or with one of these names:"], "choices"
        rows: list[tuple[str, str]] = []
        found: list[Location] = []
        for target in targets:
            locations = list(filter(self._visible, await self._find(action, target)))
            whose = f" of {target.label} ({analysis.location(target.anchor)})" if len(targets) > 1 else ""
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
        analysis = self._analysis
        match action:
            case "references":
                return await queries.references(
                    analysis, target, include_declaration=self._arguments.include_declaration
                )
            case "callers":
                return await queries.callers(analysis, target)
            case "callees":
                return await queries.callees(analysis, target)
            case "implementation":
                return await queries.implementation(analysis, target)
            case "definition":
                return await queries.definition(analysis, target)
        return [analysis.location(target.anchor, target.distinct_label)]

    async def _hover(self) -> ToolResult:
        analysis = self._analysis
        targets = [target for target in await self.targets() if self._visible(analysis.location(target.anchor))]
        if not targets:
            raise ToolError("that symbol is declared in a file that may not be read")
        parts = []
        for target in targets[:MAX_ANSWERED_SYMBOLS]:
            heading = f"{target.label} ({analysis.location(target.anchor)})\n" if len(targets) > 1 else ""
            parts.append(
                heading + (await queries.hover(analysis, target) or f"the server knows nothing of {target.label}")
            )
        parts += [f"also {analysis.location(t.anchor)}  {t.label}" for t in targets[MAX_ANSWERED_SYMBOLS:]]
        text = "\n\n".join(parts)
        data = Hover(targets[0].label, text, analysis.location(targets[0].anchor))
        place = [place_line(data.location)] if len(targets) == 1 else []
        return self._result([shorten(text, min(PAGE_BYTES, self._context.result_bytes // 2)), *place], data)

    async def _symbols(self) -> ToolResult:
        query = self._arguments.symbol
        if self.path:
            symbols = [symbol for symbol in await outline(self._analysis, self.path) if not symbol.local]
            rows = [(self.path, "  " * symbol.depth + _symbol_line(symbol, symbol.depth > 0)) for symbol in symbols]
            return self._result(self._page(rows) or [f"no symbols in {self.path}"], Outline(self.path, tuple(symbols)))
        if not query:
            raise ToolError("symbols needs path, for a file's outline; or symbol, to search the project")
        found = await queries.search_symbols(self._analysis, query)
        symbols = [s for s in found if self._in_folder(s.location.path) and self._visible(s.location)]
        if len(symbols) == 1 and (whole := symbols[0]).name == query:  # whoever asks for a class wants its members
            inner = await outline(self._analysis, whole.location.path)
            symbols += [symbol for symbol in inner if symbol.container == whole.full_name and not symbol.local]
        rows = [(symbol.location.path, _symbol_line(symbol, False)) for symbol in symbols]
        return self._result(self._page(rows) or [f"no symbol's name holds {query}"], Outline(query, tuple(symbols)))

    async def _diagnostics(self) -> ToolResult:
        analysis, subject = self._analysis, self.path or ("the project" if self._folder == "." else self._folder)
        paths = [self.path] if self.path else await self._project_files()
        findings = await self._findings(paths[:MAX_PROJECT_FILES])
        if self._folder == ".":
            await leave_out_strays(analysis, findings)
        left_out = {} if self._folder == "." else findings.left_out  # as in a run of the project's own checker
        reasons = [*findings.failed.values(), *(f"{path}: {why}" for path, why in left_out.items()), *findings.doubts]
        found, unchecked = findings.problems, list(dict.fromkeys(reasons))
        if (more := len(unchecked) - _REASONS_GIVEN) > 1:
            unchecked = [*unchecked[:_REASONS_GIVEN], f"{more} more files or servers"]
        if len(paths) > MAX_PROJECT_FILES:
            unchecked.append(
                f"{len(paths) - MAX_PROJECT_FILES} files past the first {MAX_PROJECT_FILES}; give a folder as path"
            )
        if not paths:
            unchecked.append(f"{subject} has no file that a language server covers")
        problems = sorted((*some for some in found.values()), key=lambda p: (p.severity, p.location))
        lines = self._page([(problem.location.path, problem_line(problem)) for problem in problems])
        if not (problems or unchecked or analysis.partial):
            lines = [f"no diagnostics: {subject} is clean"]
        doubts = analysis.partial
        lines += [f"not checked: {reason}" for reason in unchecked] + partial_lines(doubts)
        return ToolResult("\n".join(lines), data=Problems(tuple(found), tuple(problems)), partial=(*unchecked, *doubts))

    async def _findings(self, paths: list[str]) -> Findings:
        """Where a server misses some errors by itself, they are the compiler's."""
        analysis, pool = self._analysis, self._analysis.pool
        by_root: dict[Path, list[str]] = {}
        for path in paths:
            if pool.serves(path) and (entry := pool.entry_for(path)).blind_spot:
                by_root.setdefault(pool.root_for(entry, path), []).append(path)
        compiled = [await self._context.checker.compile(analysis.snapshot, own) for own in by_root.values()]
        done = {path for own, found in zip(by_root.values(), compiled, strict=True) if found for path in own}
        findings = await diagnose(analysis, [path for path in paths if path not in done])
        for found in filter(None, compiled):
            findings.problems |= {path: problems for path, problems in found.problems.items() if path in done}
            findings.left_out |= found.left_out
            broken = [path for path, problems in found.problems.items() if any(p.severity == "error" for p in problems)]
            if broken and done.isdisjoint(broken):
                findings.doubts.append(f"the build may have stopped early, at an error in {broken[0]}")
        return findings

    async def _project_files(self) -> list[str]:
        analysis = self._analysis
        listed = analysis.snapshot.among((await asyncio.to_thread(self._context.workspace.index.listing)).files)
        paths = [path for path in listed if self._in_folder(path) and self._context.may_read(path)]
        for path in {extension(path): path for path in paths}.values():
            if analysis.pool.knows(path) and not analysis.pool.serves(path) and analysis.pool.has_marker_for(path):
                analysis.doubts.add(f"there is no language server for the {extension(path)} files")
        return [path for path in paths if analysis.pool.serves(path)]

    async def _code_actions(self) -> ToolResult:
        span = await self.span()
        found = await code_actions.offered(self._analysis, span)
        actions = tuple(CodeAction(offer.kind, offer.action.title) for offer in found)
        lines = [f"{number}. [{action.kind}] {action.title}" for number, action in enumerate(actions, 1)]
        location = self._analysis.location(span)
        return self._result(lines or [f"no code actions at {location}"], Actions(location, actions))


def _symbol_line(symbol: Symbol, nested: bool) -> str:
    return f"{symbol.location}  {symbol.kind} {symbol.name if nested else symbol.full_name}"
