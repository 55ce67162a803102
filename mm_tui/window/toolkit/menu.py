"""A list to pick from, shown above the prompt: completions, and the questions of commands."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from mm_tui.window.toolkit.base_app import BaseApp, Work
from mm_tui.window.toolkit.fuzzy import Finder
from mm_tui.window.toolkit.rows import Row, cells, clean, padded, truncated
from mm_tui.window.toolkit.text_field import TextField

MENU_ROWS = 8
_PAUSE_BEFORE_A_SEARCH = 0.12


class Item(NamedTuple):
    value: str
    label: str
    detail: str = ""


class Menu:
    def __init__(self, items: Sequence[Item] = ()) -> None:
        self.items, self.index = items, 0
        self._top = 0

    @property
    def current(self) -> Item | None:
        return self.items[self.index] if self.items else None

    def show(self, items: Sequence[Item]) -> None:
        self.items, self.index = items, 0

    def move(self, key: str) -> bool:
        steps = {
            "up": -1,
            "ctrl+p": -1,
            "down": 1,
            "ctrl+n": 1,
            "ctrl+r": 1,
            "pageup": -MENU_ROWS,
            "pagedown": MENU_ROWS,
        }
        if key in steps and self.items:
            moved = self.index + steps[key]
            self.index = moved % len(self.items) if abs(steps[key]) == 1 else max(0, min(moved, len(self.items) - 1))
        return key in steps

    def point_at(self, row: int) -> None:
        self.index = max(0, min(self._top + row, len(self.items) - 1))

    def rows(self, width: int, most: int) -> list[Row]:
        self._top = max(min(self._top, self.index), self.index - most + 1)
        shown = self.items[self._top : self._top + most]
        labels = [" ".join(clean(item.label[: 2 * width]).split()) for item in shown]
        column = min(
            max(map(cells, labels), default=0),
            width - 2 - min(width // 3, max((len(i.detail) + 2 for i in shown if i.detail), default=0)),
        )
        rows = []
        for number, (item, label) in enumerate(zip(shown, labels, strict=True), self._top):
            is_current = number == self.index
            runs = [("▸ " if is_current else "  ", "accent"), *padded([(label, "bold" * is_current)], column)]
            detail = [(f"  {clean(item.detail).replace(chr(10), ' ')}", "muted")] if item.detail else []
            rows.append(Row(truncated([*runs, *detail], width), "cursor" * is_current))
        return rows


class Picker:
    """Takes the prompt's place to have one thing picked or typed. `answer` gives None if the user backs out."""

    def __init__(
        self,
        title: str,
        items: Sequence[Item] | None = None,
        *,
        text: str = "",
        search: Callable[[str], Awaitable[Sequence[Item]]] | None = None,
        on_change: Callable[[str], None] | None = None,
    ) -> None:
        """With neither `items` nor `search`, the answer is the text. `on_change` hears what the answer would be."""
        self.title, self.field, self.menu = title, TextField(text), Menu(items or ())
        self.answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self.redraw: Callable[[], None] = lambda: None
        self.app: BaseApp | None = None
        """Set by whoever shows it."""
        self.is_list = items is not None or search is not None
        self.doubts: tuple[str, ...] = ()
        """Why the list may not be whole."""
        self._items, self._search, self._on_change = items or (), search, on_change
        self._finder = Finder([f"{item.label} {item.detail}" for item in self._items])
        self._searching: Work | None = None
        self._is_confirmed = False

    @property
    def is_searching(self) -> bool:
        return bool(self._searching and not self._searching.is_finished)

    def press(self, key: str) -> None:
        before = self.field.text
        if key in ("escape", "ctrl+c"):
            return self.end(None)
        if key == "enter":
            return self.confirm()
        if not self.menu.move(key):
            self.field.press(key)
        return self._changed(before)

    def paste(self, text: str) -> None:
        before = self.field.text
        self.field.insert(" ".join(text[:1000].split()))
        self._changed(before)

    def confirm(self) -> None:
        self._is_confirmed = self.is_searching  # the results of the last keys are still to come
        if not self.is_searching and (value := self._value) is not None:
            self.end(value)

    def end(self, value: str | None) -> None:
        if self._searching:
            self._searching.cancel()
        if not self.answer.done():
            self.answer.set_result(value)

    @property
    def _value(self) -> str | None:
        if not self.is_list:
            return self.field.text
        return self.menu.current.value if self.menu.current else None

    def _changed(self, before: str) -> None:
        if self.field.text != before and self._search and self.app:
            if self._searching:
                self._searching.cancel()
            self._searching = self.app.spawn(self._look_up(self._search))
        elif self.field.text != before:
            self.menu.show([self._items[n] for n in self._finder.find(self.field.text, 500, shortest_first=False)])
        if self._on_change and (value := self._value) is not None:
            self._on_change(value)

    async def _look_up(self, search: Callable[[str], Awaitable[Sequence[Item]]]) -> None:
        await asyncio.sleep(_PAUSE_BEFORE_A_SEARCH)
        self.menu.show(await search(self.field.text))
        self._searching = None
        if self._is_confirmed:
            self.confirm()
        self.redraw()
