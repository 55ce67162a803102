"""A rename that proves itself: it reaches every use, and afterwards each of them means the same symbol."""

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
from mm_tui.lsp.navigate.mentions import mentions_of
from mm_tui.lsp.navigate.outline import outline
from mm_tui.lsp.navigate.overrides import interfaces_of, namesake_in_hierarchy, overrides_of
from mm_tui.lsp.navigate.places import definitions
from mm_tui.lsp.navigate.python import rival_bindings
from mm_tui.lsp.navigate.uses import MAX_OPENED, PROBES_FOR_A_CHANGE, Uses, find_uses, outside_of, report_doubts
from mm_tui.refactor.edits import EditBuilder, narrowest, ordered, read_edit
from mm_tui.refactor.proof import prove
from mm_tui.syntax.languages import language_of
from mm_tui.values.changes import ChangeSet, Edit, FileChange, edited
from mm_tui.values.code import Location
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.paths import is_outside, module_name
from mm_tui.values.words import first_few
from mm_tui.workspace.sources import word_pattern


@dataclasses.dataclass(frozen=True)
class Rename:
    change: ChangeSet
    objections: tuple[str, ...]
    """Why it should not be made. A person may overrule these."""
    mentions: tuple[Location, ...]
    """Where the old name stays, in comments, strings and other files."""
    doubts: tuple[str, ...]


async def rename(analysis: Analysis, target: Target, new_name: str) -> Rename:
    _refuse_if_impossible(analysis, target, new_name)
    try:
        return await _rename(analysis, target, new_name)
    except Refusal:
        # gopls renames a method that an interface demands only from the interface, and then all its forms.
        for interface in await interfaces_of(analysis, target):
            result = await _rename(analysis, interface, new_name)
            if not outside_of(_touched({file.path: file for file in result.change.changed}), [target.anchor]):
                return result
            analysis.show(analysis.snapshot)
        raise


async def _rename(analysis: Analysis, target: Target, new_name: str) -> Rename:
    uses = await find_uses(analysis, target, PROBES_FOR_A_CHANGE)
    family, objections = await overrides_of(analysis, target, uses)
    for relative in family:
        more = await find_uses(analysis, relative, PROBES_FOR_A_CHANGE)
        uses.spans |= more.spans
        uses.doubtful += more.doubtful
        uses.unasked += more.unasked
    whole = dataclasses.replace(target, declarations=target.declarations.union(*(r.declarations for r in family)))
    await analysis.open(sorted({span.path for span in uses.spans if span.path in analysis.files.stamps})[:MAX_OPENED])
    files = await _edit_every_use(analysis, whole, uses, new_name)
    if outside := [path for path in files if is_outside(path) and path not in analysis.files.stamps]:
        raise ToolError(f"the rename would change {outside[0]}, which lies outside the project")
    await _refuse_if_taken(analysis, target, new_name, files)

    touched = _touched(files)
    uses.doubtful = outside_of(touched, set(uses.doubtful))
    report_doubts(analysis, target, uses)
    mentions = [] if target.local else outside_of(touched, await mentions_of(analysis, target))
    doubts = analysis.partial
    objections += _likely_misses(analysis, target, uses)
    if rivals := [] if target.is_member else rival_bindings(analysis, target.name, touched):
        objections.append(f"it would miss the other {target.name} at {analysis.location(rivals[0])}")
    locations = tuple(map(analysis.location, mentions))
    kept = outside_of(touched, (s for s in uses.spans if analysis.source(s.path).spelling(s) == target.name))
    change = _with_offers(analysis, target, new_name, files, {*mentions, *uses.doubtful, *kept})

    if not any(file.moved_to or not file.new for file in change.changed):  # no open document can show those
        namesakes = await analysis.search.in_code(new_name, like=target.anchor.path)
        analysis.show(analysis.snapshot.with_change(change))
        objections += await prove(analysis, whole, new_name, files, uses, namesakes, kept)
    return Rename(change, tuple(objections), locations, doubts)


