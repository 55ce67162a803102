"""What a dialect can change, and what it sees of its server."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

lazy from lsprotocol import types

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.site import Site
lazy from mm_tui.lsp.client.documents import Documents
lazy from mm_tui.lsp.client.host import Host
lazy from mm_tui.lsp.client.source_files import SourceFiles
lazy from mm_tui.workspace.project import Project
lazy from mm_tui.workspace.sources import Sources

type _Diagnostics = list[types.Diagnostic]
"""A named tuple evaluates its annotations, which would load lsprotocol at each launch."""


class Published(NamedTuple):
    version: int | None
    diagnostics: _Diagnostics


class Peer(Protocol):
    """A protocol evaluates the annotations of its attributes, so those of lazy types are properties."""

    name: str
    published: dict[str, Published]

    @property
    def project(self) -> Project: ...

    @property
    def files(self) -> SourceFiles: ...

    @property
    def documents(self) -> Documents: ...

    async def request(self, method: str, params: object, *, advertised: bool = True) -> object: ...

    async def execute(self, command: str, *arguments: object) -> object: ...

    async def until(self, holds: Callable[[], object], what: str) -> None: ...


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

    async def diagnostics(self, server: Peer, path: str) -> list[types.Diagnostic]:
        """Called if the entry says `diagnostics: dialect`."""
        raise NotImplementedError

    async def all_diagnostics(self, server: Peer) -> dict[str, list[types.Diagnostic]] | None:
        """By path, those of every file that is not left out, if the server can give them at once."""
        return None

    async def is_in_build(self, server: Peer, path: str) -> bool:
        """False for a file that the server checks on its own, though the project's checker leaves it out."""
        return True

    async def is_switched_off(self, server: Peer, path: str, position: types.Position) -> bool:
        """Whether the build leaves out the name at that place of an open file."""
        return False

    async def edit_of_command(self, server: Peer, command: types.Command) -> types.WorkspaceEdit | None:
        """The edit that a code action's command would make, if that can be had without running it."""
        return None
