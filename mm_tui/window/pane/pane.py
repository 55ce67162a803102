"""The pane's tabs, and what each half shows."""

import asyncio
from collections.abc import Sequence

from textual.app import ComposeResult

from mm_tui.api import revisions
from mm_tui.lsp.server import Server
from mm_tui.values.changes import FileChange
from mm_tui.values.code import Location
from mm_tui.values.errors import MmError
from mm_tui.values.results import Changed, Hover, Outline, Places, Problems, Ran, ToolResult
from mm_tui.window.diffs import FileDiff
from mm_tui.window.pane import pages
from mm_tui.window.pane.actions import PaneActions
from mm_tui.window.pane.problems import KnownProblems
from mm_tui.window.pane.source import Source
from mm_tui.window.pane.tree import Node, Page, Tree
from mm_tui.window.rows import Row, Run, Runs, clean, paragraphs, rule, spread, tail
from mm_tui.window.view import Bar, Group
lazy from mm_tui.window.markdown import Markdown
lazy from mm_tui.window.session import Session

TABS = ("Results", "Problems", "Outline", "Changes", "Servers")
_RESULTS_KEPT = 50
_DIFF_LINES = 1000


class Pane(Group):
    DEFAULT_CSS = """
    Pane { width: 9fr; height: 1fr; }
    Pane > #tree { height: 4fr; }
    Pane > #source { height: 5fr; }
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.tab = TABS[0]
        self.in_source = False
        self.list, self.source = Tree(self._list_clicked), Source(self._source_clicked)
        self.problems = KnownProblems(session, self._problems_changed)
        self.actions = PaneActions(session, self)
        self.press, self.hints = self.actions.press, self.actions.hints
        self._head, self._divider = Bar(self._head_rows, most=5), Bar(self._divider_rows)
        self._head.on_row_clicked = self._tab_clicked
        self._results: list[Page] = []
        self._shown = -1
        self._outline = Page([("Outline", "bold")], [], empty="open a file first: in Results, or with /outline")
        self._is_active = False

    def compose(self) -> ComposeResult:
        yield from (self._head, self.list, self._divider, self.source)

    def set_edge(self, edge: str) -> None:
        for view in (self._head, self.list, self._divider, self.source):
            view.edge = edge
            view.repaint()

    def activate(self, is_active: bool) -> None:
        was_active, self._is_active = self._is_active, is_active
        if is_active and not was_active:
            if not self._results:
                self._results, self._shown = [Page([("Files", "bold")], [], empty="listing…")], 0
                self._session.spawn(self._list_files(self._results[0]))
                self.open_tab(self.tab)
            elif self.tab == "Problems":
                self.problems.check()
        self.redraw()

    async def _list_files(self, placeholder: Page) -> None:
        index = self._session.agent.parts.workspace.index
        page = await asyncio.to_thread(lambda: pages.files_page(index.listing().files))
        page.filter, page.cursor = placeholder.filter, None if placeholder.filter else 0
        self._results = [page if own is placeholder else own for own in self._results]
        if self.list.page is placeholder:
            self.open_tab(self.tab)

    # What arrives

    @staticmethod
    def can_show(result: ToolResult) -> bool:
        data = result.data
        return isinstance(data, Outline | Problems | Hover) or (isinstance(data, Places) and data.action != "search")

    def hear(self, result: ToolResult) -> None:
        """A result of the model's, or of a slash command. It does not disturb someone who is browsing."""
        data = result.data
        if isinstance(data, Changed) and data.applied:
            for page in self._results:
                page.is_outdated = True
            errors = (*result.verdict.added, *result.verdict.mended) if result.verdict else ()
            self.files_changed([*data.change.paths, *(error.location.path for error in errors)])
        elif isinstance(data, Ran):
            self.files_changed()
        elif self.can_show(result):
            self.show(result, quietly=self._is_active)
            if self._session.main.is_wide:
                self._session.main.open_pane()

    def show(self, result: ToolResult, row: int | None = None, *, quietly: bool = False) -> None:
        data, tab = result.data, "Results"
        if isinstance(data, Problems):
            self.problems.take(result)
            tab = "Problems"
        elif isinstance(data, Outline) and pages.is_of_one_file(data):
            self._outline, tab = pages.outline_page(data, result.partial), "Outline"
        elif isinstance(data, Outline):
            self._add_result(pages.outline_page(data, result.partial), row, quietly)
        elif isinstance(data, Places):
            self._add_result(pages.places_page(data, result.partial, self.actions.calls_of), row, quietly)
        elif isinstance(data, Hover):
            place = Places("hover", data.subject, (data.location,))
            self._add_result(pages.places_page(place, result.partial, self.actions.calls_of), row, quietly)
        if not quietly:
            self.in_source = False
            self.open_tab(tab, refresh=False)
            if isinstance(data, Hover):
                self.show_hover(data)
        self.redraw()

    def _add_result(self, page: Page, row: int | None, quietly: bool) -> None:
        page.cursor = row
        kept = self._results if quietly else self._results[: self._shown + 1]
        dropped = max(0, len(kept) + 1 - _RESULTS_KEPT)
        self._results = [*kept[dropped:], page]
        self._shown = max(0, self._shown - dropped) if quietly else len(self._results) - 1

    def show_hover(self, hover: Hover) -> None:
        self.source.show_text(hover.subject, Markdown(hover.markdown).rows)
        self.redraw()

    def files_changed(self, paths: Sequence[str] | None = None) -> None:
        self.problems.outdate(paths)
        if self.is_attached and self.display:
            if self.tab == "Results":
                self.show_place(self.source.location)
                self.redraw()
            else:
                self.open_tab(self.tab)

    def servers_changed(self) -> None:
        if self.tab == "Servers":
            self.open_tab(self.tab)

    def _problems_changed(self) -> None:
        if self.tab == "Problems":
            self.open_tab(self.tab, refresh=False)
        self.redraw()

    # Moving about

    def open_tab(self, tab: str, *, refresh: bool = True) -> None:
        agent, old, is_same = self._session.agent, self.list.page, tab == self.tab
        self.tab, cursor = tab, self.list.cursor
        match tab:
            case "Results":
                page = (
                    self._results[self._shown] if self._results else Page([("Results", "bold")], [], empty="none yet")
                )
            case "Problems":
                if refresh:
                    self.problems.check()
                known = self.problems
                page = pages.problems_page(known.all, known.scope, known.doubts, is_checking=known.is_checking)
            case "Outline":
                page = self._outline
                if refresh and agent.parts.pool.serves(self.source.path):
                    self._session.spawn(self._load_outline(self.source.path, self.source.location))
                    return self.redraw()
            case "Changes":
                page = pages.changes_page(revisions.all_changes(agent))
            case _:
                pool = agent.parts.pool
                page = pages.servers_page(pool.servers, dict.fromkeys(entry.name for entry in pool.entries.values()))
        if is_same and tab in ("Problems", "Changes", "Servers"):
            page.filter, page.cursor = old.filter, cursor if old.nodes else None
        self.list.show(page)
        return self.follow_list()

    async def _load_outline(self, path: str, at: Location | None) -> None:
        self.list.show(Page([(clean(path), "bold")], [], empty="reading…"))
        result = await self._session.ask_lsp(action="symbols", path=path)
        if isinstance(result.data, Outline):
            self._outline = pages.outline_page(result.data, result.partial)
            above = [n for n, symbol in enumerate(result.data.symbols) if at and symbol.first_line <= at.line]
            self._outline.cursor = max(above, default=0)
        else:
            self._outline = Page([(clean(path), "bold")], [], empty=clean(result.text))
        if self.tab == "Outline":
            self.open_tab("Outline", refresh=False)

    def go_through_results(self, direction: int) -> None:
        if self.tab == "Results":
            self._shown = max(0, min(self._shown + direction, len(self._results) - 1))
        self.in_source = False
        self.open_tab("Results")

    def follow_list(self) -> None:
        """Show what the current row stands for."""
        node = self.list.current
        subject = node and node.subject
        if isinstance(subject, FileChange):
            diff = FileDiff(subject)
            lines = [line for _, line in zip(range(_DIFF_LINES), diff.lines(2, offers=False), strict=False)]
            self.source.show_text(subject.final_path, lambda width: [*diff.rows(line, width) for line in lines])
        elif isinstance(subject, Server):
            log = "\n".join(list(subject.log)[-200:]) or "its log is empty"
            self.source.show_text(f"log of {subject.name}", lambda width: paragraphs(log, "muted", width), at_end=True)
        elif place := self.place_of(node):
            self.show_place(place)
        elif not node:
            self.source.show_text("", lambda width: ())
        self.redraw()

    @staticmethod
    def place_of(node: Node | None) -> Location | None:
        """A file's heading stands for its first place."""
        if node and not node.location and node.children and node.is_open:
            return node.children[0].location
        return node.location if node else None

    def show_place(self, location: Location | None) -> None:
        if not location:
            return
        try:
            content = self._session.agent.parts.workspace.project.read(location.path)
            problem = "it no longer exists" if content is None else "a binary file" if "\0" in content[:8000] else ""
        except MmError as error:
            content, problem = None, str(error)
        if problem or content is None:
            self.source.show_text(location.path, lambda width: paragraphs(problem, "muted", width))
        else:
            self.source.show_code(location, content)

    def _list_clicked(self, opens: bool) -> None:
        self.in_source = False
        self._session.main.focus_on("pane")
        self.follow_list()
        if opens:
            node = self.list.current
            self.actions.run(
                "open" if not (node and (node.children or node.load)) else "collapse" if node.is_open else "expand"
            )

    def _source_clicked(self, twice: bool) -> None:
        self.in_source = True
        self._session.main.focus_on("pane")
        if twice:
            self.actions.run("definition")

    def _tab_clicked(self, row: int, index: int) -> None:
        self._session.main.focus_on("pane")
        for tab, (text, _) in zip(TABS, self._tab_runs()[::2], strict=True) if row == 0 else ():
            if 0 <= index <= len(text):
                self.open_tab(tab)
            index -= len(text) + 2

    # Drawing

    def redraw(self) -> None:
        self.list.is_active = self._is_active and not self.in_source
        self.source.is_active = self._is_active and self.in_source
        for view in (self.list, self.source):
            view.repaint()
        self._head.redraw()
        self._divider.redraw()

    def _tab_runs(self) -> list[Run]:
        current = "accent bold underline" if self._is_active else "bold underline"
        labels = (tab + (self.problems.label if tab == "Problems" else "") for tab in TABS)
        return [
            run
            for tab, label in zip(TABS, labels, strict=True)
            for run in ((label, current if tab == self.tab else "muted"), ("  ", ""))
        ]

    def _head_rows(self, width: int) -> list[Row]:
        page = self.list.page
        aside: Runs = [(clean(f"/{page.filter}"), "accent")] if page.filter else []
        aside = [*aside, (" outdated", "warning")] if page.is_outdated else aside
        if self.tab == "Results" and len(self._results) > 1:
            aside = [*aside, (f" {self._shown + 1}/{len(self._results)}", "muted")]
        notes = [*paragraphs(f"partial: {note}", "warning", width) for note in page.notes]
        return [
            Row(self._tab_runs()),
            Row(spread(page.title, aside, width)),
            *notes[: 3 if self.app.size.height > 24 else 1],
        ]

    def _divider_rows(self, width: int) -> list[Row]:
        at = self.source.location
        title = tail(clean(self.source.title + (f":{at.line}" if at else "")), width - 4)
        return [rule(width, [(title, "accent bold" if self.source.is_active else "muted")] if title else ())]
