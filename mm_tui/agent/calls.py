"""Carries out the calls of one reply: prepare, permission, run. Reads go side by side, all else one at a time."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby, takewhile
from typing import Any

from msgspec.structs import replace

from mm_tui.agent.changing import Changer, Frontend, Renamed, consent, denial
from mm_tui.agent.checks import STILL_RUNNING, Checks
from mm_tui.agent.drafting import Drafts
from mm_tui.agent.executing import Executor
from mm_tui.agent.hooks import Hooks
from mm_tui.agent.jobs import Job
from mm_tui.agent.permissions import RUN, Permissions
from mm_tui.system import log
from mm_tui.tools.base import MAX_RESULT_BYTES, Action, Context, Proposal, Tool
from mm_tui.tools.reports import late_heading, verdict_lines
from mm_tui.values.changes import ChangeSet, combined
from mm_tui.values.errors import MmError, StaleChange, ToolError
from mm_tui.values.events import CallEnded, CallOutput, CallRunning, Notice
from mm_tui.values.messages import ToolCall
from mm_tui.values.paths import is_secret
from mm_tui.values.results import Changed, ToolResult, failure
from mm_tui.values.words import encodable, shorten, unmistakable, without_keys

type OnResult = Callable[[ToolCall, ToolResult], None]
_ATTEMPTS_ON_A_CHANGING_FILE = 3
_READS_AT_ONCE = 8
_LEAST_RESULT_BYTES = 2000
_LOOKING = ("read", "search")
_STAGED = ToolResult(
    "staged, not applied yet: another edit of this reply failed. Send only that one again, and this one joins it",
    "failed",
)
_SKIPPED = ToolResult("not run: an edit before it in this reply failed", "failed")


class CallRunner:
    def __init__(
        self,
        tools: Mapping[str, Tool[Any]],
        context: Context,
        permissions: Permissions,
        hooks: Hooks,
        drafts: Drafts | None,
    ) -> None:
        """An agent that another one started works on that one's `drafts`."""
        self._tools, self._context, self._permissions, self._hooks = tools, context, permissions, hooks
        self.checks = Checks(context)
        self.changer = Changer(context, permissions, self.checks)
        self.drafts = drafts or Drafts(context, self.changer)
        self._executor = Executor(context, permissions, self.checks, self.drafts)
        self._asking = asyncio.Lock()
        self._waiting: list[Job] = []
        """The calls of the model's latest reply."""
        self.staged: list[Job] = []
        """Good edits from a reply in which another failed. They join the next edits of the turn."""

    def read(self, call: ToolCall) -> Job:
        return Job.read(call, self._tools)

    def fit_results_to(self, context_window: int | None) -> None:
        """With a byte for each token of the context, one result fills a third of it at most."""
        self._context.result_bytes = max(_LEAST_RESULT_BYTES, min(MAX_RESULT_BYTES, context_window or MAX_RESULT_BYTES))

    async def run(self, calls: Sequence[ToolCall], frontend: Frontend, on_result: OnResult) -> None:
        """Each call gets exactly one result, even if this is cancelled."""
        self._context.pool.notice_new_servers()
        jobs = [self.read(call) for call in calls]
        self._waiting, has_failed = self._waiting if frontend.own else jobs, False

        async def work_off(queue: Iterator[Job]) -> None:
            for job in queue:
                await self._run_unit([job], frontend, on_result)

        try:
            for manner, grouped in groupby(jobs, _manner):
                group = list(grouped)
                queue = iter(group)
                for job in group if has_failed and manner != "side by side" else ():
                    job.result = job.result or _SKIPPED
                if manner == "as one":
                    await self._run_unit(group, frontend, on_result)
                    has_failed = any(job.result and job.result.status == "failed" for job in group)
                elif manner == "side by side" and len(group) > 1:
                    async with asyncio.TaskGroup() as workers:
                        for _ in group[:_READS_AT_ONCE]:
                            workers.create_task(work_off(queue))
                else:
                    await work_off(queue)
        finally:
            unfinished = [job for job in jobs if not job.ended]
            for job in unfinished:  # all are recorded first, since a listener may be what failed
                self._settle(job, job.result or job.cancellation, on_result)
            for job in unfinished:
                if not job.started:
                    await frontend.emit(job.announcement)
                await frontend.emit(CallEnded(job.call.id, job.result or job.cancellation))

    def late_verdicts(self) -> list[str]:
        lines = []
        for _, change, verdict in self.checks.take_late():
            lines += [late_heading(change.title), *verdict_lines(verdict, applied=True)]
        return lines + self._context.background.take_endings()

    async def _run_unit(self, jobs: list[Job], frontend: Frontend, on_result: OnResult) -> None:
        """A unit is one call, or consecutive edits, which stand or fall together."""
        for job in jobs:
            job.started = True
            await frontend.emit(job.announcement)
        try:
            for job in jobs:
                job.result = job.result or await self._clear(job, frontend)
            if not any(job.result for job in jobs):
                await self._carry_out(jobs, frontend)
            elif len(jobs) > 1 and all(not it.result or it.result.text.startswith("error:") for it in jobs):
                await self._prepare(self._with_staged(jobs, frontend))
        except Exception as error:  # an odd answer of a server must cost one call, not the conversation
            is_expected = isinstance(error, MmError | OSError)
            reason = error if is_expected else f"mm could not carry this out ({log.fault(error)})"
            job.result = job.result or replace(failure(reason), effects=job.effects)
        for notice in self._context.pool.take_notices():
            await frontend.emit(Notice(notice, "warning"))
        status = next(job.result.status for job in jobs if job.result)
        why = "was denied" if status == "denied" else "failed; fix that and send them all again"
        not_applied = ToolResult(f"not applied: the edits of one reply are one change, which {why}", status)
        for job in jobs:
            result = job.result or not_applied
            additions = await self._hook_lines(job, frontend)
            if self.staged and job.kind == "execute" and not frontend.own:
                additions.append(f"[this ran without the {len(self.staged)} staged edit(s)]")
            if job is jobs[-1]:  # it carries the unit's verdict, which must not be told as late before its call ends
                result = self._with_own_verdict(job, result)
                additions += [] if frontend.own else self.late_verdicts()
            result = replace(result, text="\n".join([result.text, *additions]))
            await frontend.emit(CallEnded(job.call.id, self._settle(job, result, on_result)))

    async def _clear(self, job: Job, frontend: Frontend) -> ToolResult | None:
        """The refusal, if the call may not even be prepared."""
        assert job.tool
        permissions = self._permissions
        for call in job.as_calls:
            ruling = permissions.on_tool(str(call["tool_name"]))
            if ruling != RUN and not (frontend.own and job.name == "bash"):
                return denial(ruling.reason)
            if not frontend.own and (
                objection := (await self._hooks.run("PreToolUse", frontend.emit, **call)).objection
            ):
                return denial(f"a hook blocked this: {objection}")
        for path in job.tool.reads(job.arguments):
            ruling = permissions.on_read(path)
            if frontend.own and ruling.outcome == "ask":
                if not is_secret(path):  # as if the user had attached it
                    self._context.free_to_read.add(path)
            elif ruling != RUN:
                async with self._asking:  # a read beside this one may have been allowed the same file meanwhile
                    question = replace(job.question, kind="read")
                    decision = await consent(permissions, frontend, permissions.on_read(path), question)
                    if not decision.allow:
                        return denial(decision.reason)
                    self._context.free_to_read.add(path)
        return None

    async def _carry_out(self, jobs: list[Job], frontend: Frontend) -> None:
        jobs, last, stale = self._with_staged(jobs, frontend), jobs[-1], 0
        while plans := await self._prepare(jobs):
            proposals = [plan for plan in plans if isinstance(plan, Proposal)]
            outcome = await self._act(last, plans[0], frontend) if isinstance(plans[0], Action) else _joined(proposals)
            if isinstance(outcome, ToolResult):
                last.result = outcome
                return
            joined = tuple(job.announcement.call for job in jobs[:-1])
            question = replace(last.question, kind="edit", changed_on_disk=stale > 0, joined=joined)
            note_applied = partial(_note_applied, jobs, proposals, outcome.change)
            try:
                last.result = await self.changer.carry_out(outcome, question, frontend, note_applied)
            except Renamed as renamed:
                last.take(replace(last.arguments, new_name=renamed.name))
            except StaleChange as error:
                # What a server's command proposed cannot be prepared again without running it again.
                if (stale := stale + 1) == _ATTEMPTS_ON_A_CHANGING_FILE or not proposals:
                    raise ToolError(f"{error}, so nothing was changed") from None
            else:
                if last.result.status == "done":
                    note_applied(last.result)
                return

    def _with_staged(self, jobs: list[Job], frontend: Frontend) -> list[Job]:
        if frontend.own or not (jobs[0].tool and jobs[0].tool.joins_edits):
            return jobs
        staged, self.staged = self.staged, []
        return [
            Job(it.call, it.tool, it.arguments) for it in staged if all(it.arguments != new.arguments for new in jobs)
        ] + jobs

    async def _prepare(self, jobs: list[Job]) -> list[Action | Proposal]:
        """Each edit is prepared on the text that the ones before it leave. If one fails, the others are staged."""
        plans: list[Action | Proposal] = []
        named = [*job.tool.names(job.arguments) for job in jobs if job.tool and not job.result]
        snapshot = await self._context.workspace.files.snapshot(named)
        for job in (job for job in jobs if not job.result):
            assert job.tool
            try:
                plans.append(plan := await job.tool.prepare(job.arguments, snapshot))
            except ToolError as error:
                job.result = failure(error)
                if not job.started:  # a staged one, whose own result has been given
                    jobs[-1].result = failure(f"a staged edit no longer fits, so send it and this one again: {error}")
                continue
            if isinstance(plan, Proposal):
                snapshot = snapshot.with_change(plan.change)
        if len(plans) == len(jobs):
            return plans
        for job in (job for job in jobs if not job.result):
            job.result = _STAGED
            self.staged.append(job)
        return []

    async def _act(self, job: Job, action: Action, frontend: Frontend) -> ToolResult | Proposal:
        async def show(text: str) -> None:
            job.note_output(text)
            await frontend.emit(CallOutput(job.call.id, self._clean(text)))

        if action.kind == "execute":
            behind = self._waiting[self._waiting.index(job) + 1 :] if job in self._waiting else []
            following = list(takewhile(lambda other: other.name == "bash" and other.arguments, behind))
            return await self._executor.execute(job, action, frontend, show, following)
        outcome: ToolResult | Proposal | Action = action
        allowed_hosts = {""}
        while isinstance(outcome, Action):
            if outcome.host not in allowed_hosts:
                question = replace(job.question, title=unmistakable(outcome.detail), host=outcome.host)
                ruling = self._permissions.on_contact(job.name, outcome.host)
                if not (decision := await consent(self._permissions, frontend, ruling, question)).allow:
                    return denial(decision.reason)
                allowed_hosts.add(outcome.host)
            await frontend.emit(CallRunning(job.call.id))
            if outcome.kind not in _LOOKING:
                job.running_since = time.monotonic()
            outcome = await outcome.run(show)
        return outcome

    async def _hook_lines(self, job: Job, frontend: Frontend) -> list[str]:
        """What hooks have to say about the result."""
        if frontend.own or not self._hooks.has("PostToolUse"):
            return []
        if not job.result or job.result.status == "denied" or job.arguments is None:
            return []
        if job.result in (_STAGED, _SKIPPED):
            return []
        lines = []
        for call in job.as_calls:
            outcome = await self._hooks.run("PostToolUse", frontend.emit, **call, tool_response=job.result.text)
            lines += [f"a hook says: {words}" for words in (outcome.objection, outcome.context) if words]
        return lines

    def _with_own_verdict(self, job: Job, result: ToolResult) -> ToolResult:
        """A slow check may have ended after all, while the files were written or a hook ran."""
        for _, _, verdict in self.checks.take_late(job.call.id):
            promise, outcome = (
                "\n".join(verdict_lines(each, applied=not result.is_drafted)) for each in (STILL_RUNNING, verdict)
            )
            return replace(result, text=outcome.join(result.text.rsplit(promise, 1)), verdict=verdict)
        return result

    def _settle(self, job: Job, result: ToolResult, on_result: OnResult) -> ToolResult:
        job.result = replace(result, text=_within(self._clean(result.text), self._context.result_bytes))
        job.ended = True
        on_result(job.call, job.result)
        return job.result

    def _clean(self, text: str) -> str:
        return encodable(without_keys(text, self._context.keys))


