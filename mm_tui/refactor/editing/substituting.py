"""Inlines variables of Python and TypeScript, and Python functions that return one expression. Few servers do."""

import builtins
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

lazy from tree_sitter import Node

from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target, scope_of
from mm_tui.lsp.navigate.overrides import overrides_of
from mm_tui.lsp.navigate.places import leads_of_each
from mm_tui.lsp.navigate.uses import Uses
from mm_tui.refactor.editing.arguments import Unmappable, bind, value_of
from mm_tui.refactor.editing.modules import PythonModules, Wanted
from mm_tui.refactor.editing.outcome import Objections
from mm_tui.refactor.editing.parameters import header_at
from mm_tui.refactor.editing.values import is_written
from mm_tui.syntax.declarations import declarations, decorators_of
from mm_tui.syntax.editing import parenthesized, with_attachments, without_statement
from mm_tui.syntax.effects import free_names, has_effects, makes_an_object, runs_first, statement_around
from mm_tui.syntax.imports import bindings, without_unused
from mm_tui.syntax.signatures import argument_list, function_named_at
from mm_tui.syntax.tree import Range, descendants, parse
from mm_tui.values.changes import Edit, edited
from mm_tui.values.errors import ToolError

type Substitute = Callable[[Source, Span, Callable[[Node], str]], tuple[Range, str]]
"""What replaces a use. It is given the text of any node there, with the uses inside that replaced already."""


async def inlined_variable(
    analysis: Analysis, target: Target, value: Node, spans: list[Span], objections: Objections
) -> dict[str, str]:
    source = analysis.source(target.anchor.path)
    if target.is_member and not target.local:
        raise ToolError(f"{target.label} is an attribute, which an object or a subclass may give another value")

    def substitute(user: Source, span: Span, text_of: Callable[[Node], str]) -> tuple[Range, str]:
        node = user.tree.around(span.start)[1 if user.follows_dot(span) else 0]
        if node.type == "shorthand_property_identifier":
            return node.byte_range, f"{target.name}: {source.tree.spelling(value)}"
        if value.type == "member_expression" and user.content.startswith("(", span.end):
            raise Unmappable("the call would get another `this` at")
        return node.byte_range, source.tree.spelling(value)

    statement = statement_around(source.tree, value)
    if sum(child.type == "variable_declarator" for child in statement.children) > 1 or statement.type.startswith("for"):
        raise ToolError(f"{target.name} is not declared by a statement of its own")
    whole = statement.start_byte, with_attachments(source.tree, statement.byte_range)[1]
    return await _replaced(analysis, target, value, whole, spans, substitute, objections)


async def inlined_function(
    analysis: Analysis, target: Target, uses: Uses, spans: list[Span], objections: Objections
) -> dict[str, str]:
    source, anchor = analysis.source(target.anchor.path), target.anchor
    tree, function, header = source.tree, function_named_at(source.tree, anchor.start), header_at(source, anchor)
    result = _result_of(source, function) if function and function.type == "function_definition" else None
    if not (function and header and result):
        raise ToolError(f"the body of {target.label} is more than one expression to return, so it cannot be inlined")
    if any(it.kind in ("rest", "keyword rest") for it in header.parameters):
        raise ToolError(f"{target.label} takes any number of arguments, so it cannot be inlined")
    for decorator in set(decorators_of(tree, anchor.start)) - {"staticmethod"}:
        objections.add(f"the effect of {decorator} would be lost")
    relatives, reasons = await overrides_of(analysis, target, uses)
    objections.add_at("it overrides, or is overridden by, the method at", *(it.anchor for it in relatives))
    for reason in reasons:
        objections.add(reason)
    slots = {it.name: it for it in (header.receiver, *header.parameters) if it and it.name}
    reads = [node for node in free_names(tree, result) if tree.spelling(node) in slots]
    inner = {tree.spelling(it) for it in free_names(tree, result) if is_written(tree, *it.byte_range)}

    def substitute(user: Source, span: Span, text_of: Callable[[Node], str]) -> tuple[Range, str]:
        listed = argument_list(user.tree, span.end)
        if not (listed and (call := listed.node.parent)) or Span(source.path, *function.byte_range).holds(span):
            raise Unmappable(f"{target.name} is used other than by a call from outside it, at")
        bound = bind(listed, header.parameters)
        given = {name: value_of(node) for name, node in bound.given.items()}
        if header.receiver and user.follows_dot(span):
            given = {header.receiver.name: user.tree.around(span.start)[1].children[0]} | given
        if bound.is_open or bound.rest or any(it not in given and slots[it].default is None for it in slots):
            raise Unmappable("the arguments cannot be matched with the parameters at")
        if inner & {user.tree.spelling(it) for node in given.values() for it in free_names(user.tree, node)}:
            raise Unmappable("a name in an argument would mean something else at")
        _require_one_evaluation(source, user, reads, given)
        texts = {name: text_of(given[name]) if name in given else slots[name].default or "" for name in slots}
        edits = parenthesized(tree, [Edit(*node.byte_range, texts[tree.spelling(node)]) for node in reads])
        start = result.start_byte
        return call.byte_range, edited(
            tree.spelling(result), (Edit(e.start - start, e.end - start, e.text) for e in edits)
        )

    whole = with_attachments(tree, statement_around(tree, function).byte_range)
    return await _replaced(analysis, target, result, whole, spans, substitute, objections)


