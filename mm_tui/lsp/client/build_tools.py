"""Runs a project's build tools, which run its code: in a view if there can be one, and otherwise only with trust."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE, STDOUT, CompletedProcess
from typing import Any

from mm_tui.lsp.client.host import Host
from mm_tui.system.sandbox.view import View
from mm_tui.values.errors import NeedsTrust, NoSandbox, ServerError
from mm_tui.values.files import Layer

_MAX_OUTPUT_BYTES = 64_000_000


@dataclass(frozen=True)
class BuildTools:
    host: Host
    view: View | None
    scratch: Path
    """The tools can write here, so mm must not once one has run."""
    programs: list[str] = field(default_factory=list)
    """Those that the commands start in turn."""

    async def run(
        self, command: Sequence[str], env: Mapping[str, str] = frozendict(), stdin: str = ""
    ) -> CompletedProcess[str]:
        """With both of its streams as `stdout`."""
        workspace, site = self.host.workspace, self.host.site
        options: dict[str, Any] = {"is_server": True, "stdin": PIPE, "stdout": PIPE, "stderr": STDOUT}
        if self.view:
            programs = [command[0], *self.programs]
            sandbox = workspace.sandbox
            writable = [self.scratch, *filter(Path.is_dir, [self.host.cache])]
            policy = await asyncio.to_thread(sandbox.policy, programs, env, writable=writable, trusted=site.trusted)
            process = await sandbox.start(command, site.root, policy, self.view, **options)
        else:
            process = await workspace.processes.start(command, site.root, env, **options)
        assert process.stdin and process.stdout
        process.stdin.write(stdin.encode())
        process.stdin.close()
        output = bytearray()
        try:
            async with asyncio.timeout(self.host.timeout):
                while chunk := await process.stdout.read(1 << 16):
                    output += chunk[: _MAX_OUTPUT_BYTES - len(output)]
                return CompletedProcess(command, await process.wait(), output.decode(errors="replace"))
        except TimeoutError:
            raise ServerError(
                f"{Path(command[0]).name} did not end within {self.host.timeout:g} s; raise lsp.startTimeout"
            ) from None
        finally:
            await workspace.processes.stop(process)


@asynccontextmanager
async def build_tools(host: Host, layer: Layer = frozendict()) -> AsyncIterator[BuildTools]:
    """They see the layer over the disk. Raises `NeedsTrust` if they must not run, and `NoSandbox` if they cannot."""
    sandbox, folders = host.workspace.sandbox, ExitStack()
    try:
        try:
            view = folders.enter_context(await asyncio.to_thread(host.view, layer))
        except NoSandbox as error:
            if layer:
                raise
            if not host.site.trusted:
                raise NeedsTrust(str(error)) from None
            view = None
        yield BuildTools(host, view, folders.enter_context(await asyncio.to_thread(sandbox.scratch)).folder)
    finally:
        await asyncio.to_thread(folders.close)
