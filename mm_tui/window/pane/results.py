"""The tab of results, through which one goes back and forward. It begins with the project's files."""

import asyncio
from collections.abc import Callable

from mm_tui.window.pane import pages
from mm_tui.window.pane.source import Source
from mm_tui.window.pane.tab import Host, Tab
from mm_tui.window.pane.tree import Page

_KEPT = 50


class ResultsTab(Tab):
    name = "Results"
    is_rebuilt = False

    def __init__(self, host: Host, source: Source, on_change: Callable[[Tab], None]) -> None:
        super().__init__(host, source, on_change)
        self.pages: list[Page] = []
        self.shown = -1

    def page(self) -> Page:
        return self.pages[self.shown] if self.pages else Page([("Results", "bold")], [], empty="none yet")

    def add(self, page: Page, row: int | None, *, quietly: bool) -> None:
        page.cursor = row
        kept = self.pages if quietly else self.pages[: self.shown + 1]
        dropped = max(0, len(kept) + 1 - _KEPT)
        self.pages = [*kept[dropped:], page]
        self.shown = max(0, self.shown - dropped) if quietly else len(self.pages) - 1

    def step(self, direction: int) -> None:
        self.shown = max(0, min(self.shown + direction, len(self.pages) - 1))

    def begin_with_files(self) -> None:
        self.pages, self.shown = [Page([("Files", "bold")], [], empty="listing…")], 0
        self.host.spawn(self._list_files(self.pages[0]))

    async def _list_files(self, placeholder: Page) -> None:
        page = await asyncio.to_thread(lambda: pages.files_page(self.host.list_files()))
        page.filter, page.cursor = placeholder.filter, None if placeholder.filter else 0
        self.pages = [page if own is placeholder else own for own in self.pages]
        if self.page() is page:
            self.changed()
