"""Where a word stands in the source files of a snapshot. It is the quick filter ahead of parsing and asking."""

import asyncio
import re

from mm_tui.lsp.client.pool import Pool
from mm_tui.lsp.client.source import Span
from mm_tui.lsp.client.source_files import misnamed
from mm_tui.lsp.navigate.doubts import Doubts
from mm_tui.syntax.languages import language_of
from mm_tui.syntax.tree import parse
from mm_tui.values.content import encode
from mm_tui.values.paths import extension
from mm_tui.values.words import encodable

_INTERPRETERS = frozendict(py="python|uv", pyi="python|uv", java="java", go="go run|gorun", rs="cargo|rust")
_SCRIPT_RUNTIMES = "node|deno|bun|tsx"


def is_script_for(text: str, like: str) -> bool:
    return bool(re.match(rf"#!.*\b({_INTERPRETERS.get(extension(like)[1:], _SCRIPT_RUNTIMES)})", text))


class WordSearch:
    def __init__(self, pool: Pool, doubts: Doubts) -> None:
        self._pool, self._files, self._doubts = pool, pool.files, doubts

    async def files_with(self, word: str, like: str | None = None) -> list[str]:
        """The source files that hold a word; with `like`, those in the language of that file."""
        serves = self._pool.entry_for(like).serves if like else self._pool.serves
        return list(filter(serves, await self._holders(word)))

    async def anywhere(self, word: str, like: str | None = None) -> list[Span]:
        """In comments and strings too, which spares the parsing."""
        sources = map(self._files.source, await self.files_with(word, like))
        return [*source.occurrences(word) for source in sources if source]

    async def in_code(self, word: str, like: str | None = None) -> dict[str, list[Span]]:
        """By file."""
        found = {}
        for path in await self.files_with(word, like):
            if (source := self._files.source(path)) and (spans := source.in_code(word)):
                found[path] = spans
            await asyncio.sleep(0)  # let the window draw
        return found

    async def in_neighbours(self, word: str, like: str) -> list[Span]:
        """In code that may use the symbols of that file, and that its server does not read."""
        neighbours, is_keyword = self._pool.entry_for(like).neighbours, word in language_of(like).keywords
        paths = [path for path in await self._holders(word) if extension(path) in neighbours] if neighbours else []
        sources = filter(None, map(self._files.source, paths))
        return [s for source in sources for s in source.in_code(word) if source.follows_dot(s) or not is_keyword]

    async def in_scripts(self, word: str, like: str) -> list[Span]:
        """In files without an extension whose first line names the language of that file. No server reads them."""
        pool, found = self._pool, []
        for path in await asyncio.to_thread(self._scripts_with, word):
            if pool.may_read(path) and (source := self._files.source(path)) and is_script_for(source.content, like):
                tree = parse(like, source.content)
                found += [span for span in source.occurrences(word) if tree.is_code(span.start)]
        return found

    def _scripts_with(self, word: str) -> list[str]:
        self._pool.scripts.refresh()
        return self._pool.scripts.containing_in(self._files.snapshot, word)

    async def files_matching(self, fragment: str) -> list[str]:
        """The source files that hold a piece of a name, given in lower case."""
        sources, wanted = self._pool.sources, encode(fragment)

        def search() -> list[str]:
            served = filter(self._pool.serves, sources.stamps)
            return [path for path in served if wanted in sources.content(path).lower()]

        return await asyncio.to_thread(search)

    async def _holders(self, word: str) -> list[str]:
        found = []
        for path in await asyncio.to_thread(self._pool.sources.containing_in, self._files.snapshot, word):
            if self._files.is_private(path):
                self._doubts.add("places in files that may not be read are left out")
            elif encodable(path) != path:
                self._doubts.add(misnamed(path))
            else:
                found.append(path)
        return found
