"""Calls, found from the name of what they call."""

from mm_tui.syntax.signatures import arguments_behind
from mm_tui.syntax.tree import Tree

_NOT_POSITIONAL = frozenset({"keyword_argument", "dictionary_splat"})
_SPREADS = frozenset({"list_splat", "spread_element", "variadic_argument", "parameter_pack_expansion"})
MANY = 1 << 30


def is_called(tree: Tree, end: int) -> bool:
    """Whether the name that ends there is called."""
    return arguments_behind(tree, end) is not None or tree.text.startswith("(", end)


def positional_arguments(tree: Tree, end: int) -> int | None:
    """How many the call of the name that ends there has: `MANY` with a spread, and None if it is no call."""
    if not (arguments := arguments_behind(tree, end)):
        return None
    if arguments.type == "generator_expression":
        return 1
    if arguments.type == "token_tree":  # inside a Rust macro
        return sum(child.type == "," for child in arguments.children) + (arguments.child_count > 2)
    kinds = [child.type for child in arguments.named_children if child.type not in tree.language.comments]
    return MANY if _SPREADS.intersection(kinds) else sum(kind not in _NOT_POSITIONAL for kind in kinds)
