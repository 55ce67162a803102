"""ty is installed together with mm, which need not have put it on the PATH."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

lazy from lsprotocol import types
lazy from ty import find_ty_bin

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.dialects.base import Dialect, Peer
from mm_tui.lsp.client.site import Site
lazy from mm_tui.lsp.client.dialects.python_settings import matcher, toml_table
lazy from mm_tui.lsp.client.protocol import Unreadable, items_of, lookup, read_diagnostic

_EXCLUDED_BY_DEFAULT = """.bzr .direnv .eggs .git .git-rewrite .hg .mypy_cache .nox .pants.d .pytype .ruff_cache .svn
    .tox .venv __pypackages__ _build buck-out dist node_modules venv""".split()


class ServerDialect(Dialect):
    def __init__(self) -> None:
        self._results: dict[str, tuple[str, list[types.Diagnostic]]] = {}  # by URI, with their id

    def command(self, entry: Entry, site: Site) -> str | None:
        if entry.declared and (named := entry.find_command()):
            return named
        with suppress(FileNotFoundError):
            return find_ty_bin() if entry.command == "ty" else None
        return entry.find_command()

    def leaves_out(self, site: Site) -> Callable[[Path], bool]:
        config = site.find("ty.toml", "pyproject.toml")
        table = toml_table(config, *(["src"] if config and config.name == "ty.toml" else ["tool", "ty", "src"]))
        folder = config.parent if config else site.root
        excluded = matcher(folder, [*(f"**/{name}" for name in _EXCLUDED_BY_DEFAULT), *table.get("exclude", ())])
        included = matcher(folder, table.get("include", ["."]))
        return lambda file: excluded(file) or not included(file)

    async def all_diagnostics(self, server: Peer) -> dict[str, list[types.Diagnostic]] | None:
        # ty holds its answer back while it has nothing new to say. A made-up result is always out of date.
        previous = [types.PreviousResultId(uri, result) for uri, (result, _) in self._results.items()]
        previous.append(types.PreviousResultId(server.documents.uri("mm-made-up.py"), "0"))
        params = types.WorkspaceDiagnosticParams(previous)
        items = lookup(await server.request(types.WORKSPACE_DIAGNOSTIC, params), "items")
        if not isinstance(items, list):
            raise Unreadable(f"{server.name} sent a report that cannot be read")
        for item in (item for item in items if lookup(item, "kind") == "full"):
            uri, result = str(lookup(item, "uri")), lookup(item, "resultId")
            self._results.pop(uri, None)
            if diagnostics := items_of(lookup(item, "items")):
                self._results[uri] = str(result), list(map(read_diagnostic, diagnostics))
        paths = {uri: server.files.path_of_uri(uri) for uri in self._results}
        return {path: self._results[uri][1] for uri, path in paths.items() if path}
