"""The text that a definition takes up, for deleting or moving it."""

import re

lazy from tree_sitter import Node

from mm_tui.lsp.client.source import Source, Span
from mm_tui.syntax.declarations import Declaration
from mm_tui.syntax.editing import with_attachments, without_item, without_statement
from mm_tui.syntax.effects import free_names
from mm_tui.syntax.tree import Range, Tree, parse_as
from mm_tui.values.errors import ToolError

_MACRO_AHEAD = re.compile(r"^[A-Z_]+\([\w *]+\)\s*\Z", re.MULTILINE)
_PARAMETERS_BEHIND = re.compile(r"\s*\([^;{}#]*\)\s*;")
_GROUPS = frozenset({"type_declaration", "const_declaration", "var_declaration", "var_spec_list"})
_LIST_ITEMS = frozenset({"enumerator", "enum_constant", "enum_variant", "enum_assignment"})


def declaration_at(source: Source, name: Span) -> Declaration:
    if prototype := _prototype_behind_a_macro(source, name):
        return Declaration(source.spelling(name), "", (name.start, name.end), prototype, "", (), has_body=False)
    if not (own := next((it for it in source.declarations if it.place == name[1:]), None)):
        raise ToolError(f"{source.spelling(name)} at {source.location(name)} is not a definition of its own")
    inside = (it for it in source.declarations if it != own and it.whole == own.whole and it.name != own.name)
    if other := next(inside, None):
        raise ToolError(
            f"{own.name} is declared together with {other.name} at {source.location(name)}; split them first"
        )
    return own


def node_of(tree: Tree, declaration: Declaration) -> Node:
    """In Go, with the keyword ahead of it, unless it is one of a group."""
    node = tree.node_at(*declaration.whole) or tree.around(declaration.whole[0])[0]
    while (parent := node.parent) and parent.type in _GROUPS and parent.named_child_count == 1:
        node = parent
    return node


def extent_of(source: Source, name: Span) -> Range:
    """With its comments and decorators."""
    if prototype := _prototype_behind_a_macro(source, name):
        return with_attachments(source.tree, prototype)
    return with_attachments(source.tree, node_of(source.tree, declaration_at(source, name)).byte_range)


def _prototype_behind_a_macro(source: Source, name: Span) -> Range | None:
    """The grammars cannot read `EXPORT(int) f(void);`, in which many C libraries declare all their functions."""
    if not name.path.endswith((".h", ".hpp")) or any(it.place == name[1:] for it in source.declarations):
        return None
    head = _MACRO_AHEAD.search(source.content, max(0, name.start - 200), name.start)
    tail = _PARAMETERS_BEHIND.match(source.content, name.end)
    return (head.start(), tail.end()) if head and tail else None


def names_within(tree: Tree, extents: list[Range]) -> list[Node]:
    found = []
    for start, end in extents:
        around = tree.root.descendant_for_byte_range(start, end) if tree.root else None
        parts = [part for part in around.children if part.start_byte < end and start < part.end_byte] if around else []
        found += [name for part in parts for name in free_names(tree, part) if start <= name.start_byte < end]
    return found


def without_definitions(tree: Tree, extents: list[Range]) -> Tree:
    for start, end in sorted(set(extents), reverse=True):
        is_listed = any(node.type in _LIST_ITEMS and node.start_byte >= start for node in tree.around(end - 1))
        is_listed |= tree.text[end:].lstrip(" ").startswith(",")
        tree = parse_as(tree.language, (without_item if is_listed else without_statement)(tree, start, end))
    return tree
