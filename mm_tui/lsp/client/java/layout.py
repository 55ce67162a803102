"""A Java project's source sets: from its build tool if that can be asked, and otherwise from its files."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from mm_tui.lsp.client.build_tools import build_tools
from mm_tui.lsp.client.host import Host
from mm_tui.lsp.client.java import builds
from mm_tui.lsp.client.java.source_sets import SourceSet, source_roots
from mm_tui.values.errors import NeedsTrust, ServerError
from mm_tui.values.words import first_few, shorten
from mm_tui.workspace.snapshot import Snapshot

_DOWNLOADS = frozendict(Maven="mvn test-compile", Gradle="gradle testClasses")
_GENERATED = ("generated-sources", "generated-test-sources")


@dataclass(frozen=True)
class Layout:
    sets: list[SourceSet]
    weakness: str = ""
    trust_helps: bool = False


async def find_layout(host: Host, java_files: list[Path], snapshot: Snapshot) -> Layout:
    weakness, trust_helps = "", False
    if tool := builds.tool_of(host.site.root):
        download = f"run {_DOWNLOADS[tool]}, then restart the server"
        try:
            async with build_tools(host, snapshot.differences()) as tools:
                sets = await builds.describe(host.site.root, tools)
        except NeedsTrust as error:
            weakness, trust_helps = f"{tool} is not run before mm trust, so libraries are unknown ({error})", True
        except (ServerError, OSError) as error:
            weakness = f"{tool} could not load the project offline, so libraries are unknown; {download} ({error})"
        else:
            if missing := sorted({shorten(name, 150) for each in sets for name in each.missing}):
                weakness = f"some libraries are not downloaded ({first_few(missing, 2)}); {download}"
            return Layout(await asyncio.to_thread(_with_generated_sources, sets, snapshot), weakness)
    return Layout(
        [SourceSet("sources", await asyncio.to_thread(source_roots, java_files, snapshot))], weakness, trust_helps
    )


def _with_generated_sources(sets: list[SourceSet], snapshot: Snapshot) -> list[SourceSet]:
    """Each generator has a folder of its own under Maven's `generated-sources`, at a depth that only its files tell."""
    for source_set in sets:
        generated = [folder for folder in source_set.sources if folder.name in _GENERATED]
        found = [*source_roots(folder.rglob("*.java"), snapshot) for folder in generated]
        source_set.sources = list(dict.fromkeys([*(f for f in source_set.sources if f not in generated), *found]))
    return sets
