"""What `/` and `@` complete to: commands, files, and symbols."""

import asyncio
import re
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Protocol

from mm_tui.values.code import Location, Symbol
from mm_tui.window.toolkit.base_app import Work
from mm_tui.window.toolkit.fuzzy import Finder
from mm_tui.window.toolkit.menu import Item, Menu
from mm_tui.window.toolkit.text_field import TextField
lazy from mm_tui.api.commands import Command

_COMMAND = re.compile(r"/([\w-]*)")
_PATH_ARGUMENT = re.compile(r"/(?:outline|diag|move) +(\S+)")
_MENTION = re.compile(r"(?<!\S)@(\S*)$")
_MOST = 50
_FILES_BEFORE_SYMBOLS = 4
_LIST_FILES_EVERY = 3.0
_PAUSE_BEFORE_SYMBOLS = 0.2


class Sources(Protocol):
    @property
    def commands(self) -> list[Command]: ...

    def mention(self, path: str, /) -> str: ...

    def mention_of_place(self, location: Location, name: str = "") -> str: ...

    def list_files(self) -> list[str]: ...

    async def search_symbols(self, query: str) -> tuple[Sequence[Symbol], tuple[str, ...]]: ...

    def spawn(self, work: Coroutine[None, None, object]) -> Work: ...


class Completion:
    def __init__(self, field: TextField, redraw: Callable[[], None]) -> None:
        self.menu = Menu()
        self.sources: Sources | None = None
        self._field, self._redraw = field, redraw
        self._start = 0
        self._files: tuple[list[str], Finder] = [], Finder([])
        self._listed_at = -_LIST_FILES_EVERY
        self._listing: Work | None = None
        self._asking: Work | None = None

    @property
    def is_exact(self) -> bool:
        """Whether what is typed already is one of the items, and the user has not picked another."""
        typed = self._field.text[self._start : self._field.cursor]
        return self.menu.index == 0 and any(item.value == typed for item in self.menu.items)

    def close(self) -> None:
        self.menu.show(())
        if self._asking:
            self._asking.cancel()

    def accept(self) -> None:
        if item := self.menu.current:
            self._field.replace(self._start, self._field.cursor, f"{item.value} ")
        self.close()

    def update(self) -> None:
        self.close()
        if not (sources := self.sources):
            return
        cursor = self._field.cursor
        typed = self._field.text[max(0, cursor - 300) : cursor]
        if match := _COMMAND.fullmatch(self._field.text):
            known = sources.commands
            found = Finder([command.name for command in known]).find(match[1], _MOST, shortest_first=False)
            self._start = 0
            self.menu.show(
                [Item(f"/{c.name}", f"/{c.name} {c.usage}", c.description) for c in (known[n] for n in found)]
            )
        elif match := _MENTION.search(typed) or _PATH_ARGUMENT.fullmatch(typed):
            is_mention = match[0].startswith("@")
            self._start = cursor - len(match[1]) - is_mention
            self._list_files(sources)
            paths, finder = self._files
            spelt = sources.mention if is_mention else str
            self.menu.show([Item(spelt(paths[n]), paths[n]) for n in finder.find(match[1], _MOST)])
            if is_mention and len(match[1]) > 2 and match[1].isidentifier():
                self._asking = sources.spawn(self._add_symbols(sources, match[1]))

    def _list_files(self, sources: Sources) -> None:
        def listed() -> tuple[list[str], Finder]:
            paths = sources.list_files()
            return self._files if paths is self._files[0] else (paths, Finder(paths))

        async def refresh() -> None:
            earlier, self._files = self._files, await asyncio.to_thread(listed)
            self._listed_at, self._listing = time.monotonic(), None
            if earlier is not self._files:
                self.update()
                self._redraw()

        if not self._listing and time.monotonic() - self._listed_at >= _LIST_FILES_EVERY:
            self._listing = sources.spawn(refresh())

    async def _add_symbols(self, sources: Sources, query: str) -> None:
        await asyncio.sleep(_PAUSE_BEFORE_SYMBOLS)
        symbols = [
            Item(
                sources.mention_of_place(s.location, s.full_name),
                s.full_name,
                f"{s.kind}  {s.location.path}:{s.location.line}",
            )
            for s in (await sources.search_symbols(query))[0][:_MOST]
        ]
        files, keep = self.menu.items, max(_FILES_BEFORE_SYMBOLS, self.menu.index + 1)
        self.menu.items = [*files[:keep], *symbols, *files[keep:]]
        self._redraw()
