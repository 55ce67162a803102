"""The one road of every change: verdict, permission, apply, report."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from msgspec import structs

from mm_tui.agent.checks import PATIENCE, Checks
from mm_tui.agent.permissions import ASK, Ask, Decision, Permissions, Question, Ruling, strictest
from mm_tui.tools.base import Context, Proposal
from mm_tui.tools.reports import diff_lines, partial_lines, tally, verdict_lines
from mm_tui.values.changes import ChangeSet, Verdict
from mm_tui.values.events import CallChecked, CallProposed, CallRunning, Emit
from mm_tui.values.results import Changed, Status, ToolResult

NOBODY_TO_ASK = "this needs the user's permission, and nobody can be asked here"


@dataclass(frozen=True)
class Audience:
    """Who hears of the calls, and answers for them."""

    emit: Emit
    ask: Ask | None
    reviews: bool = False
    """It shows a verdict when that arrives, and lets a person overrule objections."""
    own: bool = False
    """The user makes the calls: looking and running need no permission, and every change is shown first."""


class Renamed(Exception):
    """The user chose another name in the review."""

    def __init__(self, name: str) -> None:
        self.name = name


def denial(text: str, verdict: Verdict | None = None) -> ToolResult:
    return ToolResult(f"denied: {text}", "denied", verdict=verdict)


async def consent(permissions: Permissions, audience: Audience, ruling: Ruling, question: Question) -> Decision:
    """A denial's reason is worded for the model."""
    if ruling.outcome != "ask":
        return Decision(ruling.outcome == "run", reason=ruling.reason)
    if not audience.ask:
        return Decision(False, reason=f"{ruling.reason}; {NOBODY_TO_ASK}".lstrip("; "))
    question = replace(question, caution=ruling.reason)
    decision = await audience.ask(question)
    permissions.remember(question, decision)
    said = f": {decision.reason}" if decision.reason else ". Do not try it another way; ask what they want"
    return replace(decision, reason=f"the user did not allow this{said}")


class Changer:
    def __init__(self, context: Context, permissions: Permissions, checks: Checks) -> None:
        self._context, self._permissions, self._checks = context, permissions, checks

    async def carry_out(
        self, proposal: Proposal, question: Question, audience: Audience, on_applied: Callable[[ToolResult], None]
    ) -> ToolResult:
        """Raises `StaleChange` or `Renamed` if it must be prepared again.

        `on_applied` hears at once that the files are written, since a cancel may come before this returns.
        """
        change = proposal.change
        if not change.changed:
            return ToolResult("nothing to change: the files are like that already")
        ruling = self._permissions.on_change(question.tool, change)
        if proposal.preview_only:
            return await self._preview(proposal)
        if ruling.outcome == "refuse":
            return denial(ruling.reason)
        if audience.own:
            ruling = strictest([ruling, ASK])
        if proposal.objections and not (audience.reviews and ruling.outcome == "ask"):
            return _refusal(proposal)

        await audience.emit(CallProposed(question.call.id, change))
        checks = {change: self._check(change, proposal.verdict)}

        async def judge(part: ChangeSet) -> Verdict:
            if part not in checks:
                checks[part] = self._checks.start(part)
            return await asyncio.shield(checks[part])

        async def announce() -> None:
            await audience.emit(CallChecked(question.call.id, await judge(change)))

        announcing, in_use = asyncio.create_task(announce()), None
        try:
            question = replace(
                question, change=change, judge=judge, objections=proposal.objections, partial=proposal.partial
            )
            if ruling.outcome == "ask" and audience.ask and not audience.reviews:
                await asyncio.wait([announcing], timeout=PATIENCE)
                slow = Verdict(unchecked=("the language server is taking long",))
                question = replace(question, verdict=checks[change].result() if announcing.done() else slow)
            decision = await consent(self._permissions, audience, ruling, question)
            if decision.new_name:
                raise Renamed(decision.new_name)
            chosen = decision.change or change
            if not (decision.allow and chosen.changed):
                return denial(decision.reason, checks[change].result() if checks[change].done() else None)
            if proposal.objections and not decision.overrule:
                return _refusal(proposal)
            if (again := self._permissions.on_change(question.tool, chosen)).outcome == "refuse":
                return denial(again.reason)
            in_use = checks.get(chosen) or self._checks.start(chosen)
            await audience.emit(CallRunning(question.call.id))
            return await self._apply(proposal, chosen, in_use, question.call.id, on_applied)
        finally:
            announcing.cancel()
            for check in checks.values():
                if check is not in_use:
                    check.cancel()

    def _check(self, change: ChangeSet, known: Verdict | None) -> "asyncio.Task[Verdict]":
        return asyncio.create_task(asyncio.sleep(0, known)) if known else self._checks.start(change)

    async def _preview(self, proposal: Proposal) -> ToolResult:
        change = proposal.change
        if hidden := [path for path in change.paths if self._context.denied(path)]:
            return denial(self._permissions.on_read(hidden[0]).reason)
        verdict = proposal.verdict or await self._checks.judge(change)
        lines = [
            f"preview, nothing was changed: {proposal.summary}",
            *diff_lines(change, self._context.result_bytes),
            *verdict_lines(verdict, applied=False),
            *partial_lines(proposal.partial),
            *(f"error: this would be refused: {objection}" for objection in proposal.objections),
        ]
        status: Status = "failed" if proposal.objections else "done"
        return ToolResult("\n".join(lines), status, Changed(change, False), proposal.partial, verdict)

    async def _apply(
        self,
        proposal: Proposal,
        chosen: ChangeSet,
        check: "asyncio.Task[Verdict]",
        call_id: str,
        on_applied: Callable[[ToolResult], None],
    ) -> ToolResult:
        context = self._context
        verdict = await self._checks.in_time(check, call_id, chosen)
        afterwards = await self._checks.before_applying(chosen) if verdict.after_applying else None
        summary = [proposal.summary]
        if chosen.changed != proposal.change.changed:
            summary = ["the user applied a different selection: " + "\n".join(tally(chosen))]
            summary += diff_lines(chosen, context.result_bytes)

        def result() -> ToolResult:
            lines = [*summary, *verdict_lines(verdict, applied=True), *partial_lines(proposal.partial)]
            made = ChangeSet(
                chosen.title, tuple(structs.replace(file, offers=()) for file in chosen.changed), chosen.renames
            )
            return ToolResult("\n".join(lines), "done", Changed(made, True), proposal.partial, verdict)

        async def write() -> None:
            await context.workspace.files.apply(chosen)
            for file in chosen.changed:
                if file.after is not None and (not file.before or context.known.get(file.path) == hash(file.before)):
                    context.known[file.final_path] = hash(file.after)
            on_applied(result())

        await uninterrupted(asyncio.create_task(write()))
        if afterwards:
            verdict = await self._checks.in_time(afterwards(), call_id, chosen)
        return result()


async def uninterrupted(task: "asyncio.Task[None]") -> None:
    """A cancel takes effect only once the task is done."""
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(asyncio.shield(task), return_exceptions=True)
        raise


def _refusal(proposal: Proposal) -> ToolResult:
    lines = [f"error: refused, and nothing was changed: {'; '.join(proposal.objections)}"]
    if proposal.verdict and proposal.verdict.added:
        lines += verdict_lines(proposal.verdict, applied=False)[1:]
    text = "\n".join([*lines, *partial_lines(proposal.partial)])
    return ToolResult(text, "failed", Changed(proposal.change, False), proposal.partial, proposal.verdict)
