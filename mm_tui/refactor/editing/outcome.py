"""What every refactoring comes to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.values.code import Location
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import is_outside
from mm_tui.values.words import first_few
from mm_tui.workspace.retyping import retyped
from mm_tui.workspace.text import usual_ending

_PLACES_NAMED = 5


@dataclass(frozen=True)
class Refactoring:
    change: ChangeSet
    objections: tuple[str, ...] = ()
    """Why it should not be made. A person may overrule these."""
    doubts: tuple[str, ...] = ()
    mentions: tuple[Location, ...] = ()
    """Where the old name stays, in comments, strings and other files."""


class Objections:
    """Each reason stands once, with all its places."""

    def __init__(self, analysis: Analysis, reasons: Iterable[str] = ()) -> None:
        self._analysis = analysis
        self._places: dict[str, set[Location]] = {reason: set() for reason in reasons}

    def add(self, reason: str) -> None:
        self._places.setdefault(reason, set())

    def add_at(self, words: str, *spans: Span) -> None:
        if spans:
            self._places.setdefault(words, set()).update(map(self._analysis.location, spans))

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(f"{words} {first_few(sorted(at), _PLACES_NAMED)}".strip() for words, at in self._places.items())


def change_to(analysis: Analysis, title: str, texts: Mapping[str, str]) -> ChangeSet:
    """Gives the files those texts. Lines that were added get the file's own line ending."""
    files = []
    for path, text in sorted(texts.items()):
        if is_outside(path) and path not in analysis.files.stamps:
            raise ToolError(f"this would change {path}, which lies outside the project")
        before = analysis.snapshot.read(path)
        files.append(FileChange(path, before, retyped(before, text, usual_ending(before)) if before else text))
    return ChangeSet(title, tuple(file for file in files if file.has_effect))
