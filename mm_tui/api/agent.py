"""The one object behind every front end, and mm's face to Python programs."""

import asyncio
import inspect
import json
import os
import weakref
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from msgspec import structs

from mm_tui.agent.changing import Frontend
from mm_tui.agent.compaction import Compactor, tokens_in_use
from mm_tui.agent.history import History
from mm_tui.agent.jobs import Job
from mm_tui.agent.loop import Turn
from mm_tui.agent.permissions import Ask, Decision, Question
from mm_tui.agent.prompt import DRAFT_BEGINS, DRAFT_ENDS
from mm_tui.agent.records import OwnCall
from mm_tui.agent.store import Store, find_conversation, new_id
from mm_tui.api import choice
from mm_tui.api.prompts import user_message
from mm_tui.api.wiring import Components
from mm_tui.config.loading import Settings, load, with_file
from mm_tui.config.schema import Config, Mode
from mm_tui.providers.base import Model
from mm_tui.providers.models import open_model
from mm_tui.system.log import logger
from mm_tui.tools.base import Progress, Proposal
from mm_tui.values.errors import CallbackFailed, MmError, ToolError
from mm_tui.values.events import Emit, Event, Notice, Recap, TurnEnded, ignore
from mm_tui.values.messages import Image, ToolCall, ToolSpec, UserMessage
from mm_tui.values.results import Ran, ToolResult
from mm_tui.values.serializing import to_json
from mm_tui.workspace.draft import Draft
lazy from mm_tui.api.delegation import Relay

