"""rust-analyzer needs a project's build scripts and macros to see all its code, and cargo to see all its errors."""

import re

from msgspec.structs import replace

from mm_tui.lsp.catalogue import Entry
from mm_tui.lsp.dialects import Dialect, Site
from mm_tui.values.errors import ServerError
lazy from mm_tui.lsp.connection import Json
lazy from mm_tui.lsp.server import Server

_CHECK = "cargo check"
_MAY_USE_MACROS = re.compile(rb"dependencies(\]\s*\w|\.)|\[workspace|proc-macro|^build\s*=", re.MULTILINE)


class Own(Dialect):
    _check_token: object = None
    _checks_done = 0

    def configure(self, entry: Entry, site: Site) -> Entry:
        if site.trusted:
            return entry
        toolchain = site.find("rust-toolchain.toml", "rust-toolchain")
        if toolchain and toolchain.is_file() and re.search(rb"path|/", toolchain.read_bytes()):
            raise ServerError(f"{toolchain.name} names the project's own compiler, which is not run before mm trust")
        manifest = site.root / "Cargo.toml"
        if (site.root / "build.rs").exists() or (manifest.is_file() and _MAY_USE_MACROS.search(manifest.read_bytes())):
            return replace(entry, weakness="build scripts and procedural macros are not run before mm trust")
        return entry

    def hear(self, server: Server, method: str, params: Json) -> None:
        if method == "$/progress" and params["value"].get("title") == _CHECK:
            self._check_token = params["token"]
        elif method == "$/progress" and params["token"] == self._check_token:
            self._checks_done += params["value"]["kind"] == "end"

    async def build(self, server: Server) -> dict[str, list[Json]] | None:
        if not server.site.trusted:
            return None
        runs = self._checks_done
        server.notify("rust-analyzer/runFlycheck", {"textDocument": None})
        await server.until(lambda: self._checks_done > runs, f"the outcome of {_CHECK}", is_slow=True)
        await server.request("rust-analyzer/analyzerStatus", {})  # it publishes just after the progress ends
        return {path: published.diagnostics for path, published in server.published.items()}
