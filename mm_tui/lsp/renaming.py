"""A rename that proves itself: it reaches every use, and afterwards each of them means the same symbol."""

import dataclasses
import re
from collections import defaultdict
from contextlib import suppress
from copy import replace

from mm_tui.lsp import checking
from mm_tui.lsp.connection import Refusal
from mm_tui.lsp.edits import Draft, ordered
from mm_tui.lsp.inquiry import Inquiry
from mm_tui.lsp.locating import Target, require_declaration
from mm_tui.lsp.mentions import mentions_of
from mm_tui.lsp.outline import outline
from mm_tui.lsp.overrides import interfaces_of, namesake_in_hierarchy, overrides_of
from mm_tui.lsp.python import rival_bindings
from mm_tui.lsp.rename_proof import prove
from mm_tui.lsp.source import Span
from mm_tui.lsp.syntax import module_name, syntax_of
from mm_tui.lsp.uses import MAX_OPENED, PROBES_FOR_A_CHANGE, Uses, find_uses, outside_of, report_doubts
from mm_tui.values.changes import ChangeSet, Edit, FileChange, Verdict, edited
from mm_tui.values.code import Location
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.paths import is_outside
from mm_tui.values.words import first_few
from mm_tui.workspace.sources import word_pattern

_IMPORT = re.compile(r"\s*(pub |export |lazy )?(use|import|from) ")


@dataclasses.dataclass(frozen=True)
class Rename:
    change: ChangeSet
    verdict: Verdict
    objections: tuple[str, ...]
    """Why it should not be made. A person may overrule these."""
    mentions: tuple[Location, ...]
    """Where the old name stays, in comments, strings and other files."""
    doubts: tuple[str, ...]


async def rename(inquiry: Inquiry, target: Target, new_name: str) -> Rename:
    _refuse_if_impossible(inquiry, target, new_name)
    try:
        return await _rename(inquiry, target, new_name)
    except Refusal:
        # gopls renames a method that an interface demands only from the interface, and then all its forms.
        for interface in await interfaces_of(inquiry, target):
            result = await _rename(inquiry, interface, new_name)
            if not outside_of(_touched({file.path: file for file in result.change.changed}), [target.anchor]):
                return result
            inquiry.lay({})
        raise


async def _rename(inquiry: Inquiry, target: Target, new_name: str) -> Rename:
    uses = await find_uses(inquiry, target, PROBES_FOR_A_CHANGE)
    family, objections = await overrides_of(inquiry, target, uses)
    for relative in family:
        more = await find_uses(inquiry, relative, PROBES_FOR_A_CHANGE)
        uses.spans |= more.spans
        uses.doubtful += more.doubtful
        uses.unasked += more.unasked
    whole = dataclasses.replace(target, declarations=target.declarations.union(*(r.declarations for r in family)))
    await inquiry.open(sorted({span.path for span in uses.spans if span.path in inquiry.shelf.stamps})[:MAX_OPENED])
    files = await _edit_every_use(inquiry, whole, uses, new_name)
    if outside := [path for path in files if is_outside(path) and path not in inquiry.shelf.stamps]:
        raise ToolError(f"the rename would change {outside[0]}, which lies outside the project")
    await _refuse_if_taken(inquiry, target, new_name, files)

    touched = _touched(files)
    uses.doubtful = outside_of(touched, set(uses.doubtful))
    report_doubts(inquiry, target, uses)
    mentions = [] if target.local else outside_of(touched, await mentions_of(inquiry, target))
    doubts = inquiry.take_doubts()
    objections += _likely_misses(inquiry, target, uses)
    if rivals := [] if target.is_member else rival_bindings(inquiry, target.name, touched):
        objections.append(f"it would miss the other {target.name} at {inquiry.location(rivals[0])}")
    locations = tuple(map(inquiry.location, mentions))
    kept = outside_of(touched, (s for s in uses.spans if inquiry.source(s.path).spelling(s) == target.name))
    change = _with_offers(inquiry, target, new_name, files, {*mentions, *uses.doubtful, *kept})

    if checking.needs_disk(inquiry, change):
        return Rename(change, await checking.judge(inquiry, change), tuple(objections), locations, doubts)
    namesakes = await inquiry.in_code(new_name, like=target.anchor.path)
    verdict = await checking.judge(inquiry, change)
    if verdict.added:
        objections.append(f"it would add {len(verdict.added)} error(s)")
    inquiry.lay({file.path: file.after or "" for file in change.changed})
    objections += await prove(inquiry, whole, new_name, files, uses, namesakes, kept)
    return Rename(change, verdict, tuple(objections), locations, doubts)


def _refuse_if_impossible(inquiry: Inquiry, target: Target, new_name: str) -> None:
    if fault := syntax_of(target.anchor.path).fault_in_name(new_name):
        raise ToolError(f"{new_name!r} {fault}")
    if new_name == target.name:
        raise ToolError(f"{target.name} already has that name")
    require_declaration(inquiry, target)
    foreign = [
        span.path for span in target.declarations if span.path not in inquiry.shelf.stamps or is_outside(span.path)
    ]
    if foreign and len(foreign) == len(target.declarations) and not _is_alias(inquiry, target):
        raise ToolError(f"{target.name} is declared outside the project, in {foreign[0]}")


def _is_alias(inquiry: Inquiry, target: Target) -> bool:
    """`import numpy as np` leads into a library, yet the name is the project's own."""
    return bool(re.search(rf"\bas\s+{re.escape(target.name)}\b", inquiry.source(target.anchor.path).content))


