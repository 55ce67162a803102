"""Whether an expression can be moved, repeated or dropped. What is not known to be harmless counts as an effect."""

from itertools import pairwise

lazy from tree_sitter import Node

from mm_tui.syntax.declarations import is_name
from mm_tui.syntax.tree import Tree, descendants

_EFFECTS = frozenset(
    """call call_expression method_invocation new_expression object_creation_expression macro_invocation await
    await_expression yield yield_expression named_expression assignment_expression augmented_assignment_expression
    compound_assignment_expr update_expression try_expression delete_expression co_await_expression ERROR""".split()
)
_HARMLESS_FUNCTIONS = frozenset("len cap isinstance abs bool int float str repr type range sizeof strlen".split())
_ACCESSES = frozenset(
    """attribute subscript member_expression subscript_expression selector_expression index_expression field_expression
    field_access array_access pointer_expression""".split()
)
_NEW_OBJECTS = frozenset(
    """list dictionary set list_comprehension dictionary_comprehension set_comprehension generator_expression array
    object composite_literal array_creation_expression regex""".split()
)
_CONDITIONAL = frozenset(
    """conditional_expression ternary_expression list_comprehension dictionary_comprehension set_comprehension
    generator_expression elif_clause else_clause match_arm""".split()
)
_LOOPS = frozenset(
    "while_statement for_statement do_statement while_expression for_in_statement loop_expression".split()
)
_BLOCKS = frozenset(
    """block module program source_file statement_block statement_list compound_statement translation_unit
    constructor_body switch_case switch_default case_statement expression_case default_case type_case
    switch_block_statement_group""".split()
)


def has_effects(tree: Tree, node: Node) -> bool:
    closures = tree.language.closures
    return node.type not in closures and any(_is_effect(tree, part) for part in descendants(node, closures))


def makes_an_object(node: Node) -> bool:
    """Each evaluation gives another one, which can be changed."""
    return any(part.type in _NEW_OBJECTS for part in descendants(node))


def reads_members(node: Node) -> bool:
    return any(part.type in _ACCESSES for part in descendants(node))


def free_names(tree: Tree, node: Node) -> list[Node]:
    """The names in it that are neither members nor the names of keyword arguments."""
    return [part for part in descendants(node) if is_name(part) and not _is_member_or_label(tree, part)]


def order_matters(tree: Tree, one: Node, other: Node) -> bool:
    pairs = ((one, other), (other, one))
    return any(has_effects(tree, first) and _can_notice(tree, second, first) for first, second in pairs)


def statement_around(tree: Tree, node: Node) -> Node:
    nodes = [above for above in tree.around(node.start_byte) if above.end_byte >= node.end_byte]
    return next((child for child, parent in pairwise(nodes) if is_block(parent)), nodes[-1])


def is_block(node: Node) -> bool:
    return node.type in _BLOCKS


def runs_first(tree: Tree, node: Node, value: Node) -> bool:
    """Whether `value`, standing at `node`, is the same as when it runs just before the statement."""
    statement = statement_around(tree, node)
    child = node
    while child != statement and (parent := child.parent):
        operator = parent.child_by_field_name("operator")
        may_skip = operator and operator.type in ("and", "or", "&&", "||", "??") and child != parent.children[0]
        repeats = parent.type in _LOOPS and child != parent.child_by_field_name("right")
        is_a_branch = child in map(parent.child_by_field_name, ("consequence", "alternative", "body"))
        if may_skip or repeats or is_a_branch or parent.type in _CONDITIONAL | tree.language.closures:
            return False
        child = parent
    is_assignment = (assigned := _assigned_part(statement)) and assigned.end_byte <= node.start_byte
    start = assigned.end_byte if assigned and is_assignment else statement.start_byte
    earlier = [part for part in descendants(statement) if start <= part.start_byte and part.end_byte <= node.start_byte]
    return not any(order_matters(tree, part, value) for part in earlier if _is_effect(tree, part))


def _assigned_part(statement: Node) -> Node | None:
    inner = statement.named_children[0] if statement.type == "expression_statement" else statement
    return inner.child_by_field_name("left") if inner.type == "assignment" else None


def _is_effect(tree: Tree, node: Node) -> bool:
    if node.type == "unary_expression":
        return tree.spelling(node).startswith(("<-", "delete "))
    function = node.child_by_field_name("function")
    return node.type in _EFFECTS and not (function and tree.spelling(function) in _HARMLESS_FUNCTIONS)


def _can_notice(tree: Tree, reader: Node, writer: Node) -> bool:
    """A parameter that the writer does not name is out of its reach, and so is a constant."""
    if reader.type in tree.language.closures:
        return False
    if any(part.type in _ACCESSES | _EFFECTS for part in descendants(reader)):
        return True
    names = {tree.spelling(name) for name in free_names(tree, reader)}
    function = tree.enclosing(reader.start_byte, tree.language.functions)
    body = function.child_by_field_name("body") if function else None
    header = (part for part in descendants(function) if part.end_byte <= body.start_byte) if function and body else ()
    own = {tree.spelling(part) for part in header if is_name(part)}
    written = {tree.spelling(name) for name in free_names(tree, writer)}
    return any(not name.isupper() and (name not in own or name in written) for name in names)


def _is_member_or_label(tree: Tree, name: Node) -> bool:
    if name.type in ("property_identifier", "field_identifier") or not (parent := name.parent):
        return True
    if parent.type == "keyword_argument":
        return name == parent.child_by_field_name("name")
    is_spread = tree.text.endswith("...", 0, name.start_byte)
    return bool(name.prev_sibling and name.prev_sibling.type in (".", "::", "->")) and not is_spread
