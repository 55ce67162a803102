"""jdtls needs a data folder of its own and the source roots of a plain tree, and publishes without versions."""

import re
import shutil
import socket
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from mm_tui.config.folders import make_private
from mm_tui.lsp.catalogue import Entry, Options
from mm_tui.lsp.dialects import Dialect, Site
from mm_tui.workspace.index import FileIndex
from mm_tui.workspace.project import Project
lazy from mm_tui.lsp.connection import Json
lazy from mm_tui.lsp.server import Server

_PACKAGE = re.compile(rb"^\s*package\s+([\w.]+)\s*;", re.MULTILINE)
_FAILED = "import-failed"
_failed_imports: set[Path] = set()


def _source_roots(root: Path) -> list[str]:
    files = FileIndex(Project(root)).listing().files
    one_a_folder = {Path(path).parent: path for path in files if path.endswith(".java")}
    roots = set()
    for folder, path in one_a_folder.items():
        package = _PACKAGE.search((root / path).read_bytes())
        depth = package[1].count(b".") + 1 if package else 0
        if depth <= len(folder.parts):
            roots.add(str(Path(*folder.parts[: len(folder.parts) - depth])))
    return sorted(roots)


def _data_folder(site: Site, *, is_imported: bool) -> Path:
    """Its default is shared by all projects with the same last name."""
    return site.state_folder / "jdtls" / sha256(bytes(site.root) + bytes([is_imported])).hexdigest()[:12]


def _kept_offline(entry: Entry, folder: Path) -> list[str]:
    """At each start jdtls fetches the list of Gradle's versions. No setting stops that; knowing no other host does."""
    imports = entry.settings["java"]["import"]
    if not all(imports[tool]["offline"]["enabled"] for tool in ("maven", "gradle")):
        return []
    hosts = make_private(folder) / "hosts"
    hosts.write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
    return [f"--jvm-arg=-Djdk.net.hosts.file={hosts}"]


class Own(Dialect):
    def configure(self, entry: Entry, site: Site) -> Entry:
        has_build_file = any((site.root / marker).exists() for marker in entry.root_markers)
        is_imported = has_build_file and site.trusted and site.root not in _failed_imports
        if not is_imported:
            project = {"sourcePaths": _source_roots(site.root)}
            entry = entry.with_options(entry.untrusted).with_options(Options(settings={"java": {"project": project}}))
        if has_build_file and not is_imported:
            cause = "could not load the project offline" if site.trusted else "are not run before mm trust"
            entry = replace(entry, weakness=f"Maven and Gradle {cause}, so libraries are unknown")
        data = _data_folder(site, is_imported=is_imported)
        if (data / _FAILED).exists():  # it would not try the import again
            shutil.rmtree(data)
        entry = entry.with_options(Options(initialization_options={"settings": entry.settings}))
        own_data = () if "-data" in entry.args else ("-data", str(data))
        return replace(entry, extra_args=(*entry.extra_args, *_kept_offline(entry, data.parent), *own_data))

    def hear(self, server: Server, method: str, params: Json) -> None:
        if method == "language/status" and params.get("type") == "Error" and server.site.root not in _failed_imports:
            _failed_imports.add(server.site.root)
            (make_private(_data_folder(server.site, is_imported=True)) / _FAILED).touch()
            server.stop()  # it now resolves nothing at all, and does better on the bare sources

    async def diagnostics(self, server: Server, path: str) -> list[Json]:
        # This command publishes before it answers.
        server.documents.open(path)
        server.published.pop(path, None)
        arguments = [server.documents.uri(path), "thisFile", False]
        await server.request(
            "workspace/executeCommand", {"command": "java.project.refreshDiagnostics", "arguments": arguments}
        )
        await server.until(lambda: path in server.published, f"the diagnostics of {path}")
        return server.published[path].diagnostics
