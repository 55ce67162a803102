"""gopls looks only once for the files that `//go:embed` names, whatever it is told of them."""

import asyncio
import glob
import re
from pathlib import Path

from mm_tui.lsp.client.catalogue import Entry, Options
from mm_tui.lsp.client.dialects.base import Dialect
from mm_tui.system.sandbox.toolchains import go_variables_for
from mm_tui.values.content import decode
from mm_tui.workspace.project import Project
from mm_tui.workspace.sources import Sources
lazy from mm_tui.lsp.client.host import Host

_DIRECTIVE = re.compile(r"^[ \t]*//go:embed (.*)", re.MULTILINE)
_PATTERN = re.compile(r'"(.*?)"|`(.*?)`|(\S+)')


def _unmatched(project: Project, sources: Sources) -> set[tuple[str, str]]:
    found = set()
    for path in sources.containing("go:embed"):
        folder = project.file(path).parent
        for quoted in _PATTERN.findall(" ".join(_DIRECTIVE.findall(decode(sources.content(path))))):
            pattern = "".join(quoted).removeprefix("all:")
            if "\0" not in pattern and not any(_holds_a_file(folder, pattern, rest) for rest in ("", "/**")):
                found.add((path, pattern))
    return found


def _holds_a_file(folder: Path, pattern: str, rest: str) -> bool:
    if ".." in pattern or pattern.startswith("/"):  # Go allows neither
        return False
    names = glob.iglob(pattern + rest, root_dir=folder, recursive=True, include_hidden=True)
    return any((folder / name).is_file() for name in names)


class ServerDialect(Dialect):
    _unmatched: set[tuple[str, str]] | None = None

    async def configure(self, entry: Entry, host: Host) -> Entry:
        env = {} if "PATH" in entry.env else go_variables_for(host.site.find("go.work", "go.mod"))
        return entry.with_options(Options(env=env))

    async def is_outdated(self, project: Project, sources: Sources) -> bool:
        before, self._unmatched = self._unmatched, await asyncio.to_thread(_unmatched, project, sources)
        return before not in (None, self._unmatched)
