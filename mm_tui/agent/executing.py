"""Runs what may have effects: on the disk, where they are recorded; in the draft; or first as a trial."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import replace

from mm_tui.agent.changing import Frontend, consent, denial
from mm_tui.agent.checks import Checks
from mm_tui.agent.drafting import Drafts
from mm_tui.agent.jobs import Job
from mm_tui.agent.permissions import ASK, RUN, Decision, Permissions, Ruling
from mm_tui.system.concurrency import uninterrupted
from mm_tui.tools.base import Action, Context, Progress, Proposal
from mm_tui.tools.reports import command_title, effect_lines, verdict_lines
from mm_tui.values.errors import NoSandbox
from mm_tui.values.events import CallRunning
from mm_tui.values.results import Effects, Ran, ToolResult
from mm_tui.values.words import unmistakable
lazy from mm_tui.check.test_output import read_tests
lazy from mm_tui.workspace.commands.command_view import CommandView

_DRAFT_COMES_FIRST = (
    "this runs on the real files, and the draft so far is not applied; go on without it, or ask the user"
)


class Executor:
    def __init__(self, context: Context, permissions: Permissions, checks: Checks, drafts: Drafts) -> None:
        self._context, self._workspace, self._permissions = context, context.workspace, permissions
        self._checks, self._drafts = checks, drafts

    async def execute(
        self, job: Job, action: Action, frontend: Frontend, progress: Progress, following: Sequence[Job]
    ) -> ToolResult | Proposal:
        """`following` are the commands right behind it in the same reply."""
        workspace = self._workspace
        in_draft = workspace.is_drafting and bool(workspace.draft.change.files or not frontend.own)
        in_view = in_draft and bool(action.run_in) and not await asyncio.to_thread(workspace.sandbox.why_no_view)
        ruling = self._permissions.on_execute(job.name, action.command, in_view=in_view)
        ruling = RUN if frontend.own and (action.command or ruling == ASK) else ruling
        needs_draft_applied = in_draft and action.command and not in_view and ruling.outcome != "refuse"
        if needs_draft_applied and not await self._drafts.is_out_of_the_way(frontend):
            return denial(_DRAFT_COMES_FIRST)

        trials: list[ToolResult] = []
        decision = await self._consent(job, action, frontend, ruling, following, trials, progress)
        if not decision.allow:
            return denial(decision.reason)
        await frontend.emit(CallRunning(job.call.id))
        job.running_since = time.monotonic()
        if trials and not decision.runs_for_real:
            outcome: ToolResult | Proposal = await self._apply_trial(job, trials[-1], decision)
        elif in_view:
            outcome = await self._run_in_draft(job, action, progress)
        else:
            outcome = await self._run_on_disk(job, action, progress)
        return await self._reported(job, outcome, frontend) if isinstance(outcome, ToolResult) else outcome

    async def _consent(
        self,
        job: Job,
        action: Action,
        frontend: Frontend,
        ruling: Ruling,
        following: Sequence[Job],
        trials: list[ToolResult],
        progress: Progress,
    ) -> Decision:
        async def trial() -> ToolResult:
            trials.append(await self._try(job, action, progress))
            return trials[-1]

        if ruling != ASK:
            following = ()
        elif job.decision:
            return job.decision
        joins = frontend.joins_commands and action.command and not self._workspace.is_drafting
        others = [
            it for it in following if joins and self._permissions.on_execute(it.name, it.arguments.command) == ASK
        ]
        question = replace(job.question, kind="execute", title=unmistakable(action.detail) or job.title)
        question = replace(
            question, command=action.command, further_commands=tuple(it.arguments.command for it in others)
        )
        question = replace(question, trial=trial if action.run_in and not action.outlasts_call else None)
        decision = await consent(self._permissions, frontend, ruling, question)
        for other in () if trials else others:
            other.decision = decision
        return decision

    async def _try(self, job: Job, action: Action, progress: Progress) -> ToolResult:
        """Raises `NoSandbox`."""
        view = await asyncio.to_thread(self._context.open_view)
        try:
            result = await self._run_in(view, job, action, progress)
            effects = await asyncio.to_thread(view.effects, command_title(job.title), self._permissions.may_write)
        finally:
            await asyncio.to_thread(view.close)
        verdict = await self._checks.judge(effects.change) if effects.change.files else None
        return replace(result, effects=effects, verdict=verdict)

    async def _apply_trial(self, job: Job, trial: ToolResult, decision: Decision) -> ToolResult:
        async def apply(effects: Effects) -> None:
            await self._workspace.files.apply(effects.change)
            await asyncio.to_thread(self._keep, job, replace(effects, drafted=self._workspace.is_drafting))

        assert trial.effects
        change = decision.change or trial.effects.change
        await uninterrupted(asyncio.create_task(apply(Effects(replace(change, files=change.changed)))))
        note = "[this ran in a sandbox with no network; only its changes to the project's files were kept]"
        return replace(trial, text=f"{trial.text}\n{note}", verdict=None)

    async def _run_in_draft(self, job: Job, action: Action, progress: Progress) -> ToolResult:
        if action.outlasts_call:
            return await self._run_in(await asyncio.to_thread(self._context.open_view), job, action, progress)
        workspace = self._workspace

        def record(view: CommandView) -> None:
            effects = view.effects(command_title(job.title), self._permissions.may_write)
            if effects.change.files:
                workspace.draft.add(workspace.contents.packed(effects.change), workspace.turn())
            self._keep(job, effects)

        async with self._drafts.view() as view:
            try:
                result = await self._run_in(view, job, action, progress)
            finally:
                await _in_any_case(lambda: record(view))
        if isinstance(result.data, Ran) and (tests := read_tests(action.command, result.text, result.data.exit_code)):
            await asyncio.to_thread(workspace.draft.note_tests, tests)
        return result

    async def _run_in(self, view: CommandView, job: Job, action: Action, progress: Progress) -> ToolResult:
        if not action.run_in:
            raise NoSandbox(f"{job.name} cannot run in a view")
        await asyncio.to_thread(view.show, await self._workspace.files.snapshot())
        return await action.run_in(view, progress)

    async def _run_on_disk(self, job: Job, action: Action, progress: Progress) -> ToolResult | Proposal:
        recorder, title = self._workspace.recorder, command_title(job.title)
        before = await asyncio.to_thread(recorder.look)
        try:
            outcome = await action.run(progress)
            assert not isinstance(outcome, Action)
            return outcome
        finally:
            await _in_any_case(lambda: self._keep(job, recorder.since(before, title, self._context.denied)))

    def _keep(self, job: Job, effects: Effects) -> None:
        """It blocks. The job has the effects even if it is cancelled."""
        if effects.change.files or effects.uncovered:
            job.effects = replace(effects, change=self._workspace.contents.packed(effects.change))
        if job.effects and effects.change.files and not effects.drafted:
            with suppress(OSError):  # the conversation tells of a full disk, and can undo the change by itself
                self._workspace.undo_log.add(job.effects.change)

    async def _reported(self, job: Job, result: ToolResult, frontend: Frontend) -> ToolResult:
        if not (effects := job.effects):
            return replace(result, effects=None)
        result = job.result = replace(result, text="\n".join([result.text, *effect_lines(effects)]), effects=effects)
        if not (verdict := await self._checks.after_command(effects.change, job.call.id, frontend.emit)):
            return result
        lines = [result.text, *verdict_lines(verdict, applied=not effects.drafted)]
        return replace(result, text="\n".join(lines), verdict=verdict)


async def _in_any_case(work: Callable[[], None]) -> None:
    await uninterrupted(asyncio.create_task(asyncio.to_thread(work)))
