"""Comma-separated lists, such as parameters and arguments, rewritten with their layout and comments."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

lazy from tree_sitter import Node

from mm_tui.syntax.tree import Range, Tree


@dataclass(frozen=True)
class Item:
    text: str
    above: str = ""
    """The comments ahead of it, with the space that follows them."""
    beside: str = ""
    """The comments behind it on its line, with the space ahead of them."""
    ends_line: bool = False
    """Nothing can follow `beside` on that line."""


@dataclass(frozen=True)
class CommaList:
    """`node` is part of `tree`, which may hold only a piece of the file. `shift` turns its offsets into the file's."""

    tree: Tree
    node: Node
    shift: int = 0

    @property
    def elements(self) -> list[Node]:
        skipped = self.tree.language.comments | {"(", ")", ",", "line_continuation"}
        return [child for child in self.node.children if child.type not in skipped]

    @property
    def range(self) -> Range:
        return self.range_of(self.node)

    def range_of(self, node: Node) -> Range:
        return node.start_byte + self.shift, node.end_byte + self.shift

    def item(self, element: Node, text: str) -> Item:
        """That text, with the comments of the element."""
        above, beside = self._comments_of(element)
        source = self.tree.text
        return Item(
            text,
            source[above[0].start_byte : element.start_byte] if above else "",
            "".join(source[self._space_before(each.start_byte) : each.end_byte].rstrip() for each in beside),
            any(not source.startswith("/*", each.start_byte) for each in beside),
        )

    def rewritten(self, items: Sequence[Item]) -> str:
        """The list with its parentheses. The first item takes the place of the first element, and so on."""
        source, elements = self.tree.text, self.elements
        gaps = [self._gap_before(element) for element in elements]
        has_last_comma = bool(elements) and any(
            child.type == "," and child.start_byte >= elements[-1].end_byte for child in self.node.children
        )
        further = gaps[-1] if len(gaps) > 1 or (gaps and "\n" in gaps[0]) else " "
        new_line = next((gap for gap in gaps if "\n" in gap), "\n")
        text, must_break = "(", False
        for number, item in enumerate(items):
            gap = gaps[number] if number < len(gaps) else further if number else ""
            text += (new_line if must_break and "\n" not in gap else gap) + item.above + item.text
            comma = "," if number < len(items) - 1 or has_last_comma else ""
            text += comma + item.beside if item.ends_line else item.beside + comma
            must_break = item.ends_line
        tail = source[self._end_of_elements() : self.node.end_byte - 1]
        if not items and not tail.strip():
            return "()"
        return text + (new_line if must_break and "\n" not in tail else "") + tail + ")"

    def _comments_of(self, element: Node) -> tuple[list[Node], list[Node]]:
        owned = [comment for comment, owner in self._owners() if owner == element]
        return (
            [comment for comment in owned if comment.start_byte < element.start_byte],
            [comment for comment in owned if comment.start_byte > element.start_byte],
        )

    def _owners(self) -> list[tuple[Node, Node | None]]:
        """A comment belongs to the element ahead of it on its line, unless it stands right before the next."""
        found: list[tuple[Node, Node | None]] = []
        comments = [child for child in self.node.children if child.type in self.tree.language.comments]
        for earlier, later in pairwise([None, *self.elements, None]) if comments else ():
            start = earlier.end_byte if earlier else self.node.start_byte
            end = later.start_byte if later else self.node.end_byte
            for comment in (each for each in comments if start <= each.start_byte < end):
                ahead, behind = self.tree.text[start : comment.start_byte], self.tree.text[comment.start_byte : end]
                introduces_next = later and "," in ahead and "\n" not in behind
                found.append((comment, earlier if earlier and "\n" not in ahead and not introduces_next else later))
        return found

    def _gap_before(self, element: Node) -> str:
        start = min(node.start_byte for node in (element, *self._comments_of(element)[0]))
        return self.tree.text[self._space_before(start) : start]

    def _space_before(self, offset: int) -> int:
        while self.tree.text[offset - 1] in " \t\r\n\\":
            offset -= 1
        return offset

    def _end_of_elements(self) -> int:
        loose = [comment for comment, owner in self._owners() if not owner]
        return self._space_before(loose[0].start_byte if loose else self.node.end_byte - 1)