MAX_DEPTH = 2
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
        self.joins_commands = False
        """Set by a front end that shows the further commands of a question."""
        self.steering: deque[UserMessage] = deque()
        self.depth: int = caller.depth + 1 if caller else 0
        delegate = self._delegate if self.depth < MAX_DEPTH else None
        self.components: Components = Components(
            config, caller.components if caller else None, self._hook_basics, delegate, tools
        )
        self.warnings, self.secrets = self.components.warnings, self.components.secrets
        self.workspace, self.servers = self.components.workspace, self.components.pool
        self.tools, self.permissions = self.components.tools, self.components.permissions
        # With provider: local, a second model of the same name would be a second server.
        self._borrowed_model = caller.model if caller and _have_same_model(caller.config, self.config) else None
        processes = self.workspace.processes
        self.model: Model | None = self._borrowed_model or open_model(self.config, self.cwd, processes, self.secrets)
        self.components.fit_to(self.model)
        self._helpers: list[Agent] = []
        self.history = self._open(resume)
        self.drafts = self.components.runner.drafts
        if not caller:
            self.workspace.turn, self.drafts.record = lambda: self.history.turn, lambda call: self.history.add(call)
            self._open_draft()
        self._turn: asyncio.Task[Any] | None = None
        self._turn_emit: Emit = ignore
        self._background: set[asyncio.Task[Any]] = set()
        self._streams: dict[asyncio.Task[TurnEnded], weakref.ref[AsyncIterator[Event]]] = {}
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
            await self.components.close()

    # Turns

    async def complete(
        self, prompt: str, *, images: Sequence[Image] = (), pasted: str = "", on_event: Emit = ignore
    ) -> TurnEnded:
        """Run one turn. Raises `MmError` if the model cannot be used, or if a turn is running already.

        `pasted` follows the prompt as it is: an `@path` in it attaches nothing.
        """
        message = user_message(prompt, images, self.components.context, pasted)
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

    def stream(self, prompt: str, *, images: Sequence[Image] = ()) -> AsyncIterator[Event]:
        """The events of one turn; the last is a `TurnEnded`. Leaving the loop early cancels the turn."""

        async def generate() -> AsyncIterator[Event]:
            events: asyncio.Queue[Event | None] = asyncio.Queue()
            turn = asyncio.create_task(self.complete(prompt, images=images, on_event=events.put))
            turn.add_done_callback(lambda _: events.put_nowait(None))
            self._streams[turn] = reference
            try:
                while event := await events.get():
                    yield event
                await turn
            finally:
                turn.cancel()
                await asyncio.gather(turn, return_exceptions=True)
                del self._streams[turn]

        stream = generate()
        reference = weakref.ref(stream)
        return stream

    def cancel(self) -> None:
        """Stop the turn, which then ends with the stop reason `cancelled`."""
        if self._turn and not self._is_cancelled:  # a second cancel would cut short its cleaning up
            self._is_cancelled = True
            _cancel_until_done(self._turn)

    def steer(self, text: str) -> None:
        """Say something in the middle of a turn. The model hears it at its next step."""
        self.steering.append(user_message(text, (), self.components.context))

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
        if any(stream() is None and not turn.done() for turn, stream in self._streams.items()):
            self.cancel()  # its reader has left the loop, and Python closes such a stream only later
        while self._turn and self.is_busy and self._is_cancelled:
            await asyncio.wait([self._turn])
        if self._is_closed:
            raise MmError("this agent is closed")
        if self.is_busy:
            raise MmError("a turn is still running; wait for it, or cancel it")

    async def _run_turn(self, message: UserMessage, emit: Emit) -> TurnEnded:
        parts, self._turn_emit = self.components, emit
        model = self.model or await self.find_model(emit)

        async def current_tools(*, retry: bool = False) -> list[ToolSpec]:
            for warning in await parts.add_mcp_tools(retry=retry):
                await emit(Notice(warning, "warning"))
            return parts.specs

        await current_tools(retry=True)
        if self.config.profile == "auto" and not model.context_window:
            await model.get_ready(emit)
        parts.fit_to(model)
        parts.hooks.stop_reason = ""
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
            frontend=Frontend(emit, self.ask, self.reviews, joins_commands=self.joins_commands),
            steering=self.steering,
            max_requests=self.config.max_turns,
            reviews_draft=self.mode == "draft" and not self.depth and not self.permissions.is_planning,
            effort=self.config.effort,
            is_greedy=parts.context.profile == "small",
        )
        return await turn.run(structs.replace(message, context=outcome.output))

    async def call(self, tool: str, arguments: dict[str, Any], on_event: Emit = ignore) -> ToolResult:
        """Make a call as the user, with no model. A change is always put to `ask` first."""
        call = ToolCall(f"own-{os.urandom(4).hex()}", tool, json.dumps(arguments))
        results = []

        def record(call: ToolCall, result: ToolResult) -> None:
            results.append(result)
            if isinstance(result.data, Ran) or result.written or result.is_drafted:
                title = self.components.runner.read(call).title
                self.history.add(OwnCall(call, result, f"[The user ran {tool} {title}]\n{result.text[-4000:]}"))

        await self.components.runner.run([call], Frontend(on_event, self.ask, self.reviews, own=True), record)
        return results[0]

    async def preview(self, tool: str, arguments: dict[str, Any]) -> Proposal:
        """The change that a call would make, not yet checked. Raises `ToolError` if there is none."""
        job = self.read_call(tool, arguments)
        if job.result or not job.tool:
            raise ToolError(job.result.text.removeprefix("error: ") if job.result else f"there is no tool {tool}")
        plan = await job.tool.prepare(job.arguments, await self.workspace.files.snapshot(job.tool.names(job.arguments)))
        if not isinstance(plan, Proposal):
            raise ToolError(f"this call of {tool} changes no file")
        return plan

    async def compact(self, focus: str = "") -> bool | None:
        """Whether there was anything to compact; None if it was cancelled."""
        model = self.model or await self.find_model(ignore)
        return await self.exclusively(Compactor(self.history, model, self.components.overhead).compact_all(focus))

    @property
    def tokens_in_use(self) -> int:
        return tokens_in_use(self.history, self.components.overhead)

    # The model, the mode and the servers

    async def load_mcp_tools(self) -> list[str]:
        """Waits for the MCP servers, and gives warnings about those that have not come up."""
        return await self.components.add_mcp_tools()

    def start_mcp_servers(self) -> None:
        self.components.start_mcp_servers()

    def read_call(self, tool: str, arguments: dict[str, Any]) -> Job:
        """The call as it would be understood, with a result already if it cannot be."""
        return self.components.runner.read(ToolCall("", tool, to_json(arguments).decode()))

    async def find_model(self, emit: Emit) -> Model:
        """Take the first local model. A hosted one is used only once the user has picked it."""
        found = await choice.first_local(self.config.model)
        await emit(Notice(f"using {found.model} on {found.provider}"))
        return await self.use_model(found, remember=False)

    async def use_model(self, chosen: choice.Choice, *, remember: bool = True) -> Model:
        config = chosen.laid_over(self.config)
        model = open_model(config, self.cwd, self.workspace.processes, self.secrets)
        assert model
        earlier, self.model, self.config = self.model, model, config
        if earlier:
            await earlier.close()
        if remember and not (self.settings.config.provider or self.settings.config.base_url):
            chosen.remember()
        return model

    @property
    def mode(self) -> Mode:
        return self.permissions.mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        if (mode == "draft") != self.workspace.is_drafting:
            self.workspace.is_drafting = mode == "draft"
            self.history.notes.append(DRAFT_BEGINS if mode == "draft" else DRAFT_ENDS)
        self.permissions.mode = mode
        self.servers.set_trusted(self.settings.trusted or mode == "allow")

    def prewarm(self) -> None:
        """Start the MCP servers and the project's language servers in the background."""
        self.components.start_mcp_servers()
        self._spawn(self.servers.prewarm())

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
            await self.drafts.close_view()
            self._open_draft()
            await self.components.context.background.close()
            self.steering.clear()
            self.permissions.forget()
            self.components.context.seen.clear()
            self.components.context.free_to_read.clear()

    def _open(self, resume: str | None) -> History:
        keeps = self.config.sessions.enabled and not self.depth
        if resume is None:
            name = new_id()
            return History(name, Store(self.cwd, name, self.workspace.contents) if keeps else None)
        name = find_conversation(self.cwd, resume)
        store = Store(self.cwd, name, self.workspace.contents)
        records = store.load(self.warnings)
        if not keeps:
            store.close()
        return History(name, store if keeps else None, records)

    def _open_draft(self) -> None:
        workspace, name = self.workspace, self.history.id
        workspace.draft.close()
        try:
            workspace.draft = Draft(workspace.drafts_folder, name, workspace.contents)
        except ToolError as error:
            self.warnings.append(str(error))
            workspace.draft = Draft(workspace.drafts_folder, new_id(), workspace.contents)
        if workspace.is_drafting:
            self.history.notes.append(DRAFT_BEGINS)

    async def _end_conversation(self) -> None:
        try:
            if self._has_begun:
                self._has_begun = False
                await self.components.hooks.run("SessionEnd", ignore)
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
        """The other agent's calls are shown and asked about as this one's are; only its last words go back."""
        settings = structs.replace(self.settings, config=structs.replace(self.config, permissions=self.mode))
        emit = self._turn_emit
        async with Agent(with_file(settings, self.config.agents[name].config), caller=self) as other:
            other.ask, other.reviews, other.joins_commands = self.ask, self.reviews, self.joins_commands
            for warning in other.warnings:
                if warning not in self.warnings:
                    await emit(Notice(warning, "warning"))
            relay = Relay(self.history, progress, emit)
            self._helpers.append(other)
            self._share_rules()
            try:
                ending = await other.complete("", pasted=task, on_event=relay.handle)  # only the user attaches files
            finally:
                self._helpers.remove(other)
                self._share_rules()
                self.history.cost += other.history.cost
        return relay.result(name, ending)

    def _share_rules(self) -> None:
        """The deny rules of the agents at work hold for the shared servers too."""
        rules = [agent.permissions for agent in self._helpers or [self]]
        self.servers.may_read = lambda path: all(each.may_read(path) for each in rules)
        self.servers.is_denied = lambda path: any(each.is_denied(path) for each in rules)


def _cancel_until_done(task: asyncio.Task[Any]) -> None:
    """While it connects, anyio cancels the task itself, and swallows a cancel that comes at the same moment."""
    if task.cancel():
        task.get_loop().call_later(_SECONDS_TO_CLEAN_UP, _cancel_until_done, task)


def _have_same_model(one: Config, other: Config) -> bool:
    keys = (
        "provider",
        "model",
        "base_url",
        "api_key_env",
        "api_key_command",
        "headers",
        "context_window",
        "sampling",
        "trace",
    )
    return all(getattr(one, key) == getattr(other, key) for key in keys)


def _as_ask(on_permission: OnPermission) -> Ask:
    async def ask(question: Question) -> Decision:
        try:
            answer = on_permission(question)
            answer = await answer if inspect.isawaitable(answer) else answer
        except Exception as error:
            logger.error("the permission callback raised", exc_info=error)
            raise CallbackFailed(f"the permission callback raised {type(error).__name__}: {error}") from error
        return answer if isinstance(answer, Decision) else Decision(bool(answer))

    return ask
