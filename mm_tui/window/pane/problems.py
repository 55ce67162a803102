"""The problems that are known, kept true as files change."""

import asyncio
from collections.abc import Callable, Iterable

from mm_tui.values.code import Diagnostic
from mm_tui.values.results import Problems, ToolResult
from mm_tui.values.words import count
lazy from mm_tui.window.session import Session

_CHECKED_ONE_BY_ONE = 20


class KnownProblems:
    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        self._session, self._on_change = session, on_change
        self._by_file: dict[str, list[Diagnostic]] = {}
        self._doubts: dict[frozenset[str], tuple[str, ...]] = {}
        """By the paths whose check met them."""
        self.covers_project = False
        self._stale: set[str] | None = set()
        """None stands for all files."""
        self._checking: asyncio.Task[None] | None = None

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
        """The count for the tab. None is shown for what is unknown or out of date."""
        is_known = (self._by_file or self.covers_project) and self._stale == set() and not self._checking
        total = sum(map(len, self._by_file.values()))
        return f" {total}" if is_known and (total or not self.doubts) else ""

    def take(self, result: ToolResult, asked: str | None = None) -> None:
        """A doubt stands until all that was checked with it has been checked again, or is gone."""
        paths = {asked} if asked else set()
        if isinstance(result.data, Problems):
            paths.update(result.data.paths)
            self._by_file |= {path: [] for path in result.data.paths}
            for problem in result.data.diagnostics:
                self._by_file.setdefault(problem.location.path, []).append(problem)
        root = self._session.agent.cwd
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
            self._checking = self._session.spawn(self._check())

    async def _check(self) -> None:
        try:
            while (stale := self._stale) != set():
                self._stale = set()
                paths = set(self._by_file) if stale is None else stale | {p.location.path for p in self.all}
                if len(paths) > _CHECKED_ONE_BY_ONE or (stale is None and self.covers_project):
                    result = await self._session.ask_lsp(action="diagnostics")
                    self._by_file, self._doubts, self.covers_project = {}, {}, True
                    self.take(result, ".")
                else:
                    await self._check_each(paths)
        finally:
            self._checking = None
            self._on_change()

    async def _check_each(self, paths: set[str]) -> None:
        agent = self._session.agent
        for path in sorted(paths):
            if agent.parts.pool.serves(path) and (agent.cwd / path).is_file():
                self.take(await self._session.ask_lsp(action="diagnostics", path=path), path)
            else:
                self._by_file.pop(path, None)
