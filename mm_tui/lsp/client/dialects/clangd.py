"""clangd looks for the compilation database in few places, and keeps its index beside it."""

import asyncio
import os
import re
from pathlib import Path

from msgspec.structs import replace
lazy from lsprotocol import types

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.dialects.base import Dialect, Peer
from mm_tui.lsp.client.site import Site
lazy from mm_tui.lsp.client.host import Host

DATABASE = "compile_commands.json"
_FIRST_WITH_RENAME_LIMIT = 16
_BUILD_FOLDERS = ("*build*", "*build*/*", "out/*", "out/build/*")


def find_database(site: Site) -> Path | None:
    """Of several build folders, the one that was configured last."""
    for folder in site.folders:
        if (folder / DATABASE).is_file():
            return folder / DATABASE
        if found := [*folder.glob(f"{pattern}/{DATABASE}") for pattern in _BUILD_FOLDERS]:
            return max(filter(Path.is_file, found), key=lambda file: file.stat().st_mtime, default=None)
    return None


def _major_version(entry: Entry) -> int:
    """From the folder of its built-in headers, so that no program has to run outside the sandbox."""
    prefix = Path(os.path.realpath(entry.find_command() or "/")).parent.parent
    names = [prefix.name, *(folder.name for folder in prefix.glob("lib/clang/*"))]
    versions = [int(found[1]) for name in names if (found := re.fullmatch(r"(?:llvm-)?(\d+)[\d.]*", name))]
    return max(versions, default=_FIRST_WITH_RENAME_LIMIT)


class ServerDialect(Dialect):
    async def configure(self, entry: Entry, host: Host) -> Entry:
        if await asyncio.to_thread(_major_version, entry) < _FIRST_WITH_RENAME_LIMIT:
            entry = replace(entry, extra_args=tuple(it for it in entry.extra_args if "rename-file-limit" not in it))
        if not (database := find_database(host.site)) or host.site.find("compile_flags.txt", ".clangd"):
            return entry
        if host.is_confined:  # where it cannot write beside the real one
            link = host.cache / DATABASE
            if not (link.is_symlink() and link.readlink() == database):
                link.unlink(missing_ok=True)
                link.symlink_to(database)
            database = link
        return replace(entry, extra_args=(*entry.extra_args, f"--compile-commands-dir={database.parent}"))

    async def is_switched_off(self, server: Peer, path: str, position: types.Position) -> bool:
        """There it finds a definition by the spelling alone, but has no hover."""
        params = types.HoverParams(server.documents.identifier(path), position)
        return not await server.request(types.TEXT_DOCUMENT_HOVER, params)
