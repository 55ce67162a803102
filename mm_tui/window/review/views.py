"""The two halves of the review: the files, and their diff."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from mm_tui.window.review.diffs import Line, file_name, line_counts
from mm_tui.window.review.selection import Selection
from mm_tui.window.toolkit.rows import BLANK, Row, clean, spread, tail
from mm_tui.window.toolkit.view import View

_CONTEXT = 3


class DiffView(View):
    """All files, one after the other. A file's heading has no line."""

    def __init__(self, selection: Selection, can_choose: bool, on_moved: Callable[[bool], None]) -> None:
        super().__init__(id="diff")
        self._selection, self._can_choose, self._on_moved = selection, can_choose, on_moved
        self.is_active, self.is_paired = True, False
        self._rows = lru_cache(maxsize=512)(self._lay_out_item)
        self._list()
        self.cursor = next(iter(self.hunk_starts), 0)

    def _list(self) -> None:
        self.items: list[tuple[int, Line | None]] = []
        self.file_starts: list[int] = []
        for number, diff in enumerate(self._selection.diffs):
            self.file_starts.append(len(self.items))
            self.items += [(number, None), *((number, line) for line in diff.lines(_CONTEXT, paired=self.is_paired))]
        parts = [(number, line and line.hunk) for number, line in self.items]
        self.hunk_starts = [n for n, part in enumerate(parts) if part[1] is not None and part != parts[n - 1]]

    @property
    def current(self) -> tuple[int, int | None]:
        """The file, and the hunk if the cursor is on one."""
        number, line = self.items[self.cursor or 0]
        return number, line.hunk if line else None

    def pair(self) -> None:
        passed = sum(start <= (self.cursor or 0) for start in self.hunk_starts)
        self.is_paired = not self.is_paired
        self._list()
        self._rows.cache_clear()
        self.reset()
        self.move_to([0, *self.hunk_starts][passed], centred=True)

    def jump(self, starts: Sequence[int], direction: int) -> None:
        ahead = [start for start in starts[::direction] if (start - (self.cursor or 0)) * direction > 0]
        if ahead:
            self.move_to(ahead[0], centred=True)

    def show_file(self, number: int) -> None:
        start = self.file_starts[number % len(self.file_starts)]
        self.top = start, 0
        self.cursor = next(
            (n for n in self.hunk_starts if n > start and self.items[n][0] == self.items[start][0]), start
        )
        self.repaint()

    def count(self) -> int:
        return len(self.items)

    def rows_of(self, item: int) -> Sequence[Row]:
        number, line = self.items[item]
        on = self._selection.on[number]
        return self._rows(item, self.columns, line.hunk in on if line else len(on))

    def _lay_out_item(self, item: int, width: int, on: int) -> list[Row]:
        number, line = self.items[item]
        diff = self._selection.diffs[number]
        if not line:
            sign = self._selection.sign(number) if self._can_choose else []
            name = [(text, f"{roles} bold") for text, roles in file_name(diff.file)]
            counts = line_counts(diff.file) or ([("mentions only", "muted")] if diff.hunks else [])
            heading = Row(spread([*sign, *name], counts, width), "surface")
            return [BLANK, heading] if item else [heading]
        mark = ("● ", "accent") if on else ("○ ", "muted")
        margin = [mark if item in self.hunk_starts else ("  ", "")] if self._can_choose else []
        return diff.rows(line, width, margin, paired=self.is_paired, on=bool(on) or line.hunk is None)

    def cursor_look(self, item: int, row: int) -> tuple[str, str]:
        return "", "▌" if item == self.cursor and self.rows_of(item)[row].runs else self.edge

    def clicked(self, item: int, row: int, index: int, *, twice: bool) -> None:
        self.move_to(item)
        self._on_moved(twice or index < 2)


class FileList(View):
    def __init__(self, selection: Selection, can_choose: bool, on_picked: Callable[[int, bool], None]) -> None:
        super().__init__(id="files")
        self._selection, self._can_choose, self._on_picked = selection, can_choose, on_picked
        self.cursor = 0

    def count(self) -> int:
        return len(self._selection.diffs)

    def rows_of(self, item: int) -> Sequence[Row]:
        file, sign = self._selection.diffs[item].file, self._selection.sign(item) if self._can_choose else []
        counts = line_counts(file)
        name = tail(clean(file.final_path), self.columns - 3 - sum(len(text) for text, _ in counts))
        return [Row(spread([*sign, (name, "" if self._selection.on[item] else "muted")], counts, self.columns))]

    def cursor_look(self, item: int, row: int) -> tuple[str, str]:
        return ("cursor", "▸") if item == self.cursor else ("", " ")

    def clicked(self, item: int, row: int, index: int, *, twice: bool) -> None:
        self._on_picked(item, twice or index < 2)
