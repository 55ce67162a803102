"""Commands that go on while the conversation does, such as a development server."""

import asyncio
import time
from asyncio.subprocess import Process
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress

from mm_tui.system.pipes import OutputPipe
from mm_tui.system.processes import ProcessManager
from mm_tui.tools.output import readable
from mm_tui.values.errors import ToolError
from mm_tui.values.results import Ran, ToolResult
lazy from mm_tui.workspace.commands.command_view import CommandView

MAX_RUNNING = 16
_UNREAD_BYTES = 30_000
_PATIENCE_SECONDS = 2.0
_PAUSE_SECONDS = 0.2
_FLOOD_BYTES = 1_000_000
"""After so many bytes, reading rests for a moment, so that a flood does not take the processor."""


class BackgroundCommand:
    def __init__(self, number: int, command: str, *, is_in_view: bool) -> None:
        self.number, self.command, self.is_in_view = number, command, is_in_view
        self.process: Process
        self.life: asyncio.Task[None]
        self.pipe = OutputPipe(self._add)
        self.is_end_told = False
        self._unread, self._dropped, self._since_rest = b"", 0, 0
        self._began = self._last_output = time.monotonic()

    @property
    def is_running(self) -> bool:
        return not self.life.done()

    @property
    def state(self) -> str:
        code = self.process.returncode
        if self.is_running:
            return f"job {self.number} is running"
        return f"job {self.number} " + ("was stopped" if self.life.cancelled() else f"ended with exit code {code}")

    def _add(self, chunk: bytes) -> None:
        unread = self._unread + chunk
        self._dropped += max(0, len(unread) - _UNREAD_BYTES)
        self._unread, self._last_output = unread[-_UNREAD_BYTES:], time.monotonic()
        self._since_rest += len(chunk)
        if self._since_rest > _FLOOD_BYTES:
            self._since_rest = 0
            self.pipe.rest(_PAUSE_SECONDS)

    async def wait_for_news(self) -> None:
        """Until it has ended, or has printed something and paused; two seconds at most."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.is_running and (now := time.monotonic()) < deadline:
            if self._unread and now - self._last_output > _PAUSE_SECONDS:
                return
            await asyncio.wait([self.life], timeout=0.05)

    def send(self, line: str) -> None:
        if not (self.is_running and self.process.stdin):
            raise ToolError(f"{self.state}, so it takes no input")
        if self.process.stdin.transport.get_write_buffer_size() > _UNREAD_BYTES:
            raise ToolError(f"job {self.number} does not read its input")
        self.process.stdin.write(line.removesuffix("\n").encode(errors="replace") + b"\n")

    async def stop(self) -> None:
        self.life.cancel()
        await asyncio.wait([self.life])

    def report(self, budget: int) -> ToolResult:
        """The output since the last report."""
        shown = self._unread[-budget * 4 // 5 :]
        dropped, self._unread, self._dropped = self._dropped + len(self._unread) - len(shown), b"", 0
        lines = [f"[{dropped:,} earlier bytes left out]"] if dropped else []
        lines += readable(shown).rstrip("\n").split("\n") if shown else []
        self.is_end_told = not self.is_running
        code = None if self.is_running or self.life.cancelled() else self.process.returncode
        data = Ran(code, time.monotonic() - self._began, len(lines), self.state)
        return ToolResult("\n".join([*lines, f"[{self.state}]"]), "failed" if code else "done", data)


class BackgroundCommands:
    def __init__(self, processes: ProcessManager) -> None:
        self._processes = processes
        self._commands: list[BackgroundCommand] = []
        self.on_change: Callable[[], None] = lambda: None

    @property
    def running(self) -> list[BackgroundCommand]:
        return [command for command in self._commands if command.is_running]

    def get(self, number: int) -> BackgroundCommand:
        if not 1 <= number <= len(self._commands):
            running = ", ".join(str(command.number) for command in self.running) or "none"
            raise ToolError(f"there is no job {number}; running: {running}")
        return self._commands[number - 1]

    async def start(
        self, line: str, start: Callable[[OutputPipe], Awaitable[Process]], view: CommandView | None
    ) -> BackgroundCommand:
        """The view is closed when the command ends."""
        with ExitStack() as resources:
            if view:
                resources.enter_context(view)
            if len(self.running) >= MAX_RUNNING:
                raise ToolError(f"{MAX_RUNNING} jobs are running already, which is the limit; stop one with job")
            command = BackgroundCommand(len(self._commands) + 1, line, is_in_view=bool(view))
            command.process = await start(resources.enter_context(command.pipe))
            command.life = asyncio.create_task(self._live(command.process, resources.pop_all()))
        command.life.add_done_callback(lambda _: self.on_change())
        self._commands.append(command)
        await asyncio.sleep(0)  # a task that is cancelled before it has begun would not clean up
        self.on_change()
        return command

    async def _live(self, process: Process, resources: ExitStack) -> None:
        with resources, suppress(ProcessLookupError):
            try:
                await process.wait()
            finally:
                await self._processes.stop(process)

    def take_endings(self) -> list[str]:
        """A line for each command whose end the model has not heard of."""
        ended = [command for command in self._commands if not (command.is_running or command.is_end_told)]
        for command in ended:
            command.is_end_told = True
        return [f"[{command.state}; the job tool has its last output]" for command in ended]

    async def close(self) -> None:
        await asyncio.gather(*(command.stop() for command in self.running))
        self._commands.clear()
