"""A source file as a language server sees it. Only UTF-16 positions are offered, since every server has them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from mm_tui.lsp.connection import Json
from mm_tui.lsp.syntax import syntax_of
from mm_tui.values.code import Location
from mm_tui.values.errors import ServerError
from mm_tui.workspace.sources import word_pattern
from mm_tui.workspace.text import BOM, Text

# Servers disagree on whether these end a line or take a column, so they are sent as something plain of the same length.
_DISPUTED = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
_LONE_RETURN = re.compile("\r(?!\n)")
_STRING_PREFIX = re.compile(r"[bfrtuBFRLU]{1,2}[\"']")
STAND_IN = "\ufffd"


def as_sent(text: str) -> str:
    text = text if text.isascii() else _DISPUTED.sub(STAND_IN, text)
    return _LONE_RETURN.sub("\n", text) if "\r" in text else text


class Span(NamedTuple):
    path: str
    start: int
    end: int

    def holds(self, other: Span) -> bool:
        return self.path == other.path and self.start <= other.start and other.end <= self.end


class Source(Text):
    def __init__(self, path: str, content: str) -> None:
        super().__init__(content)
        self.path = path
        self._prose_bounds: list[int] = []
        self._occurrences: dict[str, tuple[list[Span], list[Span]]] = {}

    @cached_property
    def for_server(self) -> str:
        return as_sent(self.content.removeprefix(BOM))

    @property
    def is_disputed(self) -> bool:
        """Whether positions in this file can be trusted only while it is open."""
        return self.for_server != self.content

    def protocol_position(self, offset: int) -> Json:
        line, column = self.position(offset)
        ahead = self.line(line)[:column]
        return {"line": line, "character": column if ahead.isascii() else column + sum(c > "\uffff" for c in ahead)}

    def protocol_range(self, start: int, end: int) -> Json:
        return {"start": self.protocol_position(start), "end": self.protocol_position(end)}

    def offset_of(self, position: Json) -> int:
        line, units = int(position["line"]), max(0, int(position["character"]))
        if not self.content.isascii() and not (text := self.line(line)).isascii():
            units = len(text.encode("utf-16-le", "replace")[: 2 * units].decode("utf-16-le", "replace"))
        return self.offset(line, units)

    def span_of(self, protocol_range: Json) -> Span:
        try:
            start, end = self.offset_of(protocol_range["start"]), self.offset_of(protocol_range["end"])
        except LookupError, TypeError, ValueError, OverflowError:
            raise ServerError(f"a place that the server named in {self.path} could not be read") from None
        return Span(self.path, min(start, end), max(start, end))

    def location(self, span: Span, label: str = "") -> Location:
        line, column = self.position(span.start)
        text = self.line(line)
        return Location(self.path, line + 1, column + 1, min(span.end - span.start, len(text) - column), text, label)

    def span_at(self, location: Location) -> Span:
        start = self.offset(location.line - 1, location.column - 1)
        return Span(self.path, start, start + location.length)

    def spelling(self, span: Span) -> str:
        return self.content[span.start : span.end]

    def word_at(self, offset: int) -> Span | None:
        line, column = self.position(offset)
        words = re.finditer(r"[\w$]+", self.line(line))
        word = next((word for word in words if word.start() <= column <= word.end()), None)
        return word and Span(self.path, offset - column + word.start(), offset - column + word.end())

    def follows_dot(self, span: Span) -> bool:
        return self.content.endswith((".", "::", "->"), 0, span.start)

    def is_keyword(self, span: Span) -> bool:
        return syntax_of(self.path).is_keyword_at(self.content, span.start, span.end)

    @cached_property
    def _unread_prose(self) -> Iterator[tuple[int, int]]:
        return syntax_of(self.path).prose_ranges(self.content)

    def is_code(self, offset: int) -> bool:
        """The text is scanned only as far as it is asked about."""
        bounds = self._prose_bounds
        while (not bounds or bounds[-1] <= offset) and (more := next(self._unread_prose, None)):
            bounds += more
        return bisect_right(bounds, offset) % 2 == 0

    def in_code(self, word: str) -> list[Span]:
        return self._find(word)[0]

    def in_prose(self, word: str) -> list[Span]:
        return self._find(word)[1]

    def _find(self, word: str) -> tuple[list[Span], list[Span]]:
        if word not in self._occurrences:
            code, prose = self._occurrences[word] = [], []
            text = self.content
            has_dollars = syntax_of(self.path).dollar_is_letter
            for start, end in (match.span() for match in word_pattern(word).finditer(text)):
                if not self.is_code(start):
                    prose.append(Span(self.path, start, end))
                elif has_dollars and (text.endswith("$", 0, start) or text.startswith("$", end)):
                    continue  # part of a longer name
                elif not (len(word) <= 2 and _STRING_PREFIX.match(text, start)):
                    code.append(Span(self.path, start, end))
        return self._occurrences[word]
