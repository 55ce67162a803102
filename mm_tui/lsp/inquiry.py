"""One question put to the language servers, on one state of the files, with the doubts that it meets."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress

from mm_tui.lsp.capabilities import lookup
from mm_tui.lsp.catalogue import Entry, built_in, extension
from mm_tui.lsp.connection import Json, Refusal
from mm_tui.lsp.diagnostics import raw_diagnostics
from mm_tui.lsp.documents import file_of_uri, misnamed
from mm_tui.lsp.pool import Key, Pool
from mm_tui.lsp.server import Restarted, Server
from mm_tui.lsp.source import Source, Span
from mm_tui.lsp.syntax import syntax_of
from mm_tui.values.code import Location
from mm_tui.values.content import encode
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.words import did_you_mean, encodable, first_few
from mm_tui.workspace.index import MAX_FILES
from mm_tui.workspace.sources import word_pattern

MAX_SERVERS = 8
_AT_ONCE = 8


async def inquire[T](pool: Pool, question: Callable[[Inquiry], Awaitable[T]], *, exclusive: bool = False) -> T:
    """`exclusive` is for a question that lays an overlay."""
    with suppress(Restarted):
        async with _inquiry(pool, exclusive) as inquiry:
            return await question(inquiry)
    async with _inquiry(pool, exclusive=True) as inquiry:  # alone, so that no other question restarts it again
        return await question(inquiry)


@asynccontextmanager
async def _inquiry(pool: Pool, exclusive: bool) -> AsyncIterator[Inquiry]:
    async with pool.access(exclusive=exclusive):
        inquiry = Inquiry(pool)
        try:
            yield inquiry
        except ServerError:
            raise
        except ToolError as error:  # what ails a server is often why it knows nothing of a symbol
            ailments = [f"partial: {doubt}" for server in inquiry.servers.values() for doubt in server.doubts]
            raise ToolError("\n".join([str(error), *ailments])) from None
        for server in inquiry.servers.values():
            pool.answered(server)


async def each[T, R](items: Iterable[T], ask: Callable[[T], Awaitable[R]]) -> list[R]:
    """Ask about several things, a few at a time, so that no request times out in the server's queue."""
    waiting = list(enumerate(items))[::-1]
    results: dict[int, R] = {}

    async def work() -> None:
        while waiting:
            number, item = waiting.pop()
            results[number] = await ask(item)

    workers = [asyncio.create_task(work()) for _ in range(min(_AT_ONCE, len(waiting)))]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    return [results[number] for number in range(len(results))]


def _is_off_disk(place: Json) -> bool:
    uri = lookup(place, "targetUri") or lookup(place, "uri")
    return isinstance(uri, str) and not file_of_uri(uri)


