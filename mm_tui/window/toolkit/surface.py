"""The base of the screens, and a screen for reading."""

from collections.abc import Callable, Sequence
from typing import cast

from textual.app import ComposeResult

from mm_tui.window.toolkit.base_app import BaseApp, KeyScreen
from mm_tui.window.toolkit.rows import Row, flowed
from mm_tui.window.toolkit.view import Bar, View


class Surface(KeyScreen):
    AUTO_FOCUS = ""
    ALLOW_SELECT = False
    BLANK = True

    @property
    def window(self) -> BaseApp:
        return cast(BaseApp, self.app)

    def on_screen_resume(self) -> None:
        self.refresh()  # its views went on changing while another screen hid them

    def redraw(self) -> None:
        """Bring the bars up to date."""


class Sheet(View):
    """Rows that a function gives for a width, to scroll through."""

    def __init__(self, draw: Callable[[int], Sequence[Row]]) -> None:
        super().__init__()
        self._draw = draw
        self._rows: Sequence[Row] = ()

    def resized(self) -> None:
        self._rows = self._draw(self.columns)

    def count(self) -> int:
        return len(self._rows)

    def rows_of(self, item: int) -> Sequence[Row]:
        return self._rows[item : item + 1]

    def move_to(self, item: int, *, centred: bool = False) -> None:
        self.scroll_rows(item)  # with no cursor, every move counts from 0


class Pager(Surface):
    """Something to read, on the whole screen."""

    DEFAULT_CSS = "Pager > Sheet { height: 1fr; }"

    def __init__(self, title: str, draw: Callable[[int], Sequence[Row]]) -> None:
        super().__init__()
        self._title, self._sheet = title, Sheet(draw)

    def compose(self) -> ComposeResult:
        hint = self.window.keymap.hint
        yield Bar(lambda width: [Row([(self._title, "bold")], "surface")], edge_roles="surface")
        yield self._sheet
        yield Bar(
            lambda width: flowed([hint("close", "back"), hint("down", "scroll"), hint("page_down", "page")], width)
        )

    def press(self, key: str) -> None:
        keymap = self.window.keymap
        if keymap.action(key, "review") == "close" or keymap.action(key, "window") in ("help", "interrupt"):
            self.closed.set()
        else:
            self._sheet.move(keymap.action(key, "moving"))
