"""What a file declares for others to use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

lazy from tree_sitter import Node

from mm_tui.syntax.tree import Range, Tree, descendants

_NO_BASES = frozenset({"type_arguments", "template_argument_list", "keyword_argument", "arguments"})
_RECEIVERS = ("self", "cls", "this")


@dataclass(frozen=True)
class Declaration:
    name: str
    container: str
    place: Range
    """Of its name."""
    whole: Range
    header: str
    """All that its users depend on: its text without the body or the value, and without layout."""
    parameters: tuple[str, ...] | None
    """The names of those that a call can give by position. None unless it is a function."""
    has_body: bool


def declarations(tree: Tree) -> list[Declaration]:
    language, found = tree.language, []
    waiting: list[tuple[Node, str, Node | None]] = [(tree.root, "", None)] if tree.root else []
    while waiting:
        node, container, wrapper = waiting.pop()
        kind = node.type
        if kind in language.functions or kind in language.variables or kind in language.types:
            own = [_declaration(tree, node, name, container, wrapper or node) for name in names_in(node)]
            found += [each for each in own if each.has_body or not kind.endswith("_specifier")]
            container = own[0].name if own and kind in language.types else _implemented(tree, node) or container
        if kind not in language.functions and kind not in language.closures:
            wrapper = (wrapper or node) if kind in language.wrappers else None
            waiting += [(child, container, wrapper) for child in node.named_children if child.named_child_count]
    return sorted(found, key=lambda declaration: declaration.place)


def base_names(tree: Tree, offset: int) -> list[Range]:
    """Of the class whose name stands there: the last name of each of its bases."""
    owner = tree.enclosing(offset, tree.language.types)
    lists = [child for child in owner.named_children if child.type in tree.language.base_lists] if owner else []
    found = []
    for node in (node for bases in lists for node in descendants(bases, _NO_BASES)):
        is_qualifier = tree.text.startswith((".", "::"), node.end_byte)
        if is_name(node) and not is_qualifier and not _is_in_subscript(tree, node):
            found.append((node.start_byte, node.end_byte))
    return found


def package_of(tree: Tree) -> tuple[str, ...]:
    """The names in a Java file's `package` line."""
    lines = [child for child in tree.root.named_children if child.type == "package_declaration"] if tree.root else []
    nodes = (node for line in lines[:1] for node in descendants(line, tree.language.decorators))
    return tuple(tree.spelling(node) for node in nodes if is_name(node))


def _declaration(tree: Tree, node: Node, name: Node, container: str, whole: Node) -> Declaration:
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    function = value if value and value.type in tree.language.closures else node
    body = function.child_by_field_name("body")
    is_alias = node.type.startswith("type_")
    end = body or (None if is_alias else value)
    header = tree.text[whole.start_byte : end.start_byte if end else node.end_byte]
    if receiver := node.child_by_field_name("receiver"):
        container = next((tree.spelling(n) for n in descendants(receiver) if n.type == "type_identifier"), container)
    elif name.parent and (scope := name.parent.child_by_field_name("scope")):
        container = tree.spelling(scope)
    return Declaration(
        tree.spelling(name),
        container,
        (name.start_byte, name.end_byte),
        (whole.start_byte, whole.end_byte),
        "".join(header.split()),
        _parameters(tree, function),
        bool(body),
    )


def is_name(node: Node) -> bool:
    return node.type.endswith("identifier") and not node.named_child_count


def _is_in_subscript(tree: Tree, node: Node) -> bool:
    subscripts = (above for above in tree.around(node.start_byte) if above.type == "subscript")
    return any(node.start_byte > above.named_children[0].end_byte for above in subscripts)


def _inner(node: Node) -> list[Node]:
    """The parts of a declaration that lead to its name."""
    for field in ("name", "declarator", "left", "pattern"):
        if found := [child for child in node.children_by_field_name(field) if child.is_named]:
            return found
    is_plain_wrapper = node.type.endswith(("_declarator", "_pattern")) or node.type in ("type", "pattern_list")
    return node.named_children if is_plain_wrapper else []


def names_in(node: Node) -> Iterator[Node]:
    waiting = _inner(node)[::-1]
    while waiting:
        if is_name(part := waiting.pop()):
            yield part
        else:
            waiting += reversed(_inner(part))


def _implemented(tree: Tree, node: Node) -> str:
    implemented = node.child_by_field_name("type") if node.type == "impl_item" else None
    return next((tree.spelling(n) for n in descendants(implemented) if is_name(n)), "") if implemented else ""


def _parameters(tree: Tree, function: Node) -> tuple[str, ...] | None:
    part: Node | None = function
    while part and not (listed := part.child_by_field_name("parameters")):
        part = next(iter(_inner(part)), None)
    if not (part and listed):
        return None
    names = []
    for parameter in listed.named_children:
        if tree.spelling(parameter).startswith("*"):  # in Python, the rest go by keyword
            break
        if parameter.type not in (*tree.language.comments, "positional_separator", "self_parameter"):
            first = parameter if is_name(parameter) else None
            if parameter.type == "typed_parameter":
                first = parameter.named_children[0]
            names += [tree.spelling(first)] if first else list(map(tree.spelling, names_in(parameter))) or [""]
    return tuple(names[1:] if names and names[0] in _RECEIVERS else names)


def decorators_of(tree: Tree, offset: int) -> list[str]:
    """The last name of each, as `fixture` is of `@pytest.fixture(scope="module")`. `offset` is at the declared name."""
    nodes = tree.around(offset)
    if len(nodes) < 3 or nodes[1].child_by_field_name("name") != nodes[0]:
        return []
    found = [*child.named_children for child in nodes[1].named_children if child.type == "modifiers"]
    found += nodes[1].children_by_field_name("decorator")
    earlier = nodes[1].prev_named_sibling
    while earlier and earlier.type in tree.language.decorators | tree.language.comments:
        found.append(earlier)
        earlier = earlier.prev_named_sibling
    heads = (tree.spelling(node).partition("(")[0] for node in found if node.type in tree.language.decorators)
    return [re.findall(r"\w+", head.partition("=")[0])[-1] for head in heads]
