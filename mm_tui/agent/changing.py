"""The one road of every change: verdict, permission, apply, report."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from copy import replace

from msgspec import Struct

from mm_tui.agent.checks import PATIENCE, STILL_RUNNING, Checks
from mm_tui.agent.permissions import ASK, RUN, Ask, Decision, Permissions, Question, Ruling, strictest
from mm_tui.system.concurrency import uninterrupted
from mm_tui.tools.base import Context, Proposal
from mm_tui.tools.reports import diff_lines, partial_lines, tally, verdict_lines
from mm_tui.values.changes import ChangeSet, Verdict
from mm_tui.values.errors import CallbackFailed, ToolError
from mm_tui.values.events import CallChecked, CallProposed, CallRunning, Emit, Notice
from mm_tui.values.results import Changed, Status, ToolResult
from mm_tui.values.words import REDACTED, without_keys
from mm_tui.workspace.encodings import refuse_mixed_encodings

NOBODY_TO_ASK = "this needs the user's permission, and nobody can be asked here"
_SLOW = Verdict(unchecked=("the language server is taking long",), pending=True)
type OnApplied = Callable[[ToolResult], None]
"""Hears at once that the files are written, since a cancel may come before the final result."""


class Frontend(Struct, frozen=True):
    """Who hears of the calls, and answers for them."""

    emit: Emit
    ask: Ask | None
    reviews: bool = False
    """It shows a verdict when that arrives, and lets a person overrule objections."""
    own: bool = False
    """The user makes the calls: looking and running need no permission, and every change is shown first."""
    joins_commands: bool = False
    """It shows the further commands of a question, so that one answer can hold for all of them."""


class Renamed(Exception):
    """The user chose another name in the review."""

    def __init__(self, name: str) -> None:
        self.name = name


def denial(text: str, verdict: Verdict | None = None) -> ToolResult:
    return ToolResult(f"denied: {text}", "denied", verdict=verdict)


async def consent(permissions: Permissions, frontend: Frontend, ruling: Ruling, question: Question) -> Decision:
    """A denial's reason is worded for the model."""
    if ruling.outcome != "ask":
        return Decision(ruling.outcome == "run", reason=ruling.reason)
    if not frontend.ask:
        return Decision(False, reason="; ".join(filter(None, (ruling.reason, NOBODY_TO_ASK))))
    question = replace(question, caution=ruling.reason, own=frontend.own)
    try:
        decision = await frontend.ask(question)
    except CallbackFailed as error:
        await frontend.emit(Notice(str(error), "error"))
        return Decision(False, reason=str(error))
    permissions.remember(question, decision)
    said = f": {decision.reason}" if decision.reason else ". Do not try it another way; ask what they want"
    return replace(decision, reason=f"the user did not allow this{said}")


class _Verdicts:
    """The checks of one proposal: of all of it, and of each selection that the user tries."""

    def __init__(self, checks: Checks, proposal: Proposal) -> None:
        self._checks, self._proposal = checks, proposal
        self._tasks: dict[ChangeSet, asyncio.Task[Verdict]] = {}

    def check(self, change: ChangeSet) -> asyncio.Task[Verdict]:
        if change not in self._tasks:
            self._tasks[change] = self._checks.start(
                change, self._proposal.tests if change == self._proposal.change else None
            )
        return self._tasks[change]

    async def judge(self, change: ChangeSet) -> Verdict:
        check = self.check(change)
        await asyncio.wait([check])  # Unlike a plain await, this leaves the check running if we are cancelled.
        return check.result()

    async def test(self, change: ChangeSet) -> Verdict:
        verdict = await self._checks.with_tests(await self.judge(change), change)
        self._tasks[change] = asyncio.create_task(asyncio.sleep(0, verdict))
        return await self.judge(change)

    def if_ready(self, change: ChangeSet) -> Verdict | None:
        return self.check(change).result() if self.check(change).done() else None

    def hand_over(self, change: ChangeSet) -> asyncio.Task[Verdict]:
        self.check(change)
        return self._tasks.pop(change)

    def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()


