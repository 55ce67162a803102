"""The actions of the `lsp` tool that change files. Each ends in a proposal."""

import asyncio
import os

from mm_tui.check.packages import across_packages
from mm_tui.lsp.navigate.analysis import Analysis, analyze
from mm_tui.lsp.navigate.locating import Target, only_one
from mm_tui.refactor import code_actions, moving, renaming
from mm_tui.refactor.editing.outcome import Refactoring
from mm_tui.tools.base import Action, Context, Progress, Proposal
from mm_tui.tools.lsp.arguments import LspArguments
from mm_tui.tools.lsp.queries import Query
from mm_tui.tools.reports import listed, place_line, tally
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import ToolError
from mm_tui.values.results import ToolResult
from mm_tui.workspace.snapshot import Snapshot

_MENTIONS_LISTED = 15


async def propose(context: Context, snapshot: Snapshot, arguments: LspArguments) -> Action | Proposal:
    if arguments.action != "code_actions" and not arguments.new_name:
        raise ToolError(f"{arguments.action} needs new_name")
    step = {"rename": _rename, "move": _move, "code_actions": _pick}[arguments.action]
    if arguments.action == "rename":
        snapshot = await asyncio.to_thread(across_packages, snapshot, context.pool.sources.index)
    return await analyze(context.pool, snapshot, lambda analysis: step(context, analysis, arguments), exclusive=True)


def proposal_of(result: Refactoring, heading: str, *, apply: bool) -> Proposal:
    lines = [_summary(heading, result.change)]
    if mentions := [place_line(location) for location in result.mentions]:
        lines += [
            f"{len(mentions)} mention(s) left in comments, strings and other files:",
            *listed(mentions, _MENTIONS_LISTED),
        ]
    return Proposal(result.change, "\n".join(lines), result.objections, result.doubts, not apply, is_refactoring=True)


async def single_target(analysis: Analysis, query: Query) -> Target:
    remedy = "nothing was changed. Ask again with path and line, or with one of these names"
    return only_one(analysis, await query.targets(), remedy)


def _summary(heading: str, change: ChangeSet) -> str:
    return f"{heading}: " + "\n".join(tally(change))


async def _rename(context: Context, analysis: Analysis, arguments: LspArguments) -> Action | Proposal:
    target = await single_target(analysis, Query(context, analysis, arguments))
    result = await renaming.rename(analysis, target, arguments.new_name)
    heading = f"{'renamed' if arguments.apply else 'would rename'} to {arguments.new_name}"
    return proposal_of(result, heading, apply=arguments.apply)


async def _move(context: Context, analysis: Analysis, arguments: LspArguments) -> Action | Proposal:
    if not arguments.path:
        raise ToolError("move needs path, the file to move")
    for spelling in (arguments.path, arguments.new_name):
        named = analysis.project.file(os.path.expanduser(spelling))
        if named.is_symlink() and (spelling == arguments.path or not named.is_dir()):
            raise ToolError(f"{spelling} is a symbolic link, so nothing was moved; use bash for a link")
    old, new = map(analysis.project.path_of, (arguments.path, arguments.new_name))
    heading = f"{'moved' if arguments.apply else 'would move'} {old} to {new}"
    return proposal_of(await moving.move(analysis, old, new), heading, apply=arguments.apply)


async def _pick(context: Context, analysis: Analysis, arguments: LspArguments) -> Action | Proposal:
    span = await Query(context, analysis, arguments).span()
    actions = await code_actions.offered(analysis, span)
    if not arguments.pick or arguments.pick > len(actions):
        raise ToolError(f"there are {len(actions)} code action(s) here; ask without pick to list them")
    action = actions[arguments.pick - 1]
    title = action.action.title
    outcome = await code_actions.resolve(analysis, span.path, action)
    if isinstance(outcome, ChangeSet):
        summary = _summary(f"{'applied' if arguments.apply else 'would apply'} {title!r}", outcome)
        return Proposal(outcome, summary, partial=analysis.partial, preview_only=not arguments.apply)
    if not arguments.apply:
        raise ToolError(f"{title!r} is a command of the server and has no preview; set apply to run it")

    async def run(progress: Progress) -> ToolResult | Proposal:
        change = await analyze(
            context.pool,
            analysis.snapshot,
            lambda again: code_actions.run_command(again, span.path, outcome, title),
            exclusive=True,
        )
        return (
            Proposal(change, _summary(f"applied {title!r}", change)) if change.files else ToolResult(f"ran {title!r}")
        )

    return Action("execute", run, detail=f"{title} (the server's command {outcome.command})")
