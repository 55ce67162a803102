"""Where a language server runs: in the sandbox if there is one, and otherwise only if that is safe or trusted."""

import asyncio
import os
from asyncio.subprocess import Process
from collections.abc import Sequence
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from subprocess import PIPE
from typing import Any

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.site import Site
from mm_tui.system.home import home_folder
from mm_tui.system.programs import find_program, is_shim, lies_in, search_path
from mm_tui.system.sandbox.view import View
from mm_tui.values.errors import NeedsTrust
from mm_tui.values.files import Layer
from mm_tui.workspace.index import Listing
from mm_tui.workspace.workspace import Workspace


class Host:
    def __init__(
        self, name: str, site: Site, workspace: Workspace, listing: Listing, timeout: float, layer: Layer | None = None
    ) -> None:
        """With a `layer`, the server runs in a view that has it."""
        self.layer = layer
        self.site, self.listing, self.project = site, listing, workspace.project
        self.workspace, self.timeout = workspace, timeout
        self._sandbox, self._processes = workspace.sandbox, workspace.processes
        # What an untrusted project left in a cache must reach neither another project nor a trusted run.
        key = sha256(bytes(site.root) + bytes([site.trusted])).hexdigest()[:16]
        self.cache = self._sandbox.cache / "servers" / key / "".join(c if c.isalnum() else "-" for c in name)
        self.is_confined = False
        self.libraries: tuple[str, ...] = ()
        """The prefixes of the files outside the project that its answers may show."""
        self._scratches = ExitStack()
        self._writable = [self.cache]

    async def prepare(self, entry: Entry, program: str) -> None:
        """Raises `NeedsTrust` if the server must not start."""
        await asyncio.to_thread(self._prepare, entry, program)

    def _prepare(self, entry: Entry, program: str) -> None:
        self.is_confined = not self._sandbox.problem
        folders = [*self._sandbox.libraries([program], entry.env), self._sandbox.top, self.cache.resolve()]
        self.libraries = tuple(os.path.join(folder, "") for folder in folders)
        if not (self.is_confined or self.site.trusted) and (danger := self._danger(entry, program)):
            raise NeedsTrust(f"{entry.name} {danger}, so it starts only after mm trust ({self._sandbox.problem})")
        if self.is_confined:
            self.cache.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _danger(self, entry: Entry, program: str) -> str:
        top = self._sandbox.top
        needed = [find_program(name, entry.env.get("PATH"), outside=top) for name in entry.needs]
        is_projects_own = lies_in(program, top) and not entry.is_bundled
        if not entry.runs_nothing or is_projects_own or not all(needed) or any(map(is_shim, filter(None, needed))):
            return "may run this project's code"
        home = home_folder().resolve()
        for link in self.listing.links:
            target = Path(os.path.realpath(self.project.file(link)))
            is_private = target.is_relative_to(home) or home.is_relative_to(target)
            if is_private and target.is_dir() and not os.path.join(target, "").startswith(self.libraries):
                return f"would read your own files through the link {link}"
        return ""

    async def scratch(self) -> Path:
        """A new folder, which the server can write to and which is removed when it ends."""
        folder = self._scratches.enter_context(await asyncio.to_thread(self._sandbox.scratch)).folder
        self._writable.append(folder)
        return folder

    async def start(self, command: Sequence[str], entry: Entry) -> Process:
        options: dict[str, Any] = {"is_server": True, "stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "limit": 1 << 20}
        if self.is_confined:
            env = {"XDG_CACHE_HOME": str(self.cache), "XDG_STATE_HOME": str(self.cache)} | entry.env
            programs = [command[0], *(word for word in entry.args if os.path.isabs(word) and os.path.isfile(word))]
            policy = await asyncio.to_thread(
                self._sandbox.policy, programs, env, writable=self._writable, trusted=self.site.trusted
            )
            view = self._scratches.enter_context(await asyncio.to_thread(self.view, self.layer)) if self.layer else None
            return await self._sandbox.start(command, self.site.root, policy, view, **options)
        if self.site.trusted:
            return await self._processes.start(command, self.site.root, entry.env, **options)
        # Version managers take the interpreter from a file in the working folder.
        path = os.pathsep.join(search_path(entry.env.get("PATH"), outside=self._sandbox.top))
        return await self._processes.start(command, Path("/"), entry.env | {"PATH": path}, **options)

    def view(self, layer: Layer) -> View:
        """Of the repository, under that layer. It blocks, and raises `NoSandbox`. The caller must close it."""
        top, view = self.site.top, self._sandbox.view(self.site.top)
        files = {self.project.file(path): node for path, node in layer.items()}
        try:
            view.lay({str(file.relative_to(top)): node for file, node in files.items() if file.is_relative_to(top)})
        except BaseException:
            view.close()
            raise
        return view

    async def close(self) -> None:
        await asyncio.to_thread(self._scratches.close)
