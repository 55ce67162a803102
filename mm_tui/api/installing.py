"""Installs a language server into mm's own folder, with its language's package manager."""

import asyncio
import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from subprocess import DEVNULL

from mm_tui.lsp.client.catalogue import Entry, built_in, installed_folder
from mm_tui.system.pipes import OutputPipe
from mm_tui.system.processes import ProcessManager
from mm_tui.system.programs import find_program
from mm_tui.values.errors import MmError, UsageError
from mm_tui.values.words import did_you_mean, shorten, without_escapes

_OTHER_NAMES = frozendict(
    {"c": "clangd", "c++": "clangd", "cpp": "clangd", "javascript": "typescript", "golang": "gopls"}
)


@dataclass(frozen=True)
class Installation:
    entry: Entry
    commands: list[list[str]]
    env: dict[str, str]

    @property
    def shown(self) -> str:
        variables = [f"{name}={shlex.quote(value)}" for name, value in self.env.items()]
        return " && ".join(" ".join([*variables, shlex.join(command)]) for command in self.commands)

    async def run(self, processes: ProcessManager, on_output: Callable[[bytes], object] = lambda chunk: None) -> None:
        """It runs outside the project, whose files must not choose the registry or the toolchain."""
        folder, printed = installed_folder(self.entry.name), bytearray()

        def note(chunk: bytes) -> None:
            printed[:] = (printed + chunk)[-2000:]
            on_output(chunk)

        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            for command in self.commands:
                with OutputPipe(note) as pipe:
                    streams = {"stdin": DEVNULL, "stdout": pipe.writing, "stderr": pipe.writing}
                    process = await processes.start(command, folder.parent, self.env, **streams)  # type: ignore[arg-type]
                    try:
                        await process.wait()
                    finally:
                        await processes.stop(process)
                if process.returncode:
                    said = shorten(" ".join(without_escapes(printed.decode(errors="replace")).split()[-60:]), 500)
                    raise MmError(f"{self.entry.name} could not be installed: {said or 'the command failed'}")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)  # half a server must not be found later
            raise
        folder.parent.touch()  # which tells each running mm to look again


def installation_of(name: str) -> Installation:
    """`name` is that of a server or of a language."""
    wanted = _OTHER_NAMES.get(name.lower(), name.lower())
    by_name = {entry.title.lower(): entry for entry in built_in()} | {entry.name: entry for entry in built_in()}
    if not (entry := by_name.get(wanted)):
        raise UsageError(f"mm knows no server or language {name}{did_you_mean(wanted, by_name)}")
    if entry.is_bundled:
        raise UsageError(f"{entry.name} comes with mm, so there is nothing to install")
    if not entry.package:
        raise MmError(f"mm cannot install {entry.name}; to get it: {entry.install}")
    folder, names = str(installed_folder(entry.name)), entry.package.names
    match entry.package.manager:
        case "npm":
            options = ["--no-audit", "--no-fund", "--ignore-scripts", "--prefix", folder]
            return Installation(entry, [[_manager(entry, "npm"), "install", *options, *names]], {})
        case "go":
            return Installation(entry, [[_manager(entry, "go"), "install", *names]], {"GOBIN": f"{folder}/bin"})
        case "pip":
            return Installation(
                entry, [[sys.executable, "-m", "venv", folder], [f"{folder}/bin/pip", "install", *names]], {}
            )
        case "conda":
            options = ["create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge", "--prefix", folder]
            return Installation(entry, [[_manager(entry, "micromamba", "mamba", "conda"), *options, *names]], {})
        case "rustup":
            return Installation(entry, [[_manager(entry, "rustup"), "component", "add", *names]], {})


def _manager(entry: Entry, *programs: str) -> str:
    if not (program := next(filter(find_program, programs), None)):
        raise MmError(f"installing {entry.name} needs {programs[0]}, which is not on the PATH; or try: {entry.install}")
    return program
