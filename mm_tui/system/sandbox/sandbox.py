"""The sandbox of one project: whether there is one, its policy, and starting a program in it."""

import os
import sys
import threading
from asyncio.subprocess import Process
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mm_tui.system.git import repository_of
from mm_tui.system.home import home_folder
from mm_tui.system.processes import ProcessManager
from mm_tui.system.programs import find_program, lies_in, search_path
from mm_tui.values.errors import NoSandbox
lazy from mm_tui.system.sandbox import masks, probe, toolchains
lazy from mm_tui.system.sandbox.bubblewrap import Bubblewrap
lazy from mm_tui.system.sandbox.policy import Policy
lazy from mm_tui.system.sandbox.view import View
lazy from mm_tui.system.scratch import Scratch

SWITCHED_OFF = "sandbox.enabled is false"
_INTERPRETERS_AND_COMPILERS = "python3 python node go cargo rustc java mvn gradle cc c++ cmake make git".split()


class Sandbox:
    """All but `start` may block: call it from a thread."""

    def __init__(
        self,
        project: Path,
        processes: ProcessManager,
        cache: Path,
        *,
        enabled: bool = True,
        read: Sequence[Path] = (),
        variables: Sequence[str] = (),
    ) -> None:
        self._project, self._processes, self.cache = project, processes, cache
        self._is_enabled, self._read, self._variables = enabled, read, variables
        self._places_for_views: dict[Path, Path] = {}
        self._probing = threading.Lock()

    @property
    def problem(self) -> str:
        """Why there is no sandbox, with the fix. Empty if there is one."""
        with self._probing:
            return self._bubblewrap if isinstance(self._bubblewrap, str) else ""

    @property
    def is_wanted(self) -> bool:
        """Whether its absence is something for the user to fix."""
        return self._is_enabled and sys.platform == "linux"

    @cached_property
    def _bubblewrap(self) -> Bubblewrap | str:
        try:
            return probe.find_bubblewrap(self.top, self.cache) if self._is_enabled else SWITCHED_OFF
        except NoSandbox as error:
            return str(error)

    @cached_property
    def top(self) -> Path:
        """The project with the repository around it, unless that is the home folder, kept in git for its settings."""
        repository = repository_of(self._project)
        return self._project if home_folder().resolve().is_relative_to(repository) else repository

    def view(self, folder: Path | None = None) -> View:
        """Of the project, or of a folder around it. The caller must close it. Raises `NoSandbox`."""
        folder = folder or self._project
        if folder not in self._places_for_views:
            self._places_for_views[folder] = probe.find_place_for_views(self._launcher(), folder, self.cache)
        return View(folder, self._places_for_views[folder])

    def why_no_view(self) -> str:
        """Empty if the repository can be shown as one."""
        try:
            if self.top not in self._places_for_views:
                self.view(self.top).close()
        except NoSandbox as error:
            return str(error)
        return ""

    def scratch(self) -> Scratch:
        return Scratch(self.cache / "scratch")

    def libraries(self, programs: Iterable[str] = (), env: Mapping[str, str] = frozendict()) -> list[Path]:
        """Where these programs, the toolchains and their packages are installed."""
        environment = self._environment(env)
        found = (find_program(name, environment.get("PATH")) for name in _INTERPRETERS_AND_COMPILERS)
        # mm's own Python holds ty. A project must not choose what is readable by way of links of its own.
        programs = [p for p in (sys.executable, *programs, *found) if p and not lies_in(p, self.top)]
        places = [
            *toolchains.installed(environment),
            *toolchains.installations(programs),
            *map(Path, search_path(environment.get("PATH"))),
        ]
        existing = [place for place in set(places) if os.path.exists(place) and not lies_in(place, self.top)]
        spellings = {*self._read, *existing}
        spellings |= {Path(os.path.realpath(place)) for place in spellings}
        home = home_folder()
        return [*toolchains.SYSTEM, *(p for p in spellings if p in self._read or not home.is_relative_to(p))]

    def policy(
        self,
        programs: Iterable[str] = (),
        env: Mapping[str, str] = frozendict(),
        *,
        writable: Sequence[Path] = (),
        trusted: bool = False,
    ) -> Policy:
        """`programs` are the files of the command, and `env` is what it needs beyond a toolchain's variables."""
        environment, project = self._environment(env), self._project_folders()
        return Policy(
            readable=(*toolchains.system_settings(), *self.libraries(programs, env), *project),
            reads_everything=trusted,
            package_caches=tuple(toolchains.package_caches(environment, whole=trusted)),
            writable=tuple(writable),
            masked=tuple(self.secrets()),
            environment=frozendict(environment),
        )

    def secrets(self) -> list[Path]:
        return [*masks.find_secrets(folder) for folder in self._project_folders()]

    async def start(
        self, command: Sequence[str], cwd: Path, policy: Policy, view: View | None = None, **options: Any
    ) -> Process:
        """Without a view, the project is read-only. `options` are those of `ProcessManager.start`."""
        with self._launcher().command(policy, cwd, view) as (words, descriptor):
            # Programs inside can read bubblewrap's own environment, so that is the short one too.
            return await self._processes.start(
                [*words, *command], Path("/"), policy.environment, inherits=False, pass_fds=[descriptor], **options
            )

    def _launcher(self) -> Bubblewrap:
        if problem := self.problem:
            raise NoSandbox(problem)
        assert isinstance(self._bubblewrap, Bubblewrap)
        return self._bubblewrap

    def _environment(self, env: Mapping[str, str]) -> dict[str, str]:
        outer = self._processes.environment()
        allowed = {name: outer[name] for name in self._variables if name in outer}
        return toolchains.variables(outer) | {"HOME": str(home_folder())} | allowed | dict(env)

    def _project_folders(self) -> list[Path]:
        """If the project is the home folder itself, or lies above it, the user's hidden files are no part of it."""
        home = home_folder().resolve()
        if not home.is_relative_to(self.top):
            return [self.top]
        entries = [*folder.iterdir() for folder in (home, *home.parents) if folder.is_relative_to(self.top)]
        return [e for e in entries if not (e.name.startswith(".") or e.is_symlink() or home.is_relative_to(e))]
