"""lua-language-server writes its logs and type stubs beside its own program, unless it is told another place."""

from msgspec.structs import replace

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.dialects.base import Dialect
lazy from mm_tui.lsp.client.host import Host


class ServerDialect(Dialect):
    async def configure(self, entry: Entry, host: Host) -> Entry:
        places = f"--logpath={host.cache / 'log'}", f"--metapath={host.cache / 'meta'}"
        return replace(entry, extra_args=(*entry.extra_args, *places))