def _manner(job: Job) -> str:
    if job.tool and job.tool.joins_edits:
        return "as one"
    return "side by side" if job.kind in _LOOKING else "in turn"


def _joined(proposals: list[Proposal]) -> Proposal:
    if len(proposals) == 1:
        return proposals[0]
    title = shorten(", ".join(dict.fromkeys(proposal.change.title for proposal in proposals)), 100)
    return replace(proposals[-1], change=combined(title, (proposal.change for proposal in proposals)))


def _note_applied(jobs: list[Job], proposals: list[Proposal], proposed: ChangeSet, result: ToolResult) -> None:
    """The last call's result carries the whole change and its verdict."""
    is_whole = isinstance(result.data, Changed) and result.data.change.has_effect_of(proposed)
    for job, proposal in zip(jobs[:-1], proposals, strict=False):
        job.result = ToolResult(proposal.summary if is_whole else "see the result of the last edit")
    jobs[-1].result = result


def _within(text: str, limit: int) -> str:
    """The head and the tail, if the text has more bytes than that."""
    if len(content := text.encode()) <= limit:
        return text
    head, tail = content[: limit * 3 // 4], content[100 - limit // 4 :]
    gap = f"\n[{len(content) - len(head) - len(tail):,} bytes left out]\n"
    return head.decode(errors="ignore") + gap + tail.decode(errors="ignore")
