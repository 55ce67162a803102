"""jdtls is handed the project as Eclipse projects that mm writes, and publishes diagnostics without versions."""

import asyncio
import copy
import socket
from pathlib import Path

from msgspec.structs import replace
lazy from lsprotocol import types

from mm_tui.lsp.client.catalogue import Entry, Options
from mm_tui.lsp.client.dialects.base import Dialect, Peer
lazy from mm_tui.lsp.client.connection import LeftOut
lazy from mm_tui.lsp.client.host import Host
lazy from mm_tui.lsp.client.java import builds, eclipse
lazy from mm_tui.lsp.client.java.layout import find_layout
lazy from mm_tui.lsp.client.java.source_sets import SourceSet
lazy from mm_tui.workspace.index import Listing
lazy from mm_tui.workspace.project import Project
lazy from mm_tui.workspace.snapshot import Snapshot
lazy from mm_tui.workspace.sources import Sources


class ServerDialect(Dialect):
    _root = Path()
    _sources: tuple[Path, ...] | None = None
    """None for an Eclipse project, whose folders only jdtls knows."""
    _listing: Listing | None = None
    _stray_folders: frozenset[Path] = frozenset()

    async def configure(self, entry: Entry, host: Host) -> Entry:
        root = self._root = host.site.root
        # A new workspace at each start cannot be out of date, and two processes never share one.
        scratch = await host.scratch()
        is_eclipse_project = (root / ".classpath").is_file() and not builds.tool_of(root)
        if not (is_eclipse_project and host.site.may_run_project_code):
            sets, entry = await self._source_sets(entry, host)
            self._sources = tuple([*source_set.sources for source_set in sets])
            self._listing, self._stray_folders = host.listing, self._strays(host.project, host.listing)
            await asyncio.to_thread(eclipse.write_projects, sets, scratch / "projects")
            folders = {"workspaceFolders": [(scratch / "projects").as_uri()]}
            entry = entry.with_options(Options(initialization_options=folders))
        # At each start jdtls fetches the list of Gradle's versions. No setting stops that; knowing no other host does.
        (scratch / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
        extra_args = (
            f"--jvm-arg=-Djdk.net.hosts.file={scratch / 'hosts'}",
            f"--jvm-arg=-Djdt.core.sharedIndexLocation={host.cache / 'index'}",
            f"--jvm-arg=-Dosgi.configuration.area={scratch / 'configuration'}",
            *(() if "-data" in entry.args else ("-data", str(scratch / "workspace"))),
        )
        entry = entry.with_options(Options(initialization_options={"settings": entry.settings}))
        return replace(entry, extra_args=(*entry.extra_args, *extra_args))

    async def _source_sets(self, entry: Entry, host: Host) -> tuple[list[SourceSet], Entry]:
        layout = await find_layout(host, self._java_files(host.project, host.listing), Snapshot(host.project))
        sets = [copy.replace(each, sources=list(filter(Path.is_dir, each.sources))) for each in layout.sets]
        return [each for each in sets if each.sources], replace(
            entry, weakness=layout.weakness, trust_helps=layout.trust_helps
        )

    def _java_files(self, project: Project, listing: Listing) -> list[Path]:
        files = (project.file(path) for path in listing.files if path.endswith(".java"))
        return [file for file in files if file.is_relative_to(self._root)]

    def _is_stray(self, file: Path) -> bool:
        return self._sources is not None and not any(map(file.is_relative_to, self._sources))

    def _strays(self, project: Project, listing: Listing) -> frozenset[Path]:
        return frozenset(filter(self._is_stray, {file.parent for file in self._java_files(project, listing)}))

    async def is_outdated(self, project: Project, sources: Sources) -> bool:
        """Java files in a new place may be a source folder that has come into being."""
        listing = await asyncio.to_thread(sources.index.listing)
        is_known, self._listing = listing is self._listing, listing
        return not is_known and not self._strays(project, listing) <= self._stray_folders

    async def diagnostics(self, server: Peer, path: str) -> list[types.Diagnostic]:
        if self._is_stray(server.project.file(path)):  # it would check the syntax alone
            raise LeftOut("it lies in none of the project's source folders")
        # This command publishes before it answers.
        server.documents.open(path)
        server.published.pop(path, None)
        await server.execute("java.project.refreshDiagnostics", server.documents.uri(path), "thisFile", False)
        await server.until(lambda: path in server.published, f"the diagnostics of {path}")
        return server.published[path].diagnostics
