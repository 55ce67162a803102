"""One turn: ask the model, carry out its calls, and ask again until it has no more."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct, field

from mm_tui.agent.calls import CallRunner
from mm_tui.agent.changing import Frontend
from mm_tui.agent.compaction import Compactor
from mm_tui.agent.history import History
from mm_tui.agent.hooks import Hooks
from mm_tui.agent.jobs import NOT_RUN
from mm_tui.agent.records import OwnCall, Rewound
from mm_tui.agent.repetition import RepeatedCalls, RepeatedWords
from mm_tui.config.schema import Effort
from mm_tui.providers.base import Model, Request
from mm_tui.values.errors import ContextOverflow, MmError
from mm_tui.values.events import Event, Notice, Prompted, Recap, ReplyEnded, TextDelta, ThoughtDelta, TurnEnded
from mm_tui.values.messages import Reply, StopReason, ToolCall, ToolMessage, ToolSpec, UserMessage
from mm_tui.values.results import Ran, ToolResult
from mm_tui.values.words import count


class _Rambling(Exception):
    pass


class Turn(Struct, kw_only=True):
    model: Model
    system: str
    tools: Callable[[], Awaitable[Sequence[ToolSpec]]]
    """Asked before each request, since a call can change those of an MCP server."""
    history: History
    compactor: Compactor
    runner: CallRunner
    hooks: Hooks
    frontend: Frontend
    steering: deque[UserMessage]
    """What the user says during the turn. It enters at the next step."""
    max_requests: int
    reviews_draft: bool
    effort: Effort | None
    is_greedy: bool

    _said: list[str] = field(default_factory=list)
    _streamed: list[str] = field(default_factory=list)
    _words: RepeatedWords = field(default_factory=RepeatedWords)
    _results: list[tuple[ToolCall, ToolResult]] = field(default_factory=list)
    _is_retrying: bool = False
    _tokens: int = 0
    _start: int = 0

    async def run(self, prompt: UserMessage) -> TurnEnded:
        """Cancelling the task ends the turn in good order. Raises `MmError` if the model fails."""
        self._start = len(self.history.records)
        try:
            await self._enter(prompt)
            return self._ending(await self._steps())
        except asyncio.CancelledError:
            return self._ending("cancelled", handed_back=self._break_off(keep_words=False))
        except MmError:
            self._break_off(keep_words=True)
            raise
        finally:
            self.hooks.stop_reason = ""
            if staged := self.runner.staged:
                self.runner.staged = []
                self.history.notes.append(f"[The {len(staged)} staged edit(s) were dropped, not applied]")

    def _break_off(self, *, keep_words: bool) -> bool:
        """Whether the turn left the history, as it does if nothing came of it."""
        self._said.append(cut_off := "".join(self._streamed))
        prompts = sum(isinstance(record, UserMessage) for record in self.history.records[self._start :])
        if prompts > 1 or any(result != NOT_RUN for _, result in self._results) or (keep_words and cut_off):
            for call_id in self.history.unanswered_calls:
                self.history.add(ToolMessage(call_id, NOT_RUN))
            if cut_off:
                self.history.add(Reply(cut_off, stop_reason="cancelled"))
            return False
        if prompts:
            self.history.add(Rewound(self._start))
        return True

    async def _steps(self) -> StopReason:
        repeated, was_held_back = RepeatedCalls(), False
        for _ in range(self.max_requests):
            while self.steering:
                await self._enter(self.steering.popleft())
            reply = await self._ask_model()
            if reply.calls:
                done = len(self._results)
                self.runner.fit_results_to(self.model.context_window)  # some servers tell it only after a reply
                await self.runner.run(reply.calls, self.frontend, self._record)
                if self.hooks.stop_reason:
                    await self._warn(f"a hook ended the turn: {self.hooks.stop_reason}")
                    return "end_turn"
                if repeated.is_stuck_after(self._results[done:]):
                    await self._warn("stopped: the model keeps making the same call")
                    return "max_turn_requests"
            elif not self.steering:
                objection = (await self.hooks.run("Stop", self.frontend.emit, stop_hook_active=was_held_back)).objection
                if objection:
                    was_held_back = True
                    await self._enter(UserMessage(f"[A hook says: {objection}]"))
                elif wish := await self._review_draft():
                    await self._enter(UserMessage(f"[The draft is not applied yet] {wish}"))
                else:
                    if staged := len(self.runner.staged):
                        await self._warn(f"{count(staged, 'edit')} not applied, since another of the same reply failed")
                    return reply.stop_reason
        await self._warn(f"stopped after {self.max_requests} requests (maxTurns); say so to go on")
        return "max_turn_requests"

    async def _review_draft(self) -> str:
        """Gives what the user wants changed first."""
        drafts = self.runner.drafts
        if not (self.reviews_draft and drafts.has_news):
            return ""
        await drafts.review(self.frontend)
        return drafts.objection

    async def _enter(self, prompt: UserMessage) -> None:
        late_verdicts = self.runner.late_verdicts()
        context = "\n".join(filter(None, [*self.history.notes, *late_verdicts, prompt.context]))
        self.history.add(UserMessage(prompt.text, prompt.images, context))
        await self.frontend.emit(Prompted(prompt.text))

    async def _ask_model(self) -> Reply:
        try:
            reply = await self._fitting_reply()
            if reply.stop_reason == "max_tokens":
                await self._warn("the reply was cut off at the model's token limit")
        except _Rambling:
            reply = Reply("".join(self._streamed), stop_reason="max_tokens")
            await self._warn("stopped: the model keeps repeating the same words")
        self._streamed, self._words = [], RepeatedWords()
        self._said.append(reply.text)
        self._tokens += reply.usage.input + reply.usage.output
        self.history.add(reply)
        await self.frontend.emit(ReplyEnded(reply.usage))
        return reply

    async def _fitting_reply(self) -> Reply:
        await self.compactor.make_room(self.frontend.emit)
        while True:
            try:
                messages, tools = self.history.whole_messages(), await self.tools()
                request = Request(self.system, messages, tools, self.effort, self.is_greedy, self.history.id)
                return await self.model.reply(request, self._on_message)
            except ContextOverflow:
                if not await self.compactor.after_overflow(self.frontend.emit):
                    raise

    async def _on_message(self, event: Event) -> None:
        if isinstance(event, Notice):  # text that follows is that of another try
            self._is_retrying = True
        elif isinstance(event, TextDelta):
            if self._is_retrying:
                self._streamed, self._words, self._is_retrying = [], RepeatedWords(), False
            self._streamed.append(event.text)
        await self.frontend.emit(event)
        if isinstance(event, TextDelta | ThoughtDelta) and self._words.is_stuck_after(event.text):
            raise _Rambling

    def _record(self, call: ToolCall, result: ToolResult) -> None:
        self._results.append((call, result))
        self.history.add(ToolMessage(call.id, result))

    async def _warn(self, text: str) -> None:
        await self.frontend.emit(Notice(text, "warning"))

    def _ending(self, stop_reason: StopReason, *, handed_back: bool = False) -> TurnEnded:
        records = self.history.records[self._start :]  # these hold what other agents did, too
        results = [record.result for record in records if isinstance(record, ToolMessage | OwnCall)]
        applied = [change for result in results if (change := result.written)]
        recap = Recap(
            commands=sum(isinstance(result.data, Ran) for result in results),
            lsp_calls=sum(self.runner.read(call).name == "lsp" for call, _ in self._results),
            files_changed=len({file.final_path for change in applied for file in change.files}),
            tokens=self._tokens,
        )
        return TurnEnded(stop_reason, "\n\n".join(filter(None, self._said)), recap, handed_back)
