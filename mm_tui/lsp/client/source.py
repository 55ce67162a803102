"""A source file as a language server sees it. Only UTF-16 positions are offered, since every server has them."""

import re
from functools import cached_property
from typing import NamedTuple

lazy from lsprotocol import types

from mm_tui.syntax.declarations import Declaration, declarations
from mm_tui.syntax.languages import language_of
from mm_tui.syntax.tree import Tree, parse
from mm_tui.values.code import Location
from mm_tui.workspace.sources import word_pattern
from mm_tui.workspace.text import BOM, Text

# Servers disagree on whether these end a line or take a column, so they are sent as something plain of the same length.
_DISPUTED = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
_LONE_RETURN = re.compile("\r(?!\n)")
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
        self._sorted_words: dict[str, tuple[list[Span], list[Span]]] = {}

    @cached_property
    def for_server(self) -> str:
        return as_sent(self.content.removeprefix(BOM))

    @property
    def is_disputed(self) -> bool:
        """Whether positions in this file can be trusted only while it is open."""
        return self.for_server != self.content

    def protocol_position(self, offset: int) -> types.Position:
        line, column = self.position(offset)
        ahead = self.line(line)[:column]
        return types.Position(line, column if ahead.isascii() else column + sum(c > "\uffff" for c in ahead))

    def protocol_range(self, start: int, end: int) -> types.Range:
        return types.Range(self.protocol_position(start), self.protocol_position(end))

    def offset_of(self, position: types.Position) -> int:
        line, units = position.line, position.character
        if not self.content.isascii() and not (text := self.line(line)).isascii():
            units = len(text.encode("utf-16-le", "replace")[: 2 * units].decode("utf-16-le", "replace"))
        return self.offset(line, units)

    def span_of(self, protocol_range: types.Range) -> Span:
        start, end = self.offset_of(protocol_range.start), self.offset_of(protocol_range.end)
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
        offset += self.content.startswith("#", offset)  # a private name of JavaScript
        line, column = self.position(offset)
        words = re.finditer(r"[\w$]+", self.line(line))
        word = next((word for word in words if word.start() <= column <= word.end()), None)
        return word and Span(self.path, offset - column + word.start(), offset - column + word.end())

    def follows_dot(self, span: Span) -> bool:
        return self.content.endswith((".", "::", "->"), 0, span.start)

    @property
    def tree(self) -> Tree:
        """It is not kept, since a tree takes many times the memory of its text."""
        return parse(self.path, self.content)

    @cached_property
    def declarations(self) -> list[Declaration]:
        return declarations(self.tree)

    def is_keyword(self, span: Span) -> bool:
        return self.tree.is_keyword(span.start, span.end)

    def occurrences(self, word: str) -> list[Span]:
        """Wherever the word stands by itself, which takes no parsing."""
        text, spans = (
            self.content,
            (Span(self.path, *match.span()) for match in word_pattern(word).finditer(self.content)),
        )
        if "$" not in text or not language_of(self.path).dollar_is_letter:
            return list(spans)
        return [span for span in spans if not (text.endswith("$", 0, span.start) or text.startswith("$", span.end))]

    def in_code(self, word: str) -> list[Span]:
        return self._sorted_out(word)[0]

    def in_prose(self, word: str) -> list[Span]:
        """In comments and strings."""
        return self._sorted_out(word)[1]

    def _sorted_out(self, word: str) -> tuple[list[Span], list[Span]]:
        if word not in self._sorted_words:
            code, prose = self._sorted_words[word] = [], []
            spans = self.occurrences(word)
            tree = self.tree if spans else None
            for span in spans:
                (code if tree and tree.is_code(span.start) else prose).append(span)
        return self._sorted_words[word]
