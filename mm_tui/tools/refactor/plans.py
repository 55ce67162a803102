"""What each action of the `refactor` tool comes to."""

import asyncio

from mm_tui.check.packages import across_packages
from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis, analyze
from mm_tui.refactor.deleting import delete
from mm_tui.refactor.editing.outcome import Refactoring
from mm_tui.refactor.extracting import extract
from mm_tui.refactor.inlining import inline
from mm_tui.refactor.organizing import organize_imports
from mm_tui.refactor.relocating import move_definition
from mm_tui.refactor.rewriting import Match, find_matches, rewrite
from mm_tui.refactor.signature import change_signature
from mm_tui.tools.base import Context, Proposal
from mm_tui.tools.files.read_file import missing
from mm_tui.tools.lsp.arguments import LspArguments
from mm_tui.tools.lsp.changes import proposal_of, single_target
from mm_tui.tools.lsp.queries import Query
from mm_tui.tools.refactor.arguments import RefactorArguments
from mm_tui.tools.reports import page, place_line
from mm_tui.values.results import Places, ToolResult
from mm_tui.workspace.snapshot import Snapshot


async def propose(context: Context, snapshot: Snapshot, arguments: RefactorArguments) -> Proposal:
    if arguments.action == "rewrite":
        result = rewrite(await _matches(context, snapshot, arguments), arguments.pattern, arguments.replacement or "")
    else:
        linked = await asyncio.to_thread(across_packages, snapshot, context.pool.sources.index)
        result = await analyze(context.pool, linked, lambda it: _refactor(context, it, arguments), exclusive=True)
    heading = result.change.title if not arguments.apply else f"done, {result.change.title}"
    return proposal_of(result, heading, apply=arguments.apply)


async def search(context: Context, snapshot: Snapshot, arguments: RefactorArguments) -> ToolResult:
    found = await _matches(context, snapshot, arguments)
    places = sorted(source.location(Span(source.path, *it.range)) for source, some in found.items() for it in some)
    lines = page([(place.path, place_line(place)) for place in places], 0, context.result_bytes)
    heading = f"{len(places)} match(es):" if places else "no matches"
    return ToolResult("\n".join([heading, *lines]), data=Places("search", arguments.pattern, tuple(places)))


async def _refactor(context: Context, analysis: Analysis, arguments: RefactorArguments) -> Refactoring:
    if arguments.action == "imports":
        return await organize_imports(analysis, analysis.project.path_of(arguments.path))
    fields = {name: getattr(arguments, name) for name in ("symbol", "path", "line", "column", "end_line", "end_column")}
    query = Query(context, analysis, LspArguments("rename", **fields))
    if arguments.action == "extract":
        return await extract(analysis, await query.span(), arguments.new_name)
    target = await single_target(analysis, query)
    match arguments.action:
        case "signature":
            return await change_signature(analysis, target, arguments.parameters or "", arguments.arguments)
        case "move":
            return await move_definition(analysis, target, analysis.project.path_of(arguments.destination))
        case "inline":
            return await inline(analysis, target)
    return await delete(analysis, target)


async def _matches(context: Context, snapshot: Snapshot, arguments: RefactorArguments) -> dict[Source, list[Match]]:
    workspace = context.workspace
    if not snapshot.exists(named := workspace.project.path_of(arguments.path or ".")):
        raise missing(snapshot, named)
    paths = [named]
    if snapshot.is_folder(named):
        listed = snapshot.among((await asyncio.to_thread(workspace.index.listing)).files)
        paths = [path for path in listed if (named == "." or path.startswith(f"{named}/")) and context.may_read(path)]
    return await find_matches(workspace, snapshot, arguments.pattern, paths)
