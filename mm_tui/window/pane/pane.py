"""The pane's tabs, and what each half shows."""

from collections.abc import Callable, Sequence
from itertools import islice

from textual.app import ComposeResult

from mm_tui.lsp.client.server import Server
from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.values.code import Location
from mm_tui.values.errors import MmError
from mm_tui.values.results import Hover, Outline, Places, Problems, Ran, ToolResult
from mm_tui.values.words import count
from mm_tui.window.pane import pages
from mm_tui.window.pane.changes import ChangesTab
from mm_tui.window.pane.outline import OutlineTab
from mm_tui.window.pane.problems import ProblemsTab
from mm_tui.window.pane.results import ResultsTab
from mm_tui.window.pane.servers import ServersTab
from mm_tui.window.pane.source import Source
from mm_tui.window.pane.tab import ABOUT_NAMES, Hints, Host, Tab
from mm_tui.window.pane.tree import Node, Tree
from mm_tui.window.review.diffs import FileDiff
from mm_tui.window.toolkit.rows import Row, Run, Runs, clean, paragraphs, rule, spread, tail
from mm_tui.window.toolkit.view import Bar, Group
lazy from mm_tui.window.code.markdown import Markdown

_TABS = (ResultsTab, ProblemsTab, OutlineTab, ChangesTab, ServersTab)
_DIFF_LINES = 1000
_FILES_PREVIEWED = 30


def _diff_rows(file: FileChange, context: int, width: int) -> list[Row]:
    diff = FileDiff(file)
    return [*diff.rows(line, width) for line in islice(diff.lines(context, offers=False), _DIFF_LINES)]


