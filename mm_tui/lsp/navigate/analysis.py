"""One question put to the language servers about a snapshot."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress

lazy from lsprotocol import types

from mm_tui.lsp.client.catalogue import Entry, built_in
from mm_tui.lsp.client.connection import Refusal
from mm_tui.lsp.client.diagnostics import diagnostics_of
from mm_tui.lsp.client.pool import Key, Pool
from mm_tui.lsp.client.server import Restarted, Server
from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.client.source_files import misnamed
from mm_tui.lsp.navigate.doubts import Doubts
from mm_tui.lsp.navigate.word_search import WordSearch
from mm_tui.system.concurrency import each
from mm_tui.values.code import Location
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.paths import extension
from mm_tui.values.words import did_you_mean, encodable
from mm_tui.workspace.index import MAX_FILES
from mm_tui.workspace.snapshot import Snapshot

MAX_SERVERS = 8


async def analyze[T](
    pool: Pool, snapshot: Snapshot, question: Callable[[Analysis], Awaitable[T]], *, exclusive: bool = False
) -> T:
    """`exclusive` is for a question that goes on to show other snapshots."""
    pool = await pool.seeing(snapshot)
    with suppress(Restarted):
        async with _analysis(pool, snapshot, exclusive) as analysis:
            return await question(analysis)
    async with _analysis(pool, snapshot, exclusive=True) as analysis:  # so that no other question restarts it again
        return await question(analysis)


@asynccontextmanager
async def _analysis(pool: Pool, snapshot: Snapshot, exclusive: bool) -> AsyncIterator[Analysis]:
    async with pool.access(snapshot, exclusive=exclusive):
        analysis = Analysis(pool, snapshot)
        try:
            yield analysis
        except ServerError:
            raise
        except ToolError as error:  # a server's trouble is often why it knows nothing of a symbol
            troubles = [f"partial: {doubt}" for server in analysis.servers.values() for doubt in server.doubts]
            raise ToolError("\n".join([str(error), *troubles])) from None
        for server in analysis.servers.values():
            pool.answered(server)


class Analysis:
    def __init__(self, pool: Pool, snapshot: Snapshot) -> None:
        self.pool, self.project, self.files = pool, pool.project, pool.files
        self.snapshot = snapshot
        """The one that the question is about, whichever is being shown."""
        self.doubts = Doubts()
        self.search = WordSearch(pool, self.doubts)
        self.servers: dict[Key, Server] = {}
        self.leading_off_disk: set[Span] = set()
        """Places that the server traced to something that is not a file, such as a class in a jar."""
        self._aligned: set[Key] = set()
        self._aligning: defaultdict[Key, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def partial(self) -> tuple[str, ...]:
        """Its own doubts, and those about its servers."""
        of_servers = [*server.doubts for server in self.servers.values()]
        unseen = [f"only the first {MAX_FILES:,} files were looked at"] if self.pool.sources.cut_short else []
        return tuple(dict.fromkeys([*self.doubts.lines(), *of_servers, *unseen]))

    def show(self, snapshot: Snapshot) -> None:
        if self.files.show(snapshot):
            self._aligned.clear()

    def source(self, path: str) -> Source:
        if source := self.files.source(path):
            return source
        same_name = [known for known in self.files.stamps if known.endswith("/" + path.rpartition("/")[2])]
        raise ToolError(f"{path} does not exist{did_you_mean(path, same_name or self.files.stamps)}")

    def location(self, span: Span, label: str = "") -> Location:
        return self.source(span.path).location(span, label)

    def doubt_at(self, words: str, spans: Iterable[Span]) -> None:
        self.doubts.add_at(words, (self.location(span) for span in spans if not self.pool.is_denied(span.path)))

    async def server(self, path: str, entry: Entry | None = None) -> Server:
        """Started, and told of the snapshot that is being shown."""
        if encodable(path) != path:
            raise Refusal(misnamed(path))
        entry = entry or self.pool.entry_for(path)
        key = entry.name, self.pool.root_for(entry, path)
        if key not in self._aligned:
            async with self._aligning[key]:
                if key not in self._aligned:
                    await self._align(entry, key)
        return self.servers[key]

    async def server_for(self, path: str, method: str) -> Server:
        """The file's server, or its helper if only that has the request."""
        server = await self.server(path)
        helper = next((entry for entry in built_in() if entry.name == server.entry.helper), None)
        return server if server.abilities.supports(method) or not helper else await self.server(path, helper)

    async def open(self, paths: Iterable[str]) -> bool:
        """Whether any of them was not open yet."""
        opened = [(server, path) for path in paths if (server := await self.server(path)).documents.open(path)]
        await each([pair for pair in opened if pair[0].entry.ready_after_diagnostics], lambda p: diagnostics_of(*p))
        return bool(opened)

    async def ask(self, path: str, method: str, params: Callable[[types.TextDocumentIdentifier], object]) -> object:
        """A request about one file."""
        server = await self.server_for(path, method)
        server.documents.open(path)
        if server.entry.ready_after_diagnostics:
            await diagnostics_of(server, path)
        return await server.request(method, params(server.documents.identifier(path)))

    async def ask_at(
        self, span: Span, method: str, params: Callable[[types.TextDocumentIdentifier, types.Position], object]
    ) -> object:
        position = self.source(span.path).protocol_position(span.start)
        return await self.ask(span.path, method, lambda document: params(document, position))

    async def _align(self, entry: Entry, key: Key) -> None:
        if key not in list(self._aligning)[:MAX_SERVERS]:
            raise ServerError(f"one question starts at most {MAX_SERVERS} servers; give a path to narrow it")
        server = self.servers[key] = await self.pool.server(entry, key[1])
        overlay = [path for path, source in self.files.overlay.items() if source and entry.serves(path)]
        if overlay and not server.abilities.sync.opening:
            raise ServerError(f"{entry.name} reads only files on disk")
        if entry.ready_after_diagnostics:
            # A header is closed for a moment to be built again, and a file built just then would get it from disk.
            for header in (path for path in overlay if extension(path) in entry.headers):
                await diagnostics_of(server, header)
        if entry.builds_late:
            changed = [path for path in server.documents.just_changed if self.files.source(path)]
            await each(changed, lambda path: _build(server, path))
        server.documents.just_changed = []
        self._aligned.add(key)


async def _build(server: Server, path: str) -> None:
    with suppress(Refusal):  # a file of another project
        await diagnostics_of(server, path)
