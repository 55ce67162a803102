"""rust-analyzer may be only rustup's stub, builds in a folder of its own, and needs cargo to see all errors."""

import os
from pathlib import Path

from mm_tui.lsp.catalogue import Entry, Options
from mm_tui.lsp.dialects import Dialect, Site
from mm_tui.system.home import home_folder
from mm_tui.system.programs import find_program, search_path
lazy from mm_tui.lsp.connection import Json
lazy from mm_tui.lsp.host import Host
lazy from mm_tui.lsp.server import Server

_CHECK = "cargo check"
_SECTION = "rust-analyzer"


def is_rustup_stub(program: str) -> bool:
    """rustup puts a rust-analyzer on the PATH whether or not any toolchain has that component."""
    rustup = Path(program).with_name("rustup")
    if not (rustup.exists() and rustup.samefile(program)):
        return False
    toolchains = Path(os.environ.get("RUSTUP_HOME") or home_folder() / ".rustup", "toolchains")
    return not any(toolchains.glob("*/bin/rust-analyzer"))


class Own(Dialect):
    _check_token: object = None
    _checks_done = 0

    def command(self, entry: Entry, site: Site) -> str | None:
        programs = (find_program(entry.command, folder) for folder in search_path(entry.env.get("PATH")))
        return next((program for program in programs if program and not is_rustup_stub(program)), None)

    async def configure(self, entry: Entry, host: Host) -> Entry:
        # It replaces its initialization options with any answer about its configuration, so each holds both.
        entry = entry.with_options(Options(initialization_options=entry.settings.get(_SECTION) or {}))
        entry = entry.with_options(Options(settings={_SECTION: entry.initialization_options}))
        if host.is_confined:
            target = str(host.cache / "target")
            env = {"CARGO_TARGET_DIR": target, "CARGO_BUILD_BUILD_DIR": target}
            # Cargo writes a lock file that is missing or out of date, so it gets a copy.
            lock = await host.scratch() / "Cargo.lock"
            if (own := host.site.find(lock.name)) and own.is_file(follow_symlinks=False):
                own.copy(lock)
            entry = entry.with_options(Options(env=env | {"CARGO_RESOLVER_LOCKFILE_PATH": str(lock)}))
        return entry

    def hear(self, server: Server, method: str, params: Json) -> None:
        if method == "$/progress" and params["value"].get("title") == _CHECK:
            self._check_token = params["token"]
        elif method == "$/progress" and params["token"] == self._check_token:
            self._checks_done += params["value"]["kind"] == "end"

    async def build(self, server: Server) -> dict[str, list[Json]] | None:
        runs = self._checks_done
        server.notify("rust-analyzer/runFlycheck", {"textDocument": None})
        await server.until(lambda: self._checks_done > runs, f"the outcome of {_CHECK}", is_slow=True)
        await server.request("rust-analyzer/analyzerStatus", {})  # it publishes just after the progress ends
        return {path: published.diagnostics for path, published in server.published.items()}