class Pane(Group):
    DEFAULT_CSS = """
    Pane { width: 9fr; height: 1fr; }
    Pane > #tree { height: 4fr; }
    Pane > #source { height: 5fr; }
    """

    calls_of: pages.Unfold

    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host
        self.on_clicked: Callable[[], None] = lambda: None
        self.on_action: Callable[[str], None] = lambda action: None
        self.in_source = False
        self.list, self.source = Tree(self._list_clicked), Source(self._source_clicked)
        self.tabs: list[Tab] = [kind(host, self.source, self._tab_changed) for kind in _TABS]
        self.tab = self.tabs[0]
        self.results, self.problems = self._tab_of(ResultsTab), self._tab_of(ProblemsTab)
        self._head, self._divider = Bar(self._head_rows, most=5), Bar(self._divider_rows)
        self._head.on_row_clicked = self._tab_clicked
        self._is_active = False

    def _tab_of[T: Tab](self, kind: type[T]) -> T:
        return next(tab for tab in self.tabs if isinstance(tab, kind))

    @property
    def hints(self) -> Hints:
        if not self.in_source:
            return ("next_tab", "tabs"), *self.tab.hints, ("filter", "filter")
        if self.source.selection:
            return ("fix", "extract"), ("down", "more lines"), ("expand", "further"), ("select_lines", "lines or none")
        return ("switch", "list"), *(
            (("expand", "next name"), ("select_lines", "select"), *ABOUT_NAMES) if self.source.shows_code else ()
        )

    def compose(self) -> ComposeResult:
        yield from (self._head, self.list, self._divider, self.source)

    def set_edge(self, edge: str) -> None:
        for view in (self._head, self.list, self._divider, self.source):
            view.edge = edge
            view.repaint()

    def activate(self, is_active: bool) -> None:
        was_active, self._is_active = self._is_active, is_active
        if is_active and not was_active:
            if not self.results.pages:
                self.results.begin_with_files()
                self.open_tab(self.tab)
            elif self.tab is self.problems:
                self.problems.check()
        self.redraw()

    # What arrives

    @staticmethod
    def can_show(result: ToolResult) -> bool:
        data = result.data
        return isinstance(data, Outline | Problems | Hover) or (isinstance(data, Places) and data.action != "search")

    def handle(self, result: ToolResult) -> None:
        """A result of the model's, or of a slash command. It does not disturb someone who is browsing."""
        data = result.data
        if result.change and (result.written or result.is_drafted):
            for page in self.results.pages:
                page.is_outdated = True
            errors = (*result.verdict.added, *result.verdict.mended) if result.verdict else ()
            self.files_changed([*result.change.paths, *(error.location.path for error in errors)])
        elif isinstance(data, Ran):
            self.files_changed()
        elif self.can_show(result):
            self.show(result, quietly=self._is_active)

    def show(self, result: ToolResult, row: int | None = None, *, quietly: bool = False) -> None:
        data = result.data
        tab: Tab = self.results
        if isinstance(data, Problems):
            self.problems.take(result)
            tab = self.problems
        elif isinstance(data, Outline) and pages.is_of_one_file(data):
            tab = outline = self._tab_of(OutlineTab)
            outline.current = pages.outline_page(data, result.partial)
        elif isinstance(data, Outline):
            self.results.add(pages.outline_page(data, result.partial), row, quietly=quietly)
        elif isinstance(data, Places | Hover):
            places = Places("hover", data.subject, (data.location,)) if isinstance(data, Hover) else data
            self.results.add(pages.places_page(places, result.partial, self.calls_of), row, quietly=quietly)
        if not quietly:
            self.in_source = False
            self.open_tab(tab, refresh=False)
            if isinstance(data, Hover):
                self.show_hover(data)
        self.redraw()

    def show_hover(self, hover: Hover) -> None:
        self.source.show_text(hover.subject, Markdown(hover.markdown).rows)
        self.redraw()

    def show_change(self, change: ChangeSet, remarks: Sequence[str]) -> None:
        """One that is still being put together."""

        def rows(width: int) -> list[Row]:
            found = [*paragraphs(remark, "warning", width) for remark in remarks]
            for file in change.changed[:_FILES_PREVIEWED]:
                found += [Row([(clean(file.path), "accent")]), *_diff_rows(file, 0, width)]
            return found

        self.source.show_text(f"preview · {count(len(change.changed), 'file')}", rows)
        self.redraw()

    def files_changed(self, paths: Sequence[str] | None = None) -> None:
        self.problems.outdate(paths)
        if self.is_attached and self.display:
            if self.tab is self.results:
                self.show_place(self.source.location)
                self.redraw()
            else:
                self.open_tab(self.tab)

    def servers_changed(self) -> None:
        if isinstance(self.tab, ServersTab):
            self.open_tab(self.tab)

    def _tab_changed(self, tab: Tab) -> None:
        if tab is self.tab:
            self.open_tab(tab, refresh=False)
        self.redraw()

    # Moving about

    def open_tab(self, tab: Tab, *, refresh: bool = True) -> None:
        old, cursor, is_same = self.list.page, self.list.cursor, tab is self.tab
        self.tab = tab
        is_loading = refresh and tab.refresh()
        page = tab.page()
        if is_same and tab.is_rebuilt:
            page.filter, page.cursor = old.filter, cursor if old.nodes else None
        self.list.show(page)
        if is_loading:
            self.redraw()
        else:
            self.follow_list()

    def go_through_tabs(self, direction: int) -> None:
        self.in_source = False
        self.open_tab(self.tabs[(self.tabs.index(self.tab) + direction) % len(self.tabs)])

    def go_through_results(self, direction: int) -> None:
        if self.tab is self.results:
            self.results.step(direction)
        self.in_source = False
        self.open_tab(self.results)

    def follow_list(self) -> None:
        """Show what the current row stands for."""
        node = self.list.current
        subject = node and node.subject
        if isinstance(subject, FileChange):
            self.source.show_text(subject.final_path, lambda width: _diff_rows(subject, 2, width))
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
            content = self._host.agent.workspace.snapshot_of_draft().read(location.path)
            problem = "it no longer exists" if content is None else "a binary file" if "\0" in content[:8000] else ""
        except MmError as error:
            content, problem = None, str(error)
        if problem or content is None:
            self.source.show_text(location.path, lambda width: paragraphs(problem, "muted", width))
        else:
            self.source.show_code(location, content)

    def _list_clicked(self, opens: bool) -> None:
        self.in_source = False
        self.on_clicked()
        self.follow_list()
        if opens:
            node = self.list.current
            self.on_action(
                "open" if not (node and (node.children or node.load)) else "collapse" if node.is_open else "expand"
            )

    def _source_clicked(self, twice: bool) -> None:
        self.in_source = True
        self.on_clicked()
        if twice:
            self.on_action("definition")

    def _tab_clicked(self, row: int, index: int) -> None:
        self.on_clicked()
        for tab, (text, _) in zip(self.tabs, self._tab_runs()[::2], strict=True) if row == 0 else ():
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
        return [*((tab.label, current if tab is self.tab else "muted"), ("  ", "")) for tab in self.tabs]

    def _head_rows(self, width: int) -> list[Row]:
        page = self.list.page
        aside: Runs = [(clean(f"/{page.filter}"), "accent")] if page.filter else []
        aside = [*aside, (" outdated", "warning")] if page.is_outdated else aside
        if self.tab is self.results and len(self.results.pages) > 1:
            aside = [*aside, (f" {self.results.shown + 1}/{len(self.results.pages)}", "muted")]
        notes = [*paragraphs(f"partial: {note}", "warning", width) for note in page.notes]
        return [
            Row(self._tab_runs()),
            Row(spread(page.title, aside, width)),
            *notes[: 3 if self.app.size.height > 24 else 1],
        ]

    def _divider_rows(self, width: int) -> list[Row]:
        at = self.source.location
        workspace = self._host.agent.workspace
        mark = (
            [(" ", ""), (" draft ", "accent reverse")]
            if at and workspace.is_drafting and at.path in workspace.draft.change.paths
            else []
        )
        title = tail(clean(self.source.title + (f":{at.line}" if at else "")), width - 4 - 8 * bool(mark))
        return [rule(width, [(title, "accent bold" if self.source.is_active else "muted"), *mark] if title else ())]
