"""Follows a change through inferred types: a function that returns `load()` changes with it, and so may its users.

The server says whether a declaration changed: its hover differs between the two states of the files.
"""

import re
from collections.abc import Callable, Sequence, Set

from mm_tui.lsp.connection import Json, Refusal
from mm_tui.lsp.inquiry import Inquiry, each
from mm_tui.lsp.outline import enclosing, outline
from mm_tui.lsp.source import Source, Span
from mm_tui.values.changes import FileChange
from mm_tui.values.code import Location, Symbol
from mm_tui.workspace.diff import hunks, line_map

MAX_DECLARATIONS = 1000
_ATTRIBUTE = re.compile(r"\s*(?:self|this)\.(\w+)\s*=")
_STATEMENT = re.compile(r"(?:lazy +)?(?:from|import)\b|[\w.]+\(")
_HEADER = re.compile(r".*?(?:[:{][ \t\r]*$|=>)", re.DOTALL | re.MULTILINE)
_DECLARED_RESULT = re.compile(r"\)[ \t]*(?:->|:)[ \t]*[^\s=][^=\n]*[:{][ \t\r]*\Z")
type Shapes = dict[Location, Json]


class Inference:
    """Declarations go by the place of their name before the change."""

    def __init__(self, inquiry: Inquiry, files: Sequence[FileChange]) -> None:
        self._inquiry = inquiry
        self._files = [f for f in files if f.before and f.after and inquiry.pool.entry_for(f.path).infers_types]
        self._lines = {file.path: line_map(file) for file in self._files}
        self._edited: Shapes = {}

    async def note_before(self) -> None:
        """Call this while the servers see the old text."""
        edited: set[Location] = set()
        for file in self._files:
            symbols = await self._outline(file.path)
            for hunk in hunks(file):
                for line in range(hunk.first_line + bool(hunk.old), hunk.first_line + max(1, len(hunk.old)) + 1):
                    edited.update(symbol.location for symbol in enclosing(symbols, line)[-1:])
        # One whose own line is edited counts as changed, whatever the server says.
        self._edited = dict.fromkeys(edited) | await self._shapes(sorted(filter(self._moved, edited)), after=False)

    async def users(self, direct: Set[str], lay_before: Callable[[], None], lay_after: Callable[[], None]) -> set[str]:
        """The files that name a declaration whose type changes although its text does not.

        `direct` are the files that use what was edited.
        """
        found: set[str] = set()
        seen, changed = set(self._edited), await self._differing(self._edited)
        while changed:
            lay_before()
            uses = [use for place in changed for use in await self._uses(place, direct)]
            found.update(use.path for use in uses)
            carried = await each(filter(self._may_be_carried, uses), self._carriers)
            carriers = sorted({*places for places in carried} - seen)
            seen.update(carriers)
            if len(seen) > MAX_DECLARATIONS:
                self._inquiry.doubt("the files that the change reaches only through inferred types, which are too many")
                break
            if not (before := await self._shapes(carriers, after=False)):
                break
            lay_after()
            changed = await self._differing(before)
        return found

    async def _differing(self, before: Shapes) -> list[Location]:
        after = await self._shapes([place for place in before if self._moved(place)], after=True)
        return [place for place, shape in before.items() if place not in after or after[place] != shape]

    def _moved(self, place: Location) -> Location | None:
        """Where the name stands afterwards, if its line stays as it is."""
        if place.path not in self._lines:
            return place
        moved, changed = self._lines[place.path]
        line = moved.get(place.line - 1)
        return None if line is None or line in changed else Location(place.path, line + 1, place.column, place.length)

    async def _shapes(self, places: Sequence[Location], *, after: bool) -> Shapes:
        async def shape(place: Location) -> Json:
            span = self._inquiry.source(place.path).span_at((after and self._moved(place)) or place)
            try:
                return (await self._inquiry.ask_at(span, "textDocument/hover") or {}).get("contents")
            except Refusal:
                return None

        return dict(zip(places, await each(places, shape), strict=True))

    async def _outline(self, path: str) -> list[Symbol]:
        try:
            return await outline(self._inquiry, path)
        except Refusal:  # the check of that file says so
            return []

    async def _uses(self, place: Location, direct: Set[str]) -> list[Span]:
        inquiry, name = self._inquiry, place.source[place.column - 1 :][: place.length]
        if not name.isidentifier():
            return []
        is_edited = place in self._edited
        paths = direct if is_edited else filter(inquiry.pool.may_read, await inquiry.files_with(name, like=place.path))
        return [*source.in_code(name) for source in map(inquiry.shelf.source, paths) if source]

    def _may_be_carried(self, use: Span) -> bool:
        """Not if its line is an import or a call at the top level."""
        content = self._inquiry.source(use.path).content
        return not _STATEMENT.match(content, content.rfind("\n", 0, use.start) + 1)

    async def _carriers(self, use: Span) -> list[Location]:
        """The declarations whose type may be inferred from this use."""
        source = self._inquiry.source(use.path)
        number = source.position(use.start)[0]
        if attribute := _ATTRIBUTE.match(source.line(number)):
            return [source.location(Span(use.path, *(source.line_starts[number] + n for n in attribute.span(1))))]
        innermost = enclosing(await self._outline(use.path), number + 1)[-1:]
        return [symbol.location for symbol in innermost if not _declares_its_result(source, symbol)]


def _declares_its_result(source: Source, symbol: Symbol) -> bool:
    header = _HEADER.match(source.content, source.span_at(symbol.location).end, source.offset(symbol.last_line, 0))
    return bool(header and _DECLARED_RESULT.search(header[0]))
