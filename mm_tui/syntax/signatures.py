"""The parameters of a function, and the arguments of a call."""

from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Literal

lazy from tree_sitter import Node

from mm_tui.syntax.declarations import is_name, names_in
from mm_tui.syntax.lists import CommaList
from mm_tui.syntax.tree import Tree, descendants, parse_as

type Kind = Literal["plain", "positional only", "keyword only", "rest", "keyword rest", "marker"]

_QUALIFIED = frozenset({"qualified_identifier", "template_function", "member_expression", "attribute"})
_AROUND_A_FUNCTION = frozenset({"type_annotation", "parenthesized_expression", "parenthesized_type"})
_MARKERS = frozenset({"positional_separator", "keyword_separator"})
_RESTS = frozenset(
    """list_splat_pattern rest_pattern variadic_parameter_declaration variadic_parameter spread_parameter ...""".split()
)
_BETWEEN = frozenset({"type_arguments", "template_argument_list", "optional_chain", "?.", "!", "::"})
_CLOSINGS_TRIED = 200
_LONGEST_LIST = 20_000  # characters, where the grammar has not found its end


@dataclass(frozen=True)
class Parameter:
    name: str
    """Empty if it has none."""
    text: str
    node: Node
    """In Go several may share one, as in `a, b int`."""
    kind: Kind = "plain"
    bare: str = ""
    """The text without its default value."""
    default: str | None = None
    """What a call that leaves it out passes."""

    @property
    def key(self) -> str:
        return self.name or "".join(self.text.split())


def parse_parameters(tree: Tree, text: str) -> CommaList | None:
    """That text as a parameter list in the language of the tree. None if it is none."""
    return _parse_list(tree, tree.language.parameter_template, f"({text})", 0)


def parse_arguments(tree: Tree, text: str) -> CommaList | None:
    return _parse_list(tree, tree.language.call_template, f"({text})", 0)


def parameter_list(tree: Tree, start: int) -> CommaList | None:
    """Of the function whose declaration has its name there."""
    function = function_named_at(tree, start)
    listed = function.child_by_field_name("parameters") if function else None
    return CommaList(tree, listed) if listed and not listed.has_error else None


def function_named_at(tree: Tree, start: int) -> Node | None:
    for child, parent in pairwise(tree.around(start)):
        if parent.type in _QUALIFIED and (child.end_byte == parent.end_byte or parent.type == "template_function"):
            continue
        if child not in map(parent.child_by_field_name, ("name", "declarator", "key", "left", "property")):
            return None
        for candidate in (parent, *map(parent.child_by_field_name, ("value", "right", "type"))):
            while candidate and candidate.type in _AROUND_A_FUNCTION:
                candidate = candidate.named_children[0]
            if candidate and any(map(candidate.child_by_field_name, ("parameters", "parameter"))):
                return candidate
        break
    return None


def parameters_behind(tree: Tree, end: int) -> CommaList | None:
    """For a declaration that the grammar misreads, as it does among macros."""
    return _list_from(tree, tree.language.parameter_template, end)


def argument_list(tree: Tree, end: int) -> CommaList | None:
    """Of the call of the name that ends there. It is also found inside a macro."""
    node = arguments_behind(tree, end)
    if node and node.type != "token_tree" and not node.has_error:
        return CommaList(tree, node)
    return _list_from(tree, tree.language.call_template, node.start_byte if node else end)


def arguments_behind(tree: Tree, end: int) -> Node | None:
    for node in tree.around(end - 1):
        if node.end_byte != end:
            return None
        following = node.next_sibling
        while following and following.type in _BETWEEN:
            end, following = following.end_byte, following.next_sibling
        if following:
            is_list = following.type in ("argument_list", "arguments", "token_tree", "generator_expression")
            return following if is_list and tree.text.startswith("(", following.start_byte) else None
    return None


def parameters(listed: CommaList) -> list[Parameter]:
    tree, found = listed.tree, []
    elements = [node for node in listed.elements if node.type not in tree.language.decorators]
    if [tree.spelling(node) for node in elements] == ["void"]:
        return []
    slash = next((n for n, node in enumerate(elements) if node.type == "positional_separator"), -1)
    kind: Kind = "plain"
    for number, node in enumerate(elements):
        own = _parameters_in(tree, node, "positional only" if number < slash else kind)
        if node.type == "keyword_separator" or (own[0].kind == "rest" and tree.language.has_keyword_arguments):
            kind = "keyword only"
        found += own
    return found


def _parameters_in(tree: Tree, node: Node, kind: Kind) -> list[Parameter]:
    text = tree.spelling(node)
    if node.type in _MARKERS:
        return [Parameter("", text, node, "marker", text)]
    parts = {node.type, *(child.type for child in node.named_children[:1])}
    if parts & _RESTS or "dictionary_splat_pattern" in parts:
        kind = "rest" if parts & _RESTS else "keyword rest"
    names = [tree.spelling(name) for name in _names_of(node)]
    if len(node.children_by_field_name("name")) > 1 and (shared := node.child_by_field_name("type")):
        texts = [f"{name} {tree.spelling(shared)}" for name in names]
        return [Parameter(name, own, node, kind, own) for name, own in zip(names, texts, strict=True)]
    value = node.child_by_field_name("value") or node.child_by_field_name("default_value")
    bare = tree.text[node.start_byte : value.start_byte].rstrip().removesuffix("=").rstrip() if value else text
    default = tree.spelling(value) if value else "undefined" if node.type == "optional_parameter" else None
    return [Parameter(names[0] if len(names) == 1 else "", text, node, kind, bare, default)]


def _names_of(parameter: Node) -> list[Node]:
    if is_name(parameter):
        return [parameter]
    if parameter.type == "self_parameter":
        return [child for child in parameter.children if child.type == "self"]
    if (pattern := parameter.child_by_field_name("pattern")) and pattern.type in ("this", "self"):
        return [pattern]
    if parameter.type in ("typed_parameter", "spread_parameter"):
        part = parameter.named_children[0 if parameter.type == "typed_parameter" else -1]
        return [next(filter(is_name, descendants(part)))]
    return list(names_in(parameter))


def _list_from(tree: Tree, template: str, start: int) -> CommaList | None:
    """The shortest list that begins at the next parenthesis, if only space lies before that."""
    rest = tree.text[start : start + _LONGEST_LIST]
    start, rest = start + len(rest) - len(rest.lstrip()), rest.lstrip()
    ends = (number + 1 for number, character in enumerate(rest) if character == ")") if rest[:1] == "(" else ()
    lists = (_parse_list(tree, template, rest[:end], start) for end in islice(ends, _CLOSINGS_TRIED))
    return next(filter(None, lists), None)


def _parse_list(tree: Tree, template: str, text: str, start: int) -> CommaList | None:
    ahead, _, behind = template.partition("()")
    snippet = parse_as(tree.language, ahead + text + behind)
    if not snippet.root or snippet.root.has_error:
        return None
    node = snippet.node_at(len(ahead), len(ahead) + len(text))
    return CommaList(snippet, node, start - len(ahead)) if node else None
