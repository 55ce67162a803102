"""Every error of a verdict, grouped by its cause, each with its source as it would be."""

from collections import defaultdict
from collections.abc import Sequence

from mm_tui.values.code import Diagnostic
from mm_tui.values.words import count
from mm_tui.window.code.highlighting import highlighted, language_of
from mm_tui.window.toolkit.rows import BLANK, Row, clean, marked, spread, truncated, wrapped
from mm_tui.window.toolkit.view import View


class ErrorList(View):
    def __init__(self) -> None:
        super().__init__(id="errors")
        self.is_active = True
        self._items: list[tuple[int, Diagnostic]] = []
        """Each error, with the size of its group if it is the first of that."""

    def show(self, errors: Sequence[Diagnostic]) -> None:
        groups = defaultdict(list)
        for error in errors:
            groups[error.message].append(error)
        largest_first = sorted(groups.values(), key=len, reverse=True)
        self._items = [(0 if n else len(group), error) for group in largest_first for n, error in enumerate(group)]
        self.cursor = 0
        self.reset()

    def count(self) -> int:
        return len(self._items)

    def rows_of(self, item: int) -> Sequence[Row]:
        (size, error), width = self._items[item], self.columns
        at, rows = error.location, []
        if size:
            heading = [(clean(error.message), "bold"), (f"  {count(size, 'place')}" if size > 1 else "", "muted")]
            rows += [*([BLANK] if item else []), *wrapped(heading, width, [("✗ ", "bad")])]
        text = at.source.lstrip()[:400]
        start = max(0, at.column - 1 - (len(at.source) - len(at.source.lstrip())))
        source = marked(highlighted(text, language_of(at.path)), [(start, start + at.length)], "underline")
        place = [("  ", ""), (clean(f"{at.path}:{at.line}"), "accent")]
        if (room := width - min(46, width // 2)) >= len(text):
            return [*rows, Row([*spread(place, [], width - room), *source])]
        return [*rows, Row(truncated(place, width)), *wrapped(source, width, [("    ", "")], is_code=True)[:3]]

    def cursor_look(self, item: int, row: int) -> tuple[str, str]:
        return "", "▌" if item == self.cursor and row == len(self.rows_of(item)) - 1 else " "
