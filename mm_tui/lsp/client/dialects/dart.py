"""Dart's server keeps its state in the home folder unless it is told another place."""

from mm_tui.lsp.client.catalogue import Entry, Options
from mm_tui.lsp.client.dialects.base import Dialect
lazy from mm_tui.lsp.client.host import Host


class ServerDialect(Dialect):
    async def configure(self, entry: Entry, host: Host) -> Entry:
        return entry.with_options(Options(env={"ANALYZER_STATE_LOCATION_OVERRIDE": str(host.cache)}))
