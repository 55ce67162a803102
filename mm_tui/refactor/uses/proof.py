"""Asks the server whether each name still means the same symbol after a rename."""

from bisect import bisect_right
from itertools import accumulate

from mm_tui.check.unseen import is_plain_javascript
from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target
from mm_tui.lsp.navigate.places import definitions, references
from mm_tui.lsp.navigate.uses import Uses
from mm_tui.system.concurrency import each
from mm_tui.values.changes import FileChange
from mm_tui.values.words import first_few


class Shift:
    """Where a place stands after the edits."""

    def __init__(self, files: dict[str, FileChange]) -> None:
        self._edits = {path: file.edits for path, file in files.items()}
        self._growth = {
            path: [0, *accumulate(len(e.text) - (e.end - e.start) for e in edits)]
            for path, edits in self._edits.items()
        }

    def __call__(self, span: Span) -> Span:
        edits = self._edits.get(span.path, ())
        done = bisect_right(edits, span.start, key=lambda edit: max(edit.end, edit.start + 1))
        growth = self._growth[span.path][done] if edits else 0
        if done < len(edits) and edits[done].start < span.end:
            return Span(span.path, edits[done].start + growth, edits[done].start + growth + len(edits[done].text))
        return Span(span.path, span.start + growth, span.end + growth)


async def prove(
    analysis: Analysis,
    target: Target,
    new_name: str,
    files: dict[str, FileChange],
    uses: Uses,
    namesakes: dict[str, list[Span]],
    kept: list[Span],
) -> list[str]:
    """Under the overlay: the edited places must mean the renamed symbol, and no other place may."""
    shift = Shift(files)

    def new_name_in(span: Span) -> list[Span]:
        moved = shift(span)
        return [place for place in analysis.source(span.path).in_code(new_name) if moved.holds(place)]

    declarations = {*new_name_in(span) for span in target.declarations}
    if not (anchors := new_name_in(target.anchor)):
        return [] if not files[target.anchor.path].edits else ["the server's edits do not rename the declaration"]
    # Without a namesake nothing can capture a use, and the diagnostics tell whether each still resolves.
    found = await references(analysis, anchors[0], new_name) if namesakes else set()
    at_risk = uses.spans.difference(kept) if namesakes else ()
    edited_uses = sorted({*new_name_in(span) for span in at_risk})
    existing = {shift(span) for spans in namesakes.values() for span in spans}

    async def is_ours(span: Span) -> bool:
        places = await definitions(analysis, span)
        return not any(own.holds(place) or place.holds(own) for place in places for own in existing) if places else True

    async def is_lost(span: Span) -> bool:
        return not await definitions(analysis, span)

    suspects = [span for span in edited_uses if span.path in namesakes or span not in found]
    suspects = [span for span in suspects if span not in declarations]
    captured = [span for span, ours in zip(suspects, await each(suspects, is_ours), strict=True) if not ours]
    capturing = sorted(found & existing)
    left = [span for span in map(shift, kept) if span in analysis.source(span.path).in_code(target.name)]
    # No checker would tell that a use in plain JavaScript leads nowhere.
    left += sorted({*new_name_in(span) for span in uses.spans if is_plain_javascript(analysis.snapshot, span.path)})
    lost = [span for span, gone in zip(left, await each(left, is_lost), strict=True) if gone]
    return [
        f"{problem} {first_few(list(map(analysis.location, spans)), 5)}"
        for problem, spans in (
            (f"another {new_name} would capture the use at", captured),
            (f"it would capture another {new_name} at", capturing),
            ("it would miss the use at", lost),
        )
        if spans
    ]


async def calls_that_stray(
    analysis: Analysis, files: dict[str, FileChange], declarations: list[Span], own: list[Span], others: list[Span]
) -> list[Span]:
    """Among overloads, under the overlay: the `own` calls that now lead elsewhere, and the `others` that lead here."""
    shift = Shift(files)
    goals = [shift(span) for span in declarations]

    async def strays(span: Span) -> bool:
        moved = shift(span)
        if moved.end - moved.start != span.end - span.start:  # it lies among the arguments of another call
            return False
        places = await definitions(analysis, moved)
        return bool(places) and any(place.holds(goal) for place in places for goal in goals) != (span in own)

    spans = [*own, *others]
    return [span for span, is_astray in zip(spans, await each(spans, strays), strict=True) if is_astray]