def _result_of(source: Source, function: Node) -> Node | None:
    body = function.child_by_field_name("body")
    statements = [node for node in body.named_children if node.type != "comment"] if body else []
    statements = [
        it for it in statements if not (it.type == "expression_statement" and it.children[0].type == "string")
    ]
    is_plain = not source.tree.spelling(function).startswith("async") and len(statements) == 1
    if not is_plain or statements[0].type != "return_statement" or not statements[0].named_children:
        return None
    result = statements[0].named_children[0]
    is_bound_here = any(node.type in ("yield", "named_expression", "lambda") for node in descendants(result))
    return (
        None
        if is_bound_here or re.search(r"\bsuper\(\)|\.__[a-z]\w*(?<!__)\b", source.tree.spelling(result))
        else result
    )


def _require_one_evaluation(source: Source, user: Source, reads: list[Node], given: dict[str, Node]) -> None:
    """An argument with an effect must still run once, and in its turn."""
    firsts = []
    for name, node in given.items():
        own = [read for read in reads if source.tree.spelling(read) == name]
        if makes_an_object(node) and len(own) > 1:
            raise Unmappable("an argument would be made several times at")
        if has_effects(user.tree, node):
            if len(own) != 1 or not runs_first(source.tree, own[0], own[0]):
                raise Unmappable("an argument that may have side effects would not run once, and first, at")
            firsts.append((node.start_byte, own[0].start_byte))
    if any(earlier[1] > later[1] for earlier, later in pairwise(sorted(firsts))):
        raise Unmappable("arguments that may have side effects would run in another order at")


async def _replaced(
    analysis: Analysis,
    target: Target,
    value: Node,
    whole: Range,
    spans: list[Span],
    substitute: Substitute,
    objections: Objections,
) -> dict[str, str]:
    source = analysis.source(target.anchor.path)
    names = [Span(source.path, *node.byte_range) for node in free_names(source.tree, value)]
    inside = Span(source.path, *whole)
    found = (await leads_of_each(analysis, names)).items()
    outer = {source.spelling(span) for span, places in found if not (places and all(map(inside.holds, places)))}
    edits: defaultdict[str, list[Edit]] = defaultdict(list)
    for span in reversed(spans):
        user, own = analysis.source(span.path), edits[span.path]

        def text_of(node: Node, user: Source = user, own: list[Edit] = own) -> str:
            start, end = node.byte_range
            within = sorted(it for it in own if start <= it.start and it.end <= end)
            return edited(user.content[start:end], (Edit(it.start - start, it.end - start, it.text) for it in within))

        try:
            (start, end), text = substitute(user, span, text_of)
        except Unmappable as reason:
            objections.add_at(str(reason), span)
            continue
        if name := next((name for name in outer if _is_rebound(analysis, span, name, inside)), None):
            objections.add_at(f"{name} means something else at", span)
        own[:] = [it for it in own if not (start <= it.start and it.end <= end)]
        is_property = user.tree.around(span.start)[0].type == "shorthand_property_identifier"
        own += [Edit(start, end, text)] if is_property else parenthesized(user.tree, [Edit(start, end, text)])
    texts = {path: edited(analysis.source(path).content, sorted(own)) for path, own in edits.items()}
    growth = sum(len(it.text) - (it.end - it.start) for it in edits[source.path] if it.start < whole[0])
    tree = parse(source.path, texts.get(source.path, source.content))
    texts[source.path] = without_unused(
        parse(source.path, without_statement(tree, whole[0] + growth, whole[1] + growth)), outer
    )
    for path in texts.keys() - {source.path}:
        text = _with_names(analysis, source, path, texts[path], outer)
        texts[path] = without_unused(parse(path, text), [target.name])
    return texts


def _is_rebound(analysis: Analysis, use: Span, name: str, definition: Span) -> bool:
    """Whether a function around the use, and not around the definition, has a local of that name."""
    user, scope = analysis.source(use.path), scope_of(analysis, use)
    if scope.holds(definition) or scope[1:] == (0, len(user.content)):
        return False
    own = (span for span in user.in_code(name) if scope.holds(span) and not user.follows_dot(span))
    return any(
        is_written(user.tree, *it[1:]) or user.tree.enclosing(it.start, {"parameters", "lambda_parameters"})
        for it in own
    )


def _with_names(analysis: Analysis, source: Source, path: str, text: str, names: set[str]) -> str:
    """The text with imports of the names that the inlined code takes from its own file."""
    modules = PythonModules(analysis.snapshot, source.tree)
    for name in sorted(names):
        tree, own = parse(path, text), next((it for it in bindings(source.tree) if it.name == name), None)
        if (
            not own
            and not any(it.name == name and not it.container for it in source.declarations)
            and hasattr(builtins, name)
        ):
            continue
        known = [it for it in bindings(tree) if it.name == name]
        if any(it.name == name and not it.container for it in declarations(tree)) or any(
            it.original != (own.original if own else name) for it in known
        ):
            raise ToolError(f"the inlined code needs {name}, which means something else in {path}")
        if not known:
            like = next((it for it in bindings(tree) if modules.resolve(path, it.module)), None)
            origin = modules.resolve(source.path, own.module) if own and own.module.startswith(".") else None
            module = own.module if own and not origin else modules.spell(path, origin or source.path, like)
            text = modules.with_import(tree, Wanted(name, module, own.original if own else name))
    return text