class Changer:
    def __init__(self, context: Context, permissions: Permissions, checks: Checks) -> None:
        self._context, self._permissions, self._checks = context, permissions, checks

    async def carry_out(
        self, proposal: Proposal, question: Question, frontend: Frontend, on_applied: OnApplied
    ) -> ToolResult:
        """Raises `StaleChange` or `Renamed` if it must be prepared again."""
        change = proposal.change
        if not change.changed:
            return ToolResult("nothing to change: the files are like that already")
        for file in () if proposal.is_verbatim else change.changed:
            refuse_mixed_encodings(file)
        if proposal.preview_only:
            return await self._preview(proposal)
        if (ruling := self._ruling(question, change, frontend)).outcome == "refuse":
            return denial(ruling.reason)
        self._guard_keys(change)

        verdicts, announcing = _Verdicts(self._checks, proposal), None
        try:
            if not (frontend.reviews and ruling.outcome == "ask"):  # a review shows the diff while the check runs
                verdict = await verdicts.judge(change) if proposal.is_refactoring else None
                if proposal.objections_given(verdict):
                    return _refusal(proposal, verdict)
            await frontend.emit(CallProposed(question.call.id, change))
            announcing = asyncio.create_task(_announce(verdicts.check(change), question.call.id, frontend))
            question = replace(
                question, change=change, judge=verdicts.judge, test=verdicts.test, partial=proposal.partial
            )
            question = replace(question, objections=proposal.objections, is_refactoring=proposal.is_refactoring)
            if ruling.outcome == "ask" and frontend.ask and not frontend.reviews:
                await asyncio.wait([announcing], timeout=None if question.tool == "draft" else PATIENCE)
                question = replace(question, verdict=verdicts.if_ready(change) or _SLOW)
            decision = await consent(self._permissions, frontend, ruling, question)
            if decision.new_name:
                raise Renamed(decision.new_name)
            chosen = decision.change or change
            if not (decision.allow and chosen.changed):
                return denial(decision.reason, verdicts.if_ready(change))
            if not decision.overrule:
                must_be_clean = proposal.is_refactoring and chosen.has_effect_of(change)
                verdict = await verdicts.judge(chosen) if must_be_clean else None
                if proposal.objections_given(verdict):
                    return _refusal(proposal, verdict)
            if (again := self._ruling(question, chosen, frontend)).outcome == "refuse":  # the mode may have changed
                return denial(again.reason)
            await frontend.emit(CallRunning(question.call.id))
            return await self._apply(
                proposal, chosen, verdicts.hand_over(chosen), question.call.id, frontend.emit, on_applied
            )
        finally:
            if announcing:
                announcing.cancel()
            verdicts.cancel()

    def _ruling(self, question: Question, change: ChangeSet, frontend: Frontend) -> Ruling:
        tools = {question.tool, *(call.name for call in question.joined)}
        return strictest([ASK if frontend.own else RUN, *(self._permissions.on_change(tool, change) for tool in tools)])

    def _guard_keys(self, change: ChangeSet) -> None:
        """The model reads a mark in place of a key, and must not write that back."""
        for file in change.changed:
            before, after = file.before or "", file.after or ""
            if after.count(REDACTED) > before.count(REDACTED) and without_keys(before, self._context.keys) != before:
                raise ToolError(f"{REDACTED} in {file.path} stands for a real key; edit the text around it")

    async def _preview(self, proposal: Proposal) -> ToolResult:
        change = proposal.change
        if hidden := [path for path in change.paths if self._context.denied(path)]:
            return denial(self._permissions.on_read(hidden[0]).reason)
        verdict = await self._checks.start(change, proposal.tests)
        objections = proposal.objections_given(verdict)
        lines = [
            f"preview, nothing was changed: {proposal.summary}",
            *diff_lines(change, self._context.result_bytes),
            *verdict_lines(verdict, applied=False),
            *partial_lines(proposal.partial),
            *(f"error: this would be refused: {objection}" for objection in objections),
        ]
        status: Status = "failed" if objections else "done"
        return ToolResult("\n".join(lines), status, Changed(change, False), proposal.partial, verdict)

    async def _apply(
        self,
        proposal: Proposal,
        chosen: ChangeSet,
        check: asyncio.Task[Verdict],
        call_id: str,
        emit: Emit,
        on_applied: OnApplied,
    ) -> ToolResult:
        checks = self._checks
        try:
            verdict = await checks.in_time(check)
            made = await asyncio.to_thread(self._as_made, chosen)
            report = self._report(proposal, made, verdict)
            await uninterrupted(asyncio.create_task(self._write(proposal, made, lambda: on_applied(report))))
            if verdict.after_applying and not self._goes_into_draft(proposal):
                verdict = await checks.in_time(check := checks.start(made))
                report = self._report(proposal, made, verdict)
        except BaseException:
            check.cancel()
            raise
        if verdict is STILL_RUNNING:
            checks.deliver_later(check, call_id, made, emit)
        return report

    def _as_made(self, change: ChangeSet) -> ChangeSet:
        """As the conversation keeps it. A file that is deleted must come back with its mode."""
        workspace, files = self._context.workspace, []
        for file in change.changed:
            modes = file.modes
            if not file.new and not modes[0] and workspace.project.file(file.path).is_file():
                modes = workspace.project.file(file.path).stat().st_mode, None
            files.append(replace(file, offers=(), modes=modes))
        return workspace.contents.packed(replace(change, files=tuple(files)))

    async def _write(self, proposal: Proposal, change: ChangeSet, on_written: Callable[[], None]) -> None:
        workspace, is_drafted = self._context.workspace, self._goes_into_draft(proposal)
        await (workspace.files if is_drafted else workspace.real_files).apply(change)
        self._context.seen.follow(change)
        on_written()
        if not is_drafted:
            with suppress(OSError):  # the conversation tells of a full disk, and can undo the change by itself
                await asyncio.to_thread(self._log, proposal, change)

    def _goes_into_draft(self, proposal: Proposal) -> bool:
        return self._context.workspace.is_drafting and not proposal.is_verbatim

    def _log(self, proposal: Proposal, change: ChangeSet) -> None:
        undo_log = self._context.workspace.undo_log
        if proposal.undoes and change.has_effect_of(proposal.change):
            for undone in proposal.undoes:
                undo_log.remove(undone)
        else:
            undo_log.add(change)

    def _report(self, proposal: Proposal, chosen: ChangeSet, verdict: Verdict) -> ToolResult:
        lines = [proposal.summary]
        if not chosen.has_effect_of(proposal.change):
            lines = ["the user applied a different selection: " + "\n".join(tally(chosen))]
            lines += diff_lines(chosen, self._context.result_bytes)
        is_drafted = self._goes_into_draft(proposal)
        lines += [*verdict_lines(verdict, applied=not is_drafted), *partial_lines(proposal.partial)]
        data = Changed(chosen, not is_drafted, is_drafted)
        return ToolResult("\n".join(lines), "done", data, proposal.partial, verdict)


async def _announce(check: asyncio.Task[Verdict], call_id: str, frontend: Frontend) -> None:
    await asyncio.wait([check])
    await frontend.emit(CallChecked(call_id, check.result()))


def _refusal(proposal: Proposal, verdict: Verdict | None) -> ToolResult:
    lines = [f"error: refused, and nothing was changed: {'; '.join(proposal.objections_given(verdict))}"]
    if verdict and verdict.objections:
        lines += verdict_lines(verdict, applied=False)[1:]
    text = "\n".join([*lines, *partial_lines(proposal.partial)])
    return ToolResult(text, "failed", Changed(proposal.change, False), proposal.partial, verdict)
