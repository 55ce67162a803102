"""typescript-language-server wraps a tsserver, which it must find, and which alone gives diagnostics on request."""

from pathlib import Path

from msgspec.structs import replace
lazy from lsprotocol import types

from mm_tui.lsp.client.catalogue import Entry, Options
from mm_tui.lsp.client.dialects.base import Dialect, Peer
from mm_tui.lsp.client.dialects.typescript7 import major_version, own_typescript, package_of
from mm_tui.lsp.client.site import Site
from mm_tui.system.programs import lies_in
from mm_tui.values.errors import ServerError
lazy from mm_tui.lsp.client.host import Host
lazy from mm_tui.lsp.client.protocol import Json, lookup, read, read_diagnostic

_SEVERITIES = frozendict(error=1, warning=2)


def _tsserver(entry: Entry, site: Site) -> Path | None:
    """The project's own if that may be run, else one installed beside the server."""
    own = own_typescript(site)
    wrapper = package_of(entry.find_command())
    beside = [wrapper / "node_modules/typescript", wrapper.parent / "typescript"] if wrapper else []
    packages = (own, *beside, package_of(entry.find_command(["tsserver"])))
    files = (package / "lib/tsserver.js" for package in packages if package)
    return next((f for f in files if f.is_file() and (not lies_in(f, site.top) or site.may_run_project_code)), None)


def _plugin_folder(entry: Entry, site: Site) -> Path | None:
    """Beside the server, or else among the project's packages."""
    wrapper = package_of(entry.find_command())
    beside = wrapper.parent / entry.plugin if wrapper else None
    if beside and beside.is_dir():
        return beside
    return site.find(f"node_modules/{entry.plugin}") if site.may_run_project_code else None


class ServerDialect(Dialect):
    def command(self, entry: Entry, site: Site) -> str | None:
        uses_native_server = major_version(own_typescript(site)) >= 7
        is_set_up = entry.declared and "path" in entry.initialization_options["tsserver"]
        has_own = entry.declared and site.find("node_modules/typescript/lib/tsserver.js")
        suits = (
            is_set_up
            or has_own
            or (_tsserver(entry, site) and (entry.declared or entry.plugin or not uses_native_server))
        )
        return entry.find_command() if suits and (not entry.plugin or _plugin_folder(entry, site)) else None

    async def configure(self, entry: Entry, host: Host) -> Entry:
        site = host.site
        if entry.plugin and (folder := _plugin_folder(entry, site)):
            plugin = {"name": entry.plugin, "location": str(folder), "languages": [entry.title.lower()]}
            entry = entry.with_options(Options(initialization_options={"plugins": [plugin]}))
        if "path" in entry.initialization_options["tsserver"]:
            return entry
        if not (tsserver := _tsserver(entry, site)):
            remedy = "" if site.may_run_project_code else ", or run mm trust to use the project's own"
            raise ServerError(f"{entry.name} needs TypeScript 5 or 6, which has a tsserver: {entry.install}{remedy}")
        entry = entry.with_options(Options(initialization_options={"tsserver": {"path": str(tsserver)}}))
        own = major_version(site.find("node_modules/typescript"))
        if not site.may_run_project_code and own > major_version(tsserver.parent.parent):
            weakness = f"the project's own TypeScript {own} is not run before mm trust"
            return replace(entry, weakness=weakness, trust_helps=True)
        return entry

    async def diagnostics(self, server: Peer, path: str) -> list[types.Diagnostic]:
        try:
            return await self._ask(server, path)
        except ServerError:
            if not server.documents.open(path):
                raise
            return await self._ask(server, path)  # a file outside every tsconfig is known only while it is open

    async def is_in_build(self, server: Peer, path: str) -> bool:
        server.documents.open(path)
        file = {"file": str(server.project.file(path)), "needFileNameList": False}
        return str(lookup(await _ask_tsserver(server, "projectInfo", file), "configFileName")).endswith(".json")

    async def edit_of_command(self, server: Peer, command: types.Command) -> types.WorkspaceEdit | None:
        """The command itself would create each new file on disk before anyone has seen the change."""
        if command.command != "_typescript.applyRefactoring" or not command.arguments:
            return None
        body = await _ask_tsserver(server, "getEditsForRefactor", command.arguments[0])
        if reason := lookup(body, "notApplicableReason"):
            raise ServerError(f"{server.name}: {reason}")
        steps: list[Json] = []
        for file in lookup(body, "edits") or ():
            uri = Path(file["fileName"]).as_uri()
            edits = [{"range": _range(change), "newText": change["newText"]} for change in file["textChanges"]]
            steps.append({"kind": "create", "uri": uri, "options": {"ignoreIfExists": True}})
            steps.append({"textDocument": {"uri": uri}, "edits": edits})
        return read(types.WorkspaceEdit, {"documentChanges": steps})

    async def _ask(self, server: Peer, path: str) -> list[types.Diagnostic]:
        found = []
        for kind in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            body = await _ask_tsserver(server, kind, {"file": str(server.project.file(path))})
            if not isinstance(body, list):
                raise ServerError(f"{server.name}: tsserver did not answer for {path}")
            found += body
        items = [
            {
                "range": _range(problem),
                "severity": _SEVERITIES.get(problem["category"], 4),
                "code": problem.get("code"),
                "source": "typescript",
                "message": problem["text"],
            }
            for problem in found
        ]
        return list(map(read_diagnostic, items))


async def _ask_tsserver(server: Peer, request: str, arguments: Json) -> Json:
    return lookup(await server.execute("typescript.tsserverRequest", request, arguments), "body")


def _range(span: Json) -> Json:
    return {end: {"line": span[end]["line"] - 1, "character": span[end]["offset"] - 1} for end in ("start", "end")}
