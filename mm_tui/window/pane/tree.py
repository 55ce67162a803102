"""The pane's upper half: a tree of rows that fold."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field

from mm_tui.values.code import Location
from mm_tui.window.toolkit.rows import Row, Runs, spread, wrapped
from mm_tui.window.toolkit.view import View


@dataclass(eq=False, slots=True)
class Node:
    draw: Callable[[int], Runs]
    """Its text for a width. Called only once it is in view."""
    words: str
    """What a filter looks at."""
    location: Location | None = None
    subject: object = None
    """What it stands for, if that is not just a place: a file's change, or a server."""
    children: list[Node] = field(default_factory=list)
    load: Callable[[], Awaitable[list[Node]]] | None = None
    """Gives its children when it is first unfolded."""
    is_open: bool = True
    wraps: bool = False


@dataclass(eq=False)
class Page:
    title: Runs
    nodes: list[Node]
    notes: Sequence[str] = ()
    """Why it may be incomplete."""
    empty: str = "nothing found"
    cursor: int | None = None
    filter: str = ""
    is_outdated: bool = False
    """mm has changed files since."""


class Tree(View):
    def __init__(self, on_clicked: Callable[[bool], None]) -> None:
        super().__init__(id="tree")
        self.page = Page((), [])
        self._on_clicked = on_clicked
        self._visible: list[tuple[Node, int]] = []
        self._rows: dict[int, Sequence[Row]] = {}

    @property
    def current(self) -> Node | None:
        return self._visible[self.cursor][0] if self.cursor is not None and self._visible else None

    def show(self, page: Page) -> None:
        self.page.cursor, self.page = self.cursor, page
        self.reset()
        self._list()
        self.move_to(self._first_place() if page.cursor is None else page.cursor, centred=True)

    def filter(self, text: str) -> None:
        self.page.filter = text
        self.relist()
        self.move_to(self._first_place())

    def _first_place(self) -> int:
        return next((n for n, (node, _) in enumerate(self._visible) if node.location or not node.children), 0)

    def relist(self) -> None:
        current = self.current
        self._list()
        self.cursor = next((n for n, (node, _) in enumerate(self._visible) if node is current), 0)
        self.top = min(self.top or (0, 0), (self.cursor, 0))
        self.move_to(self.cursor)

    def _list(self) -> None:
        self._visible, self._rows = list(self._walk(self.page.nodes, 0, self.page.filter.lower().split())), {}

    def _walk(self, nodes: list[Node], depth: int, words: list[str]) -> Iterator[tuple[Node, int]]:
        for node in nodes:
            if not (words or node.children):
                yield node, depth
                continue
            missing = [word for word in words if word not in node.words.lower()]
            below = (
                list(self._walk(node.children, depth + 1, missing))
                if node.children and (node.is_open or missing)
                else []
            )
            if below or not missing:
                yield node, depth
                yield from below

    def go_to_parent(self) -> None:
        at = self.cursor or 0
        self.move_to(next((n for n in reversed(range(at)) if self._visible[n][1] < self._visible[at][1]), at))

    def resized(self) -> None:
        self._rows.clear()

    def count(self) -> int:
        return max(1, len(self._visible))

    def rows_of(self, item: int) -> Sequence[Row]:
        if item not in self._rows:
            self._rows[item] = self._lay_out_item(item)
        return self._rows[item]

    def _lay_out_item(self, item: int) -> Sequence[Row]:
        if not self._visible:
            return wrapped(
                [("nothing fits the filter" if self.page.filter else self.page.empty, "muted")], self.columns
            )
        node, depth = self._visible[item]
        sign = "  " if not (node.children or node.load) else "▾ " if node.is_open and not node.load else "▸ "
        margin = [(" " * min(2 * depth, self.columns // 3) + sign, "muted")]
        if depth and not (node.children or node.load) and node.location and not node.subject:
            margin = [(margin[0][0][2:], "")]  # a line's number needs no sign ahead of it
        runs = node.draw(self.columns - len(margin[0][0]))
        if node.wraps:
            return wrapped(runs, self.columns, margin, [(" " * (len(margin[0][0]) + 7), "")])[:4]
        return [Row(spread([*margin, *runs], [], self.columns))]

    def cursor_look(self, item: int, row: int) -> tuple[str, str]:
        return super().cursor_look(item, row) if self._visible else ("", self.edge)

    def clicked(self, item: int, row: int, index: int, *, twice: bool) -> None:
        self.move_to(item)
        self._on_clicked(twice or self.rows_of(item)[row].text[index : index + 1] in ("▸", "▾"))
