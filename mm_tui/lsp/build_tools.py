"""Runs a project's build tools, which run its code: in a view if there can be one, and otherwise only with trust."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, CompletedProcess
from typing import Any

from mm_tui.lsp.host import Host
from mm_tui.system.sandbox.view import View
from mm_tui.values.errors import NeedsTrust, NoSandbox, ServerError

_MAX_OUTPUT_BYTES = 64_000_000


@dataclass(frozen=True)
class BuildTools:
    host: Host
    view: View | None
    scratch: Path
    """The tools can write here, so mm must not once one has run."""

    async def run(self, command: Sequence[str]) -> CompletedProcess[str]:
        """With both of its streams as `stdout`."""
        workspace, site = self.host.workspace, self.host.site
        options: dict[str, Any] = {"is_server": True, "stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT}
        if self.view:
            sandbox = workspace.sandbox
            policy = await asyncio.to_thread(sandbox.policy, command[:1], writable=[self.scratch], trusted=site.trusted)
            process = await sandbox.start(command, site.root, policy, self.view, **options)
        else:
            process = await workspace.children.start(command, site.root, **options)
        assert process.stdout
        output = bytearray()
        try:
            async with asyncio.timeout(self.host.timeout):
                while chunk := await process.stdout.read(1 << 16):
                    output += chunk[: _MAX_OUTPUT_BYTES - len(output)]
                return CompletedProcess(command, await process.wait(), output.decode(errors="replace"))
        except TimeoutError:
            raise ServerError(f"it did not end within {self.host.timeout:g} s") from None
        finally:
            await workspace.children.stop(process)


@asynccontextmanager
async def build_tools(host: Host) -> AsyncIterator[BuildTools]:
    """Raises `NeedsTrust` if they must not run."""
    sandbox, folders = host.workspace.sandbox, ExitStack()
    try:
        try:
            view = folders.enter_context(await asyncio.to_thread(sandbox.view, host.site.top))
        except NoSandbox as error:
            if not host.site.trusted:
                raise NeedsTrust(str(error)) from None
            view = None
        yield BuildTools(host, view, folders.enter_context(await asyncio.to_thread(sandbox.scratch)).folder)
    finally:
        await asyncio.to_thread(folders.close)
