"""clangd keeps its index beside the compilation database, where it cannot write in the sandbox."""

from msgspec.structs import replace

from mm_tui.lsp.catalogue import Entry
from mm_tui.lsp.dialects import Dialect
lazy from mm_tui.lsp.host import Host

_DATABASE = "compile_commands.json"


class Own(Dialect):
    async def configure(self, entry: Entry, host: Host) -> Entry:
        database = host.site.find(_DATABASE, f"build/{_DATABASE}")
        if not (host.is_confined and database) or host.site.find("compile_flags.txt", ".clangd"):
            return entry
        link = host.cache / _DATABASE
        if not (link.is_symlink() and link.readlink() == database):
            link.unlink(missing_ok=True)
            link.symlink_to(database)
        return replace(entry, extra_args=(*entry.extra_args, f"--compile-commands-dir={host.cache}"))