class Inquiry:
    def __init__(self, pool: Pool) -> None:
        self.pool, self.project, self.shelf = pool, pool.project, pool.shelf
        self.servers: dict[Key, Server] = {}
        self.leading_off_disk: set[Span] = set()
        """Places that the server traced to something that is not a file, such as a class in a jar."""
        self._aligned: set[Key] = set()
        self._aligning: defaultdict[Key, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._doubts: dict[str, set[Location]] = {}
        self._searched: dict[str, list[str]] = {}

    @property
    def doubts(self) -> tuple[str, ...]:
        of_servers = [*server.doubts for server in self.servers.values()]
        unseen = [f"only the first {MAX_FILES:,} files were looked at"] if self.pool.sources.cut_short else []
        own = [f"{words} {first_few(sorted(at), 8)}" if at else words for words, at in self._doubts.items()]
        return tuple(dict.fromkeys([*own, *of_servers, *unseen]))

    def take_doubts(self) -> tuple[str, ...]:
        """The doubts so far, which then no longer count against what is asked next."""
        doubts, self._doubts = self.doubts, {}
        return doubts

    def doubt(self, reason: object) -> None:
        self.raise_if_restarted(reason)
        self._doubts.setdefault(str(reason), set())

    def doubt_at(self, words: str, spans: Iterable[Span]) -> None:
        """The places follow the words, in one line however many symbols they are in doubt for."""
        if places := {self.location(span) for span in spans if self.pool.may_read(span.path)}:
            self._doubts.setdefault(words, set()).update(places)

    @staticmethod
    def raise_if_restarted(reason: object) -> None:
        """That is no reason for a lesser answer: `inquire` asks again."""
        if isinstance(reason, Restarted):
            raise reason

    def lay(self, texts: Mapping[str, str]) -> None:
        """Show the servers these texts in place of the disk's, until the next `lay` or the inquiry's end."""
        if self.shelf.lay(texts):
            self._aligned.clear()

    def source(self, path: str) -> Source:
        if source := self.shelf.source(path):
            return source
        same_name = [known for known in self.shelf.stamps if known.endswith("/" + path.rpartition("/")[2])]
        raise ToolError(f"{path} does not exist{did_you_mean(path, same_name or self.shelf.stamps)}")

    def location(self, span: Span, label: str = "") -> Location:
        return self.source(span.path).location(span, label)

    async def server(self, path: str, entry: Entry | None = None) -> Server:
        if encodable(path) != path:
            raise Refusal(misnamed(path))
        entry = entry or self.pool.entry_for(path)
        key = entry.name, self.pool.root_for(entry, path)
        if key not in self._aligned:
            async with self._aligning[key]:
                if key not in self._aligned:
                    await self._align(entry, key)
        return self.servers[key]

    async def _align(self, entry: Entry, key: Key) -> None:
        if key not in list(self._aligning)[:MAX_SERVERS]:
            raise ServerError(f"one question starts at most {MAX_SERVERS} servers; give a path to narrow it")
        server = self.servers[key] = await self.pool.server(entry, key[1])
        self._searched.clear()  # a new root may have widened the files in view
        if not server.abilities.sync.opening and any(map(entry.serves, self.shelf.overlay)):
            raise ServerError(f"{entry.name} reads only files on disk")
        if entry.ready_after_diagnostics:
            # A header is closed for a moment to be built again, and a file built just then would get it from disk.
            for header in (path for path in self.shelf.overlay if extension(path) in entry.headers):
                await raw_diagnostics(server, header)
        if entry.builds_late:
            await each(server.documents.just_changed, lambda changed: raw_diagnostics(server, changed))
        server.documents.just_changed = []
        self._aligned.add(key)

    async def server_for(self, path: str, method: str) -> Server:
        """The file's server, or its helper if only that has the request."""
        server = await self.server(path)
        helper = next((entry for entry in built_in() if entry.name == server.entry.helper), None)
        return server if server.abilities.supports(method) or not helper else await self.server(path, helper)

    async def open(self, paths: Iterable[str]) -> bool:
        """Whether any of them was not open yet."""
        opened = [(server, path) for path in paths if (server := await self.server(path)).documents.open(path)]
        await each(
            [pair for pair in opened if pair[0].entry.ready_after_diagnostics], lambda pair: raw_diagnostics(*pair)
        )
        return bool(opened)

    async def ask(self, path: str, method: str, **params: Json) -> Json:
        """A request about one file."""
        server = await self.server_for(path, method)
        server.documents.open(path)
        if server.entry.ready_after_diagnostics:
            await raw_diagnostics(server, path)
        return await server.request(method, {"textDocument": {"uri": server.documents.uri(path)}, **params})

    async def ask_at(self, span: Span, method: str, **params: Json) -> Json:
        return await self.ask(
            span.path, method, position=self.source(span.path).protocol_position(span.start), **params
        )

    async def places(self, span: Span, method: str, **params: Json) -> list[Span]:
        """A request whose answer is locations."""
        while True:
            reply = await self.ask_at(span, method, **params)
            items = reply if isinstance(reply, list) else [reply] if reply else []
            spans = list(dict.fromkeys(filter(None, map(self.span_of, items))))
            if not spans and any(map(_is_off_disk, items)):
                self.leading_off_disk.add(span)
            disputed = {s.path for s in spans if self.source(s.path).is_disputed and self.pool.serves(s.path)}
            if not await self.open(sorted(disputed)):
                return spans

    async def definitions(self, span: Span) -> list[Span]:
        return await self.places(span, "textDocument/definition")

    async def leads(self, span: Span) -> list[Span]:
        """Its definitions, where a refusal counts as none."""
        try:
            return await self.definitions(span)
        except Refusal:
            return []

    def span_of(self, item: Json) -> Span | None:
        """Read a Location, a LocationLink or a hierarchy item. One odd item must not lose the answer."""
        try:
            path = self.shelf.path_of_uri(item.get("targetUri") or item["uri"])
            source = self.shelf.source(path) if path else None
            if not source:
                return None
            return source.span_of(
                item.get("targetSelectionRange")
                or item.get("selectionRange")
                or item.get("targetRange")
                or item["range"]
            )
        except LookupError, TypeError, AttributeError:
            self.doubt("the server named a place that could not be read")
        except ToolError as error:
            self.doubt(error)
        return None

    async def _holders(self, word: str) -> list[str]:
        if word not in self._searched:
            holders = await asyncio.to_thread(self.pool.sources.containing, word)
            self._searched[word] = []
            for path in holders:
                if self.shelf.is_private(path):
                    self.doubt("places in files that may not be read are left out")
                elif encodable(path) != path:
                    self.doubt(misnamed(path))
                else:
                    self._searched[word].append(path)
        return self._searched[word]

    async def files_with(self, word: str, like: str | None = None) -> list[str]:
        """The source files that hold a word; with `like`, those in the language of that file."""
        found = await self._holders(word)
        overlay = self.shelf.overlay
        found = [path for path in found if path not in overlay]
        found += [path for path, source in overlay.items() if word_pattern(word).search(source.content)]
        return list(filter(self.pool.entry_for(like).serves if like else self.pool.serves, found))

    async def in_code(self, word: str, like: str | None = None) -> dict[str, list[Span]]:
        """Where a word stands outside comments and strings, by file."""
        found = {}
        for number, path in enumerate(await self.files_with(word, like)):
            if (source := self.shelf.source(path)) and (spans := source.in_code(word)):
                found[path] = spans
            if number % 8 == 7:
                await asyncio.sleep(0)  # let the window draw
        return found

    async def in_neighbours(self, word: str, like: str) -> list[Span]:
        """Where a word stands in code that may use the symbols of that file, and that its server does not read."""
        neighbours = self.pool.entry_for(like).neighbours
        paths = await self._holders(word) if neighbours else []
        is_keyword = syntax_of(like).is_keyword_at
        sources = [self.source(path) for path in paths if extension(path) in neighbours]
        return [s for source in sources for s in source.in_code(word) if not is_keyword(source.content, s.start, s.end)]

    async def files_matching(self, fragment: str) -> list[str]:
        """The source files that hold a piece of a name, given in lower case."""
        sources, wanted = self.pool.sources, encode(fragment)

        def search() -> list[str]:
            return [
                path for path in sources.stamps if self.pool.serves(path) and wanted in sources.content(path).lower()
            ]

        return await asyncio.to_thread(search)
