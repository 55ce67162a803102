"""The base of everything on the screen: a list of items of which only the visible ones are laid out.

Textual's own widgets lay out all that they hold, which is too slow for a long conversation or a large diff.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import cast

from rich.segment import Segment
from textual import events
from textual.color import Color
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from mm_tui.window.toolkit.base_app import BaseApp
from mm_tui.window.toolkit.internals import mark_dirty
from mm_tui.window.toolkit.rows import BLANK, Row, Runs, marked, reach

type Place = tuple[int, int]
"""An item, and one of its rows."""
type Point = tuple[int, int, int]
"""A place, and a character in that row."""
type _Look = tuple[Row, str, str, tuple[tuple[int, int], ...], str]  # row, fill, left edge, marked ranges, right edge
_WHEEL_ROWS = 3


class View(Widget):
    """One column at the left is for the cursor and one at the right for the scroll bar."""

    ALLOW_SELECT = False
    edge = " "
    edge_roles = ""
    follows_end = False

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.top: Place | None = None if self.follows_end else (0, 0)
        """None follows the end."""
        self.cursor: int | None = None
        self.is_active = False
        self.sought: re.Pattern[str] | None = None
        self.rows_painted = 0
        self._shown: list[Place] = []
        self._looks: list[_Look] = []
        self._strips: dict[_Look, Strip] = {}
        self._all_strips: list[Strip] = []
        self._dragged: tuple[Point, Point] | None = None
        self._pressed: Point | None = None
        self._room = 0, 0

    @property
    def window(self) -> BaseApp:
        return cast(BaseApp, self.app)

    @property
    def columns(self) -> int:
        return max(1, self._room[0] - 2)

    @property
    def lines(self) -> int:
        return self._room[1]

    def count(self) -> int:
        raise NotImplementedError

    def rows_of(self, item: int) -> Sequence[Row]:
        raise NotImplementedError

    def clicked(self, item: int, row: int, index: int, *, twice: bool) -> None:
        """`index` is the character of the row."""

    # Moving

    def _after(self, start: Place) -> Iterator[Place]:
        for item in range(start[0], self.count()):
            yield from ((item, row) for row in range(start[1] if item == start[0] else 0, len(self.rows_of(item))))

    def _back(self, place: Place, rows: int) -> Place:
        item, row = place[0], place[1] - rows
        while row < 0 and item > 0:
            item -= 1
            row += len(self.rows_of(item))
        return item, max(0, row)

    def _places(self) -> list[Place]:
        if self.top:
            places = [place for _, place in zip(range(self.lines + 1), self._after(self.top), strict=False)]
            if len(places) > self.lines:
                return places[:-1]
        start = self._back((self.count(), 0), self.lines)
        self.top = None if self.follows_end else start
        return list(self._after(start))

    def scroll_rows(self, rows: int) -> None:
        start = next(iter(self._places()), (0, 0))
        if rows < 0:
            self.top = self._back(start, -rows)
        else:
            self.top = [start, *(place for _, place in zip(range(rows + 1), self._after(start), strict=False))][-1]
        self.repaint()

    def scroll_pages(self, pages: int) -> None:
        self.scroll_rows(pages * max(1, self.lines - 2))

    def reveal(self, item: int, row: int = 0, *, centred: bool = False) -> None:
        if not self.lines:
            self.top = max(0, item - 3 * centred), 0
            return
        places, last = self._places(), (item, min(row + self.lines, len(self.rows_of(item))) - 1)
        if centred and (item, row) not in places[1:-2]:
            self.top = self._back((item, row), self.lines // 3)
        elif places and (item, row) < places[0]:
            self.top = item, row
        elif last not in places:
            self.top = self._back(last, self.lines - 1)
        self.repaint()

    def move_to(self, item: int, *, centred: bool = False) -> None:
        if self.count():
            self.cursor = max(0, min(item, self.count() - 1))
            self.reveal(self.cursor, centred=centred)
        self.repaint()

    def move(self, action: str) -> bool:
        """Carry out one of the actions that move a cursor."""
        page, everything = max(1, self.lines - 2), self.count()
        steps = {"up": -1, "down": 1, "page_up": -page, "page_down": page, "first": -everything, "last": everything}
        if action in steps:
            self.move_to((self.cursor or 0) + steps[action])
        return action in steps

    def reset(self) -> None:
        """The items are other ones now."""
        self.top, self._dragged = None if self.follows_end else (0, 0), None

    # Drawing

    def repaint(self) -> None:
        """Draw the rows that differ from the screen."""
        before, width = self._looks, self._room[0]
        if not self.lines:
            return
        self._lay_out()
        changed = [y for y, look in enumerate(self._looks) if y >= len(before) or look != before[y]]
        if changed:
            mark_dirty(self, Region(0, changed[0], width, changed[-1] + 1 - changed[0]))
            self.window.paint_soon(self)

    def restyle(self) -> None:
        self._strips.clear()
        self._all_strips = []
        self.refresh()

    def _lay_out(self) -> None:
        places = self._shown = self._places()
        thumb = self._thumb(places)
        looks: list[_Look] = []
        rows: Sequence[Row] = ()
        for y, (item, number) in enumerate(places):
            rows = self.rows_of(item) if y == 0 or number == 0 else rows
            fill, left = self.cursor_look(item, number)
            looks.append(
                (rows[number], fill, left, self._marks(item, number, rows[number]), "▐" if y in thumb else " ")
            )
        self._looks = looks + [(BLANK, "", self.edge, (), " ")] * (self.lines - len(looks))
        self._strips = {look: self._strips[look] for look in self._looks if look in self._strips}
        self._all_strips = []

    def cursor_look(self, item: int, row: int) -> tuple[str, str]:
        """The fill and the left edge of a row."""
        if item != self.cursor:
            return "", self.edge
        return "cursor" if self.is_active else "surface", "▌" if self.is_active else self.edge

    def _thumb(self, places: list[Place]) -> range:
        """Measured in items, since the height of the whole is never known."""
        if not self.top or not places:
            return range(0)
        (first, above), (last, below) = places[0], places[-1]
        start = (first + above / len(self.rows_of(first))) / self.count()
        end = (last + (below + 1) / len(self.rows_of(last))) / self.count()
        top = min(int(start * self.lines), self.lines - 1)
        return range(0) if end - start >= 1 else range(top, max(top + 1, round(end * self.lines)))

    def _marks(self, item: int, number: int, row: Row) -> tuple[tuple[int, int], ...]:
        if self._dragged:
            start, end = sorted(self._dragged)
            if start[:2] <= (item, number) <= end[:2]:
                first = max(row.margin, start[2] if start[:2] == (item, number) else 0)
                return ((first, max(first, end[2] + 1 if end[:2] == (item, number) else len(row.text))),)
        return tuple(match.span() for match in self.sought.finditer(row.text)) if self.sought else ()

    def render_lines(self, crop: Region) -> list[Strip]:
        size = self.outer_size
        if size != self._room:
            self._room = size
            self._strips.clear()
            self.resized()
            self._lay_out()
        # Textual asks every widget for all of its rows whenever any of them paints.
        self._all_strips = self._all_strips or [self._strips.get(look) or self._strip(look) for look in self._looks]
        strips = self._all_strips[crop.y : crop.bottom]
        return strips if crop.width == size.width else [strip.crop(crop.x, crop.right) for strip in strips]

    def resized(self) -> None:
        """`columns` or `lines` has changed."""

    def _strip(self, look: _Look) -> Strip:
        row, over, left, marks, right = look
        style, under = self.window.colours.style, row.fill
        runs: Runs = marked(row.runs, marks, "reverse") if marks else row.runs
        segments = [Segment(text, style(f"{under} {over} {roles}")) for text, roles in runs if text]
        body = Segment.adjust_line_length(segments, self.columns, style(f"{under} {over}"))
        rim = self.edge_roles
        edges = (
            Segment(left, style(f"{rim} {'line' if left == self.edge else 'accent'}")),
            Segment(right, style(f"{rim} line")),
        )
        strip = Strip([edges[0], *body, edges[1]], self.columns + 2)
        for line_filter in self.get_line_filters():
            strip = strip.apply_filter(line_filter, Color(0, 0, 0))
        self.rows_painted += 1
        self._strips[look] = strip
        return strip

    # The mouse

    def _point(self, event: events.MouseEvent) -> Point | None:
        if not (places := self._places()):
            return None
        item, row = places[max(0, min(event.y, len(places) - 1))]
        return item, row, reach(self.rows_of(item)[row].text, 0, event.x - 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.window.drop_selection()
        if event.button == 1 and (point := self._point(event)):
            self._pressed = point
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if not self._pressed:
            return
        if not 0 <= event.y < self.lines:
            self.scroll_rows(1 if event.y > 0 else -1)
        if (point := self._point(event)) and (self._dragged or point != self._pressed):
            self._dragged = self._pressed, point
            self.window.selecting = self
            self.repaint()

    def on_mouse_up(self) -> None:
        self._pressed = None
        self.release_mouse()
        if self._dragged:
            self.window.flash(f"{self.window.keymap.label('interrupt')} copies the selection")

    def on_click(self, event: events.Click) -> None:
        event.stop()
        if not self._dragged and event.y < len(self._shown) and (point := self._point(event)):
            self.clicked(*point, twice=event.chain > 1)

    def take_selection(self) -> str:
        """What the mouse has selected, without margins and wrapping. The selection ends."""
        pieces = []
        if self._dragged:
            start, end = sorted(self._dragged)
            for item, number in self._after(start[:2]):
                if (item, number) > end[:2]:
                    break
                row = self.rows_of(item)[number]
                pieces += ["" if row.continues else "\n", row.text[slice(*self._marks(item, number, row)[0])]]
        self._dragged = None
        self.repaint()
        return "".join(pieces[1:])


class Group(Widget):
    """Holds views, which cover it whole."""

    BLANK = True


class Bar(View):
    """A few rows that a function gives for a width. It is as high as they are."""

    def __init__(
        self, draw: Callable[[int], Sequence[Row]], *, most: int = 1, edge: str = " ", edge_roles: str = ""
    ) -> None:
        super().__init__()
        self.edge, self.edge_roles = edge, edge_roles
        self._draw, self._most = draw, most
        self._rows: Sequence[Row] = ()
        self._height = self.styles.height = 1
        self.on_row_clicked: Callable[[int, int], None] | None = None

    def count(self) -> int:
        return len(self._rows)

    def rows_of(self, item: int) -> Sequence[Row]:
        return self._rows[item : item + 1]

    def _thumb(self, places: list[Place]) -> range:
        return range(0)

    def clicked(self, item: int, row: int, index: int, *, twice: bool) -> None:
        if self.on_row_clicked:
            self.on_row_clicked(item, index)

    def resized(self) -> None:
        old, new = self._rows, self._draw(self.columns)
        # An equal row is replaced by the one on the screen, so that it is not drawn again.
        self._rows = [
            old[n] if n < len(old) and (old[n].runs, old[n].fill) == (row.runs, row.fill) else row
            for n, row in enumerate(new)
        ]
        if (height := max(1, min(len(new), self._most, self.app.size.height // 2))) != self._height:
            self._height = self.styles.height = height

    def redraw(self) -> None:
        if self.lines:
            self.resized()
            self.repaint()
