"""The tab with the symbols of the file that is shown."""

from mm_tui.values.code import Location
from mm_tui.values.results import Outline
from mm_tui.window.pane import pages
from mm_tui.window.pane.tab import Tab
from mm_tui.window.pane.tree import Page
from mm_tui.window.toolkit.rows import clean


class OutlineTab(Tab):
    name = "Outline"
    is_rebuilt = False
    current: Page | None = None

    def page(self) -> Page:
        return self.current or Page([("Outline", "bold")], [], empty="open a file first: in Results, or with /outline")

    def refresh(self) -> bool:
        if not self.host.agent.servers.serves(path := self.source.path):
            return False
        self.current = Page([(clean(path), "bold")], [], empty="reading…")
        self.host.spawn(self._load(path, self.source.location))
        return True

    async def _load(self, path: str, at: Location | None) -> None:
        result = await self.host.ask_lsp(action="symbols", path=path)
        if isinstance(result.data, Outline):
            self.current = pages.outline_page(result.data, result.partial)
            above = [n for n, symbol in enumerate(result.data.symbols) if at and symbol.first_line <= at.line]
            self.current.cursor = max(above, default=0)
        else:
            self.current = Page([(clean(path), "bold")], [], empty=clean(result.text))
        self.changed()
