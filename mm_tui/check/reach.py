"""Which files a change can affect, grouped by who judges them. Its functions block."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from mm_tui.check.packages import package_name
from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.pool import Pool
from mm_tui.syntax.tree import parse
from mm_tui.values.changes import ChangeSet
from mm_tui.values.paths import extension, is_outside, module_name
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.sources import word_pattern

_MOST_SEARCHES = 25  # past this, checking everything is quicker than following the imports


@dataclass
class Unit:
    """The files of one language under one root."""

    entry: Entry
    root: Path
    inputs: set[str] = field(default_factory=set)
    """The changed files that it depends on: sources, settings and data."""
    paths: set[str] = field(default_factory=set)
    """The files to check, on either side of the change."""


def reach_of(pool: Pool, change: ChangeSet, before: Snapshot, after: Snapshot) -> list[Unit]:
    units = []
    for entry in {entry.name: entry for entry in pool.entries.values()}.values():
        everything = {*before.among(pool.sources.stamps), *after.among(())}
        own = {path for path in everything if pool.entries.get(extension(path)) is entry}
        sources = own.intersection(change.paths)
        others = [path for path in change.paths if not pool.serves(path)]
        if not (own and (sources or others)):
            continue
        by_root = defaultdict(set)
        for path in own:
            if path in sources or not _is_skipped(entry, path):
                by_root[pool.root_for(entry, path)].add(path)
        inputs = defaultdict(set)
        for path in sources:
            for root in _importing_roots(pool, entry, path, before) & by_root.keys():
                inputs[root].add(path)
        for path in others:
            for root in _roots_that_read(pool, entry, path, by_root, before):
                inputs[root].add(path)
        for root, changed in inputs.items():
            closure = _importers(pool, entry, changed, own, after) if changed <= sources else None
            units.append(Unit(entry, root, changed, by_root[root] if closure is None else by_root[root] & closure))
    return units


def _is_skipped(entry: Entry, path: str) -> bool:
    folders = [] if is_outside(path) or not entry.skipped_folders else path.split("/")[:-1]
    return any(fnmatch(folder, glob) for folder in folders for glob in entry.skipped_folders)


def _roots_that_read(pool: Pool, entry: Entry, path: str, by_root: dict[Path, set[str]], before: Snapshot) -> set[Path]:
    """A file that is no source counts if it sets the server up, or if the code names it, to import or embed it."""
    file = pool.project.file(path)
    if entry.is_setting(path):
        return {root for root in by_root if root.is_relative_to(file.parent) or file.is_relative_to(root)}
    naming = [found for found in pool.sources.containing_in(before, file.name) if entry.serves(found)]
    if entry.imports_folders:  # Go embeds by pattern
        embedding = filter(entry.serves, pool.sources.containing_in(before, "go:embed"))
        naming += [found for found in embedding if file.is_relative_to(pool.project.file(found).parent)]
    return {pool.root_for(entry, found) for found in naming}


def _importing_roots(pool: Pool, entry: Entry, path: str, before: Snapshot) -> set[Path]:
    """Its own root, and those with an import that names the file, one of its folders or its package."""
    own, file = pool.root_for(entry, path), pool.project.file(path)
    folders = [folder.name for folder in file.parents if folder.is_relative_to(own) and folder.name != "src"]
    words = {module_name(path), *folders, own.name.replace("-", "_"), package_name(before, path)}
    roots = {own}
    if all(pool.root_for(entry, other) == own for other in pool.sources.stamps if entry.serves(other)):
        return roots
    for word in filter(None, words):
        for holder in filter(entry.serves, pool.sources.containing_in(before, word)):
            if (root := pool.root_for(entry, holder)) not in roots and not pool.files.is_private(holder):
                text = before.read(holder) or ""
                if any(parse(holder, text).is_in_import(it.start()) for it in word_pattern(word).finditer(text)):
                    roots.add(root)
    return roots


def _importers(pool: Pool, entry: Entry, changed: set[str], own: set[str], after: Snapshot) -> set[str] | None:
    """Each file that spells the name of a changed one, each that spells one of those, and so on. None for all."""
    if entry.reach != "importers":
        return None
    found, searched, waiting = set(changed), set(), sorted(changed)
    while waiting:
        path = waiting.pop()
        folder, name = os.path.split(path)
        word = name if entry.headers else module_name(path)
        if word in searched:
            continue
        searched.add(word)
        if len(searched) > _MOST_SEARCHES or word.startswith("__"):
            return None
        holders = set(pool.sources.containing_in(after, word))
        if name.startswith("__init__."):  # `from . import x` does not name the package
            holders.update(other for other in own if other.startswith(folder))
        waiting += holders - found
        found |= holders
    return found
