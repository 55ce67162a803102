"""What is special to one server and cannot be said in the catalogue.

A dialect is a module here with a subclass of `Dialect` named `Own`.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from msgspec import Struct

from mm_tui.lsp.catalogue import Entry
from mm_tui.system.sandbox.sandbox import Sandbox
lazy from mm_tui.lsp.connection import Json
lazy from mm_tui.lsp.host import Host
lazy from mm_tui.lsp.server import Server
lazy from mm_tui.workspace.project import Project
lazy from mm_tui.workspace.sources import Sources


class Site(Struct, frozen=True):
    """Where a server is to run."""

    root: Path
    top: Path
    """The folder above which nothing is looked for."""
    trusted: bool
    sandbox: Sandbox

    @property
    def may_run_project_code(self) -> bool:
        return self.trusted or not self.sandbox.problem

    def find(self, *names: str) -> Path | None:
        """The nearest of these files or folders, from the root upward."""
        folders = (folder for folder in (self.root, *self.root.parents) if folder.is_relative_to(self.top))
        return next((folder / name for folder in folders for name in names if (folder / name).exists()), None)


class Dialect:
    def command(self, entry: Entry, site: Site) -> str | None:
        """The program to run, or None if the server is not installed or does not suit the project."""
        return entry.find_command()

    async def configure(self, entry: Entry, host: Host) -> Entry:
        return entry

    def leaves_out(self, site: Site) -> Callable[[Path], bool]:
        """Tells the files in which the server, as the project sets it up, reports nothing whatever they hold."""
        return lambda file: False

    async def is_outdated(self, project: Project, sources: Sources) -> bool:
        """Whether the server must start again to see the disk as it is. Called before each question."""
        return False

    def hear(self, server: Server, method: str, params: Json) -> None:
        """Called with each of the server's notifications and requests."""

    async def diagnostics(self, server: Server, path: str) -> list[Json]:
        """In the protocol's form. Called if the entry says `diagnostics: dialect`."""
        raise NotImplementedError

    async def edit_of_command(self, server: Server, command: Json) -> Json:
        """The workspace edit that a code action's command would make, if that can be had without running it."""
        return None

    async def build(self, server: Server) -> dict[str, list[Json]] | None:
        """The compiler's diagnostics of the files on disk, by path; None if it may not be run."""
        return None


def dialect_of(entry: Entry) -> Dialect:
    dialect: Dialect = import_module(f"{__name__}.{entry.dialect}").Own() if entry.dialect else Dialect()
    return dialect
