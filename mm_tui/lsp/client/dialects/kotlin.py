"""kotlin-language-server keeps a database in the project unless it is told another place, and needs Java 21."""

from pathlib import Path

from mm_tui.lsp.client.catalogue import Entry, Options
from mm_tui.lsp.client.dialects.base import Dialect
lazy from mm_tui.lsp.client.host import Host


class ServerDialect(Dialect):
    async def configure(self, entry: Entry, host: Host) -> Entry:
        host.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        java = Path(entry.find_command() or "/").parent.parent / "lib/jvm"  # as conda installs it beside the server
        env = {"JAVA_HOME": str(java)} if (java / "bin/java").exists() else {}
        return entry.with_options(Options(env=env, initialization_options={"storagePath": str(host.cache)}))
