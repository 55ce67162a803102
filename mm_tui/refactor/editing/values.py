"""The value of a variable, and whether it is the same when it is worked out at each use."""

lazy from tree_sitter import Node

from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import scope_of
from mm_tui.refactor.editing.outcome import Objections
from mm_tui.syntax.declarations import is_name, names_in
from mm_tui.syntax.effects import free_names, has_effects, makes_an_object, reads_members, runs_first, statement_around
from mm_tui.syntax.tree import Tree, descendants

_WRITING = frozenset({"as_pattern_target", "delete_statement", "global_statement", "nonlocal_statement"})
_UPDATES = frozenset({"update_expression", "inc_statement", "dec_statement"})
_CALLS = frozenset({"call", "call_expression", "method_invocation", "macro_invocation"})
_DECLARING = ("parameters", "parameter_list", "assignment", "declarator", "declaration", "_spec")
_LOOPS = frozenset(
    {"for_statement", "while_statement", "for_in_statement", "for_expression", "while_expression", "loop_expression"}
)


def value_of_variable(source: Source, name: Span) -> Node | None:
    """None unless that one name is given one expression there."""
    own, holder = source.tree.around(name.start)[:2]
    if holder.type == "expression_list" and holder.named_child_count == 1 and holder.parent:
        own, holder = holder, holder.parent
    is_named = own in map(holder.child_by_field_name, ("name", "left", "pattern", "declarator"))
    value = holder.child_by_field_name("value") or holder.child_by_field_name("right")
    is_plain = holder.type.endswith(("assignment", "declarator", "declaration", "_spec", "_item"))
    if not (value and is_named and is_plain) or holder.type.startswith("augmented") or value.type == "assignment":
        return None
    return value.named_children[0] if value.type == "expression_list" and value.named_child_count == 1 else value


def is_written(tree: Tree, start: int, end: int) -> bool:
    """Whether the name there gets a value, or a part of its value is replaced."""
    for node in tree.around(start)[1:6]:
        left = node.child_by_field_name("left") or (node.child_by_field_name("name") if "named_" in node.type else None)
        assigns = "assignment" in node.type or node.type.startswith(("for_", "named_expr", "short_var", "range_clause"))
        if node.type in _WRITING | _UPDATES or (assigns and left and left.start_byte <= start and end <= left.end_byte):
            return True
    return False


def object_to_moving(analysis: Analysis, source: Source, value: Node, uses: list[Span], objections: Objections) -> None:
    tree = source.tree
    written = (span for span in uses if is_written(analysis.source(span.path).tree, span.start, span.end))
    objections.add_at("it is changed at", *written)
    statement, first = statement_around(tree, value), uses[0]
    use = tree.node_at(first.start, first.end) if first.path == source.path else None
    following = statement.next_named_sibling
    while following and following.type in tree.language.comments:
        following = following.next_named_sibling
    is_next = use and len(uses) == 1 and statement_around(tree, use) == following and runs_first(tree, use, value)
    if is_next:
        return
    if has_effects(tree, value):
        objections.add_at("its value may have side effects, and would be worked out at another time, at", *uses)
    elif makes_an_object(value):
        objections.add_at("each use would get an object of its own, at", *uses)
    scope = scope_of(analysis, Span(source.path, *value.byte_range))
    end = max(_end_of_reach(tree, span, value) if span.path == source.path else scope.end for span in uses)
    if _reads_shared_state(tree, value) and (effect := _first_effect(tree, value.end_byte, min(end, scope.end))):
        objections.add_at(
            "what it reads may have changed by the time of a use, at", Span(source.path, *effect.byte_range)
        )
        return
    for name in {tree.spelling(node) for node in free_names(tree, value)}:
        later = (it for it in source.in_code(name) if value.end_byte <= it.start < min(end, scope.end))
        later = (it for it in later if not tree.enclosing(it.start, {"type_annotation", "type_arguments"}))
        changed = [it for it in later if not source.follows_dot(it) and _may_change(tree, it, value)]
        objections.add_at(f"{name} may have changed by the time of a use, at", *changed)


def _reads_shared_state(tree: Tree, value: Node) -> bool:
    """A member or a global, which any call can change. In Java and C++ a member needs no `this`."""
    function = tree.enclosing(value.start_byte, tree.language.functions)
    earlier = [node for node in descendants(function) if node.end_byte <= value.start_byte] if function else []
    local = {tree.spelling(name) for node in earlier if node.type.endswith(_DECLARING) for name in _declared_by(node)}
    names = {tree.spelling(node) for node in free_names(tree, value) if not tree.text.startswith("(", node.end_byte)}
    return reads_members(value) or any(name not in local and not name.isupper() for name in names)


def _declared_by(node: Node) -> list[Node]:
    holder = node if "parameter" in node.type else node.child_by_field_name("left")
    if holder and holder.type.endswith(("parameters", "_list")):
        return [part for part in descendants(holder) if is_name(part)]
    return list(names_in(node))


def _first_effect(tree: Tree, start: int, end: int) -> Node | None:
    """The first call or assignment to a member that lies wholly in the range."""
    holder = tree.root.descendant_for_byte_range(start, end) if tree.root and start < end else None
    for node in descendants(holder) if holder else ():
        if "assignment" in node.type or node.type in _UPDATES:
            is_effect = reads_members(node.child_by_field_name("left") or node)
        else:
            is_effect = node.type in _CALLS and has_effects(tree, node)
        if is_effect and start <= node.start_byte and node.end_byte <= end:
            return node
    return None


def _may_change(tree: Tree, span: Span, value: Node) -> bool:
    if is_written(tree, span.start, span.end):
        return True
    is_deep = reads_members(value) or any(node.type.startswith("call") for node in descendants(value))
    call = tree.enclosing(span.start, {"call", "call_expression", "method_invocation"})
    return is_deep and bool(call and has_effects(tree, call))


def _end_of_reach(tree: Tree, use: Span, value: Node) -> int:
    """A loop or a closure around the use may run it after what follows it."""
    around = [node for node in tree.around(use.start) if node.start_byte > value.start_byte]
    if any(node.type in tree.language.closures | tree.language.functions for node in around):
        return len(tree.text)
    return max((node.end_byte for node in around if node.type in _LOOPS), default=use.start)
