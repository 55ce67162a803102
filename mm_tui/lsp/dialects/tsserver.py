"""typescript-language-server wraps a tsserver, which it must find, and which alone gives diagnostics on request."""

from pathlib import Path

from msgspec.structs import replace

from mm_tui.lsp.catalogue import Entry, Options
from mm_tui.lsp.dialects import Dialect, Site
from mm_tui.lsp.dialects.typescript7 import major_version, package_of
from mm_tui.values.errors import ServerError
lazy from mm_tui.lsp.connection import Json
lazy from mm_tui.lsp.server import Server

_SEVERITIES = frozendict(error=1, warning=2)


def _tsserver(entry: Entry, site: Site) -> Path | None:
    """The project's own if that may be run, else one installed beside the server."""
    own = site.find("node_modules/typescript") if site.trusted else None
    wrapper = package_of(entry.find_command())
    beside = [wrapper / "node_modules/typescript", wrapper.parent / "typescript"] if wrapper else []
    packages = (own, *beside, package_of(entry.find_command(["tsserver"])))
    return next((p / "lib/tsserver.js" for p in packages if p and (p / "lib/tsserver.js").is_file()), None)


class Own(Dialect):
    def command(self, entry: Entry, site: Site) -> str | None:
        uses_native_server = site.trusted and major_version(site.find("node_modules/typescript")) >= 7
        suits = entry.declared or (_tsserver(entry, site) and not uses_native_server)
        return entry.find_command() if suits else None

    def configure(self, entry: Entry, site: Site) -> Entry:
        if "path" in entry.initialization_options["tsserver"]:
            return entry
        if not (tsserver := _tsserver(entry, site)):
            mend = "" if site.trusted else ", or run mm trust to use the project's own"
            raise ServerError(f"{entry.name} needs TypeScript 5 or 6, which has a tsserver: {entry.install}{mend}")
        entry = entry.with_options(Options(initialization_options={"tsserver": {"path": str(tsserver)}}))
        own = major_version(site.find("node_modules/typescript"))
        if not site.trusted and own > major_version(tsserver.parent.parent):
            return replace(entry, weakness=f"the project's own TypeScript {own} is not run before mm trust")
        return entry

    async def diagnostics(self, server: Server, path: str) -> list[Json]:
        try:
            return await self._ask(server, path)
        except ServerError:
            if not server.documents.open(path):
                raise
            return await self._ask(server, path)  # a file outside every tsconfig is known only while it is open

    async def _ask(self, server: Server, path: str) -> list[Json]:
        found = []
        for kind in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            arguments = [kind, {"file": str(server.project.file(path))}]
            reply = await server.request(
                "workspace/executeCommand", {"command": "typescript.tsserverRequest", "arguments": arguments}
            )
            if not isinstance(reply, dict) or not isinstance(reply.get("body"), list):
                raise ServerError(f"{server.name}: tsserver did not answer for {path}")
            found += reply["body"]
        return [
            {
                "range": {
                    end: {"line": d[end]["line"] - 1, "character": d[end]["offset"] - 1} for end in ("start", "end")
                },
                "severity": _SEVERITIES.get(d["category"], 4),
                "code": d.get("code"),
                "source": "typescript",
                "message": d["text"],
            }
            for d in found
        ]
