"""Every place that must change with a symbol: its uses, and the declarations that inheritance ties to it."""

import dataclasses
from collections import defaultdict
from contextlib import suppress
from copy import replace
from functools import partial

lazy from lsprotocol import types

from mm_tui.lsp.client.connection import Refusal
from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target, require_declaration
from mm_tui.lsp.navigate.overrides import interfaces_of, overrides_of
from mm_tui.lsp.navigate.places import definitions, leads_of_each
from mm_tui.lsp.navigate.uses import MAX_OPENED, PROBES_FOR_A_CHANGE, Uses, find_uses, outside_of
from mm_tui.refactor.editing.edits import EditBuilder, narrowest, ordered, read_edit
from mm_tui.refactor.uses.hidden_ties import hidden_ties, relatives_of_parameter
from mm_tui.syntax.imports import bindings
from mm_tui.syntax.tree import parse
from mm_tui.values.changes import Edit, FileChange, edited
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.paths import is_outside, module_name


@dataclasses.dataclass
class Family:
    target: Target
    """With the declarations of all its relatives."""
    uses: Uses
    files: dict[str, FileChange]
    """The edits that would give all of them a new name. Servers know best by these what belongs together."""
    objections: list[str]

    @property
    def touched(self) -> list[Span]:
        return _touched(self.files)


async def family_of(analysis: Analysis, target: Target, new_name: str) -> Family:
    try:
        return await _family_of(analysis, target, new_name)
    except Refusal:
        # gopls renames a method that an interface demands only from the interface, and then all its forms.
        for interface in await interfaces_of(analysis, target):
            family = await _family_of(analysis, interface, new_name)
            if not outside_of(family.touched, [target.anchor]):
                return family
        raise


async def places_of(analysis: Analysis, target: Target) -> tuple[Family, list[Span]]:
    """The family, and each place in code that names one of it, also under an alias."""
    require_own(analysis, target)
    family = await family_of(analysis, target, f"{target.name}Mm0")
    by_file = defaultdict(list)
    for span in family.touched:
        by_file[span.path].append(span)
    places: set[Span] = set()
    for path, touched in by_file.items():
        named = analysis.source(path).in_code(target.name)
        places |= set(named).difference(outside_of(touched, named))
    return family, sorted(places | await aliased_uses(analysis, target.name, places))


async def aliased_uses(analysis: Analysis, name: str, places: set[Span]) -> set[Span]:
    """As `b` is after `import { a as b }`, also in the files that import that `b`."""
    found: set[Span] = set()
    for place in places:
        source = analysis.source(place.path)
        is_default = source.content.endswith(("export default ", "export default function "), 0, place.start)
        if not (is_default or source.content.startswith(" as ", place.end)):
            continue
        alias = source.word_at(place.end + len(" as "))
        words = {source.spelling(alias)} if alias and not is_default else await _default_names(analysis, place)
        goals = {*places, alias}
        for word in words - {name}:
            spans = [*spans for spans in (await analysis.search.in_code(word, like=place.path)).values()]
            answers = (await leads_of_each(analysis, spans[:PROBES_FOR_A_CHANGE])).items()
            found |= {s for s, leads in answers if any(lead.holds(goal) for lead in leads for goal in goals if goal)}
    return found


async def _default_names(analysis: Analysis, place: Span) -> set[str]:
    importers = await analysis.search.files_with(module_name(place.path), like=place.path)
    return {it.name for path in importers for it in bindings(analysis.source(path).tree) if it.original == "default"}


def require_own(analysis: Analysis, target: Target) -> None:
    require_declaration(analysis, target)
    foreign = [s.path for s in target.declarations if s.path not in analysis.files.stamps or is_outside(s.path)]
    is_new = any(path in analysis.snapshot.layer for path in foreign)
    if foreign and len(foreign) == len(target.declarations) and not is_new and not _is_alias(analysis, target):
        raise ToolError(f"{target.name} is declared outside the project, in {foreign[0]}")


async def _family_of(analysis: Analysis, target: Target, new_name: str) -> Family:
    uses = await find_uses(analysis, target, PROBES_FOR_A_CHANGE)
    relatives, objections = await overrides_of(analysis, target, uses)
    relatives += await relatives_of_parameter(analysis, target)
    for relative in relatives:
        more = await find_uses(analysis, relative, PROBES_FOR_A_CHANGE)
        uses.spans |= more.spans
        uses.doubtful += more.doubtful
        uses.unasked += more.unasked
    whole = replace(target, declarations=target.declarations.union(*(it.declarations for it in relatives)))
    paths = {span.path for span in uses.spans if span.path in analysis.files.stamps and analysis.pool.serves(span.path)}
    await analysis.open(sorted(paths)[:MAX_OPENED])
    files = await _edit_every_use(analysis, whole, uses, new_name)
    known = analysis.files.stamps
    if outside := [path for path in files if is_outside(path) and path not in known]:
        raise ToolError(f"this would change {outside[0]}, which lies outside the project")
    uses.doubtful = outside_of(_touched(files), set(uses.doubtful))
    objections += await hidden_ties(analysis, whole, uses, _touched(files))
    return Family(whole, uses, files, objections)


