"""Runs a shell command."""

import asyncio
import time
from asyncio.subprocess import Process
from functools import cached_property, partial
from subprocess import DEVNULL, PIPE
from typing import Annotated, Any

from msgspec import Meta

from mm_tui.system.pipes import OutputPipe
from mm_tui.system.programs import find_program
from mm_tui.tools.base import Action, Arguments, Context, Progress, Tool
from mm_tui.tools.output import Output, SpillFolder
from mm_tui.values.errors import ToolError
from mm_tui.values.results import Ran, Status, ToolKind, ToolResult
from mm_tui.workspace.snapshot import Snapshot
lazy from mm_tui.workspace.commands.command_view import CommandView

DEFAULT_TIMEOUT = 120
_SHOWN_BYTES = 30_000
_LEAST_MILLISECONDS = 10_000
_LIVE_INTERVAL = 0.1
_NOT_INTERACTIVE = frozendict(
    PAGER="cat",
    GIT_PAGER="cat",
    GIT_TERMINAL_PROMPT="0",
    GIT_EDITOR="true",
    TERM="dumb",
)
_NO_NETWORK = "the sandbox has no network"
_LIMITS_OF_A_VIEW = frozendict(
    {
        "Invalid cross-device link": "in the sandbox only mv can rename a folder",
        "Temporary failure in name resolution": _NO_NETWORK,
        "Could not resolve": _NO_NETWORK,
        "Network is unreachable": _NO_NETWORK,
        "EAI_AGAIN": _NO_NETWORK,
        "offline": _NO_NETWORK,
        "GOPROXY=off": _NO_NETWORK,
        "Read-only file system": "in the sandbox only the project can be written",
    }
)


class BashArguments(Arguments, frozen=True):
    command: Annotated[str, Meta(min_length=1)]
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = DEFAULT_TIMEOUT
    background: bool = False
    sandbox: bool = True


def command_result(printed: str, ending: str, status: Status, code: int | None, seconds: float) -> ToolResult:
    lines = printed.split("\n") if printed else []
    return ToolResult("\n".join([*lines, f"[{ending}]"]), status, Ran(code, seconds, len(lines)))


class Bash(Tool[BashArguments]):
    name = "bash"
    description = "Run a shell command in the project. No stdin. timeout: seconds."
    full_description = (
        "Run a command in a new shell, in the project's folder, with no stdin. timeout is in seconds. "
        "Set background for a server or a watcher, and read it with job. sandbox matters only in draft mode."
    )
    arguments = BashArguments
    synonyms = {"cmd": "command", "run_in_background": "background", "timeout_ms": "timeout"}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._spills = SpillFolder()

    def kind(self, arguments: BashArguments) -> ToolKind:
        return "execute"

    def title(self, arguments: BashArguments) -> str:
        return arguments.command

    def hidden_fields(self) -> tuple[str, ...]:
        if self.context.profile == "full":
            return ()
        return ("background",) if self.context.workspace.is_drafting else ("background", "sandbox")

    def repair(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Some models give the timeout in milliseconds."""
        timeout = fields.get("timeout")
        is_milliseconds = isinstance(timeout, int | float) and timeout >= _LEAST_MILLISECONDS and timeout % 1000 == 0
        return fields | {"timeout": fields["timeout"] / 1000} if is_milliseconds else fields

    async def prepare(self, arguments: BashArguments, snapshot: Snapshot) -> Action:
        run = partial(self._run_in_background if arguments.background else self._run, arguments)
        run_in = run if arguments.sandbox else None
        return Action(
            "execute", partial(run, None), arguments.command, run_in=run_in, outlasts_call=arguments.background
        )

    async def _run_in_background(
        self, arguments: BashArguments, view: CommandView | None, progress: Progress
    ) -> ToolResult:
        start = partial(self._start, arguments.command, view, stdin=PIPE)
        command = await self.context.background.start(arguments.command, start, view)
        await command.wait_for_news()
        return command.report(self.context.result_bytes)

    async def _run(self, arguments: BashArguments, view: CommandView | None, progress: Progress) -> ToolResult:
        started = time.monotonic()
        output = Output(min(_SHOWN_BYTES, self.context.result_bytes * 4 // 5), self._spills)
        try:
            with OutputPipe(output.add) as pipe:
                code = await self._follow(
                    await self._start(arguments.command, view, pipe), arguments.timeout, output, progress
                )
            printed = output.text().rstrip("\n")
        finally:
            if output.spill:
                output.spill.close()
                self.context.free_to_read.add(self.project.path_of(output.spill.name))
        ending = (
            f"stopped after {arguments.timeout:g} s; give a longer timeout" if code is None else f"exit code {code}"
        )
        if (
            view
            and code
            and (limit := next((words for sign, words in _LIMITS_OF_A_VIEW.items() if sign in printed), ""))
        ):
            ending += f"; {limit}; with sandbox false it runs on the real files, if the user agrees"
        return command_result(printed, ending, "done" if code == 0 else "failed", code, time.monotonic() - started)

    async def _start(self, command: str, view: CommandView | None, pipe: OutputPipe, stdin: int = DEVNULL) -> Process:
        words, out = [self._shell, "-c", command], pipe.writing
        try:
            if view:
                return await view.start(words, _NOT_INTERACTIVE, stdin=stdin, stdout=out, stderr=out)
            return await self.context.workspace.processes.start(
                words, self.project.root, _NOT_INTERACTIVE, stdin=stdin, stdout=out, stderr=out
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"the command cannot be started: {error}") from None

    @cached_property
    def _shell(self) -> str:
        return find_program("bash", outside=self.project.root) or "/bin/sh"

    async def _follow(self, process: Process, timeout: float, output: Output, progress: Progress) -> int | None:
        """The exit code, or None if the time ran out."""
        processes, deadline = self.context.workspace.processes, time.monotonic() + timeout
        ended = asyncio.ensure_future(process.wait())
        try:
            while (left := deadline - time.monotonic()) > 0:
                await asyncio.wait([ended], timeout=min(left, _LIVE_INTERVAL))
                if ended.done():
                    return ended.result()
                if fresh := output.take_fresh():
                    await progress(fresh)
            return None
        finally:
            if not ended.done():
                await processes.stop(process)
            processes.forget_ended()
