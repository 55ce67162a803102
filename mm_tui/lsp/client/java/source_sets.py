"""Source folders that are compiled together, and how they are found without a build tool."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from mm_tui.syntax.declarations import package_of
from mm_tui.syntax.tree import parse
from mm_tui.values.errors import ToolError
from mm_tui.workspace.snapshot import Snapshot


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
    limits_api: bool = False
    """The build hides what the JDK has gained since that release."""
    encoding: str = "UTF-8"
    has_previews: bool = False


def source_roots(files: Iterable[Path], snapshot: Snapshot) -> list[Path]:
    """The folders from which the packages of these Java files count."""
    one_a_folder = {file.parent: file for file in files if file.name != "module-info.java"}
    roots = set()
    for folder, file in one_a_folder.items():
        package = _package_of(file, snapshot)
        if not package:
            roots.add(folder)
        elif folder.parts[-len(package) :] == package:
            roots.add(folder.parents[len(package) - 1])
    return sorted(roots)


def _package_of(file: Path, snapshot: Snapshot) -> tuple[str, ...]:
    try:
        text = snapshot.read(snapshot.project.path_of_real(str(file))) or ""
    except ToolError:
        return ()
    return package_of(parse(file.name, text))
