"""The project's language servers: one for each (server, root), started on first use and stopped when idle."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from mm_tui.config.schema import LspConfig
from mm_tui.lsp.client import catalogue
from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.dialects import dialect_of
from mm_tui.lsp.client.roots import find_root
from mm_tui.lsp.client.site import Site
from mm_tui.values.code import ServerStatus
from mm_tui.values.errors import NeedsTrust, ServerError, ToolError
from mm_tui.values.files import Layer
from mm_tui.values.paths import extension, is_outside, is_secret
from mm_tui.workspace.index import FileIndex, Listing, Stamp, stamp
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.watched import WatchedSources
from mm_tui.workspace.workspace import Workspace
lazy from mm_tui.lsp.client.host import Host
lazy from mm_tui.lsp.client.nvim import servers_of_neovim
lazy from mm_tui.lsp.client.server import Server
lazy from mm_tui.lsp.client.source_files import SourceFiles

_SKIPPED = "not found on the PATH — skipped"
_LONGEST_BACK_OFF = 60
_LIBRARY_FOLDERS = ("node_modules", ".venv/lib/*/site-packages", "venv/lib/*/site-packages")
type Key = tuple[str, Path]


def _libraries(root: Path) -> list[int]:
    """Changes when a package is installed, which no server notices by itself."""
    return [folder.stat().st_mtime_ns for pattern in _LIBRARY_FOLDERS for folder in root.glob(pattern)]


def _state_of_installations() -> list[int]:
    return [
        os.stat(it).st_mtime_ns
        for it in (*catalogue.server_folders(), str(catalogue.installed_folder("")))
        if os.path.isdir(it)
    ]


class Pool:
    def __init__(
        self,
        workspace: Workspace,
        config: LspConfig,
        *,
        trusted: bool,
        parent: Pool | None = None,
        layer: Layer | None = None,
    ) -> None:
        self._layer = layer
        self.project, self.config = workspace.project, config
        self.workspace = workspace
        self.warnings: list[str] = []
        self.on_status: Callable[[], None] = lambda: None
        self.may_read: Callable[[str], bool] = parent.may_read if parent else lambda path: True
        self.is_denied: Callable[[str], bool] = parent.is_denied if parent else lambda path: False
        self._site = Site(self.project.root, workspace.sandbox.top, trusted, workspace.sandbox)
        self._servers: dict[Key, Server] = {}
        self._libraries: dict[Key, list[int]] = {}
        self._failures: dict[Key, tuple[int, float]] = {}
        self._idle_timers: dict[Key, asyncio.TimerHandle] = {}
        self._stopping: set[asyncio.Task[None]] = set()
        self._roots: dict[tuple[str, str], Path | None] = {}
        self._turnstile = asyncio.Lock()
        self._inside = self._restarts = 0
        self._has_told_of_sandbox = False
        self._for_the_draft: Pool | None = None
        self._on_disk: dict[str, Stamp] | None = None
        self._empty = asyncio.Event()
        self._empty.set()
        self.entries: dict[str, Entry] = parent.entries if parent else {}
        """By extension."""
        self.sources: WatchedSources = parent.sources if parent else self._sources_of_the_repository()
        if not parent:
            self._neovims = servers_of_neovim(workspace, self.warnings) if config.nvim else []
            self._choose_entries()
        else:
            self._note_what_is_watched()

    def _sources_of_the_repository(self) -> WatchedSources:
        """Callers may lie above the opened folder."""
        index, top = self.workspace.index, self._site.top
        return WatchedSources(
            self.project, index if index.top == top else FileIndex(self.project, top), self._is_watched
        )

    def _choose_entries(self) -> None:
        named = self.config.servers is not None
        candidates = catalogue.declared(self.config.servers or ()) if named else self._suitable()
        candidates = [*(candidates if named and self._neovims else ()), *self._neovims, *candidates]
        self.entries = {}
        for entry in candidates:
            if entry.languages.keys() <= self.entries.keys() and not entry.declared:
                continue
            stand_ins = [it for it in catalogue.built_in() if entry.declared and it.name == entry.stand_in]
            if usable := next((it for it in (entry, *stand_ins) if self._can_start(it)), None):
                self.entries = dict.fromkeys(entry.languages, usable) | self.entries
            elif (
                entry.declared
                and (warning := f"lsp server {entry.name} ({entry.command}) {_SKIPPED}") not in self.warnings
            ):
                self.warnings.append(warning)
        self._installed = _state_of_installations()
        self._note_what_is_watched()

    def _can_start(self, entry: Entry) -> bool:
        return (entry.is_bundled and not entry.declared) or bool(dialect_of(entry).command(entry, self._site))

    def _suitable(self) -> list[Entry]:
        entries = [it for it in catalogue.built_in() if not it.only_with or self._site.has_any(it.only_with)]
        return sorted(entries, key=lambda entry: not entry.plugin)

    def notice_new_servers(self, *, at_once: bool = False) -> None:
        """One that has been installed since mm started is used from now on."""
        if at_once or self._installed != _state_of_installations():
            before = self.entries
            self._choose_entries()
            if self.entries != before:
                self.sources.forget_listing()
                for name in {entry.name for entry in before.values()} - {it.name for it in self.entries.values()}:
                    self.restart(name)

    def server_to_get(self, path: str) -> Entry | None:
        """The catalogue's usual one for the file."""
        serving = [entry for entry in catalogue.built_in() if entry.serves(path)]
        general = [entry for entry in serving if not entry.only_with]
        return general[-1] if general else next(iter(serving), None)

    def _note_what_is_watched(self) -> None:
        chosen = self.entries.values()
        self._markers = {name for entry in chosen for name in (*entry.root_markers, *entry.workspace_markers)}
        self._suffixes = {*self.entries, *(*entry.neighbours for entry in chosen)}
        self._config_files = {*entry.config_files for entry in chosen}

    @cached_property
    def scripts(self) -> WatchedSources:
        """The files without an extension."""
        return WatchedSources(self.project, self.sources.index, lambda path: not (extension(path) or is_secret(path)))

    def _is_watched(self, path: str) -> bool:
        name = os.path.basename(path)
        return (
            extension(name) in self._suffixes
            or name in self._markers
            or any(fnmatch(name, g) for g in self._config_files)
        )

    @cached_property
    def files(self) -> SourceFiles:
        return SourceFiles(self.project, self._is_private, self._layer)

    def _is_private(self, path: str) -> bool:
        """What a server says is outside text. It can make mm read the project and its libraries, and nothing else."""
        own = f"{self._site.top}/", *(*server.host.libraries for server in self.servers)
        is_foreign = is_outside(path) and not path.startswith(own)
        return (is_foreign or is_secret(path)) and not self.may_read(path)

    def take_notices(self) -> list[str]:
        """What the user should hear once: that servers run without a sandbox which this system could have."""
        unconfined = [server for server in self.servers if server.host.libraries and not server.host.is_confined]
        if self._has_told_of_sandbox or not unconfined:
            return []
        self._has_told_of_sandbox = True
        sandbox = self.workspace.sandbox
        return [f"there is no sandbox for language servers: {sandbox.problem}"] if sandbox.is_wanted else []

    def is_set_up_by(self, path: str) -> bool:
        """Whether writing the file could make a server run or write something outside the sandbox."""
        if not self.trusted:
            return False
        names = {*self._markers, *self._config_files, *(*entry.set_up_by for entry in self.entries.values())}
        is_named = any(Path(path).full_match(f"**/{name}", case_sensitive=False) for name in names)
        return is_named and bool(self.workspace.sandbox.problem)

    @property
    def trusted(self) -> bool:
        return self._site.trusted

    def set_trusted(self, trusted: bool) -> None:
        if trusted != self.trusted:
            self._site = replace(self._site, trusted=trusted)
            self.restart()
            self._choose_entries()

    @property
    def servers(self) -> list[Server]:
        return list(self._servers.values())

    @property
    def statuses(self) -> list[ServerStatus]:
        return [server.status for server in self.servers]

    def serves(self, path: str) -> bool:
        return extension(path) in self.entries

    def knows(self, path: str) -> bool:
        """Whether the file is source code, with a server for it or without."""
        return self.serves(path) or any(entry.serves(path) for entry in catalogue.built_in())

    def has_marker_for(self, path: str) -> bool:
        """Whether the project is set up for the file's language, and does not merely hold a stray script."""
        return any(entry.serves(path) and self._site.find(*entry.root_markers) for entry in catalogue.built_in())

    def entry_for(self, path: str) -> Entry:
        if entry := self.entries.get(extension(path)):
            return entry
        raise ServerError(self.why_unserved(path))

    def why_unserved(self, path: str) -> str:
        known = self.server_to_get(path)
        lack = "no language server for " + (f"{extension(path)} files" if extension(path) else os.path.basename(path))
        if not known:
            return lack
        ways = f"{known.install}, or mm servers install {known.name}" if known.package else known.install
        remedy = f"to get one: {ways}" if self.config.servers is None else "add one under lsp.servers"
        return f"{lack} ({remedy})"

    def root_for(self, entry: Entry, path: str) -> Path:
        key = entry.name, os.path.dirname(path)
        if key not in self._roots:
            self._roots[key] = find_root(entry, self.project.file(key[1]), self.project.root, self._site.top)
        # A library is best known to the server of the code that uses it.
        return self._roots[key] or next((root for name, root in self._servers if name == entry.name), self.project.root)

    def generation(self, root: Path) -> object:
        """It changes whenever that server's answers may, although no file of the project does."""
        return self._restarts, tuple(_libraries(root)), self.trusted

    def stamps_in_ignored_folders(self) -> dict[str, Stamp]:
        """Of the source files there, which the code may import."""
        paths = filter(self.serves, self.sources.listing.in_ignored_folders if self.sources.listing else ())
        return {path: now for path in paths if (now := stamp(self.project.file(path)))}

    def host_for(self, name: str, root: Path) -> Host:
        site, listing = replace(self._site, root=root), self.sources.listing or Listing([], [], False)
        return Host(name, site, self.workspace, listing, self.config.start_timeout, self._layer)

    @asynccontextmanager
    async def in_view(self, snapshot: Snapshot) -> AsyncIterator[Pool]:
        """Servers of their own, which find the snapshot on their disk: with its moves, deletions and settings."""
        pool = Pool(self.workspace, self.config, trusted=self.trusted, parent=self, layer=snapshot.differences())
        try:
            yield pool
        finally:
            await pool.close()

    async def seeing(self, snapshot: Snapshot) -> Pool:
        """Open documents cannot show a draft's new files, deletions and settings, so those get servers in a view."""
        if self._layer is not None or not (self.workspace.is_drafting and snapshot.layer):
            return self
        drafted = set(self.workspace.draft.change.paths)
        layer = {
            path: node
            for path, node in snapshot.differences().items()
            if path in drafted
            and self._is_watched(path)
            and not (node and self.serves(path) and self.project.has(path))
        }
        problem = await asyncio.to_thread(self.workspace.sandbox.why_no_view) if layer else ""
        if problem or not layer:
            return self
        await self.look_at_disk()
        earlier = self._for_the_draft
        if earlier and earlier._layer == layer and earlier._on_disk in (None, self.sources.stamps):
            return earlier
        pool = self._for_the_draft = Pool(self.workspace, self.config, trusted=self.trusted, parent=self, layer=layer)
        if earlier:
            await earlier._empty.wait()
            await earlier.close()
        return pool

    @asynccontextmanager
    async def access(self, snapshot: Snapshot, *, exclusive: bool) -> AsyncIterator[None]:
        """Queries about one snapshot run side by side. Whoever goes on to show others runs alone."""
        await self._turnstile.acquire()
        is_held = True
        try:
            if exclusive or snapshot.layer != self.files.snapshot.layer:
                await self._empty.wait()
            self.files.snapshot = snapshot
            if not exclusive:
                self._turnstile.release()
                is_held = False
            self._inside += 1
            self._empty.clear()
            try:
                await self.look_at_disk()
                self.files.show(snapshot)  # each server is told when it is next asked
                yield
            finally:
                self._leave()
        finally:
            if is_held:
                self._turnstile.release()

    async def look_at_disk(self) -> None:
        await asyncio.to_thread(self.sources.refresh)
        self.files.listing = self.sources.listing
        if self._on_disk is not self.sources.stamps:
            stamps = self._on_disk = self.sources.stamps
            if layer := self._layer:
                added = {path: (0, 0, 0) for path, node in layer.items() if node and self._is_watched(path)}
                stamps = {path: now for path, now in stamps.items() if path not in layer} | added
            if self.files.stamps.keys() != stamps.keys():
                self._roots.clear()
                self.files.path_of_uri.cache_clear()
            self.files.stamps = stamps

    def _leave(self) -> None:
        self._inside -= 1
        if not self._inside:
            self._empty.set()
            for server in self.servers:
                server.documents.close_surplus()

    async def server(self, entry: Entry, root: Path) -> Server:
        """Started, and up to date with the disk and the overlay."""
        key = entry.name, root
        while True:
            server = self._servers.get(key)
            if not server or server.failure:
                server = self._start(entry, key)
            self._keep_awake(key)
            await server.started()
            is_outdated = self._sees_a_secret(server) or await server.dialect.is_outdated(self.project, self.sources)
            if not is_outdated and self._libraries[key] == _libraries(root) and server.documents.align():
                return server
            self._stop(server)

    def _sees_a_secret(self, server: Server) -> bool:
        """The sandbox masks the files that were there when the server started."""
        listing = self.sources.listing
        return bool(server.host.is_confined and listing and not listing.secrets <= server.host.listing.secrets)

    def answered(self, server: Server) -> None:
        key = server.name, server.site.root
        if not server.failure:
            self._failures.pop(key, None)
            self._keep_awake(key)

    def _start(self, entry: Entry, key: Key) -> Server:
        if (old := self._servers.get(key)) and old.status.state == "failed" and not isinstance(old.failure, NeedsTrust):
            failures, last_start = self._failures.get(key, (0, 0))
            if (wait := last_start + min(2**failures, _LONGEST_BACK_OFF) - time.monotonic()) > 0 and failures:
                raise ServerError(f"{old.failure}; it will be tried again in {wait:.0f} s")
            self._failures[key] = failures + 1, time.monotonic()
            self._stop(old)
        server = Server(entry, self.host_for(entry.name, key[1]), self.files, self.config, lambda: self.on_status())
        self._servers[key], self._libraries[key] = server, _libraries(key[1])
        self.on_status()
        return server

    def _keep_awake(self, key: Key) -> None:
        if timer := self._idle_timers.get(key):
            timer.cancel()
        self._idle_timers[key] = asyncio.get_running_loop().call_later(self.config.idle_timeout, self._idle, key)

    def _idle(self, key: Key) -> None:
        if self._inside:
            self._keep_awake(key)
        else:
            self._stop(self._servers[key])

    def _stop(self, server: Server) -> None:
        task = server.stop()
        self._stopping.add(task)
        task.add_done_callback(self._stopping.discard)

    def restart(self, name: str | None = None) -> None:
        """Stop servers; each starts again when it is next needed."""
        self._failures.clear()
        self._restarts += 1
        for server in self.servers:
            if name in (None, server.name):
                self._stop(server)

    async def prewarm(self) -> None:
        """Start the servers that the project's marker files call for."""
        wanted = {e.name: e for e in self.entries.values() if self._site.find(*e.root_markers)}
        if not (wanted and self.config.prewarm):
            return
        await self.look_at_disk()
        files = [path for path in self.sources.stamps if not is_outside(path)]
        served = [[path for path in files if self.entries.get(extension(path)) is entry] for entry in wanted.values()]
        # The middle of a project is likelier to be its code than its scripts.
        await asyncio.gather(*(self._warm(paths[len(paths) // 2]) for paths in served if paths))

    async def _warm(self, path: str) -> None:
        entry = self.entry_for(path)
        key = entry.name, self.root_for(entry, path)
        with suppress(ToolError):
            if key not in self._servers:
                await self._start(entry, key).started()  # outside the turnstile, so that no check waits for this
                async with self.access(Snapshot(self.project), exclusive=False):
                    (await self.server(entry, key[1])).documents.open(path)  # some load nothing before that

    async def close(self) -> None:
        if self._for_the_draft:
            await self._for_the_draft.close()
        for timer in self._idle_timers.values():
            timer.cancel()
        self.restart()
        if self._stopping:
            await asyncio.wait(self._stopping)
