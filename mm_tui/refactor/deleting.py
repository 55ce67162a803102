"""Deletes a definition that nothing uses, and the imports that only it needed."""

import re
from collections import defaultdict

from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target
from mm_tui.lsp.navigate.mentions import mentions_of
from mm_tui.lsp.navigate.overrides import library_bases, namesake_in_hierarchy, overrides_of
from mm_tui.lsp.navigate.uses import PROBES_FOR_A_CHANGE, find_uses, report_doubts
from mm_tui.refactor.editing.definitions import declaration_at, extent_of, node_of, without_definitions
from mm_tui.refactor.editing.outcome import Objections, Refactoring, change_to
from mm_tui.refactor.signature import HARMLESS_DECORATORS
from mm_tui.refactor.uses.family import require_own
from mm_tui.refactor.uses.hidden_ties import hidden_ties, strings_that_name
from mm_tui.syntax.declarations import decorators_of
from mm_tui.syntax.effects import has_effects
from mm_tui.syntax.imports import without_unused
from mm_tui.syntax.tree import Range
from mm_tui.values.errors import ToolError

_USES_LISTED = 20
_CALLED_FROM_OUTSIDE = re.compile(
    r"main|init|constructor|__\w+__|[Tt]est\w*|(?:Benchmark|Example|Fuzz)\w*|pytest_\w+|set_?[uU]p\w*|tear_?[dD]own\w*"
    r"|toString|toJSON|valueOf|then|equals|hashCode|clone|finalize|serialVersionUID|(?:read|write)(?:Object|Resolve)"
)


async def delete(analysis: Analysis, target: Target) -> Refactoring:
    require_own(analysis, target)
    uses = await find_uses(analysis, target, PROBES_FOR_A_CHANGE)
    own = forms_of(analysis, target)
    extents: defaultdict[str, list[Range]] = defaultdict(list)
    for span in own:
        extents[span.path].append(extent_of(analysis.source(span.path), span))
    going = [Span(path, *extent) for path, some in extents.items() for extent in some]

    def staying(spans: list[Span] | set[Span]) -> list[Span]:
        return sorted(span for span in spans if not any(extent.holds(span) for extent in going))

    relatives, reasons = await overrides_of(analysis, target, uses)
    if used := staying({*uses.spans, *(relative.anchor for relative in relatives)}):
        places = [analysis.location(span) for span in used if not _is_in_comment(analysis, span)]
        if places:
            lines = [f"{place}  {place.source.strip()[:200]}" for place in places[:_USES_LISTED]]
            raise ToolError("\n".join([f"{target.label} has {len(places)} use(s), so nothing was deleted:", *lines]))
    objections = Objections(analysis, reasons + await hidden_ties(analysis, target, uses, going))
    uses.doubtful, mentions = staying(uses.doubtful), staying(await mentions_of(analysis, target))
    objections.add_at(
        "it may be used at", *uses.doubtful, *uses.unasked, *strings_that_name(analysis, target, mentions)
    )
    report_doubts(analysis, target, uses)
    await _object_to_unseen_callers(analysis, target, objections)
    texts = {}
    for path, some in extents.items():
        tree = analysis.source(path).tree
        words = {*re.findall(r"[\w$]+", tree.text[start:end]) for start, end in some}
        texts[path] = without_unused(without_definitions(tree, some), words)
    change = change_to(analysis, f"delete {target.label}", texts)
    return Refactoring(change, objections.lines, analysis.partial, tuple(map(analysis.location, mentions)))


def forms_of(analysis: Analysis, target: Target) -> list[Span]:
    """Its declarations. Where one name is one symbol, those are all with its name: overloads, getter and setter."""
    found = {span for span in target.declarations if span.path in analysis.files.stamps} | {target.anchor}
    source = analysis.source(target.anchor.path)
    own = declaration_at(source, target.anchor)
    if not (
        source.path.endswith(".java") or analysis.pool.entry_for(source.path).headers or source.path.endswith(".rs")
    ):
        same = (it for it in source.declarations if (it.name, it.container) == (own.name, own.container))
        found |= {Span(source.path, *it.place) for it in same}
    return sorted(span for span in found if not analysis.source(span.path).tree.is_in_import(span.start))


def _is_in_comment(analysis: Analysis, span: Span) -> bool:
    tree = analysis.source(span.path).tree
    return bool(tree.enclosing(span.start, tree.language.comments))


async def _object_to_unseen_callers(analysis: Analysis, target: Target, objections: Objections) -> None:
    source, anchor = analysis.source(target.anchor.path), target.anchor
    own = declaration_at(source, anchor)
    if _CALLED_FROM_OUTSIDE.fullmatch(target.name) or target.name == own.container:
        objections.add(f"{target.name} is found by its name, by the language or by a test runner")
    for decorator in set(decorators_of(source.tree, anchor.start)) - (HARMLESS_DECORATORS - {"Override", "override"}):
        objections.add(f"{decorator} may put it to use")
    if own.parameters is None and _is_data(source, anchor):
        node = node_of(source.tree, own)
        if has_effects(source.tree, node):
            objections.add("working out its value may have side effects")
        if own.container or (node.type == "const_spec" and node.parent and "iota" in source.tree.spelling(node.parent)):
            objections.add("the places or values of the members beside it may depend on it")
    elif own.container:
        if other := await namesake_in_hierarchy(analysis, target, target.name):
            objections.add(f"it overrides, or is overridden by, {other.full_name} at {other.location}")
        if not source.path.endswith(".py"):
            objections.add_at("a library may call it by way of the base at", *await library_bases(analysis, anchor))
        implementation = source.tree.enclosing(anchor.start, {"impl_item"})
        if implementation and implementation.child_by_field_name("trait"):
            objections.add("it implements a method of a trait")


def _is_data(source: Source, name: Span) -> bool:
    language = source.tree.language
    node = source.tree.enclosing(name.start, language.variables | language.types | language.functions)
    return bool(node and node.type in language.variables)
