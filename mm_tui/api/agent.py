"""The one object behind every front end, and mm's face to Python programs."""

import asyncio
import inspect
import json
import logging
import os
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from msgspec import structs

from mm_tui.agent.changing import Audience
from mm_tui.agent.compaction import Compactor, tokens_in_use
from mm_tui.agent.history import History
from mm_tui.agent.loop import Turn
from mm_tui.agent.permissions import Ask, Decision, Question
from mm_tui.agent.records import OwnCall
from mm_tui.agent.store import Store, find_conversation, new_id
from mm_tui.api import choice
from mm_tui.api.prompts import user_message
from mm_tui.api.wiring import Parts
from mm_tui.config.loading import Settings, load
from mm_tui.config.schema import Config, Mode
from mm_tui.providers.base import Model
from mm_tui.providers.models import open_model
from mm_tui.tools.base import Progress
from mm_tui.values.errors import CallbackFailed, MmError
from mm_tui.values.events import Emit, Event, Notice, Recap, TurnEnded, ignore
from mm_tui.values.messages import Image, ToolCall, ToolSpec, UserMessage
from mm_tui.values.results import Changed, Ran, ToolResult
lazy from mm_tui.api.delegation import delegate

MAX_DEPTH = 2
# Python closes an abandoned stream from the event loop, and its turn is cancelled a few steps of that later.
_STEPS_TO_CLOSE_A_STREAM = 10
_SECONDS_TO_CLEAN_UP = 3
type OnPermission = Callable[[Question], bool | Decision | Awaitable[bool | Decision]]


