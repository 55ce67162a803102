"""A symbol's references, checked against a search for its name.

Each place where the name stands in code must be a reference, or lead to another symbol. What the server left out is
added, and what leads nowhere is reported.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest

from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target, scope_of, symbol_at
from mm_tui.lsp.navigate.outline import CALLABLE_KINDS
from mm_tui.lsp.navigate.places import leads_of_each, references
from mm_tui.lsp.navigate.python import listed_names, quoted_names
from mm_tui.syntax.languages import language_of
from mm_tui.system.concurrency import each
from mm_tui.values.errors import ServerError

MAX_OPENED = 400
PROBES_FOR_A_QUERY = 300
PROBES_FOR_A_CHANGE = 3000


@dataclass
class Uses:
    spans: set[Span]
    doubtful: list[Span] = field(default_factory=list)
    """Places with the same name that the server cannot resolve."""
    namesakes: dict[Span, list[Span]] = field(default_factory=dict)
    """Places with the same name, and the other declarations that they lead to."""
    unasked: list[Span] = field(default_factory=list)
    """Places with the same name in files that the server may not know."""
    listed: set[Span] = field(default_factory=set)
    """Those of `spans` that are strings."""


def outside_of(spans: Iterable[Span], candidates: Iterable[Span]) -> list[Span]:
    """The candidates that touch none of the spans, which do not overlap each other."""
    ordered = sorted(spans)

    def is_touched(candidate: Span) -> bool:
        index = bisect_right(ordered, (candidate.path, candidate.end, float("inf"))) - 1
        return index >= 0 and ordered[index].path == candidate.path and ordered[index].end >= candidate.start

    return [candidate for candidate in candidates if not is_touched(candidate)]


async def find_uses(analysis: Analysis, target: Target, probes: int = PROBES_FOR_A_QUERY) -> Uses:
    if target.local:
        return await _local_uses(analysis, target)
    hits = await analysis.search.anywhere(target.name, like=target.anchor.path)
    await _open(analysis, [path for path in dict.fromkeys(s.path for s in hits) if analysis.source(path).is_disputed])
    uses = Uses(await references(analysis, target.anchor, target.name))
    uses.spans |= target.declarations.intersection(hits)

    left = [span for span in outside_of(uses.spans, hits) if _is_name(analysis, span)]
    in_view = {span.path for span in uses.spans}
    unseen = list(dict.fromkeys(span.path for span in left if span.path not in in_view))
    opened, was_news = await _open(analysis, unseen[:MAX_OPENED])
    if was_news:
        uses.spans |= await references(analysis, target.anchor, target.name)
        left = outside_of(uses.spans, left)
    in_view |= opened

    by_file: dict[str, list[Span]] = {}
    for span in left:
        (by_file.setdefault(span.path, []) if span.path in in_view else uses.unasked).append(span)
    # One place of each file first: where that resolves, the server has the file in view and can be trusted on the rest.
    in_turns = [span for turn in zip_longest(*by_file.values()) for span in turn if span]
    asked = in_turns[: max(probes, len(by_file))]
    for span, places in (await leads_of_each(analysis, asked)).items():
        if places and (all(map(target.is_declared_at, places)) or await _is_constructor(analysis, target, places[0])):
            uses.spans.add(span)
        elif any(map(target.is_declared_at, places)) or (not places and _could_be(analysis, target, span)):
            uses.doubtful.append(span)
        else:
            uses.namesakes[span] = places
    uses.listed = listed_names(analysis, target.name, uses.spans, is_member=target.is_member)
    if target.symbol and target.symbol.kind == "class":
        quoted = outside_of(uses.spans, quoted_names(analysis, target.name, in_view))[:probes]
        found = (await leads_of_each(analysis, quoted)).items()
        uses.listed |= {span for span, places in found if any(map(target.is_declared_at, places))}
        if quoted:  # pyright knows of some only once it has been asked about them
            uses.spans |= await references(analysis, target.anchor, target.name)
    uses.spans |= uses.listed
    uses.doubtful += outside_of(uses.spans, await analysis.search.in_neighbours(target.name, like=target.anchor.path))
    uses.doubtful += await analysis.search.in_scripts(target.name, like=target.anchor.path)
    unreliable = {span.path for span in asked if span not in uses.namesakes}
    uses.unasked += [span for span in in_turns[len(asked) :] if span.path in unreliable]
    return uses


async def _local_uses(analysis: Analysis, target: Target) -> Uses:
    uses, scope = Uses(await references(analysis, target.anchor, target.name)), scope_of(analysis, target.anchor)
    source = analysis.source(scope.path)
    hits = [span for span in source.in_code(target.name) if scope.holds(span) and not source.follows_dot(span)]
    left = [span for span in outside_of(uses.spans, hits) if _is_name(analysis, span)]
    for span, places in (await leads_of_each(analysis, left)).items():
        if places and all(map(target.is_declared_at, places)):
            uses.spans.add(span)
        elif not places and _could_be(analysis, target, span):
            uses.doubtful.append(span)
    return uses


def _is_name(analysis: Analysis, span: Span) -> bool:
    tree = analysis.source(span.path).tree
    return tree.is_code(span.start) and not tree.is_keyword(span.start, span.end)


async def _is_constructor(analysis: Analysis, target: Target, place: Span) -> bool:
    """In Java and C++ it has the name of its class, and must keep it."""
    if not (target.symbol and target.symbol.kind in ("class", "struct", "enum") and analysis.pool.serves(place.path)):
        return False
    symbol = await symbol_at(analysis, place)
    return bool(symbol and symbol.name == target.name and symbol.container.endswith(target.symbol.full_name))


def _could_be(analysis: Analysis, target: Target, span: Span) -> bool:
    """Whether a place that leads nowhere may be a use all the same. A declaration of something else is not."""
    if span in analysis.leading_off_disk:
        return False
    source = analysis.source(span.path)
    if target.name in language_of(span.path).built_in and not source.content.startswith("(", span.end):
        return source.follows_dot(span)
    is_argument_name = source.content.startswith("=", span.end) and not source.content.startswith("==", span.end)
    is_field = target.is_member and not (target.symbol and target.symbol.kind in CALLABLE_KINDS)
    return source.follows_dot(span) or is_field or not is_argument_name


async def _open(analysis: Analysis, paths: list[str]) -> tuple[set[str], bool]:
    """Gives the files that are open now, and whether any was not before."""

    async def open_one(path: str) -> bool | None:
        try:
            return await analysis.open([path])
        except ServerError as error:
            analysis.doubts.add(error)
            return None

    results = await each(paths, open_one)
    return {path for path, result in zip(paths, results, strict=True) if result is not None}, any(results)


def report_doubts(analysis: Analysis, target: Target, uses: Uses) -> None:
    analysis.doubt_at(f"the server cannot tell what {target.name} is at", uses.doubtful)
    analysis.doubt_at(f"there were too many places to follow {target.name} at", uses.unasked)