def _is_alias(analysis: Analysis, target: Target) -> bool:
    """`import numpy as np` leads into a library, yet the name is the project's own."""
    source = analysis.source(target.anchor.path)
    imported = (span for span in source.in_code(target.name) if source.tree.is_in_import(span.start))
    return any(source.content.endswith(" as ", 0, span.start) for span in imported)


async def _server_edits(analysis: Analysis, span: Span, old: str, new: str) -> list[FileChange]:
    reply = await analysis.ask_at(span, types.TEXT_DOCUMENT_RENAME, partial(types.RenameParams, new_name=new))
    builder = EditBuilder(analysis.files, (await analysis.server(span.path)).documents.version)
    return [_name_by_name(file, old, new) for file in builder.add(read_edit(reply)).changes]


def _name_by_name(file: FileChange, old: str, new: str) -> FileChange:
    """TypeScript keeps the old name alive at each re-export, and jdtls joins a file's edits into one."""
    text, edits = file.before or "", []
    for edit in file.edits:
        if edit.text in (f"{old} as {new}", f"{new} as {old}") or (
            edit.text in (f"{old}: {new}", f"{new}: {old}") and _is_in_commonjs_list(file, edit.start)
        ):
            edits.append(replace(edit, text=new))
        else:
            edits += narrowest(text, edit) if text.count(old, edit.start, edit.end) > 1 else [edit]
    return _with_edits(file, edits) if edits else file


def _is_in_commonjs_list(file: FileChange, offset: int) -> bool:
    """As in `module.exports = { a }` and `const { a } = require("./a")`."""
    tree = parse(file.path, file.before or "")
    holder = next(iter(tree.around(offset)[2:3]), None)
    text = tree.spelling(holder) if holder else ""
    return text.startswith("module.exports") or text.rpartition("=")[2].lstrip().startswith("require(")


def _with_edits(file: FileChange, edits: list[Edit]) -> FileChange:
    steps = ordered(file.path, edits)
    return replace(file, after=edited(file.before or "", steps), edits=steps)


def _touched(files: dict[str, FileChange]) -> list[Span]:
    return [
        Span(path, edit.start, edit.end)
        for path, file in files.items()
        for edit in file.edits or ([Edit(0, len(file.before or ""), "")] if file.before != file.after else [])
    ]


async def _edit_every_use(analysis: Analysis, target: Target, uses: Uses, new_name: str) -> dict[str, FileChange]:
    """The server's edits, and those that it makes when asked again at each use that it left out."""
    files = {file.path: file for file in await _server_edits(analysis, target.anchor, target.name, new_name)}
    if not files:
        raise ServerError(f"the server has no edits for renaming {target.label}, so nothing was changed")
    named = sorted(
        s for s in uses.spans if s.path in analysis.files.stamps and s in analysis.source(s.path).in_code(target.name)
    )
    left = outside_of(_touched(files), named)
    while left:
        span = left.pop(0)
        places = [span] if target.is_declared_at(span) else await definitions(analysis, span)
        if not (places and all(map(target.is_declared_at, places))):
            continue  # related, but a name of its own: a property that holds the function, say
        more: list[FileChange] = []
        with suppress(Refusal):
            more = await _server_edits(analysis, span, target.name, new_name)
        for candidate in (more, [_by_hand(analysis, span, new_name)]):
            with suppress(ServerError):
                if outside_of(_touched(files), [span]):
                    files |= {
                        f.path: _merged(files.get(f.path), f) for f in candidate if f.path in analysis.files.stamps
                    }
        left = outside_of(_touched(files), left)
    for span in outside_of(_touched(files), uses.listed):
        files[span.path] = _merged(files.get(span.path), _by_hand(analysis, span, new_name))
    return files


def _by_hand(analysis: Analysis, span: Span, new_name: str) -> FileChange:
    content = analysis.source(span.path).content
    return FileChange(span.path, content, content, edits=(Edit(span.start, span.end, new_name),))


def _merged(first: FileChange | None, second: FileChange) -> FileChange:
    if not first:
        return _with_edits(second, list(second.edits)) if second.edits else second
    if not first.edits and first.before != first.after:  # it was rewritten in several steps, to which none can be added
        return first
    made = set(first.edits)
    return _with_edits(first, [*first.edits, *(edit for edit in second.edits if edit not in made)])
