"""rust-analyzer may be only rustup's stub, and in the sandbox it builds in a folder of its own."""

import os
from pathlib import Path

lazy from lsprotocol import types

from mm_tui.lsp.client.catalogue import Entry, Options
from mm_tui.lsp.client.dialects.base import Dialect, Peer
from mm_tui.lsp.client.site import Site
from mm_tui.system.home import home_folder
from mm_tui.system.programs import find_program, search_path
from mm_tui.values.files import File
from mm_tui.workspace.snapshot import Snapshot
lazy from mm_tui.lsp.client.host import Host
lazy from mm_tui.lsp.client.protocol import items_of, lookup, read_diagnostic

_SECTION = "rust-analyzer"


def is_rustup_stub(program: str) -> bool:
    """rustup puts a rust-analyzer on the PATH whether or not any toolchain has that component."""
    rustup = Path(program).with_name("rustup")
    if not (rustup.exists() and rustup.samefile(program)):
        return False
    toolchains = Path(os.environ.get("RUSTUP_HOME") or home_folder() / ".rustup", "toolchains")
    return not any(toolchains.glob("*/bin/rust-analyzer"))


def cargo_variables(snapshot: Snapshot, site: Site, target: Path, scratch: Path) -> dict[str, str]:
    """Cargo writes a lock file that is missing or out of date, so it gets a copy."""
    lock, own = scratch / "Cargo.lock", site.find("Cargo.lock")
    if own and isinstance(node := snapshot.node(snapshot.project.path_of_real(str(own))), File):
        lock.write_bytes(node.content)
    folders = dict.fromkeys(("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"), str(target))
    return folders | {"CARGO_RESOLVER_LOCKFILE_PATH": str(lock)}


class ServerDialect(Dialect):
    def command(self, entry: Entry, site: Site) -> str | None:
        programs = (find_program(entry.command, folder) for folder in search_path(entry.env.get("PATH")))
        return next((program for program in programs if program and not is_rustup_stub(program)), None)

    async def configure(self, entry: Entry, host: Host) -> Entry:
        # It replaces its initialization options with any answer about its configuration, so each holds both.
        entry = entry.with_options(Options(initialization_options=entry.settings.get(_SECTION) or {}))
        entry = entry.with_options(Options(settings={_SECTION: entry.initialization_options}))
        if host.is_confined:
            env = cargo_variables(Snapshot(host.project), host.site, host.cache / "target", await host.scratch())
            entry = entry.with_options(Options(env=env))
        return entry

    async def is_switched_off(self, server: Peer, path: str, position: types.Position) -> bool:
        params = types.DocumentDiagnosticParams(server.documents.identifier(path))
        items = items_of(lookup(await server.request(types.TEXT_DOCUMENT_DIAGNOSTIC, params), "items"))
        inactive = (item.range for item in map(read_diagnostic, items) if item.code == "inactive-code")
        return any(region.start <= position <= region.end for region in inactive)
