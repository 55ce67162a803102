"""Which languages a project is written in, and which of them have a server."""

import asyncio
from dataclasses import dataclass

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.pool import Pool
from mm_tui.values.paths import extension

_FILES_OF_A_LANGUAGE = 3
"""With fewer, and no file that sets the language up, they count as stray scripts."""


@dataclass(frozen=True)
class Language:
    entry: Entry
    """Its server, or the one to get."""
    sample: str
    """One of its files."""
    gap: str = ""
    """If it has no server, how to get one."""

    @property
    def title(self) -> str:
        return self.entry.title or extension(self.sample)


async def survey(pool: Pool) -> list[Language]:
    """The one with the most files first."""
    pool.notice_new_servers()
    by_extension: dict[str, list[str]] = {}
    for path in (await asyncio.to_thread(pool.workspace.index.listing)).files:
        by_extension.setdefault(extension(path), []).append(path)
    found: dict[str, Language] = {}
    for paths in sorted(by_extension.values(), key=len, reverse=True):
        sample = paths[len(paths) // 2]
        if pool.serves(sample):
            found.setdefault(pool.entry_for(sample).name, Language(pool.entry_for(sample), sample))
        elif (entry := pool.server_to_get(sample)) and (
            len(paths) >= _FILES_OF_A_LANGUAGE or pool.has_marker_for(sample)
        ):
            found.setdefault(entry.name, Language(entry, sample, pool.why_unserved(sample)))
    return list(found.values())
