"""Hosts the agent in the window: runs what is sent, and passes each event to where it is shown."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence

from mm_tui.api import commands
from mm_tui.api.agent import Agent
from mm_tui.api.prompts import mention
from mm_tui.api.replay import replay
from mm_tui.config.folders import project_state_folder
from mm_tui.system.git import branch_of
from mm_tui.values import events
from mm_tui.values.changes import ChangeSet
from mm_tui.values.code import Location, Symbol
from mm_tui.values.errors import MmError
from mm_tui.values.messages import UserMessage
from mm_tui.values.results import Outline, Plan, ToolResult
from mm_tui.window.control.added_errors import AddedErrors
from mm_tui.window.control.asking import Asker
from mm_tui.window.control.welcome import Welcome
from mm_tui.window.conversation.entries import Note
from mm_tui.window.main import Main
from mm_tui.window.pane.pane import Pane
from mm_tui.window.toolkit.base_app import Work
from mm_tui.window.toolkit.menu import Item, Picker
lazy from mm_tui.window.review.screen import Review

_LONG_TURN = 10.0
"""After a turn of so many seconds the user may have looked away."""


class Session:
    """It is the `CommandHost` of the slash commands."""

    mention = staticmethod(mention)

    def __init__(self, main: Main, agent: Agent) -> None:
        self.main, self.window, self.conversation = main, main.window, main.conversation
        self.asker = Asker(main)
        self.run_window_command: Callable[[str, str], None] = lambda name, argument: None
        self.on_answered: Callable[[ToolResult, str], None] = lambda result, command: None
        """Hears of each result, with the command that the user typed for it, if any."""
        self.on_refreshed: Callable[[], None] = lambda: None
        self.pane = main.pane = Pane(self)
        main.prompt.completion.sources, main.waiting = self, lambda: [*self._pinned(), *self.waiting]
        self.busy_since = 0.0
        self.tokens_in_use = 0
        self.added_errors = AddedErrors()
        self._plan: Plan | None = None
        self._queue: list[str] = []
        self._own_work: set[Work] = set()
        self._turn: Work | None = None
        self._ticker: asyncio.TimerHandle | None = None
        self._is_status_due = False
        self.welcome = Welcome()
        self.adopt(agent)

    def adopt(self, agent: Agent) -> None:
        self.agent, self._is_warm = agent, False
        agent.ask, agent.reviews, agent.joins_commands = self.asker.ask, True, True
        agent.components.context.interview = self.asker.interview
        agent.components.context.background.on_change = self.main.redraw
        agent.servers.on_status = self._servers_changed
        self.commands = list(commands.commands(agent).values())
        if agent.config.sessions.enabled and not self.main.prompt.earlier:
            self.main.prompt.keep_in(project_state_folder(agent.cwd) / "prompts.jsonl", agent.secrets)
        self._replay()

    def spawn(self, work: Coroutine[None, None, object]) -> Work:
        return self.window.spawn(work)

    def prewarm(self) -> None:
        if not self._is_warm:
            self._is_warm = True
            self.agent.prewarm()

    # Sending

    def is_whole_command(self, line: str) -> bool:
        return any(
            line.strip() == f"/{c.name}" and c.usage[:1] in ("", "[") and c in commands.BUILT_IN for c in self.commands
        )

    @property
    def waiting(self) -> list[tuple[str, str]]:
        return [("steering", m.text) for m in self.agent.steering] + [("queued", text) for text in self._queue]

    def _pinned(self) -> list[tuple[str, str]]:
        """What stays in view above the prompt: the plan's current step, and the background commands."""
        steps = self._plan.steps if self._plan else ()
        rows = []
        if left := [step for step in steps if step.status != "completed"]:
            current = next((step for step in left if step.status == "in_progress"), left[0])
            rows.append((f"plan {len(steps) - len(left)}/{len(steps)}", current.text))
        return rows + [(f"job {it.number}", it.command) for it in self.agent.components.context.background.running]

    def take_back(self) -> str:
        return self._queue.pop() if self._queue else self.agent.steering.pop().text

    @property
    def is_working(self) -> bool:
        return bool(self.busy_since or self._own_work)

    def submit(self, text: str, *, queued: bool = False) -> None:
        self.prewarm()
        self.asker.withdraw_offer()
        try:
            if self.busy_since and queued:
                self._queue.append(text)
            elif commands.is_command(text):
                self._start_command(*commands.parse(self.agent, text), text)
            elif self.busy_since:
                self.agent.steer(text)
            else:
                self.start_turn(self.agent.complete(text, on_event=self.emit), text)
        except MmError as error:
            self.conversation.add(Note(str(error), "error"))
            self.main.prompt.hand_back(text)

    def stop(self) -> None:
        """Stop the user's own calls; or, if there are none, the turn."""
        if self._own_work:
            for task in self._own_work:
                task.cancel()
        elif self._turn:
            self._turn.cancel()

    def run_own(self, work: Coroutine[None, None, object]) -> None:
        """Something that the user asked for, which may run beside a turn."""

        async def run() -> None:
            try:
                await work
            finally:
                self._own_work.discard(task)
                self.refresh()

        self._own_work.add(task := self.spawn(run()))
        self._tick()

    def _start_command(self, command: commands.Command, argument: str, line: str) -> None:
        if not command.run:
            self.run_window_command(command.name, argument)
        elif command.waits_for_turn:
            self.start_turn(command.run(self.agent, self, argument))
        else:
            self.run_own(self._showing_answer(command.run(self.agent, self, argument), line))

    async def _showing_answer(self, work: Awaitable[object], line: str) -> None:
        result = await work
        if isinstance(result, ToolResult):
            self.on_answered(result, line)
        if isinstance(result, ToolResult) and self.pane.can_show(result):
            self.main.show_pane()

    def start_turn(self, work: Awaitable[object], prompt: str = "") -> None:
        self.busy_since = time.monotonic()
        self._turn = self.spawn(self._run_turn(work, prompt))
        self._tick()

    async def _run_turn(self, work: Awaitable[object], prompt: str) -> None:
        history, went_well = self.agent.history, False
        messages_before = len(history.records)
        try:
            ending = await work
            went_well = not (isinstance(ending, events.TurnEnded) and ending.stop_reason == "cancelled")
        except MmError as error:
            self.conversation.end_stream()
            self.conversation.add(Note(str(error), "error"))
        finally:
            took, self.busy_since, self._turn = time.monotonic() - self.busy_since, 0.0, None
            left = [text for _, text in self.waiting]
            self.agent.steering.clear()
            self._queue.clear()
            if not went_well:
                is_kept = any(isinstance(r, UserMessage) for r in history.records[messages_before:])
                self.main.prompt.hand_back("" if is_kept else prompt, *left)
            self.refresh()
        if prompt and (took > _LONG_TURN or not self.window.app_focus) and not left:
            self.window.call_for_attention("mm has finished")
        self._queue = left if went_well else []
        while self._queue and not self.busy_since:
            self.submit(self._queue.pop(0))
        self.main.redraw()

    def _tick(self) -> None:
        """Once a second while something runs, and never while nothing does."""
        if self._ticker:
            self._ticker.cancel()
        self.main.redraw_status()
        if self.is_working:
            self.conversation.tick()
            self._ticker = asyncio.get_running_loop().call_later(1.0, self._tick)

    def refresh(self) -> None:
        """After anything that may have changed the model, the mode or the branch."""
        self.added_errors.follow_draft(bool(self.agent.workspace.draft.change.files))
        self.tokens_in_use, self._plan = self.agent.tokens_in_use, self.agent.history.plan
        self.main.branch = branch_of(self.agent.cwd)
        self.welcome.update(self.agent, self.window.warnings)
        self.conversation.update(self.welcome.opening)
        self.main.redraw_status()
        self.main.redraw()
        self.on_refreshed()

    def _servers_changed(self) -> None:
        def show() -> None:
            self._is_status_due = False
            self.main.redraw_status()
            self.pane.servers_changed()

        if not self._is_status_due:  # a server that indexes reports hundreds of times a second
            self._is_status_due = True
            asyncio.get_running_loop().call_later(0.1, show)

    # For the slash commands

    async def emit(self, event: events.Event) -> None:
        self.conversation.handle(event)
        self.added_errors.handle(event)
        match event:
            case events.CallEnded():
                if isinstance(event.result.data, Plan):
                    self._plan = event.result.data
                    self.main.redraw()
                self.main.redraw_status()
                self.pane.handle(event.result)
                if not event.call_id.startswith("own-"):
                    self.on_answered(event.result, "")
                if self.pane.can_show(event.result) and self.main.is_wide:
                    self.main.open_pane()
            case events.ReplyEnded():
                self.tokens_in_use = self.agent.tokens_in_use  # the next tick shows it
            case events.Prompted():
                self.refresh()
            case events.CallChecked():
                self.main.redraw_status()
                self.main.redraw()

    async def choose(self, title: str, options: Sequence[commands.Option]) -> str | None:
        return await self.main.pick(Picker(title, [Item(o.value, o.label, o.detail) for o in options]))

    async def show_diff(self, change: ChangeSet) -> None:
        await self.window.visit(Review(change))

    async def show_conversation(self, draft: str = "") -> None:
        self._replay()
        self.main.prompt.hand_back(draft)

    def _replay(self) -> None:
        self.conversation.clear()
        self.conversation.add(self.welcome.opening)
        self.added_errors = AddedErrors()
        for event in replay(self.agent):
            self.conversation.handle(event)
        self.pane.files_changed()
        self.refresh()

    # For the pane and the completions

    async def ask_lsp(self, **arguments: object) -> ToolResult:
        """A query that leaves no card."""
        return await self.agent.call("lsp", arguments)

    def list_files(self) -> list[str]:
        """It blocks."""
        return self.agent.workspace.snapshot_of_draft().among(self.agent.workspace.index.listing().files)

    async def search_symbols(self, query: str) -> tuple[Sequence[Symbol], tuple[str, ...]]:
        """With the reasons why there may be more."""
        if not query.strip():
            return (), ()
        result = await self.ask_lsp(action="symbols", symbol=query)
        return (result.data.symbols, result.partial) if isinstance(result.data, Outline) else ((), (result.text,))

    @staticmethod
    def mention_of_place(location: Location, name: str = "") -> str:
        place = f"{mention(location.path)}:{location.line}"
        return f"`{name}` ({place})" if name else place
