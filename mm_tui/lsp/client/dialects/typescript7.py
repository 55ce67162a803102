"""The `tsc` of TypeScript 7 is a language server; earlier ones are not."""

import re
from pathlib import Path

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.dialects.base import Dialect, Peer
from mm_tui.lsp.client.site import Site
lazy from mm_tui.lsp.client.protocol import lookup


def major_version(package: Path | None) -> int:
    """Of the TypeScript package in that folder; 0 if there is none."""
    if not package or not (manifest := package / "package.json").is_file():
        return 0
    version = re.search(rb'"version"\s*:\s*"(\d+)', manifest.read_bytes())
    return int(version[1]) if version else 0


def own_typescript(site: Site) -> Path | None:
    """The project's own package, if that may be run."""
    own = site.find("node_modules/typescript")
    return own if own and site.may_run_project_code else None


def package_of(program: str | None) -> Path | None:
    return Path(program).resolve().parent.parent if program else None


class ServerDialect(Dialect):
    def command(self, entry: Entry, site: Site) -> str | None:
        if entry.declared:
            return entry.find_command()
        own = own_typescript(site)
        if own and major_version(own) >= 7:
            return str(own.parent / ".bin/tsc")
        installed = entry.find_command([entry.command])
        return installed if major_version(package_of(installed)) >= 7 else entry.find_command(entry.aliases)

    async def is_in_build(self, server: Peer, path: str) -> bool:
        params = {"textDocument": {"uri": server.project.file(path).as_uri()}}
        return bool(lookup(await server.request("custom/projectInfo", params, advertised=False), "configFilePath"))
