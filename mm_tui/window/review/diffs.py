"""A file's change as lines to draw, for a card and for the review."""

import re
from collections.abc import Iterator, Sequence
from copy import replace
from functools import cached_property
from itertools import accumulate, zip_longest
from typing import NamedTuple

from mm_tui.values.changes import FileChange, Verdict
from mm_tui.values.code import Diagnostic
from mm_tui.window.code.highlighting import Code, language_of
from mm_tui.window.toolkit.rows import BLANK, Row, Run, Runs, clean, cropped, marked, padded, plain, truncated, wrapped
from mm_tui.workspace.diff import differences, hunks, neighbours, size

ERRORS_SHOWN = 5
_TOKEN = re.compile(r"\w+|\s+|.")
_LONGEST_COMPARED = 1000


class Line(NamedTuple):
    """`kind` is a space for context, `-`, `+`, `±` for the two side by side, or `…` for a gap."""

    kind: str
    old: int = 0
    new: int = 0
    hunk: int | None = None
    offset: int = 0
    """Within the hunk."""


class FileDiff:
    def __init__(self, file: FileChange) -> None:
        self.file, self.hunks = file, hunks(file)

    @cached_property
    def _old(self) -> Code:
        return Code(self.file.before or "", language_of(self.file.path))

    @cached_property
    def _new(self) -> Code:
        return Code(self.file.after or "", language_of(self.file.final_path))

    @cached_property
    def _length(self) -> int:
        return len(self._old.line_starts) - (not self._old.line(len(self._old.line_starts) - 1))

    @cached_property
    def _digits(self) -> int:
        return max(3, len(str(self._length + sum(len(hunk.new) for hunk in self.hunks))))

    def lines(self, context: int, *, paired: bool = False, offers: bool = True) -> Iterator[Line]:
        numbers = {id(hunk): number for number, hunk in enumerate(self.hunks)}
        shift = 0
        for index, group in enumerate(neighbours((h for h in self.hunks if offers or not h.offered), context)):
            yield from [Line("…")] if index else []
            line = max(0, group[0].first_line - context)
            for hunk in group:
                first, number = hunk.first_line, numbers[id(hunk)]
                yield from (Line(" ", n, n + shift) for n in range(line, first))
                sides = {"±": max(len(hunk.old), len(hunk.new))} if paired else {"-": len(hunk.old), "+": len(hunk.new)}
                for kind, length in sides.items():
                    yield from (Line(kind, first + n, first + shift + n, number, n) for n in range(length))
                line, shift = max(line, first + len(hunk.old)), shift + len(hunk.new) - len(hunk.old)
            yield from (Line(" ", n, n + shift) for n in range(line, min(line + context, self._length)))

    def rows(self, line: Line, width: int, margin: Runs = (), *, paired: bool = False, on: bool = True) -> list[Row]:
        if line.kind == "…":
            return [Row([*margin, (f"{'⋯':>{self._digits}}", "muted")])]
        if not paired:
            return self._side(line, line.kind, width, margin, on)
        half = (width - len(plain(margin)) - 1) // 2
        left, right = (self._side(line, " " if line.kind == " " else kind, half, (), on, kind) for kind in "-+")
        return [
            Row(
                [
                    *(margin if n == 0 else [(" " * len(plain(margin)), "")]),
                    *_filled(a, half),
                    ("│", "line"),
                    *_filled(b, half),
                ]
            )
            for n, (a, b) in enumerate(zip_longest(left, right, fillvalue=BLANK))
        ]

    def _side(self, line: Line, kind: str, width: int, margin: Runs, on: bool, side: str = "") -> list[Row]:
        number = line.old if (side or kind) == "-" else line.new
        sign, fill, runs = "  ", "", self._old.runs(line.old) if kind == " " else ()
        if line.hunk is not None:
            hunk = self.hunks[line.hunk]
            own, other = (hunk.old, hunk.new) if kind == "-" else (hunk.new, hunk.old)
            if line.offset >= len(own):
                return []
            fill, sign = ("removed", "− ") if kind == "-" else ("added", "+ ")
            runs = (self._old if kind == "-" else self._new).runs(number)
            if not on or plain(runs) != clean(own[line.offset]):  # an offer is not part of the new text
                runs = [(clean(own[line.offset]), "" if on else "muted")]
            if line.offset < len(other):
                words = _changed_words(plain(runs), clean(other[line.offset]))
                runs = marked(runs, words, f"{fill}Word" if on else "underline")
        colour = {"removed": "bad", "added": "good"}.get(fill, "muted") if on else "muted"
        edge = [(text, f"{roles} background") for text, roles in margin]
        first = [*edge, (f"{number + 1:>{self._digits}} ", "muted"), (sign, colour)]
        rest = [
            *((text if "┃" in text else " " * len(text), roles) for text, roles in edge),
            (" " * (self._digits + 3), ""),
        ]
        return wrapped(runs, width, first, rest, is_code=True, fill=fill if on else "")


