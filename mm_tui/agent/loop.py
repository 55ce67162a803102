"""One turn: ask the model, carry out its calls, and ask again until it has no more."""

import asyncio
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from mm_tui.agent import compaction
from mm_tui.agent.calls import CallRunner
from mm_tui.agent.changing import Audience
from mm_tui.agent.history import History
from mm_tui.agent.hooks import Hooks
from mm_tui.agent.records import Rewound
from mm_tui.providers.base import Model, Request
from mm_tui.values.errors import ContextOverflow, MmError
from mm_tui.values.events import Event, Notice, Prompted, Recap, ReplyEnded, TextDelta, TurnEnded
from mm_tui.values.messages import Reply, StopReason, ToolCall, ToolMessage, ToolSpec, UserMessage
from mm_tui.values.results import Changed, Ran, ToolResult

MAX_REPEATS = 4
"""The same calls with the same results, so often in one turn with no change between them, is going in circles."""


@dataclass
class Turn:
    model: Model
    system: str
    tools: Sequence[ToolSpec]
    overhead: int
    """Tokens that the prompt and the tools take."""
    history: History
    runner: CallRunner
    hooks: Hooks
    audience: Audience
    steering: deque[UserMessage]
    """What the user says during the turn. It enters at the next step."""
    max_requests: int

    _said: list[str] = field(default_factory=list)
    _streamed: list[str] = field(default_factory=list)
    _results: list[tuple[ToolCall, ToolResult]] = field(default_factory=list)
    _tokens: int = 0

    async def run(self, prompt: UserMessage) -> TurnEnded:
        """Cancelling the task ends the turn in good order. Raises `MmError` if the model fails."""
        start = len(self.history.records)
        try:
            await self._enter(prompt)
            return self._ending(await self._steps())
        except (asyncio.CancelledError, MmError) as error:
            nothing_ran = all(result.status == "cancelled" for _, result in self._results)
            self._said.append(cut_off := "".join(self._streamed))
            if nothing_ran and (len(self.history.records) > start) and not (cut_off and isinstance(error, MmError)):
                self.history.add(Rewound(start))
            elif cut_off:
                self.history.add(Reply(cut_off, stop_reason="cancelled"))
            if isinstance(error, MmError):
                raise
            return self._ending("cancelled", handed_back=nothing_ran)

    async def _steps(self) -> StopReason:
        repeats: Counter[object] = Counter()
        was_held_back = False
        for _ in range(self.max_requests):
            while self.steering:
                await self._enter(self.steering.popleft())
            reply = await self._ask_model()
            if reply.calls:
                done = len(self._results)
                await self.runner.run(reply.calls, self.audience, self._record)
                if self._is_repeating(repeats, self._results[done:]):
                    await self._warn("stopped: the model keeps making the same call")
                    return "max_turn_requests"
            elif not self.steering:
                objection = (await self.hooks.run("Stop", self.audience.emit, stop_hook_active=was_held_back)).objection
                if not objection:
                    return reply.stop_reason
                was_held_back = True
                self.steering.append(UserMessage(f"[A hook says: {objection}]"))
        await self._warn(f"stopped after {self.max_requests} requests (maxTurns); say so to go on")
        return "max_turn_requests"

    async def _enter(self, prompt: UserMessage) -> None:
        notes = [*self.history.notes, *await self.runner.late_verdicts(self.audience), prompt.context]
        self.history.add(UserMessage(prompt.text, prompt.images, "\n".join(filter(None, notes))))
        await self.audience.emit(Prompted(prompt.text))

    async def _ask_model(self) -> Reply:
        history = self.history
        if compaction.is_nearly_full(compaction.tokens_in_use(history, self.overhead), self.model.context_window):
            await self._compact(keep_recent=True)
        for keep_recent in (True, False, None):
            try:
                reply = await self.model.reply(Request(self.system, history.whole_messages(), self.tools), self._hear)
                break
            except ContextOverflow as overflow:
                if keep_recent is None or not await self._compact(keep_recent):
                    raise ContextOverflow(f"{overflow}; shorten the prompt, or give the model more context") from None
        self._streamed.clear()
        self._said.append(reply.text)
        self._tokens += reply.usage.input + reply.usage.output
        history.add(reply)
        await self.audience.emit(ReplyEnded(reply.usage))
        if reply.stop_reason == "max_tokens":
            await self._warn("the reply was cut off at the model's token limit")
        return reply

    async def _compact(self, keep_recent: bool) -> bool:
        if compacted := await compaction.compact(self.history, self.model, keep_recent=keep_recent):
            await self.audience.emit(Notice("compacted the conversation to fit the model's context"))
        return compacted

    async def _hear(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            self._streamed.append(event.text)
        await self.audience.emit(event)

    def _record(self, call: ToolCall, result: ToolResult) -> None:
        self._results.append((call, result))
        self.history.add(ToolMessage(call.id, result))

    def _is_repeating(self, repeats: Counter[object], step: list[tuple[ToolCall, ToolResult]]) -> bool:
        if any(isinstance(result.data, Changed) and result.data.applied for _, result in step):
            repeats.clear()
        signature = frozenset((call.name, call.arguments, result.text) for call, result in step)
        repeats[signature] += 1
        return repeats[signature] >= MAX_REPEATS

    async def _warn(self, text: str) -> None:
        await self.audience.emit(Notice(text, "warning"))

    def _ending(self, stop_reason: StopReason, *, handed_back: bool = False) -> TurnEnded:
        data = [result.data for _, result in self._results]
        recap = Recap(
            commands=sum(isinstance(item, Ran) for item in data),
            lsp_calls=sum(self.runner.read(call).name == "lsp" for call, _ in self._results),
            files_changed=len(
                {f.final_path for d in data if isinstance(d, Changed) and d.applied for f in d.change.files}
            ),
            tokens=self._tokens,
        )
        return TurnEnded(stop_reason, "\n\n".join(filter(None, self._said)), recap, handed_back)
