"""`mm --plain`: a conversation in the terminal's own scrollback."""

import asyncio
import glob
import os
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from mm_tui.api import commands, trusting, wording
from mm_tui.api.agent import Agent
from mm_tui.api.prompts import mention
from mm_tui.api.replay import replay
from mm_tui.config.loading import Settings
from mm_tui.terminal.dialogue import Dialogue
from mm_tui.terminal.keyboard import INTERRUPT, Keyboard
from mm_tui.terminal.printing import Printer
from mm_tui.terminal.running import run_beside
from mm_tui.values import events
from mm_tui.values.errors import MmError, ModelError, UsageError
from mm_tui.values.statuses import FAILED, INTERRUPTED

TURNS_SHOWN_AGAIN = 3
_OWN_COMMANDS = ("help", "quit")
_KEYS = """\
!COMMAND runs a command, and @PATH attaches a file. A line that ends in \\ goes on.
Tab completes, Up recalls, Ctrl+C stops a turn, and Ctrl+D leaves."""


def run(settings: Settings, resume: str | None, wants_picker: bool) -> int:
    keyboard = Keyboard()

    async def converse() -> int:
        if keyboard.is_terminal and await _trusts_agent_file(Dialogue(keyboard), settings):
            os.execv(sys.executable, sys.orig_argv)  # the same command line, now with the file in force
        async with Agent(settings, resume=resume) as agent:
            return await LineMode(agent, keyboard).run(wants_picker)

    return run_beside(keyboard, converse())


async def _trusts_agent_file(dialogue: Dialogue, settings: Settings) -> bool:
    try:
        question = trusting.about_agent_file(settings)
    except UsageError:  # it stays ignored, and the banner says so
        return False
    if not question:
        return False
    dialogue.line("\n".join(["If you trust this folder:", *(f"  {line}" for line in question.lines)]))
    if is_trusted := await dialogue.agrees(question.title):
        question.grant()
    return is_trusted


class LineMode(Dialogue):
    """Also the `CommandHost` of slash commands."""

    def __init__(self, agent: Agent, keyboard: Keyboard) -> None:
        super().__init__(keyboard)
        self._agent = agent
        agent.ask, agent.joins_commands = self.ask, True
        agent.components.context.interview = self.interview
        self._activity: asyncio.Task[Any] | None = None
        self._has_failed = self._is_warm = False

    async def run(self, wants_picker: bool) -> int:
        agent = self._agent
        with suppress(ModelError):  # the commands that need no model still work
            model = agent.model or await agent.find_model(self.emit)
            agent.warnings += await model.inspect() if not (model.name and model.context_window) else []
        Printer(sys.stdout, sys.stderr).banner(agent)
        self._keyboard.offer(self._completions)
        self._keyboard.on_interrupt = self._interrupt
        await self._show_history()
        if wants_picker:
            await self._attempt("/resume")
        self.line("/help lists the commands. Ctrl+D leaves.")
        try:
            return await self._converse()
        finally:
            if agent.history.store and agent.history.store.exists:
                with suppress(OSError):  # the terminal may be gone
                    self.line(wording.how_to_resume(agent.history.id, sys.argv[1:]))

    async def _converse(self) -> int:
        was_interrupted = False
        while True:
            line = await self._interruptibly(self._read_prompt(), INTERRUPT)
            if line is None or line.lower().split()[:1] == ["/quit"]:
                print(end="\n" * (line is None))
                return FAILED if self._has_failed and not self._keyboard.is_terminal else 0
            if line == INTERRUPT:
                if was_interrupted or not self._keyboard.is_terminal:
                    return INTERRUPTED
                self.line("[Ctrl+C again leaves]")
            elif line.strip():
                has_finished = await self._attempt(line.strip())
                if not (has_finished or self._keyboard.is_terminal):
                    return INTERRUPTED  # the next lines of a script count on this one
            was_interrupted = line == INTERRUPT

    async def _read_prompt(self) -> str | None:
        line = await self._keyboard.prompt("> ")
        while line and line.endswith("\\"):
            more = await self._keyboard.prompt(". ") or ""
            line = "" if more == INTERRUPT else f"{line[:-1]}\n{more}"
        return line

    async def _attempt(self, line: str) -> bool:
        """False if Ctrl+C stopped it."""

        async def attempt() -> bool:
            try:
                await self._carry_out(line)
            except MmError as error:
                self._has_failed = True
                await self.emit(events.Notice(str(error), "error"))
            finally:
                self.end_turn()
            return True

        return await self._interruptibly(attempt(), False)

    async def _carry_out(self, line: str) -> None:
        agent = self._agent
        if not self._is_warm:
            self._is_warm = True
            agent.prewarm()
        if not commands.is_command(line):
            await agent.complete(line, on_event=self.emit)
            return
        command, argument = commands.parse(agent, line)
        if command.run:
            await command.run(agent, self, argument)
        elif command.name == "help":
            rows = [f"/{c.name} {c.usage}".strip() + f" — {c.description}" for c in self._commands()]
            self.line("\n".join([*rows, _KEYS]))
        else:
            raise MmError(f"/{command.name} belongs to the window; /help lists the commands of line mode")

    async def _interruptibly[T](self, work: Coroutine[None, None, T], if_interrupted: T) -> T:
        activity = self._activity = asyncio.create_task(work)
        try:
            await asyncio.wait([activity])
        finally:
            activity.cancel()
        return if_interrupted if activity.cancelled() else activity.result()

    def _interrupt(self) -> None:
        if self._activity and not (self._activity.done() or self._activity.cancelling()):
            self._is_mid_line = True  # the terminal has echoed ^C
            self._activity.cancel()

    async def show_conversation(self, draft: str = "") -> None:
        await self._show_history()
        if draft:
            self.line(f"[rewound to before: {wording.one_line(draft)}]")
        elif not self._agent.history.records:
            self.line("[a new conversation]")

    async def _show_history(self) -> None:
        """Only its end: a screen reader would read out all of it."""
        past = list(replay(self._agent))
        prompts = [place for place, event in enumerate(past) if isinstance(event, events.Prompted)]
        if hidden := prompts[:-TURNS_SHOWN_AGAIN]:
            self.line(f"[{len(hidden)} earlier turn(s); /export writes them all]")
        for event in past[prompts[len(hidden)] if hidden else 0 :]:
            if isinstance(event, events.Prompted):
                self.line(f"> {event.text}")
            await self.emit(event)
        self.end_turn()

    def _commands(self) -> list[commands.Command]:
        return [c for c in commands.commands(self._agent).values() if c.run or c.name in _OWN_COMMANDS]

    def _completions(self, word: str) -> list[str]:
        if word.startswith("@"):
            paths = sorted(glob.glob(glob.escape(word[1:]) + "*", root_dir=self._agent.cwd))
            return [mention(path + "/" * (self._agent.cwd / path).is_dir()) for path in paths]
        return [f"/{c.name} " for c in self._commands() if word and f"/{c.name}".startswith(word)]