class Agent:
    """One conversation in one project.

        async with Agent(config="agent.yaml") as agent:
            print((await agent.complete("Who calls greet?")).text)

    Whatever would ask for permission is refused unless `on_permission` allows it. `tools` are plain functions for the
    model to call. `resume` is the id of a stored conversation, or "" for the latest.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | Settings | None = None,
        *,
        cwd: str | os.PathLike[str] = ".",
        on_permission: OnPermission | None = None,
        tools: Iterable[Callable[..., object]] = (),
        resume: str | None = None,
        caller: Agent | None = None,
    ) -> None:
        if not isinstance(config, Settings):
            config = load(Path(cwd), Path(config) if config else None)
        self.settings, self.cwd = config, config.project
        self.config = choice.with_remembered(config.config)
        self.ask: Ask | None = _as_ask(on_permission) if on_permission else None
        self.reviews = False
        """Set by a front end that fills in verdicts by itself and lets the user overrule objections."""
        self.steering: deque[UserMessage] = deque()
        self.depth: int = caller.depth + 1 if caller else 0
        delegate = self._delegate if self.depth < MAX_DEPTH else None
        self.parts: Parts = Parts(config, caller.parts if caller else None, self._hook_basics, delegate, tools)
        self.warnings = self.parts.warnings
        # With provider: local, a second model of the same name would be a second server.
        self._borrowed_model = caller.model if caller and _have_same_model(caller.config, self.config) else None
        children = self.parts.workspace.children
        self.model: Model | None = self._borrowed_model or open_model(self.config, self.cwd, children)
        self.history = self._open(resume)
        self._turn: asyncio.Task[Any] | None = None
        self._turn_emit: Emit = ignore
        self._background: set[asyncio.Task[Any]] = set()
        self._has_begun = False
        self._is_cancelled = False
        self._is_closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends the turn, and every process that the agent started."""
        self._is_closed = True
        self.cancel()
        for task in self._background - {self._turn}:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        try:
            await self._end_conversation()
            if self.model and self.model is not self._borrowed_model:
                await self.model.close()
        finally:
            await self.parts.close()

    # Turns

    async def complete(
        self, prompt: str, *, images: Sequence[Image] = (), pasted: str = "", on_event: Emit = ignore
    ) -> TurnEnded:
        """Run one turn. Raises `MmError` if the model cannot be used, or if a turn is running already.

        `pasted` follows the prompt as it is: an `@path` in it attaches nothing.
        """
        message = user_message(prompt, images, self.parts.context, pasted)
        ending = TurnEnded("cancelled", "", Recap(), handed_back=True)  # if it is cancelled before it begins

        async def run() -> None:
            nonlocal ending
            ending = await self._run_turn(message, on_event)

        try:
            await self.exclusively(run())
        except asyncio.CancelledError:
            await on_event(ending)
            raise
        if self.history.storage_problem:
            await on_event(Notice(self.history.storage_problem, "warning"))
        await on_event(ending)
        return ending

    async def stream(self, prompt: str, *, images: Sequence[Image] = ()) -> AsyncIterator[Event]:
        """The events of one turn; the last is a `TurnEnded`. Leaving the loop early cancels the turn."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        turn = asyncio.create_task(self.complete(prompt, images=images, on_event=events.put))
        turn.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            await turn
        finally:
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)

    def cancel(self) -> None:
        """Stop the turn, which then ends with the stop reason `cancelled`."""
        if self._turn and not self._is_cancelled:  # a second cancel would cut short its cleaning up
            self._is_cancelled = True
            _cancel_until_done(self._turn)

    def steer(self, text: str) -> None:
        """Say something in the middle of a turn. The model hears it at its next step."""
        self.steering.append(user_message(text, (), self.parts.context))

    @property
    def is_busy(self) -> bool:
        return bool(self._turn and not self._turn.done())

    async def exclusively[T](self, work: Coroutine[None, None, T]) -> T | None:
        """Run what must not overlap with a turn. Gives None if `cancel` stopped it."""
        try:
            await self._until_free()
        except BaseException:
            work.close()
            raise
        turn = self._turn = self._spawn(work)
        self._is_cancelled = False
        try:
            await asyncio.wait([turn])
        except asyncio.CancelledError:
            if self._turn is turn:
                self.cancel()
            await asyncio.wait([turn])
            raise
        return None if turn.cancelled() else turn.result()

    async def _until_free(self) -> None:
        for _ in range(_STEPS_TO_CLOSE_A_STREAM if self.is_busy else 0):
            await asyncio.sleep(0)
        while self._turn and self.is_busy and self._is_cancelled:
            await asyncio.wait([self._turn])
        if self._is_closed:
            raise MmError("this agent is closed")
        if self.is_busy:
            raise MmError("a turn is still running; wait for it, or cancel it")

    async def _run_turn(self, message: UserMessage, emit: Emit) -> TurnEnded:
        parts, self._turn_emit = self.parts, emit
        model = self.model or await self.find_model(emit)

        async def current_tools(*, retry: bool = False) -> list[ToolSpec]:
            for warning in await parts.add_mcp_tools(retry=retry):
                await emit(Notice(warning, "warning"))
            return parts.specs

        await current_tools(retry=True)
        if not self._has_begun:
            self._has_begun = True
            self.history.notes.append((await parts.hooks.run("SessionStart", emit)).output)
        outcome = await parts.hooks.run("UserPromptSubmit", emit, prompt=message.text)
        if outcome.objection:
            raise MmError(f"a hook blocked the prompt: {outcome.objection}")
        turn = Turn(
            model=model,
            system=parts.system,
            tools=current_tools,
            history=self.history,
            compactor=Compactor(self.history, model, parts.overhead),
            runner=parts.runner,
            hooks=parts.hooks,
            audience=Audience(emit, self.ask, self.reviews),
            steering=self.steering,
            max_requests=self.config.max_turns,
        )
        return await turn.run(structs.replace(message, context=outcome.output))

    async def call(self, tool: str, arguments: dict[str, Any], on_event: Emit = ignore) -> ToolResult:
        """Make a call as the user, with no model. A change is always put to `ask` first."""
        call = ToolCall(f"own-{os.urandom(4).hex()}", tool, json.dumps(arguments))
        results = []

        def record(call: ToolCall, result: ToolResult) -> None:
            results.append(result)
            if isinstance(result.data, Ran) or (isinstance(result.data, Changed) and result.data.applied):
                title = self.parts.runner.read(call).title
                self.history.add(OwnCall(call, result, f"[The user ran {tool} {title}]\n{result.text[-4000:]}"))

        await self.parts.runner.run([call], Audience(on_event, self.ask, self.reviews, own=True), record)
        return results[0]

    async def compact(self, focus: str = "") -> bool | None:
        """Whether there was anything to compact; None if it was cancelled."""
        model = self.model or await self.find_model(ignore)
        return await self.exclusively(Compactor(self.history, model, self.parts.overhead).compact_all(focus))

    @property
    def tokens_in_use(self) -> int:
        return tokens_in_use(self.history, self.parts.overhead)

    # The model, the mode and the servers

    async def find_model(self, emit: Emit) -> Model:
        """Take the first local model. A hosted one is used only once the user has picked it."""
        found = await choice.first_local(self.config.model)
        await emit(Notice(f"using {found.model} on {found.provider}"))
        return await self.use_model(found, remember=False)

    async def use_model(self, chosen: choice.Choice, *, remember: bool = True) -> Model:
        config = chosen.laid_over(self.config)
        model = open_model(config, self.cwd, self.parts.workspace.children)
        assert model
        earlier, self.model, self.config = self.model, model, config
        if earlier:
            await earlier.close()
        if remember and not (self.settings.config.provider or self.settings.config.base_url):
            chosen.remember()
        return model

    @property
    def mode(self) -> Mode:
        return self.parts.permissions.mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        self.parts.permissions.mode = mode
        self.parts.pool.set_trusted(self.settings.trusted or mode == "allow")

    def prewarm(self) -> None:
        """Start the MCP servers and the project's language servers in the background."""
        self.parts.start_mcp_servers()
        self._spawn(self.parts.pool.prewarm())

    def _spawn[T](self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    # Conversations

    async def reset(self, resume: str | None = None) -> None:
        """Begin a new conversation, or go on with a stored one."""
        if self._turn and self.is_busy:
            self.cancel()
            await asyncio.wait([self._turn])
        if resume not in (None, self.history.id):
            resume = find_conversation(self.cwd, resume or "")
        if resume != self.history.id:
            history = self._open(resume)
            await self._end_conversation()
            self.history = history
            self.steering.clear()
            self.parts.permissions.forget()
            self.parts.context.seen.clear()
            self.parts.context.free_to_read.clear()

    def _open(self, resume: str | None) -> History:
        keeps = self.config.sessions.enabled and not self.depth
        if resume is None:
            name = new_id()
            return History(name, Store(self.cwd, name, self.parts.workspace.contents) if keeps else None)
        name = find_conversation(self.cwd, resume)
        store = Store(self.cwd, name, self.parts.workspace.contents)
        records = store.load(self.warnings)
        if not keeps:
            store.close()
        return History(name, store if keeps else None, records)

    async def _end_conversation(self) -> None:
        try:
            if self._has_begun:
                self._has_begun = False
                await self.parts.hooks.run("SessionEnd", ignore)
        finally:
            self.history.close()

    def _hook_basics(self) -> dict[str, object]:
        store = self.history.store
        return {
            "session_id": self.history.id,
            "transcript_path": str(store.file) if store else None,
            "cwd": str(self.cwd),
            "permission_mode": self.mode,
        }

    async def _delegate(self, name: str, task: str, progress: Progress) -> ToolResult:
        return await delegate(self, name, task, progress, self._turn_emit)


def _cancel_until_done(task: asyncio.Task[Any]) -> None:
    """While it connects, anyio cancels the task itself, and swallows a cancel that comes at the same moment."""
    if task.cancel():
        task.get_loop().call_later(_SECONDS_TO_CLEAN_UP, _cancel_until_done, task)


def _have_same_model(one: Config, other: Config) -> bool:
    keys = ("provider", "model", "base_url", "api_key_env", "context_window", "sampling", "trace")
    return all(getattr(one, key) == getattr(other, key) for key in keys)


def _as_ask(on_permission: OnPermission) -> Ask:
    async def ask(question: Question) -> Decision:
        try:
            answer = on_permission(question)
            answer = await answer if inspect.isawaitable(answer) else answer
        except Exception as error:
            logging.getLogger("mm_tui").error("the permission callback raised", exc_info=error)
            raise CallbackFailed(f"the permission callback raised {type(error).__name__}: {error}") from error
        return answer if isinstance(answer, Decision) else Decision(bool(answer))

    return ask
