"""Where a symbol's name stands in comments, strings and files that are not its language."""

import asyncio
from contextlib import suppress
from itertools import islice

from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target, scope_of
from mm_tui.values.paths import is_outside, is_secret
from mm_tui.workspace.sources import word_pattern

MAX_MENTIONS = 500
MAX_OTHER_FILES = 20_000
_LARGEST_OTHER_FILE = 500_000


async def other_files_with(analysis: Analysis, word: str) -> list[str]:
    """The project's text files that have the word, in whatever language."""
    pool = analysis.pool

    def search() -> list[str]:
        listed = pool.workspace.index.listing().files
        found = set(pool.sources.containing_in(analysis.snapshot, word)).intersection(listed)
        others, spelt = [path for path in listed if path not in pool.sources.stamps], word.encode()
        for path in others[:MAX_OTHER_FILES]:
            with suppress(OSError):
                file = pool.project.file(path)
                is_readable = not is_secret(path) and file.stat().st_size <= _LARGEST_OTHER_FILE
                if is_readable and spelt in (content := file.read_bytes()) and b"\0" not in content:
                    found.add(path)
        if len(others) > MAX_OTHER_FILES:
            analysis.doubts.add(
                f"mentions were looked for in {MAX_OTHER_FILES:,} of {len(others):,} files that are not code"
            )
        return sorted(p for p in found if not is_secret(p) and pool.may_read(p) and analysis.snapshot.exists(p))

    return await asyncio.to_thread(search)


async def mentions_of(analysis: Analysis, target: Target) -> list[Span]:
    if target.local:
        scope = scope_of(analysis, target.anchor)
        return list(filter(scope.holds, analysis.source(scope.path).in_prose(target.name)))
    pool = analysis.pool
    own = await analysis.search.files_with(target.name, like=target.anchor.path)
    spans = [*analysis.source(path).in_prose(target.name) for path in own]
    for path in sorted(set(await other_files_with(analysis, target.name)).difference(own)):
        spans += [
            Span(path, *match.span()) for match in word_pattern(target.name).finditer(analysis.source(path).content)
        ]
    spans = [span for span in spans if pool.may_read(span.path) and not is_outside(span.path)]
    mentions = (span for span in spans if not analysis.source(span.path).tree.is_in_module_path(span.start))
    listed = list(islice(mentions, MAX_MENTIONS))
    if next(mentions, None):
        analysis.doubts.add(f"only the first {MAX_MENTIONS} mentions in comments, strings and other files are listed")
    return listed