def _filled(row: Row, width: int) -> list[Run]:
    return [(text, f"{row.fill} {roles}") for text, roles in padded(cropped(row, width), width)]


def _changed_words(own: str, other: str) -> list[tuple[int, int]]:
    """Nothing if the lines have too little in common for it to help."""
    if max(len(own), len(other)) > _LONGEST_COMPARED:
        return []
    mine, theirs = _TOKEN.findall(own), _TOKEN.findall(other)
    starts = [0, *accumulate(map(len, mine))]
    ranges = [(starts[a], starts[b]) for a, b, _, _ in differences(mine, theirs) if a < b]
    return ranges if sum(end - start for start, end in ranges) <= 0.7 * len(own) else []


def file_name(file: FileChange) -> Runs:
    note = "new" if file.before is None else "deleted" if file.after is None else ""
    if not note and file.modes[0] != file.modes[1]:
        note = "now executable" if (file.modes[1] or 0) & 0o100 else "other mode"
    note = ", ".join(filter(None, (note, "binary" if file.is_binary else "")))
    moved = [(" → ", "muted"), (clean(file.moved_to), "")] if file.moved_to else []
    return [(clean(file.path), ""), *moved, (f" ({note})" if note else "", "muted")]


def line_counts(*files: FileChange) -> Runs:
    added, removed = size(files)
    return [(f"+{added}", "good"), (" ", ""), (f"−{removed}", "bad")] if added or removed else []


def further_doubts(reasons: Sequence[str], verdict: Verdict | None) -> list[str]:
    """The `partial:` lines, less those whose reason the verdict gives already."""
    return [f"partial: {reason}" for reason in reasons if not (verdict and reason in verdict.unchecked)]


def verdict_rows(
    verdict: Verdict | None, width: int, margin: Runs, *, applied: bool = False, most: int = ERRORS_SHOWN
) -> list[Row]:
    if not verdict:
        return [Row([*margin, ("… checking for errors", "muted")])]
    indent = [*margin, ("  ", "")]
    tests, verdict = verdict.tests, replace(verdict, tests=None)
    sign, colour = ("✗", "bad") if verdict.added else ("✓", "good") if verdict.clean else ("?", "warning")
    rows = wrapped([(clean(verdict.headline(applied=applied)), colour)], width, [*margin, (f"{sign} ", colour)], indent)
    shown = verdict.added[: most + (0 < most == len(verdict.added) - 1)]  # the last one takes no more room than a count
    places = [_place(error) for error in shown]
    column = min(max(map(len, places), default=0), width // 2)
    for place, error in zip(places, shown, strict=True):
        rows.append(
            Row(
                truncated(
                    [
                        *indent,
                        (place, "accent"),
                        (" " * (max(0, column - len(place)) + 2), ""),
                        (clean(error.message), ""),
                    ],
                    width,
                )
            )
        )
    if shown and len(verdict.added) > len(shown):
        rows.append(Row([*indent, (f"and {len(verdict.added) - len(shown)} more; the review has them all", "muted")]))
    if tests:
        sign, colour = ("✗", "bad") if not tests.are_good else ("?", "warning") if tests.is_outdated else ("✓", "good")
        rows += wrapped(
            [(clean(tests.line), colour), (f"  {clean(tests.command)}", "muted")],
            width,
            [*margin, (f"{sign} ", colour)],
            indent,
        )[:3]
    return rows


def _place(error: Diagnostic) -> str:
    return clean(f"{error.location.path}:{error.location.line}")
