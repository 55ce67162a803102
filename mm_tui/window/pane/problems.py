"""The tab of the problems that are known, kept true as files change."""

from collections.abc import Callable, Iterable

from mm_tui.values.code import Diagnostic
from mm_tui.values.results import Problems, ToolResult
from mm_tui.values.words import count
from mm_tui.window.pane import pages
from mm_tui.window.pane.source import Source
from mm_tui.window.pane.tab import Host, Tab
from mm_tui.window.pane.tree import Page
from mm_tui.window.toolkit.base_app import Work

_CHECKED_ONE_BY_ONE = 20


class ProblemsTab(Tab):
    name = "Problems"
    hints = ("fix", "quick fix"), ("reload", "check all"), ("edit", "edit"), ("to_prompt", "to prompt")

    def __init__(self, host: Host, source: Source, on_change: Callable[[Tab], None]) -> None:
        super().__init__(host, source, on_change)
        self._by_file: dict[str, list[Diagnostic]] = {}
        self._doubts: dict[frozenset[str], tuple[str, ...]] = {}
        """By the paths whose check met them."""
        self.covers_project = False
        self._stale: set[str] | None = set()
        """None stands for all files."""
        self._checking: Work | None = None

    @property
    def all(self) -> list[Diagnostic]:
        """Files with errors first."""
        files = sorted(self._by_file.items(), key=lambda item: (all(p.severity != "error" for p in item[1]), item[0]))
        return [*problems for _, problems in files]

    @property
    def doubts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*doubts for doubts in self._doubts.values()]))

    @property
    def scope(self) -> str:
        if self.covers_project:
            return "Project"
        return next(iter(self._by_file)) if len(self._by_file) == 1 else count(len(self._by_file), "file")

    @property
    def is_checking(self) -> bool:
        return self._checking is not None

    @property
    def label(self) -> str:
        """It has no count while that is unknown or out of date."""
        is_known = (self._by_file or self.covers_project) and self._stale == set() and not self._checking
        total = sum(map(len, self._by_file.values()))
        return f"{self.name} {total}" if is_known and (total or not self.doubts) else self.name

    def page(self) -> Page:
        return pages.problems_page(self.all, self.scope, self.doubts, is_checking=self.is_checking)

    def refresh(self) -> bool:
        self.check()
        return False

    def take(self, result: ToolResult, asked: str | None = None) -> None:
        """A doubt stands until all that was checked with it has been checked again, or is gone."""
        paths = {asked} if asked else set()
        if isinstance(result.data, Problems):
            paths.update(result.data.paths)
            self._by_file |= {path: [] for path in result.data.paths}
            for problem in result.data.diagnostics:
                self._by_file.setdefault(problem.location.path, []).append(problem)
        root = self.host.agent.cwd
        self._doubts = {of: why for of, why in self._doubts.items() if any((root / p).exists() for p in of - paths)}
        if doubts := result.partial if result.status == "done" else (result.text,):
            self._doubts[frozenset(paths)] = doubts

    def outdate(self, paths: Iterable[str] | None = None) -> None:
        if self._by_file or self.covers_project:
            self._stale = None if paths is None or self._stale is None else self._stale | set(paths)

    def check(self, *, everything: bool = False) -> None:
        """Bring what is out of date up to date."""
        if everything or not (self._by_file or self._doubts or self.covers_project):
            self.covers_project, self._stale = True, None
        if self._stale != set() and not self._checking:
            self._checking = self.host.spawn(self._check())

    async def _check(self) -> None:
        try:
            while (stale := self._stale) != set():
                self._stale = set()
                paths = set(self._by_file) if stale is None else stale | {p.location.path for p in self.all}
                if len(paths) > _CHECKED_ONE_BY_ONE or (stale is None and self.covers_project):
                    result = await self.host.ask_lsp(action="diagnostics")
                    self._by_file, self._doubts, self.covers_project = {}, {}, True
                    self.take(result, ".")
                else:
                    await self._check_each(paths)
        finally:
            self._checking = None
            self.changed()

    async def _check_each(self, paths: set[str]) -> None:
        agent = self.host.agent
        for path in sorted(paths):
            if agent.servers.serves(path) and agent.workspace.snapshot_of_draft().exists(path):
                self.take(await self.host.ask_lsp(action="diagnostics", path=path), path)
            else:
                self._by_file.pop(path, None)
