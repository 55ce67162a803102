"""What a change does to the declarations that other files may use."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice

lazy from tree_sitter import Node

from mm_tui.lsp.client.source import Source, Span
from mm_tui.syntax.declarations import Declaration, declarations
from mm_tui.syntax.tree import descendants, parse
from mm_tui.values.changes import FileChange
from mm_tui.values.paths import module_name
from mm_tui.workspace.diff import differences
from mm_tui.workspace.sources import word_pattern

_NAMES_ASKED = 5
_OTHER_BRANCHES = frozenset({"preproc_else", "preproc_elif", "preproc_elifdef"})


@dataclass(frozen=True)
class Alteration:
    name: str
    path: str
    """Where it was declared before the change."""
    is_gone: bool
    container: str = ""
    is_module: bool = False
    loses_its_body: bool = False
    is_static: bool = False
    shifted_parameter: int | None = None
    """The first position at which an argument now lands on another parameter."""
    start: int = 0


def alterations(files: list[FileChange]) -> list[Alteration]:
    """A declaration that only moves, or whose body alone changes, is not altered."""
    after: defaultdict[str, list[Declaration]] = defaultdict(list)
    for file in files:
        for declaration in declarations(parse(file.final_path, file.after or "")):
            after[declaration.name].append(declaration)
    earlier = {file.path: declarations(parse(file.path, file.before or "")) for file in files}
    bodies = Counter(old.name for olds in earlier.values() for old in olds if old.has_body)
    found = []
    for file in files:
        if file.old and (not file.new or _import_path(file.final_path) != _import_path(file.path)):
            found.append(Alteration(module_name(file.path), file.path, is_gone=True, is_module=True))
        for old in earlier[file.path]:
            namesakes = after[old.name]
            if old.name != "_" and not any(new.header == old.header for new in namesakes):
                found.append(_alteration(file, old, namesakes, bodies[old.name]))
    return found


def edited_branches(file: FileChange) -> list[list[Span]]:
    """For each edit in code that a build may leave out, some names beside it in the earlier text."""
    if not (file.old and file.new):
        return []
    source, found = Source(file.path, file.old.text), {}
    lines = (text.split("\n") for text in (file.old.text, file.new.text))
    for first, last, _, _ in differences(*lines):
        for line in {first, max(first, last - 1)}:
            text = source.line(line)
            if branch := source.tree.branch_around(source.offset(line, len(text) - len(text.lstrip()))):
                names = (node for node in descendants(branch, _OTHER_BRANCHES) if node.type == "identifier")
                inner = (node for node in names if node.start_point.row > branch.start_point.row or _is_item(branch))
                found[branch.start_byte] = [Span(file.path, *node.byte_range) for node in islice(inner, _NAMES_ASKED)]
    return list(filter(None, found.values()))


def _is_item(branch: Node) -> bool:
    """As opposed to a directive, on whose first line the names are those of the condition."""
    return not branch.type.startswith("preproc")


def _import_path(path: str) -> str:
    """It is the same for `a.py` and `a/__init__.py`."""
    folder, name = os.path.split(path)
    stem = name.partition(".")[0]
    return os.path.join(folder, stem) if module_name(path) == stem else folder


def _alteration(file: FileChange, old: Declaration, namesakes: list[Declaration], bodies: int) -> Alteration:
    """`bodies` is how many definitions of that name there were, overloads included."""
    same = [new for new in namesakes if new.container == old.container]
    is_imported_now = not old.container and bool(word_pattern(old.name).search(file.after or ""))
    return Alteration(
        old.name,
        file.path,
        is_gone=not (same or is_imported_now),
        container=old.container,
        loses_its_body=old.has_body and old.parameters is not None and sum(new.has_body for new in namesakes) < bodies,
        shifted_parameter=_first_shift(old.parameters, same[0].parameters) if len(same) == 1 else None,
        is_static=old.header.startswith("static") and not old.container,
        start=old.place[0],
    )


def _first_shift(old: tuple[str, ...] | None, new: tuple[str, ...] | None) -> int | None:
    """A parameter that merely has another name is the same one."""
    for position, (was, now) in enumerate(zip(old or (), new or (), strict=False)):
        if was != now and was and now and (was in (new or ()) or now in (old or ())):
            return position
    return None
