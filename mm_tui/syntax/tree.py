"""A parsed file, addressed by the offsets of its characters.

The grammars lag the languages, so an error node is ordinary. What stands in one counts as code.
"""

import re
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import accumulate

lazy from tree_sitter import Node, Parser

from mm_tui.syntax.language import Language
from mm_tui.syntax.languages import language_of

type Range = tuple[int, int]
_BEYOND_ASCII = re.compile("[^\x00-\x7f]")
_DIRECTIVE = re.compile(r"#[ \t]*(if|endif)")
_LONE_RETURN = re.compile(b"\r(?!\n)")


def parse(path: str, text: str) -> Tree:
    return parse_as(language_of(path), text)


@lru_cache(maxsize=64)
def parse_as(language: Language, text: str) -> Tree:
    return Tree(language, text)


class Tree:
    def __init__(self, language: Language, text: str) -> None:
        self.language, self.text = language, text
        grammar = language.compiled
        self.root = Parser(grammar).parse(_one_byte_each(language, text)).root_node if grammar else None

    def spelling(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def around(self, offset: int) -> list[Node]:
        """The nodes that hold that character, the innermost first."""
        if not self.root or not (leaf := self.root.descendant_for_byte_range(offset, offset + 1)):
            return []
        nodes = [self.root]
        while nodes[-1] != leaf and (child := nodes[-1].child_with_descendant(leaf)):  # `parent` starts at the root too
            nodes.append(child)
        return nodes[::-1]

    def node_at(self, start: int, end: int) -> Node | None:
        """The innermost named node that takes up exactly that range."""
        return next((node for node in self.around(start) if node.byte_range == (start, end) and node.is_named), None)

    def enclosing(self, offset: int, types: Set[str]) -> Node | None:
        return next((node for node in self.around(offset) if node.type in types and node.is_named), None)

    def is_code(self, offset: int) -> bool:
        """As opposed to a comment or a string."""
        language = self.language
        node = self.enclosing(offset, language.comments | language.strings | language.holes | language.unparsed)
        if node and node.type in language.unparsed and node.start_byte:
            return parse_as(language, self.spelling(node)).is_code(offset - node.start_byte)
        return not node or node.type not in language.comments | language.strings

    def prose_around(self, offset: int) -> Range | None:
        """The outermost comment or string that holds that character."""
        kinds = self.language.comments | self.language.strings
        nodes = [node for node in self.around(offset) if node.type in kinds and node.is_named]
        return (nodes[-1].start_byte, nodes[-1].end_byte) if nodes else None

    def is_understood(self, offset: int) -> bool:
        """Whether the grammar can tell what stands there."""
        nodes = self.around(offset)
        return bool(nodes) and not any(node.is_error or node.type == "token_tree" for node in nodes)

    def is_keyword(self, start: int, end: int) -> bool:
        """A member may be named like a keyword, as in `task.do()`, and a soft keyword may be a name."""
        nodes = self.around(start)
        if not nodes or self.text[start:end] in self.language.built_in:
            return False
        if nodes[0].type in self.language.constants or not nodes[0].is_named:
            is_parsed_as_a_name = len(nodes) > 1 and nodes[1].type.endswith("identifier")
            return not is_parsed_as_a_name or self.text[start:end] in self.language.keywords
        is_member = self.text.endswith((".", "::", "->", "#"), 0, start) or "property" in nodes[0].type
        return self.text[start:end] in self.language.keywords and not is_member

    def is_in_import(self, offset: int) -> bool:
        return bool(self.enclosing(offset, self.language.imports)) or self._is_in_reexport(offset)

    def is_in_module_path(self, offset: int) -> bool:
        """There a word names a file."""
        if not (string := self.enclosing(offset, self.language.strings)):
            return False
        is_loaded = self.text.endswith(("require(", "import("), 0, string.start_byte)
        return is_loaded or self.is_in_import(offset)

    def is_conditional(self, offset: int) -> bool:
        """Whether a build, or a run, may leave that code out. An include guard does not count."""
        return bool(self.branch_around(offset))

    def branch_around(self, offset: int) -> Node | None:
        for node in self.around(offset):
            if node.type in self.language.switches and not (
                self._is_include_guard(node) or self._has_ended(node, offset)
            ):
                return node
            attributes = [child for child in node.children[:20] if child.type == "inner_attribute_item"]
            if any(map(self._is_switch_attribute, (*self._attributes_of(node), *attributes))):
                return node
        return None

    def _is_in_reexport(self, offset: int) -> bool:
        export = self.enclosing(offset, {"export_statement"})
        return bool(export and export.child_by_field_name("source"))

    def _has_ended(self, node: Node, offset: int) -> bool:
        """With `extern "C" {` inside it, a branch seems to the grammar to last until that brace is closed."""
        if node.type not in ("preproc_if", "preproc_ifdef"):
            return False
        steps = (-1 if it[1] == "endif" else 1 for it in _DIRECTIVE.finditer(self.text, node.start_byte, offset))
        return 0 in accumulate(steps)

    def _is_include_guard(self, node: Node) -> bool:
        if node.type != "preproc_ifdef":
            return False
        name, *rest = node.named_children[:3]
        definitions = (child.child_by_field_name("name") for child in rest if child.type == "preproc_def")
        return any(defined and self.spelling(defined) == self.spelling(name) for defined in definitions)

    def _attributes_of(self, node: Node) -> Iterator[Node]:
        earlier = node.prev_named_sibling
        while earlier and earlier.type in self.language.decorators | self.language.comments:
            yield earlier
            earlier = earlier.prev_named_sibling

    def _is_switch_attribute(self, node: Node) -> bool:
        """Rust's tests are always compiled for a verdict."""
        spelling = "".join(self.spelling(node).split()).replace("#![", "#[")
        return spelling.startswith("#[cfg(") and spelling != "#[cfg(test)]"


def descendants(node: Node, skipped: Set[str] = frozenset()) -> Iterator[Node]:
    """In the order of the file, without what lies inside nodes of the `skipped` types."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed([child for child in node.named_children if child.type not in skipped])


def _one_byte_each(language: Language, text: str) -> bytes:
    """So that the parser's offsets are those of the text."""
    if not text.isascii():
        text = _BEYOND_ASCII.sub(lambda match: " " if match[0].isspace() or match[0] == "\ufeff" else "x", text)
    content = _LONE_RETURN.sub(b"\n", text.encode())
    for pattern, replacement in language.respellings.items():
        content = re.sub(pattern, replacement, content)
    return content