def _refuse_if_impossible(analysis: Analysis, target: Target, new_name: str) -> None:
    if fault := language_of(target.anchor.path).fault_in_name(new_name):
        raise ToolError(f"{new_name!r} {fault}")
    if new_name == target.name:
        raise ToolError(f"{target.name} already has that name")
    require_declaration(analysis, target)
    foreign = [
        span.path for span in target.declarations if span.path not in analysis.files.stamps or is_outside(span.path)
    ]
    if foreign and len(foreign) == len(target.declarations) and not _is_alias(analysis, target):
        raise ToolError(f"{target.name} is declared outside the project, in {foreign[0]}")


def _is_alias(analysis: Analysis, target: Target) -> bool:
    """`import numpy as np` leads into a library, yet the name is the project's own."""
    source = analysis.source(target.anchor.path)
    imported = (span for span in source.in_code(target.name) if source.tree.is_in_import(span.start))
    return any(source.content.endswith(" as ", 0, span.start) for span in imported)


async def _refuse_if_taken(analysis: Analysis, target: Target, new_name: str, files: dict[str, FileChange]) -> None:
    """Servers accept a second declaration in the same scope, and some find no fault in it afterwards."""
    if inherited := await namesake_in_hierarchy(analysis, target, new_name):
        raise ToolError(f"the name {new_name} is taken, at {inherited.location}")
    container = target.symbol.container if target.symbol else None
    for path, file in files.items():
        source = analysis.source(path)
        if not (analysis.pool.serves(path) and source.in_code(new_name)):
            continue
        declares = any(span.path == path for span in target.declarations)
        imports = container == "" and not all(source.follows_dot(Span(path, e.start, e.end)) for e in file.edits)
        for symbol in await outline(analysis, path) if declares or imports else ():
            if symbol.name == new_name and symbol.container == container:
                raise ToolError(f"the name {new_name} is taken, at {symbol.location}")


async def _server_edits(analysis: Analysis, span: Span, old: str, new: str) -> list[FileChange]:
    reply = await analysis.ask_at(span, types.TEXT_DOCUMENT_RENAME, partial(types.RenameParams, new_name=new))
    builder = EditBuilder(analysis.files, (await analysis.server(span.path)).documents.version)
    return [_name_by_name(file, old, new) for file in builder.add(read_edit(reply)).changes]


def _name_by_name(file: FileChange, old: str, new: str) -> FileChange:
    """TypeScript keeps the old name alive at each re-export, and jdtls joins a file's edits into one."""
    text, edits = file.before or "", []
    for edit in file.edits:
        if edit.text in (f"{old} as {new}", f"{new} as {old}"):
            edits.append(replace(edit, text=new))
        else:
            edits += narrowest(text, edit) if text.count(old, edit.start, edit.end) > 1 else [edit]
    return _with_edits(file, edits) if edits else file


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


def _likely_misses(analysis: Analysis, target: Target, uses: Uses) -> list[str]:
    """A place that leads nowhere is a use after all, if its line imports, or names the symbol's module or class."""
    module = word_pattern(module_name(target.anchor.path))
    owner = target.symbol.container.rpartition(".")[2] if target.symbol else ""
    qualified = (f"{owner}.", f"{owner}::") if owner else ()
    missed = [
        place
        for span, place in ((span, analysis.location(span)) for span in sorted(uses.doubtful))
        if (not target.is_member and _is_imported(analysis, span))
        or module.search(place.source.replace(target.name, "", 1))
        or place.source.endswith(qualified, 0, place.column - 1)
    ]
    missed += map(analysis.location, uses.unasked[:1])
    return [f"it would miss the use at {first_few(missed, 5)}"] if missed else []


def _is_imported(analysis: Analysis, span: Span) -> bool:
    """A file without a grammar, such as a Vue component, is judged by its line."""
    source = analysis.source(span.path)
    return source.tree.is_in_import(span.start) or source.location(span).source.lstrip().startswith("import ")


def _with_offers(
    analysis: Analysis, target: Target, new_name: str, files: dict[str, FileChange], spans: set[Span]
) -> ChangeSet:
    offers = defaultdict(list)
    for span in sorted(spans):
        offers[span.path].append(Edit(span.start, span.end, new_name))
    offered = []
    for path in [*sorted(files), *sorted(offers.keys() - files.keys())]:
        file = files.get(path) or FileChange(path, content := analysis.source(path).content, content)
        offered.append(replace(file, offers=tuple(offers.get(path, ()))))
    return ChangeSet(f"rename {target.label} → {new_name}", tuple(offered), (target.name, new_name))
