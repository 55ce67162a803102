"""Runs a shell command."""

import asyncio
import codecs
import shutil
import tempfile
import time
import weakref
from asyncio.subprocess import Process
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from subprocess import DEVNULL
from typing import IO, Annotated

from msgspec import Meta

from mm_tui.system.pipes import OutputPipe
from mm_tui.system.programs import find_program
from mm_tui.tools.base import Action, Arguments, Context, Progress, Tool
from mm_tui.values.errors import ToolError
from mm_tui.values.results import Ran, Status, ToolKind, ToolResult
from mm_tui.values.words import without_escapes
from mm_tui.workspace.snapshot import Snapshot
lazy from mm_tui.workspace.command_view import CommandView

DEFAULT_TIMEOUT = 120
MAX_SPILL_BYTES = 10_000_000
_SPILLS_KEPT = 20
_SHOWN_BYTES = 30_000
_LIVE_BYTES = 8_000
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
    sandbox: bool = True


class _Output:
    """Keeps the head and the tail in memory, and what is longer than both in a file."""

    def __init__(self, shown: int, folder: _SpillFolder) -> None:
        self._shown, self._folder = shown, folder
        self._head, self._tail, self._fresh = b"", b"", b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._total = 0
        self.spill: IO[bytes] | None = None

    def add(self, chunk: bytes) -> None:
        with suppress(OSError):  # on a full disk, head and tail must do
            if self._total <= self._shown < self._total + len(chunk):
                self.spill = self._folder.new_file()
                self.spill.write(self._tail)
            if self.spill and self._total < MAX_SPILL_BYTES:
                self.spill.write(chunk[: MAX_SPILL_BYTES - self._total])
        self._total += len(chunk)
        self._head += chunk[: self._shown // 3 - len(self._head)]
        self._tail = (self._tail + chunk[-self._shown :])[-self._shown :]
        self._fresh = (self._fresh + chunk[-_LIVE_BYTES:])[-_LIVE_BYTES:]

    def take_fresh(self) -> str:
        fresh, self._fresh = self._fresh, b""
        return self._decoder.decode(fresh)

    def text(self) -> str:
        content = self._tail
        if (left_out := self._total - self._shown) > 0:
            spilled = self.spill.tell() if self.spill else 0
            kept = "all of it" if spilled == self._total else f"the first {spilled:,} bytes"
            where = f"; read_file {self.spill.name} has {kept}" if self.spill else ""
            content = self._head + f"\n[{left_out:,} bytes left out{where}]\n".encode() + content[len(self._head) :]
        return without_escapes(content.decode(errors="replace")).replace("\r\n", "\n")


class _SpillFolder:
    """Holds the last few long outputs until mm ends."""

    def __init__(self) -> None:
        self._count = 0

    @cached_property
    def _folder(self) -> Path:
        folder = tempfile.mkdtemp(prefix="mm-output-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def new_file(self) -> IO[bytes]:
        self._count += 1
        (self._folder / f"{self._count - _SPILLS_KEPT}.txt").unlink(missing_ok=True)
        return open(self._folder / f"{self._count}.txt", "wb", buffering=0)


def command_result(printed: str, ending: str, status: Status, code: int | None, seconds: float) -> ToolResult:
    lines = printed.split("\n") if printed else []
    return ToolResult("\n".join([*lines, f"[{ending}]"]), status, Ran(code, seconds, len(lines)))


class Bash(Tool[BashArguments]):
    name = "bash"
    description = "Run a shell command in the project. No stdin. timeout: seconds."
    arguments = BashArguments
    synonyms = {"cmd": "command"}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._spills = _SpillFolder()

    def kind(self, arguments: BashArguments) -> ToolKind:
        return "execute"

    def title(self, arguments: BashArguments) -> str:
        return arguments.command

    async def prepare(self, arguments: BashArguments, snapshot: Snapshot) -> Action:
        run_in = partial(self._run, arguments) if arguments.sandbox else None
        return Action("execute", partial(self._run, arguments, None), arguments.command, run_in=run_in)

    async def _run(self, arguments: BashArguments, view: CommandView | None, progress: Progress) -> ToolResult:
        started = time.monotonic()
        output = _Output(min(_SHOWN_BYTES, self.context.result_bytes * 4 // 5), self._spills)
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

    async def _start(self, command: str, view: CommandView | None, pipe: OutputPipe) -> Process:
        words, out = [self._shell, "-c", command], pipe.writing
        try:
            if view:
                return await view.start(words, _NOT_INTERACTIVE, stdin=DEVNULL, stdout=out, stderr=out)
            return await self.context.workspace.processes.start(
                words, self.project.root, _NOT_INTERACTIVE, stdin=DEVNULL, stdout=out, stderr=out
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"the command cannot be started: {error}") from None

    @cached_property
    def _shell(self) -> str:
        return find_program("bash", outside=self.project.root) or "/bin/sh"

    async def _follow(self, process: Process, timeout: float, output: _Output, progress: Progress) -> int | None:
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
