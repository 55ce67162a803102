"""Which languages a project is written in, for `mm init` and `mm doctor`."""

import asyncio
from dataclasses import dataclass

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.pool import Pool
from mm_tui.values.errors import ServerError
from mm_tui.values.paths import extension


@dataclass(frozen=True)
class Survey:
    served: list[tuple[Entry, str]]
    """Each server that the project needs, with one of its files."""
    gaps: list[str]
    """For each kind of source file without a server, how to get one."""


async def survey(pool: Pool) -> Survey:
    by_extension: dict[str, list[str]] = {}
    for path in (await asyncio.to_thread(pool.workspace.index.listing)).files:
        by_extension.setdefault(extension(path), []).append(path)
    served: dict[str, tuple[Entry, str]] = {}
    gaps = []
    for paths in sorted(by_extension.values(), key=len, reverse=True):
        sample = paths[len(paths) // 2]
        try:
            entry = pool.entry_for(sample)
            served.setdefault(entry.name, (entry, sample))
        except ServerError as error:
            if pool.has_marker_for(sample):
                gaps.append(str(error))
    return Survey(list(served.values()), gaps)