async def _refuse_if_taken(inquiry: Inquiry, target: Target, new_name: str, files: dict[str, FileChange]) -> None:
    """Servers accept a second declaration in the same scope, and some find no fault in it afterwards."""
    if inherited := await namesake_in_hierarchy(inquiry, target, new_name):
        raise ToolError(f"the name {new_name} is taken, at {inherited.location}")
    container = target.symbol.container if target.symbol else None
    for path, file in files.items():
        source = inquiry.source(path)
        if not (inquiry.pool.serves(path) and source.in_code(new_name)):
            continue
        declares = any(span.path == path for span in target.declarations)
        imports = container == "" and not all(source.follows_dot(Span(path, e.start, e.end)) for e in file.edits)
        for symbol in await outline(inquiry, path) if declares or imports else ():
            if symbol.name == new_name and symbol.container == container:
                raise ToolError(f"the name {new_name} is taken, at {symbol.location}")


async def _server_edits(inquiry: Inquiry, span: Span, old: str, new: str) -> list[FileChange]:
    edit = await inquiry.ask_at(span, "textDocument/rename", newName=new)
    draft = Draft(inquiry.shelf, (await inquiry.server(span.path)).documents.version)
    return [_without_aliases(file, old, new) for file in draft.add(edit).files]


def _without_aliases(file: FileChange, old: str, new: str) -> FileChange:
    """TypeScript keeps the old name alive at each re-export, where a whole rename is wanted."""
    aliases = f"{old} as {new}", f"{new} as {old}"
    return (
        _with_edits(file, [replace(e, text=new) if e.text in aliases else e for e in file.edits])
        if file.edits
        else file
    )


def _with_edits(file: FileChange, edits: list[Edit]) -> FileChange:
    steps = ordered(file.path, edits)
    return replace(file, after=edited(file.before or "", steps), edits=steps)


def _touched(files: dict[str, FileChange]) -> list[Span]:
    return [
        Span(path, edit.start, edit.end)
        for path, file in files.items()
        for edit in file.edits or ([Edit(0, len(file.before or ""), "")] if file.before != file.after else [])
    ]


async def _edit_every_use(inquiry: Inquiry, target: Target, uses: Uses, new_name: str) -> dict[str, FileChange]:
    """The server's edits, and those that it makes when asked again at each use that it left out."""
    files = {file.path: file for file in await _server_edits(inquiry, target.anchor, target.name, new_name)}
    if not files:
        raise ServerError(f"the server has no edits for renaming {target.label}, so nothing was changed")
    named = sorted(
        s for s in uses.spans if s.path in inquiry.shelf.stamps and s in inquiry.source(s.path).in_code(target.name)
    )
    left = outside_of(_touched(files), named)
    while left:
        span = left.pop(0)
        places = [span] if target.is_declared_at(span) else await inquiry.definitions(span)
        if not (places and all(map(target.is_declared_at, places))):
            continue  # related, but a name of its own: a property that holds the function, say
        more: list[FileChange] = []
        with suppress(Refusal):
            more = await _server_edits(inquiry, span, target.name, new_name)
        for candidate in (more, [_by_hand(inquiry, span, new_name)]):
            with suppress(ServerError):
                if outside_of(_touched(files), [span]):
                    files |= {
                        f.path: _merged(files.get(f.path), f) for f in candidate if f.path in inquiry.shelf.stamps
                    }
        left = outside_of(_touched(files), left)
    for span in outside_of(_touched(files), uses.listed):
        files[span.path] = _merged(files.get(span.path), _by_hand(inquiry, span, new_name))
    return files


def _by_hand(inquiry: Inquiry, span: Span, new_name: str) -> FileChange:
    content = inquiry.source(span.path).content
    return FileChange(span.path, content, content, edits=(Edit(span.start, span.end, new_name),))


def _merged(first: FileChange | None, second: FileChange) -> FileChange:
    if not first:
        return _with_edits(second, list(second.edits)) if second.edits else second
    if not first.edits and first.before != first.after:  # it was rewritten in several steps, to which none can be added
        return first
    made = set(first.edits)
    return _with_edits(first, [*first.edits, *(edit for edit in second.edits if edit not in made)])


def _likely_misses(inquiry: Inquiry, target: Target, uses: Uses) -> list[str]:
    """A place that leads nowhere is a use after all, if its line imports, or names the symbol's module or class."""
    module = word_pattern(module_name(target.anchor.path))
    owner = target.symbol.container.rpartition(".")[2] if target.symbol else ""
    qualified = (f"{owner}.", f"{owner}::") if owner else ()
    missed = [
        place
        for place in map(inquiry.location, sorted(uses.doubtful))
        if (_IMPORT.match(place.source) and not target.is_member)
        or module.search(place.source.replace(target.name, "", 1))
        or place.source.endswith(qualified, 0, place.column - 1)
    ]
    missed += map(inquiry.location, uses.unasked[:1])
    return [f"it would miss the use at {first_few(missed, 5)}"] if missed else []


def _with_offers(
    inquiry: Inquiry, target: Target, new_name: str, files: dict[str, FileChange], spans: set[Span]
) -> ChangeSet:
    offers = defaultdict(list)
    for span in sorted(spans):
        offers[span.path].append(Edit(span.start, span.end, new_name))
    offered = []
    for path in [*sorted(files), *sorted(offers.keys() - files.keys())]:
        file = files.get(path) or FileChange(path, content := inquiry.source(path).content, content)
        offered.append(replace(file, offers=tuple(offers.get(path, ()))))
    return ChangeSet(f"rename {target.label} → {new_name}", tuple(offered), (target.name, new_name))
