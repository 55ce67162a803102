"""Runs commands in a copy-on-write view of a snapshot, and reads off what they did to the project's files."""

import asyncio
import os
from asyncio.subprocess import Process
from collections.abc import Callable, Mapping, Sequence
from copy import replace
from pathlib import Path
from typing import Any, Self

from mm_tui.system.programs import find_program
from mm_tui.system.sandbox.policy import Policy
from mm_tui.system.sandbox.sandbox import Sandbox
from mm_tui.system.sandbox.toolchains import go_build_cache, go_variables_for
from mm_tui.values.content import decode
from mm_tui.values.files import Node
from mm_tui.values.results import Effects
from mm_tui.workspace.commands.node_changes import change_between
from mm_tui.workspace.index import FileIndex, Listing
from mm_tui.workspace.project import Project
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import MAX_FILE_BYTES


class CommandView:
    """Ignored files, caches and `.git` last from one command to the next, and never reach the disk.

    All but `start` block. `index` covers the repository.
    """

    def __init__(self, project: Project, sandbox: Sandbox, index: FileIndex, is_denied: Callable[[str], bool]) -> None:
        """Raises `NoSandbox`."""
        self._project, self._sandbox, self._index, self._is_denied = project, sandbox, index, is_denied
        self._view = sandbox.view(sandbox.top)
        self._snapshot = Snapshot(project)
        self._policies: dict[object, Policy] = {}
        self._denied: tuple[Listing | None, list[str]] = None, []
        self._held: dict[str, Node | None] = {}
        """The project's files for which the view no longer follows the disk, named from the top."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._view.close()

    def show(self, snapshot: Snapshot) -> None:
        """A file that goes back to the disk's text is written too, since build tools go by its time."""
        top, files = self._view.project, map(self._project.file, snapshot.layer)
        names = self._held.keys() | {str(file.relative_to(top)) for file in files if file.is_relative_to(top)}
        wanted = {name: snapshot.node(self._path(name)) for name in names}
        stale = {name: node for name, node in wanted.items() if name not in self._held or self._held[name] != node}
        self._view.lay({name: node for name, node in stale.items() if node or not snapshot.is_folder(self._path(name))})
        self._held, self._snapshot = wanted, snapshot

    async def start(self, command: Sequence[str], env: Mapping[str, str], **streams: Any) -> Process:
        policy = await asyncio.to_thread(self._policy, command[0], env)
        return await self._sandbox.start(command, self._project.root, policy, self._view, **streams)

    def effects(self, title: str, may_change: Callable[[str], bool] = lambda path: True) -> Effects:
        """Since `show`."""
        belongs, left_out = self._index.belonging(self._read), []
        named = {str(folder) for name in self._held for folder in (name, *Path(name).parents)}

        def is_wanted(name: str, is_folder: bool) -> bool:
            if name not in named and not belongs(name, is_folder):
                return False
            files = (folder / name for folder in (self._view.upper, self._view.project))
            if any(it.is_file(follow_symlinks=False) and it.stat().st_size > MAX_FILE_BYTES for it in files):
                left_out.append(self._path(name))
                return False
            return True

        self._held = dict.fromkeys(self._held) | self._view.contents(is_wanted)
        states = {(path := self._path(name)): (self._snapshot.node(path), node) for name, node in self._held.items()}
        refused = [path for path, (old, new) in states.items() if old != new and not may_change(path)]
        change = change_between(title, {path: state for path, state in states.items() if path not in refused})
        return Effects(change, drafted=True, uncovered=tuple(sorted({*left_out, *refused})))

    def _path(self, name: str) -> str:
        return self._project.path_of_real(str(self._view.project / name))

    def _read(self, name: str) -> str | None:
        for file in (folder / name for folder in (self._view.upper, self._view.project)):
            if os.path.lexists(file):
                is_plain = file.is_file() and os.path.realpath(file) == str(file)
                return decode(file.read_bytes()) if is_plain else None
        return None

    def _policy(self, shell: str, env: Mapping[str, str]) -> Policy:
        listing = self._index.listing()
        if self._denied[0] is not listing:
            self._denied = listing, list(filter(self._is_denied, (*listing.files, *listing.ignored)))
        hidden = (*self._sandbox.secrets(), *map(self._project.file, self._denied[1]))
        masked = (file for file in hidden if self._snapshot.exists(self._project.path_of_real(str(file))))
        if (key := (shell, frozendict(env))) not in self._policies:  # finding the toolchains takes longest
            self._policies[key] = self._new_policy(shell, env)
        return replace(self._policies[key], masked=tuple(masked))

    def _new_policy(self, shell: str, env: Mapping[str, str]) -> Policy:
        own, go_cache = self._view.folder("own"), go_build_cache(os.environ)
        caches = {"XDG_CACHE_HOME": str(own), "npm_config_cache": str(own / "npm"), "TMPDIR": str(own)}
        caches |= {"GOCACHE": str(go_cache)} if go_cache.is_dir() else {}
        # Python takes a cached module for current if its source has the same size and was written in the same second.
        caches["PYTHONDONTWRITEBYTECODE"] = "1"
        offline = {"CARGO_NET_OFFLINE": "true", "GOPROXY": "off", "GOTOOLCHAIN": "local", "MAVEN_ARGS": "--offline"}
        offline |= go_variables_for(self._project.file("go.mod"))
        programs = [shell, *filter(None, map(find_program, ("npm", "pytest")))]
        policy = self._sandbox.policy(programs, caches | offline | dict(env), writable=[own])
        return replace(policy, package_caches=(*policy.package_caches, go_cache))
