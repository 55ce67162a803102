"""Source folders that are compiled together, and how they are found without a build tool."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from mm_tui.lsp.syntax import syntax_of
from mm_tui.values.content import decode
from mm_tui.values.errors import ToolError
from mm_tui.workspace.text import read_bytes

_PACKAGE = re.compile(r"\bpackage\s+([\w$.]+)\s*;")


@dataclass
class SourceSet:
    name: str
    sources: list[Path] = field(default_factory=list)
    excludes: list[str] = field(default_factory=list)
    """Patterns, as Ant writes them, of the files in those folders that are not compiled."""
    libraries: list[Path] = field(default_factory=list)
    outputs: list[Path] = field(default_factory=list)
    """Another set that lists one of these as a library depends on this one."""
    missing: list[str] = field(default_factory=list)
    """The libraries that are not downloaded."""
    release: str = ""
    encoding: str = "UTF-8"
    has_previews: bool = False


def source_roots(files: Iterable[Path]) -> list[Path]:
    """The folders from which the packages of these Java files count."""
    one_a_folder = {file.parent: file for file in files if file.name != "module-info.java"}
    roots = set()
    for folder, file in one_a_folder.items():
        package = _package_of(file)
        if not package:
            roots.add(folder)
        elif folder.parts[-len(package) :] == package:
            roots.add(folder.parents[len(package) - 1])
    return sorted(roots)


def _package_of(file: Path) -> tuple[str, ...]:
    try:
        text = decode(read_bytes(file, file.name) or b"")
    except ToolError:
        return ()
    position = 0
    for start, end in (*syntax_of(file.name).prose_ranges(text), (len(text), len(text))):
        if declaration := _PACKAGE.search(text, position, start):
            return tuple(declaration[1].split("."))
        position = end
    return ()
