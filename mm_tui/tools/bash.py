"""Runs a shell command."""

import asyncio
import codecs
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import IO, Annotated

from msgspec import Meta

from mm_tui.tools.base import Action, Arguments, Context, Progress, Staged, Tool
from mm_tui.values.errors import ToolError
from mm_tui.values.results import Ran, ToolKind, ToolResult
from mm_tui.values.words import without_escapes

DEFAULT_TIMEOUT = 120
MAX_SPILL_BYTES = 10_000_000
_SHOWN_BYTES = 30_000
_LIVE_BYTES = 8_000
_LIVE_INTERVAL = 0.1
_NOT_INTERACTIVE = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "TERM": "dumb",
}


class BashArguments(Arguments, frozen=True):
    command: Annotated[str, Meta(min_length=1)]
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = DEFAULT_TIMEOUT


class _Output:
    """Keeps the head and the tail in memory, and what is longer than both in a file."""

    def __init__(self, shown: int, folder: "_SpillFolder") -> None:
        self._shown, self._folder = shown, folder
        self._head, self._tail, self._fresh = b"", b"", b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._total = 0
        self.spill: IO[bytes] | None = None

    def add(self, chunk: bytes) -> None:
        with suppress(OSError):  # on a full disk, head and tail must do
            if not self.spill and self._total <= self._shown < self._total + len(chunk):
                self.spill = self._folder.new_file()
                self.spill.write(self._tail)
            if self.spill:
                self.spill.write(chunk[: max(0, MAX_SPILL_BYTES - self._total)])
        self._total += len(chunk)
        self._head += chunk[: self._shown // 3 - len(self._head)]
        self._tail = (self._tail + chunk)[-self._shown :]
        self._fresh = (self._fresh + chunk)[-_LIVE_BYTES:]

    def take_fresh(self) -> str:
        fresh, self._fresh = self._fresh, b""
        return self._decoder.decode(fresh)

    def text(self) -> str:
        content = self._tail
        if (left_out := self._total - self._shown) > 0:
            kept = "all of it" if self._total <= MAX_SPILL_BYTES else f"the first {MAX_SPILL_BYTES:,} bytes"
            where = f"; read_file {self.spill.name} has {kept}" if self.spill else ""
            content = self._head + f"\n[{left_out:,} bytes left out{where}]\n".encode() + content[len(self._head) :]
        return without_escapes(content.decode(errors="replace")).replace("\r\n", "\n")


class _SpillFolder:
    """Holds the last few long outputs until mm ends."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._count = 0

    def new_file(self) -> IO[bytes]:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="mm-output-")
        self._count += 1
        Path(self._folder.name, f"{self._count - 20}.txt").unlink(missing_ok=True)
        return open(Path(self._folder.name, f"{self._count}.txt"), "wb", buffering=0)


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

    async def prepare(self, arguments: BashArguments, staged: Staged) -> Action:
        return Action("execute", lambda progress: self._run(arguments, progress), arguments.command)

    async def _run(self, arguments: BashArguments, progress: Progress) -> ToolResult:
        children, started = self.context.workspace.children, time.monotonic()
        # A pipe of our own, since asyncio's would wait for every command left in the background.
        reading, writing = os.pipe()
        try:
            command = [shutil.which("bash") or "/bin/sh", "-c", arguments.command]
            process = await children.start(
                command, self.project.root, _NOT_INTERACTIVE, stdin=DEVNULL, stdout=writing, stderr=writing
            )
        except BaseException as error:
            os.close(reading)
            if isinstance(error, OSError | ValueError):
                raise ToolError(f"the command cannot be started: {error}") from None
            raise
        finally:
            os.close(writing)

        output = _Output(min(_SHOWN_BYTES, self.context.result_bytes * 4 // 5), self._spills)
        pipe = _Pipe(reading, output)
        ended = asyncio.ensure_future(process.wait())
        try:
            while not ended.done() and (left := started + arguments.timeout - time.monotonic()) > 0:
                await asyncio.wait([ended], timeout=min(left, _LIVE_INTERVAL))
                if not ended.done() and (fresh := output.take_fresh()):
                    await progress(fresh)
        finally:
            timed_out = not ended.done()
            if timed_out:
                await children.stop(process)
            pipe.detach()
            children.forget_ended()
            if output.spill:
                output.spill.close()
                self.context.free_to_read.add(self.project.path_of(output.spill.name))

        code = None if timed_out else process.returncode
        ending = (
            f"[stopped after {arguments.timeout:g} s; give a longer timeout]" if timed_out else f"[exit code {code}]"
        )
        text = "\n".join(filter(None, (output.text().rstrip("\n"), ending)))
        return ToolResult(text, "done" if code == 0 else "failed", Ran(code, time.monotonic() - started))


class _Pipe:
    def __init__(self, descriptor: int, output: _Output) -> None:
        self._file = open(descriptor, "rb", buffering=0)  # noqa: SIM115 (closed at its end, which may outlast the call)
        self._output: _Output | None = output
        os.set_blocking(descriptor, False)
        asyncio.get_running_loop().add_reader(descriptor, self._read)

    def detach(self) -> None:
        """Take what is there. Later output, of a command in the background, is dropped so that it can go on."""
        for _ in range(16):
            if self._file.closed or not self._read():
                break
        self._output = None

    def _read(self) -> bool:
        chunk = self._file.read(1 << 16)
        if chunk == b"":
            asyncio.get_running_loop().remove_reader(self._file.fileno())
            self._file.close()
        elif chunk and self._output:
            self._output.add(chunk)
        return bool(chunk)
