"""What a judge is, and what those that run a compiler share."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from pathlib import Path

from mm_tui.check.reach import Unit
from mm_tui.lsp.client.pool import Pool
from mm_tui.lsp.navigate.problems import Findings
from mm_tui.values.code import Diagnostic, Location, Severity
from mm_tui.values.errors import ToolError
from mm_tui.values.words import shorten
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import Text


class Unsuitable(Exception):
    """The project is not built with this compiler, so its language server judges."""


class Judge(ABC):
    """Finds the problems of one unit in a snapshot."""

    stops_at_errors = False
    """An error may keep it from finding others."""

    def __init__(self, pool: Pool, unit: Unit) -> None:
        self.pool, self.unit, self.project = pool, unit, pool.project

    @property
    def key(self) -> Hashable:
        """The same for judges whose findings are interchangeable."""
        return type(self), self.unit.root, self.pool.trusted

    def widened(self, snapshot: Snapshot) -> Judge | None:
        """One that also covers the code behind the project's switches, which may not compile together. It blocks."""
        return None

    @abstractmethod
    def can_see(self, snapshot: Snapshot) -> bool:
        """It may block."""

    @abstractmethod
    async def find(self, snapshot: Snapshot, paths: list[str]) -> Findings:
        """Raises `ToolError` if nothing could be checked."""


class Compiler(Judge):
    """It runs the project's code, so it sees a proposal only in a view, and the disk only in a view or with trust."""

    stops_at_errors = True

    def can_see(self, snapshot: Snapshot) -> bool:
        return not self.pool.workspace.sandbox.why_no_view() or (self.pool.trusted and not snapshot.differences())

    def path_of(self, file: Path | str) -> str | None:
        """None for a file outside the repository, or one that may not be shown."""
        path = self.project.path_of(file)
        is_inside = self.project.file(path).is_relative_to(self.pool.sources.index.top)
        return path if is_inside and not self.pool.files.is_private(path) else None

    def problem(
        self,
        snapshot: Snapshot,
        place: tuple[str, int, int],
        message: str,
        code: str = "",
        severity: Severity = "error",
    ) -> Diagnostic:
        path, line, column = place
        try:
            source = Text(snapshot.read(path) or "").line(line - 1)
        except ToolError:
            source = ""
        message = shorten(" ".join(message.split()), 1000)
        return Diagnostic(Location(path, max(1, line), max(1, column), 0, source), severity, message, code)


def complaint(output: str) -> str:
    """What a tool that failed has to say, in short."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    first = next((number for number, line in enumerate(lines) if "error" in line.lower()), max(0, len(lines) - 3))
    return shorten(" ".join(lines[first : first + 4]), 300) or "it printed nothing"
