"""One ACP session: an agent, its turns, its commands and its options."""

import asyncio

from mm_tui.acp import models, threads
from mm_tui.acp.prompts import Prompt
from mm_tui.acp.view import View
from mm_tui.agent.changing import Frontend, consent
from mm_tui.agent.permissions import Decision, Question, strictest
from mm_tui.api import commands, wording
from mm_tui.api.agent import Agent
from mm_tui.api.commands import Command, Option
from mm_tui.api.stdio import Json, log
from mm_tui.values.errors import MmError, UsageError
from mm_tui.values.events import CallStarted, Event, Notice, TurnEnded
from mm_tui.values.messages import StopReason

_LEFT_TO_THE_EDITOR = ("resume",)
_SHELL_SECONDS = 3600
_NO_MODEL = Option("", "none yet")


class Session:
    def __init__(self, agent: Agent, view: View, *, has_commands: bool) -> None:
        self.agent, self.view, self._has_commands = agent, view, has_commands
        agent.ask = self._ask
        # A program that allows every call would otherwise seem to have chosen the first option.
        agent.components.context.interview = view.interview if has_commands else None
        self._other_models: list[Option] = []
        self._warnings_shown = 0
        self._work: asyncio.Task[StopReason] | None = None
        self._inspection = asyncio.create_task(self._inspect())
        self._introduction: asyncio.Task[None] | None = None

    def introduce(self) -> None:
        """Call this once the client knows the session: Zed drops updates that come earlier."""
        if self._introduction:
            self._introduction.cancel()
        self._introduction = asyncio.create_task(self._introduce())

    async def prompt(self, prompt: Prompt) -> StopReason:
        earlier = self._work
        if earlier and not (earlier.done() or earlier.cancelling()):
            raise MmError("a turn is still running; wait for it, or cancel it")
        work = self._work = asyncio.create_task(self._answer(prompt, earlier))
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError:  # by `$/cancel_request`
            self.cancel()
            await asyncio.wait([work])
        if work.cancelling():
            await asyncio.gather(work, return_exceptions=True)
            return "cancelled"
        return work.result()

    def cancel(self) -> None:
        if self._work and not self._work.cancelling():
            self._work.cancel()
            self.agent.cancel()

    async def close(self) -> None:
        self.cancel()
        tasks = [task for task in (self._inspection, self._introduction) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, *filter(None, [self._work]), return_exceptions=True)
        await self.agent.close()

    # Options

    def state(self) -> Json:
        modes = [{"id": mode, "name": mode, "description": text} for mode, text in wording.MODES.items()]
        return {"modes": {"currentModeId": self.agent.mode, "availableModes": modes}, "configOptions": self.options()}

    def options(self) -> list[Json]:
        model = self.agent.model
        modes = [Option(mode, mode, text) for mode, text in wording.MODES.items()]
        current = Option(model.name, model.name, model.provider) if model and model.name else _NO_MODEL
        menu = [current, *(other for other in self._other_models if other.label != current.label)]
        return [
            _select("mode", "Permissions", self.agent.mode, modes),
            _select("model", "Model", current.value, menu),
        ]

    async def set_option(self, name: str, value: str) -> None:
        if name not in ("mode", "model"):
            raise UsageError(f"there is no option {name}; mm has mode and model")
        if name == "model" and self.agent.is_busy:
            raise MmError("the model can be switched once this turn ends")
        if name == "mode" and value not in wording.MODES:
            raise UsageError(f"{value} is not one of {', '.join(wording.MODES)}")
        if value:
            line = f"/permissions {value}" if name == "mode" else f"/model {models.as_argument(self.agent, value)}"
            await self._run(*commands.parse(self.agent, line))

    # Turns

    async def _answer(self, prompt: Prompt, earlier: asyncio.Task[StopReason] | None) -> StopReason:
        await asyncio.wait(filter(None, [earlier, self._inspection]))
        self.view.begin_turn()
        await self._warn()
        line = prompt.text.strip()
        if self._has_commands and commands.is_command(line) and not line.startswith("!["):  # an image, in Markdown
            return await self._command(line, prompt.attachments)
        is_first, model = not self.agent.history.records, self.agent.model
        if is_first and line:
            await self.view.update("session_info_update", {"title": wording.one_line(line, 100)})
        pasted = "\n\n".join(prompt.attachments)
        ending = await self.agent.complete(prompt.text, images=prompt.images, pasted=pasted, on_event=self.view.emit)
        if self.agent.model is not model:
            await self._send_options()
        return ending.stop_reason

    async def _command(self, line: str, attachments: list[str]) -> StopReason:
        self.view.answers_command = True
        try:
            command, argument = commands.parse(self.agent, line)
            if command.name == "!":
                await self._shell(argument)
                return "end_turn"
            if command.name not in self._commands():
                raise MmError(f"/{command.name} is not offered in an editor, which has its own way to do that")
            self.agent.history.notes += attachments
            outcome = await self._run(command, argument)
            return outcome.stop_reason if isinstance(outcome, TurnEnded) else "end_turn"
        except MmError as error:
            await self.view.emit(Notice(str(error), "error"))
            return "end_turn"
        finally:
            self.view.answers_command = False

    async def _shell(self, command: str) -> None:
        """Judged as the model's commands are: a client may pass on text that its user never typed."""
        permissions = self.agent.permissions
        ruling = strictest([permissions.on_tool("bash"), permissions.on_execute("bash", command)])
        if ruling.outcome == "refuse":
            raise MmError(ruling.reason)

        async def ask_first(event: Event) -> None:
            await self.view.emit(event)
            if isinstance(event, CallStarted):
                question = Question(event.call, "bash", "execute", event.title, command=command)
                if not (await consent(permissions, Frontend(self.view.emit, self._ask), ruling, question)).allow:
                    self.cancel()
                    raise asyncio.CancelledError

        await self.agent.call("bash", {"command": command, "timeout": _SHELL_SECONDS}, ask_first)

    async def _run(self, command: Command, argument: str) -> object:
        assert command.run
        agent = self.agent
        mode, model, conversation = agent.mode, agent.model, agent.history.id
        try:
            return await command.run(agent, self.view, argument)
        finally:
            if agent.history.id != conversation:
                threads.redirect(agent.cwd, self.view.session_id, agent.history.id)
            if agent.mode != mode:
                await self.view.update("current_mode_update", {"currentModeId": agent.mode})
            if agent.mode != mode or agent.model is not model:
                await self._send_options()

    async def _ask(self, question: Question) -> Decision:
        if decision := await self.view.ask(question):
            return decision
        self.cancel()
        raise asyncio.CancelledError  # so that the call does not count as denied

    # The start

    def _commands(self) -> dict[str, Command]:
        known = commands.commands(self.agent) if self._has_commands else {}
        return {name: command for name, command in known.items() if command.run and name not in _LEFT_TO_THE_EDITOR}

    async def _inspect(self) -> None:
        agent = self.agent
        if agent.model and not (agent.model.name and agent.model.context_window):
            agent.warnings += await agent.model.inspect()
        for line in (*wording.warning_lines(agent), wording.banner(agent)):
            log(line)

    async def _introduce(self) -> None:
        offered = [
            {"name": c.name, "description": c.description} | ({"input": {"hint": c.usage}} if c.usage else {})
            for c in self._commands().values()
        ]
        await self.view.update("available_commands_update", {"availableCommands": offered})
        self.agent.prewarm()
        if self._has_commands:
            before = self.options()
            await asyncio.wait([self._inspection])
            self._other_models = await models.menu(self.agent)
            if self.options() != before:
                await self._send_options()

    async def _warn(self) -> None:
        """Few people read an editor's log. A missing language server is not worth a line in every thread."""
        fresh, self._warnings_shown = self.agent.warnings[self._warnings_shown :], len(self.agent.warnings)
        for warning in fresh:
            if self._has_commands and warning not in self.agent.servers.warnings:
                await self.view.emit(Notice(warning, "warning"))

    async def _send_options(self) -> None:
        await self.view.update("config_option_update", {"configOptions": self.options()})


def _select(category: str, name: str, current: str, options: list[Option]) -> Json:
    rows = [{"value": option.value, "name": option.label, "description": option.detail} for option in options]
    return {
        "id": category,
        "category": category,
        "name": name,
        "type": "select",
        "currentValue": current,
        "options": rows,
    }
