"""A rename that proves itself: it reaches every use, and afterwards each of them means the same symbol."""

from collections import defaultdict
from copy import replace

from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target
from mm_tui.lsp.navigate.mentions import mentions_of
from mm_tui.lsp.navigate.outline import outline
from mm_tui.lsp.navigate.overrides import namesake_in_hierarchy
from mm_tui.lsp.navigate.python import rival_bindings
from mm_tui.lsp.navigate.uses import Uses, outside_of, report_doubts
from mm_tui.refactor.editing.outcome import Refactoring
from mm_tui.refactor.uses.family import family_of, require_own
from mm_tui.refactor.uses.hidden_ties import captures_in_templates, strings_that_name
from mm_tui.refactor.uses.proof import prove
from mm_tui.syntax.languages import language_of
from mm_tui.values.changes import ChangeSet, Edit, FileChange
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import module_name
from mm_tui.values.words import first_few
from mm_tui.workspace.sources import word_pattern


async def rename(analysis: Analysis, target: Target, new_name: str) -> Refactoring:
    _refuse_if_impossible(analysis, target, new_name)
    family = await family_of(analysis, target, new_name)
    target, uses, files, touched = family.target, family.uses, family.files, family.touched
    await _refuse_if_taken(analysis, target, new_name, files)
    report_doubts(analysis, target, uses)
    mentions = outside_of(touched, await mentions_of(analysis, target))
    analysis.doubt_at(f"a string may stand for {target.name} at", strings_that_name(analysis, target, mentions))
    doubts = analysis.partial
    objections = family.objections + likely_misses(analysis, target, uses)
    if rivals := [] if target.is_member else rival_bindings(analysis, target.name, touched):
        objections.append(f"it would miss the other {target.name} at {analysis.location(rivals[0])}")
    objections += await captures_in_templates(analysis, target, new_name)
    locations = tuple(map(analysis.location, mentions))
    kept = outside_of(touched, (s for s in uses.spans if analysis.source(s.path).spelling(s) == target.name))
    change = _with_offers(analysis, target, new_name, files, {*mentions, *uses.doubtful, *kept})
    if not any(file.moved_to or not file.new for file in change.changed):  # no open document can show those
        namesakes = await analysis.search.in_code(new_name, like=target.anchor.path)
        analysis.show(analysis.snapshot.with_change(change))
        objections += await prove(analysis, target, new_name, files, uses, namesakes, kept)
    return Refactoring(change, tuple(objections), doubts, locations)


def _refuse_if_impossible(analysis: Analysis, target: Target, new_name: str) -> None:
    if fault := language_of(target.anchor.path).fault_in_name(new_name):
        raise ToolError(f"{new_name!r} {fault}")
    if new_name == target.name:
        raise ToolError(f"{target.name} already has that name")
    require_own(analysis, target)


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


def likely_misses(analysis: Analysis, target: Target, uses: Uses) -> list[str]:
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
