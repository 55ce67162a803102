"""Lets the users of a TypeScript workspace package see its sources, in place of the declarations that were built."""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import PurePath

from mm_tui.values.errors import ToolError
from mm_tui.workspace.index import FileIndex
from mm_tui.workspace.snapshot import Snapshot

_SOURCES = (".ts", ".tsx", ".mts", ".cts")
_DECLARATIONS = (".d.ts", ".d.mts", ".d.cts")


def package_name(snapshot: Snapshot, path: str) -> str:
    name = _manifest(snapshot, path)[1].get("name") if path.endswith(_SOURCES) else None
    return name.rpartition("/")[2] if isinstance(name, str) else ""


def folder_of_package(snapshot: Snapshot, path: str) -> str:
    return _manifest(snapshot, path)[0]


def leading_to_sources(snapshot: Snapshot, paths: Collection[str]) -> Snapshot:
    """There each built entry point of those files' packages re-exports its source."""
    manifests = dict(_manifest(snapshot, path) for path in paths if path.endswith((*_SOURCES, "package.json")))
    for folder, manifest in manifests.items():
        for entry in set(_entry_points([manifest.get(key) for key in ("types", "typings", "exports", "main")])):
            built = os.path.normpath(os.path.join(folder, entry))
            if built not in paths and snapshot.exists(built) and (source := _source_of(snapshot, folder, entry)):
                stem = os.path.relpath(os.path.splitext(source)[0], os.path.dirname(built) or ".")
                module = json.dumps(f"./{stem}.js")
                has_default = "export default" in (snapshot.read(source) or "")
                default = f"export {{ default }} from {module};\n" if has_default else ""
                snapshot = snapshot.with_text(built, f"export * from {module};\n{default}")
    return snapshot


def across_packages(snapshot: Snapshot, index: FileIndex) -> Snapshot:
    """For following a symbol from one workspace package into another. It blocks."""
    manifests = [path for path in index.listing().files if path.endswith("/package.json")]
    return leading_to_sources(snapshot, manifests) if len(manifests) > 1 else snapshot


def _manifest(snapshot: Snapshot, path: str) -> tuple[str, dict[str, object]]:
    for folder in map(str, PurePath(path).parents):
        try:
            if text := snapshot.read(os.path.normpath(os.path.join(folder, "package.json"))):
                return folder, dict(json.loads(text.removeprefix("\ufeff")))
        except ToolError, ValueError, TypeError, RecursionError:
            break
    return ".", {}


def _entry_points(value: object) -> Iterator[str]:
    if isinstance(value, str) and value.endswith(_DECLARATIONS):
        yield os.path.normpath(value)
    elif isinstance(value, str) and value.endswith(".js"):
        yield os.path.normpath(value.removesuffix(".js") + ".d.ts")
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _entry_points(inner)


def _source_of(snapshot: Snapshot, folder: str, entry: str) -> str | None:
    """`dist/types/a.d.ts` is built from `src/types/a.ts` or from `src/a.ts`."""
    parts = PurePath(entry.rpartition(".d.")[0]).parts
    stems = (os.path.normpath(os.path.join(folder, "src", *parts[n:])) for n in range(1, len(parts)))
    return next((stem + suffix for stem in stems for suffix in _SOURCES if snapshot.exists(stem + suffix)), None)
