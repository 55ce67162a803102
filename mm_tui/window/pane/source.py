"""The pane's lower half: highlighted source in which any name leads on, or a text about the current row."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from mm_tui.values.code import Location
from mm_tui.window.code.highlighting import Code, language_of
from mm_tui.window.toolkit.rows import Row, clean, marked, wrapped
from mm_tui.window.toolkit.view import View

_NAME = re.compile(r"(?:[^\W\d]|\$)[\w$]*")
_TOKEN = re.compile(r"[\w$]+|\S")
_LONGEST_SHOWN = 4000


class Source(View):
    def __init__(self, on_clicked: Callable[[bool], None]) -> None:
        super().__init__(id="source")
        self.path = ""
        self.title = ""
        self._on_clicked = on_clicked
        self._code: Code | None = None
        self._column = self._length = 0
        self._anchor: tuple[int, int, int] | None = None
        """Where a selection began: the line, and the columns of the name there."""
        self._selects_lines = False
        self._draw: Callable[[int], Sequence[Row]] | None = None
        self._text_rows: Sequence[Row] = ()
        self._rows = lru_cache(maxsize=256)(self._lay_out_line)

    @property
    def shows_code(self) -> bool:
        return self._code is not None and not self._draw

    @property
    def location(self) -> Location | None:
        if not (self._code and self.shows_code):
            return None
        line = self.cursor or 0
        return Location(self.path, line + 1, self._column + 1, self._length, self._code.line(line))

    @property
    def selection(self) -> tuple[int, int, int, int] | None:
        """The first line and column, and the last line and the column behind it, counted from 0."""
        if not (self._anchor and self._code and self.shows_code):
            return None
        first, last = sorted([self._anchor, (self.cursor or 0, self._column, self._column + self._length)])
        if self._selects_lines:
            return first[0], 0, last[0], len(self._code.line(last[0]))
        return first[0], first[1], last[0], last[2]

    def select(self, *, lines: bool) -> None:
        """Begin a selection, or end it."""
        is_same = self._anchor and self._selects_lines == lines
        self._anchor = (
            None if is_same else self._anchor or (self.cursor or 0, self._column, self._column + self._length)
        )
        self._selects_lines = lines

    def show_code(self, location: Location, content: str) -> None:
        self._anchor = None
        if not self._code or (self.path, self._code.content) != (location.path, content) or self._draw:
            self._code, self._draw = Code(content, language_of(location.path)), None
            self.path = self.title = location.path
            self._rows.cache_clear()
            self.reset()
        self._column, self._length = location.column - 1, location.length
        super().move_to(location.line - 1, centred=True)
        if location.length and location.source.strip() != self._code.line(location.line - 1).strip():
            self.move_to(location.line - 1)  # the line has changed, so the name is looked for again

    def show_text(self, title: str, draw: Callable[[int], Sequence[Row]], *, at_end: bool = False) -> None:
        self.title, self._draw, self.cursor = title, draw, None
        self.resized()
        self.reset()
        self.top = (len(self._text_rows) if at_end else 0), 0
        self.repaint()

    def resized(self) -> None:
        self._text_rows = self._draw(self.columns) if self._draw and self.lines else ()
        if self.shows_code and self.cursor is not None:
            self.top = self._back((self.cursor, 0), self.lines // 3)

    def move_to(self, item: int, *, centred: bool = False) -> None:
        if not self.shows_code:
            return self.scroll_rows(item)
        self.cursor = max(0, min(item, self.count() - 1))
        self._point_at(self._column)
        return super().move_to(item, centred=centred)

    def _names(self, line: int) -> list[tuple[int, int]]:
        """Those in code, where a language server can know them."""
        assert self._code
        text, skipped, start = self._code.line(line)[:_LONGEST_SHOWN], [], 0
        for piece, role in self._code.runs(line):
            skipped += [range(start, start + len(piece))] if role in ("keyword", "comment", "string") else []
            start += len(piece)
        if self._anchor and not self._selects_lines:  # an expression may end in anything
            return [match.span() for match in _TOKEN.finditer(text)]
        return [m.span() for m in _NAME.finditer(text) if not any(len(clean(text[: m.start()])) in r for r in skipped)]

    def _point_at(self, column: int) -> None:
        names = self._names(self.cursor or 0)
        start, end = min(names, key=lambda span: max(span[0] - column, column - span[1] + 1), default=(column, column))
        self._column, self._length = start, end - start

    def step(self, direction: int) -> None:
        """To the next name, or the previous."""
        line, column = self.cursor or 0, self._column
        for number in range(line, line + 200 * direction, direction) if self.shows_code else ():
            names = self._names(number)[::direction] if 0 <= number < self.count() else []
            if ahead := [span for span in names if number != line or (span[0] - column) * direction > 0]:
                self._column = ahead[0][0]
                return self.move_to(number)
        return None

    def count(self) -> int:
        if self._code and self.shows_code:
            lines = len(self._code.line_starts)
            return lines - (lines > 1 and not self._code.line(lines - 1))
        return len(self._text_rows)

    def rows_of(self, item: int) -> Sequence[Row]:
        if not self.shows_code:
            return self._text_rows[item : item + 1]
        name = (self._column, self._length, self.is_active) if item == self.cursor else None
        selected = None
        if (selection := self.selection) and selection[0] <= item <= selection[2]:
            selected = (
                selection[1] if item == selection[0] else 0,
                selection[3] if item == selection[2] else _LONGEST_SHOWN,
            )
        return self._rows(item, self.columns, name, selected)

    def _lay_out_line(
        self, line: int, width: int, name: tuple[int, int, bool] | None, selected: tuple[int, int] | None
    ) -> list[Row]:
        assert self._code
        text = self._code.line(line)
        runs = (
            self._code.runs(line)
            if len(text) <= _LONGEST_SHOWN
            else [(clean(text[:_LONGEST_SHOWN]), ""), ("…", "muted")]
        )
        if selected:
            runs = marked(runs, [(len(clean(text[: selected[0]])), len(clean(text[: selected[1]])))], "reverse")
        elif name:
            start = len(clean(text[: name[0]]))
            runs = marked(runs, [(start, start + name[1])], "reverse" if name[2] else "bold underline")
        number = f"{line + 1:>{max(3, len(str(self.count())))}} "
        return wrapped(runs, width, [(number, "accent" if name else "muted")], is_code=True)

    def clicked(self, item: int, row: int, index: int, *, twice: bool) -> None:
        if self._code and self.shows_code:
            rows, text = self.rows_of(item), self._code.line(item)[:_LONGEST_SHOWN]
            drawn = sum(len(earlier.text) - earlier.margin for earlier in rows[:row]) + index - rows[row].margin
            self._column = next((n for n in range(len(text)) if n + 3 * text.count("\t", 0, n) >= drawn), len(text))
            self.move_to(item)
        self._on_clicked(twice)
