"""The main screen: the conversation and the pane above the prompt."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Literal, cast

from textual.app import ComposeResult

from mm_tui.window.conversation.entries import Asking
from mm_tui.window.conversation.transcript import Conversation
from mm_tui.window.desktop_app import DesktopApp
from mm_tui.window.prompt.prompt import MAX_PASTE, Prompt
from mm_tui.window.toolkit.menu import MENU_ROWS, Menu, Picker
from mm_tui.window.toolkit.rows import Row, clean, rule, truncated
from mm_tui.window.toolkit.surface import Surface
from mm_tui.window.toolkit.view import Bar, Group
lazy from mm_tui.window.pane.pane import Pane

Focus = Literal["prompt", "conversation", "pane"]
WIDE = 110
"""From this many columns, the pane stands beside the conversation. Below it they take turns."""
_PLACEHOLDER = "Ask about the code, or describe a change"
_PROMPT_ROWS = 10
_FLASH_SECONDS = 4.0


class Main(Surface):
    DEFAULT_CSS = """
    Main > Group { height: 1fr; layout: horizontal; }
    Main #conversation { width: 11fr; height: 1fr; }
    """

    def __init__(self, status_rows: Callable[[int], Sequence[Row]], hint_rows: Callable[[int], Sequence[Row]]) -> None:
        super().__init__()
        self.on_key_pressed: Callable[[str], None] = lambda key: None
        self.before_redraw: Callable[[], None] = lambda: None
        self.waiting: Callable[[], list[tuple[str, str]]] = list
        """The prompts that wait for a turn to go on or to end, each with the word for that."""
        self.question: Asking | None = None
        """The entry that waits for a key."""
        self.conversation = Conversation()
        self.conversation.on_scrolled = self.redraw
        self.pane: Pane | None = None
        self.prompt = Prompt(self.redraw)
        self.picker: Picker | None = None
        self.place: Focus = "prompt"
        self.branch = ""
        self.flashed: tuple[str, str] | None = None
        self.last_typed = time.monotonic()  # the command that started mm
        self._is_pane_open = False
        self.is_pane_in_front = False
        """In a narrow window it covers the conversation, while the prompt keeps the keys."""
        self._body = Group(self.conversation)
        self._status = Bar(status_rows, edge_roles="surface")
        self._menu_bar = Bar(self._menu_bar_rows, most=MENU_ROWS + 5)
        self._field = Bar(self._field_rows, most=_PROMPT_ROWS)
        self._hints = Bar(hint_rows, most=3)
        self._menu_bar.on_row_clicked, self._field.on_row_clicked = self._menu_bar_clicked, self._field_clicked
        self._flash_timer: asyncio.TimerHandle | None = None
        self.is_quit_armed = False
        self._field_top = 0
        self._picking = asyncio.Lock()

    def compose(self) -> ComposeResult:
        yield from (self._status, self._body, self._menu_bar, self._field, self._hints)

    def on_resize(self) -> None:
        self._arrange()

    def on_screen_resume(self) -> None:
        self.redraw()

    @property
    def window(self) -> DesktopApp:
        return cast(DesktopApp, self.app)

    @property
    def is_at_prompt(self) -> bool:
        return self.place == "prompt" and not self.picker and self.app.screen is self

    @property
    def is_wide(self) -> bool:
        return self.app.size.width >= WIDE

    # Keys

    def press(self, key: str) -> None:
        self.flashed = None
        self.on_key_pressed(key)
        self.redraw()

    def paste(self, text: str) -> None:
        if self.picker:
            self.picker.paste(text)
        elif len(text) > MAX_PASTE:
            self.flash(
                f"that paste is past the limit of {MAX_PASTE:,} characters; save it to a file and name it with @", "bad"
            )
        else:
            self.focus_on("prompt")
            self.prompt.paste(text)
            self.last_typed = time.monotonic()
        self.redraw()

    # What others ask of the screen

    def focus_on(self, place: Focus) -> None:
        self.place, self.is_pane_in_front = place, False
        self.conversation.is_active = place == "conversation"
        if place != "conversation":
            self.conversation.sought = None
        if place == "pane":
            self.open_pane()
        if self.pane:
            self.pane.activate(place == "pane")
        self._arrange()
        self.conversation.repaint()
        self.redraw()

    def open_pane(self) -> None:
        if self.pane and not self.pane.is_attached:
            self._body.mount(self.pane)
        self._is_pane_open = True
        self._arrange()

    def show_pane(self) -> None:
        """The keys stay where they are: only the user moves them."""
        self.is_pane_in_front = self.place == "prompt" and not self.question
        self.open_pane()
        self.redraw()

    def close_pane(self) -> None:
        self._is_pane_open = False
        self.focus_on("prompt")

    def _arrange(self) -> None:
        if self.pane and self.pane.is_attached:
            self.pane.display = self._is_pane_open and (self.is_wide or self.place == "pane" or self.is_pane_in_front)
            self.conversation.display = self.is_wide or not self.pane.display
            self.pane.set_edge("│" if self.is_wide else " ")

    async def pick(self, picker: Picker) -> str | None:
        async with self._picking:
            self.picker = picker
            picker.redraw, picker.app = self.redraw, self.window
            self.redraw()
            try:
                return await picker.answer
            finally:
                picker.end(None)
                self.picker = None
                self.redraw()

    def flash(self, text: str, roles: str = "accent") -> None:
        """A word in place of the hints, until the next key or for a few seconds."""

        def end() -> None:
            self.flashed, self.is_quit_armed = None, False
            self.redraw()

        if self._flash_timer:
            self._flash_timer.cancel()
        self.flashed, self.is_quit_armed = (text, roles), False
        self._flash_timer = asyncio.get_running_loop().call_later(_FLASH_SECONDS + len(text) / 40, end)
        self.redraw()

    # Drawing

    def redraw(self) -> None:
        self.before_redraw()
        for bar in (self._menu_bar, self._field, self._hints):
            bar.redraw()

    def redraw_status(self) -> None:
        self._status.redraw()
        self._hints.redraw()

    @property
    def _menu(self) -> Menu:
        return self.picker.menu if self.picker else self.prompt.completion.menu

    def _menu_bar_rows(self, width: int) -> list[Row]:
        picker, menu = self.picker, self._menu
        room = max(1, min(MENU_ROWS, self.app.size.height // 2 - 1))
        position = [(f"  {menu.index + 1}/{len(menu.items)}", "muted")] if len(menu.items) > room else []
        if picker:
            note = "searching…" if picker.is_searching else "nothing fits" if picker.field.text else "type to search"
            doubts = [Row(truncated([(clean(f"  {doubt}"), "warning")], width)) for doubt in picker.doubts[:1]]
            empty = [Row([(f"  {note}", "muted")])] if picker.is_list and (picker.is_searching or not doubts) else []
            return [
                rule(width, [(clean(picker.title), "bold"), *position], "accent"),
                *(menu.rows(width, max(1, room - len(doubts))) or empty),
                *doubts,
            ]
        if menu.items:
            return [rule(width), *menu.rows(width, room)]
        rows = [
            Row(truncated([(f"{kind}  ", "accent"), (clean(" ".join(text[:300].split())), "muted")], width))
            for kind, text in self.waiting()
        ]
        return [rule(width), *rows[-4:]]

    def _field_rows(self, width: int) -> list[Row]:
        if self.place != "prompt" and not self.picker:
            return [Row(truncated([(f"  The keys go to the {self.place}.", "accent")], width))]
        field = self.picker.field if self.picker else self.prompt.field
        is_active = bool(self.picker) or (self.place == "prompt" and not (self.question and self.question.is_armed))
        rows = field.rows(
            width,
            [("› ", "accent bold" if is_active else "muted")],
            "" if self.picker else _PLACEHOLDER,
            shows_cursor=is_active,
        )
        room = max(1, min(_PROMPT_ROWS, self.app.size.height // 3))
        self._field_top = max(0, min(self._field_top, field.cursor_row, len(rows) - room), field.cursor_row - room + 1)
        return rows[self._field_top : self._field_top + room]

    def _menu_bar_clicked(self, row: int, index: int) -> None:
        is_on_doubt = self.picker and self.picker.doubts and row == self._menu_bar.count() - 1
        if row and self._menu.items and not is_on_doubt:
            self._menu.point_at(row - 1)
            (self.picker.confirm if self.picker else self.prompt.completion.accept)()
            self.redraw()

    def _field_clicked(self, row: int, index: int) -> None:
        (self.picker.field if self.picker else self.prompt.field).point_at(self._field_top + row, index - 2)
        self.focus_on(self.place if self.picker else "prompt")
