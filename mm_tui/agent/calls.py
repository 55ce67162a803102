"""Carries out the calls of one reply: prepare, permission, run. Reads go side by side, all else one at a time."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import msgspec
from msgspec import structs

from mm_tui.agent.changing import Audience, Changer, Renamed, consent, denial
from mm_tui.agent.checks import Checks
from mm_tui.agent.hooks import Hooks
from mm_tui.agent.permissions import RUN, Permissions, Question
from mm_tui.tools.base import Action, Context, Proposal, Tool
from mm_tui.tools.parsing import find_tool, read_arguments
from mm_tui.tools.reports import verdict_lines
from mm_tui.values.changes import combined
from mm_tui.values.errors import MmError, StaleChange, ToolError
from mm_tui.values.events import CallChecked, CallEnded, CallOutput, CallRunning, CallStarted
from mm_tui.values.messages import ToolCall
from mm_tui.values.results import ToolKind, ToolResult, failure
from mm_tui.values.words import REDACTED, encodable, shorten

OnResult = Callable[[ToolCall, ToolResult], None]
_ATTEMPTS_ON_A_CHANGING_FILE = 3


@dataclass
class Job:
    """One call on its way."""

    call: ToolCall
    tool: Tool[Any] | None = None
    arguments: Any = None
    kind: ToolKind = "other"
    title: str = ""
    result: ToolResult | None = None
    """Known, though perhaps not yet announced."""
    started: bool = False
    ended: bool = False

    @property
    def name(self) -> str:
        return self.tool.name if self.tool else self.call.name

    @property
    def announcement(self) -> CallStarted:
        return CallStarted(structs.replace(self.call, name=self.name), self.kind, self.title)

    @property
    def question(self) -> Question:
        return Question(self.announcement.call, self.name, self.kind, self.title)


class CallRunner:
    def __init__(
        self,
        tools: Mapping[str, Tool[Any]],
        context: Context,
        permissions: Permissions,
        hooks: Hooks,
        secrets: Sequence[str],
    ) -> None:
        self._tools, self._context, self._permissions, self._hooks = tools, context, permissions, hooks
        self._secrets = secrets
        self.checks = Checks(context.pool)
        self.changer = Changer(context, permissions, self.checks)
        self._asking = asyncio.Lock()

    def read(self, call: ToolCall) -> Job:
        job = Job(call, title=shorten(call.arguments, 200))
        try:
            job.tool, implied = find_tool(call, self._tools)
            job.arguments = read_arguments(call, job.tool, implied)
            job.kind, job.title = job.tool.kind(job.arguments), encodable(job.tool.title(job.arguments))
        except ToolError as error:
            job.result = failure(error)
        return job

    async def run(self, calls: Sequence[ToolCall], audience: Audience, on_result: OnResult) -> None:
        """Each call gets exactly one result, even if this is cancelled."""
        jobs = [self.read(call) for call in calls]
        try:
            for manner, grouped in groupby(jobs, _manner):
                group = list(grouped)
                if manner == "read" and len(group) > 1:
                    async with asyncio.TaskGroup() as tasks:
                        for job in group:
                            tasks.create_task(self._run_unit([job], audience, on_result))
                else:
                    for unit in [group] if manner == "edit" else [[job] for job in group]:
                        await self._run_unit(unit, audience, on_result)
        finally:
            for job in (job for job in jobs if not job.ended):
                if not job.started:
                    await audience.emit(job.announcement)
                job.result = job.result or ToolResult("cancelled by the user", "cancelled")
                await self._end(job, audience, on_result)

    async def _run_unit(self, jobs: list[Job], audience: Audience, on_result: OnResult) -> None:
        """A unit is one call, or consecutive edits, which stand or fall together."""
        for job in jobs:
            job.started = True
            await audience.emit(job.announcement)
        try:
            for job in jobs:
                job.result = job.result or await self._clear(job, audience)
            if not any(job.result for job in jobs):
                await self._carry_out(jobs, audience)
        except (MmError, OSError) as error:
            jobs[-1].result = failure(error)
        except Exception as error:  # an odd answer of a server must cost one call, not the conversation
            jobs[-1].result = failure(f"mm could not carry this out ({type(error).__name__}: {error})")
        outcome = next(job.result for job in jobs if job.result)
        for job in jobs:
            if not job.result:
                why = "was denied" if outcome.status == "denied" else "failed; mend that and send them all again"
                job.result = ToolResult(
                    f"not applied: the edits of one reply are one change, which {why}", outcome.status
                )
            elif job.result.status in ("done", "failed") and job.arguments is not None:
                await self._after(job, audience)
            await self._end(job, audience, on_result)

    async def _clear(self, job: Job, audience: Audience) -> ToolResult | None:
        """The refusal, if the call may not even be prepared."""
        assert job.tool
        permissions = self._permissions
        if not audience.own and (ruling := permissions.on_tool(job.name)) != RUN:
            return denial(ruling.reason)
        if self._hooks.has("PreToolUse") and not audience.own:
            outcome = await self._hooks.run("PreToolUse", audience.emit, **_for_hooks(job))
            if outcome.objection:
                return denial(f"a hook blocked this: {outcome.objection}")
        for path in job.tool.reads(job.arguments):
            if (ruling := permissions.on_read(path)) != RUN and not (audience.own and ruling.outcome == "ask"):
                async with self._asking:
                    question = replace(job.question, kind="read")
                    decision = await consent(permissions, audience, permissions.on_read(path), question)
                if not decision.allow:
                    return denial(decision.reason)
                self._context.free_to_read.add(path)
        return None

    async def _carry_out(self, jobs: list[Job], audience: Audience) -> None:
        last, stale = jobs[-1], 0
        while plans := await self._prepare(jobs):
            outcome = await self._act(last, plans[0], audience) if isinstance(plans[0], Action) else plans[-1]
            if isinstance(outcome, ToolResult):
                last.result = outcome
                return
            assert isinstance(outcome, Proposal)
            proposals = [plan for plan in plans if isinstance(plan, Proposal)]
            if len(proposals) > 1:
                titles = ", ".join(dict.fromkeys(proposal.change.title for proposal in proposals))
                outcome = replace(outcome, change=combined(shorten(titles, 100), (p.change for p in proposals)))
            question = replace(
                last.question, kind="edit", changed_on_disk=stale > 0, joined=tuple(job.call for job in jobs[:-1])
            )
            note_applied = partial(_note_applied, jobs, proposals)
            try:
                result = await self.changer.carry_out(outcome, question, audience, note_applied)
            except Renamed as renamed:
                last.arguments = structs.replace(last.arguments, new_name=renamed.name)
                last.title = last.tool.title(last.arguments) if last.tool else ""
                continue
            except StaleChange as error:
                if (stale := stale + 1) == _ATTEMPTS_ON_A_CHANGING_FILE or not proposals:
                    raise ToolError(f"{error}, so nothing was changed") from None
                continue
            if result.status == "done":
                note_applied(result)
            last.result = result
            return

    async def _prepare(self, jobs: list[Job]) -> list[Action | Proposal]:
        """Each edit is prepared on the text that the ones before it leave. Empty if one fails."""
        plans: list[Action | Proposal] = []
        staged: dict[str, str | None] = {}
        for job in jobs:
            assert job.tool
            try:
                plans.append(plan := await job.tool.prepare(job.arguments, staged))
            except ToolError as error:
                job.result = failure(error)
                return []
            if isinstance(plan, Proposal):
                staged |= {file.path: file.after for file in plan.change.files}
        return plans

    async def _act(self, job: Job, action: Action, audience: Audience) -> ToolResult | Proposal:
        before = None
        if action.kind == "execute":
            ruling = RUN if audience.own and action.command else self._permissions.on_execute(job.name, action.command)
            question = replace(job.question, kind="execute", title=action.detail or job.title, command=action.command)
            if not (decision := await consent(self._permissions, audience, ruling, question)).allow:
                return denial(decision.reason)
            before = await self.checks.snapshot()
        await audience.emit(CallRunning(job.call.id))
        outcome = await action.run(lambda text: audience.emit(CallOutput(job.call.id, self._clean(text))))
        if before is not None and isinstance(outcome, ToolResult):
            job.result = outcome  # it has run, whatever becomes of the check
            if verdict := await self.checks.after_command(before, job.call.id):
                text = "\n".join(
                    [outcome.text, "[in the files that it changed]", *verdict_lines(verdict, applied=True)]
                )
                return structs.replace(outcome, text=text, verdict=verdict)
        return outcome

    async def _after(self, job: Job, audience: Audience) -> None:
        assert job.result
        additions = []
        if self._hooks.has("PostToolUse") and not audience.own:
            outcome = await self._hooks.run(
                "PostToolUse", audience.emit, **_for_hooks(job), tool_response=job.result.text
            )
            additions += [f"a hook says: {outcome.objection}"] if outcome.objection else []
        additions += [] if audience.own else await self.late_verdicts(audience)
        if additions:
            job.result = structs.replace(job.result, text="\n".join([job.result.text, *additions]))

    async def late_verdicts(self, audience: Audience) -> list[str]:
        lines = []
        for call_id, change, verdict in self.checks.take_late():
            await audience.emit(CallChecked(call_id, verdict))
            lines += [f"[the check of {change.title} is done]", *verdict_lines(verdict, applied=True)]
        return lines

    async def _end(self, job: Job, audience: Audience, on_result: OnResult) -> None:
        assert job.result
        text, limit = self._clean(job.result.text), self._context.result_bytes
        if len(text) > limit // 4 and len(content := text.encode()) > limit:
            head, tail = content[: limit * 3 // 4], content[-(limit // 4 - 100) :]
            text = (head + f"\n[{len(content) - limit + 100:,} bytes left out]\n".encode() + tail).decode(
                errors="ignore"
            )
        job.result, job.ended = structs.replace(job.result, text=text), True
        on_result(job.call, job.result)
        await audience.emit(CallEnded(job.call.id, job.result))

    def _clean(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        return encodable(text)


def _manner(job: Job) -> str:
    if job.tool and job.tool.joins_edits:
        return "edit"
    return "read" if job.kind in ("read", "search") else "alone"


def _note_applied(jobs: list[Job], proposals: list[Proposal], result: ToolResult) -> None:
    """The last call's result carries the whole change and its verdict."""
    for job, proposal in zip(jobs[:-1], proposals, strict=False):
        whole = result.text.startswith(proposals[-1].summary)
        job.result = ToolResult(proposal.summary if whole else "see the result of the last edit")
    jobs[-1].result = result


def _for_hooks(job: Job) -> dict[str, object]:
    return {"tool_name": job.name, "tool_input": msgspec.to_builtins(job.arguments), "tool_use_id": job.call.id}
