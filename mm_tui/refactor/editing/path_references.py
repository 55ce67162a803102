"""Compares the move of a file with a text search: the paths that lead to it, and those that lead out of it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from copy import replace

from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.mentions import other_files_with
from mm_tui.lsp.navigate.uses import outside_of
from mm_tui.refactor.editing.edits import ordered
from mm_tui.values.changes import Edit, FileChange, edited
from mm_tui.values.paths import module_name

# Components, style sheets and settings have no grammar here, so a path is whatever is quoted or stands in url().
_QUOTED_PATH = re.compile(r"""(?<=["'`(])[\w@.][\w@./$+\[\]-]*(?=[?#"'`)])""")
_IMPORTING = re.compile(r"""(?:\bfrom|\bimport|\brequire|\bsrc=|@use|\burl)\s*\(?\s*["']?$""")
_PROSE = (".md", ".rst", ".txt", ".adoc")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs")


async def with_other_paths(analysis: Analysis, old: str, new: str, files: list[FileChange]) -> list[FileChange]:
    """The files with the imports fixed that the server left. Any other such path is a doubt, and is offered."""
    changed = {file.path: file for file in files}
    moved = [file.path for file in files if file.moved_to and "\0" not in (file.before or "")]
    edits: defaultdict[str, list[Edit]] = defaultdict(list)
    offers: defaultdict[str, list[Edit]] = defaultdict(list)
    for path in sorted({*moved, *await other_files_with(analysis, module_name(old))}):
        source, file = analysis.source(path), changed.get(path)
        if file and file.old != file.new and not file.edits:
            continue  # it was rewritten in several steps, to which none can be added
        touched = [Span(path, edit.start, edit.end) for edit in file.edits] if file else []
        for edit in _stale_paths(analysis, source, old, new):
            if outside_of(touched, [Span(path, edit.start, edit.end)]):
                (edits if _is_import(source, edit.start) else offers)[path].append(edit)
    stale = [Span(path, it.start, it.end) for path, some in offers.items() if not path.endswith(_PROSE) for it in some]
    analysis.doubt_at("paths that the move may break are left as they are:", stale)
    for path in edits.keys() | offers.keys():
        before = analysis.source(path).content
        file = changed.get(path) or FileChange(path, before, before)
        steps = ordered(path, [*file.edits, *edits[path]])
        changed[path] = replace(file, after=edited(before, steps), edits=steps, offers=tuple(offers[path]))
    return [changed[path] for path in sorted(changed)]


def _stale_paths(analysis: Analysis, source: Source, old: str, new: str) -> Iterator[Edit]:
    folder = os.path.dirname(source.path)
    new_folder = os.path.dirname(_after_move(source.path, old, new) or source.path)
    for match in _QUOTED_PATH.finditer(source.content):
        spelling, text = match[0], None
        is_relative, goal = spelling.startswith(("./", "../")), os.path.normpath(os.path.join(folder, match[0]))
        if is_relative or ("." in spelling and goal == old) or source.content.endswith('include "', 0, match.start()):
            moved = _after_move(goal, old, new)
            if moved or (new_folder != folder and analysis.snapshot.exists(goal)):
                text = os.path.relpath(moved or goal, new_folder or ".")
                text = f"./{text}" if is_relative and not text.startswith("../") else text
        elif "/" in spelling:
            text = _after_move(spelling, old, new)
        if text and os.path.normpath(text) != os.path.normpath(spelling):
            yield Edit(*match.span(), text)


def _after_move(path: str, old: str, new: str) -> str | None:
    """An import may leave the extension out, or have the one that the file gets when it is compiled."""
    if path == old or path.startswith(f"{old}/"):
        return new + path.removeprefix(old)
    old_stem, new_stem = os.path.splitext(old)[0], os.path.splitext(new)[0]
    return next((new_stem + suffix for suffix in ("", *_SCRIPTS) if path == old_stem + suffix), None)


def _is_import(source: Source, offset: int) -> bool:
    if source.tree.root:
        return source.tree.is_in_module_path(offset)
    return not source.path.endswith(_PROSE) and bool(_IMPORTING.search(source.content, max(0, offset - 40), offset))
