"""Makes a function of some statements, or a variable of an expression."""

import asyncio
from collections import Counter
from copy import replace
from pathlib import Path
from tempfile import TemporaryDirectory

lazy from rope.base.exceptions import RopeError
lazy from rope.base.project import Project as RopeProject
lazy from rope.refactor.extract import ExtractMethod
lazy from tree_sitter import Node

from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import scope_of, target_at
from mm_tui.refactor.editing.outcome import Objections, Refactoring, change_to
from mm_tui.refactor.renaming import rename
from mm_tui.refactor.server_refactorings import by_server, going_on
from mm_tui.syntax.declarations import declarations, is_name
from mm_tui.syntax.editing import indentation_at, parenthesized
from mm_tui.syntax.effects import free_names, is_block, runs_first, statement_around
from mm_tui.syntax.languages import language_of
from mm_tui.syntax.signatures import parse_arguments
from mm_tui.syntax.tree import Tree, descendants, parse
from mm_tui.values.changes import ChangeSet, Edit, combined, edited
from mm_tui.values.errors import ToolError
from mm_tui.values.words import encodable
from mm_tui.workspace.text import BOM

_TO_A_FUNCTION = (
    r"extract\.method",
    r"to method in class",
    r"to function in (module|global) scope",
    r"extract (in)?to (inner )?(function|method)|extract\.function",
)
_TO_A_VARIABLE = (
    r"extract\.variable: .*variable$",
    r"constant in enclosing scope",
    r"extract.* (in)?to (local )?variable$",
    r"extract\.constant: ",
)
_BREAKABLE = frozenset({"for_statement", "expression_switch_statement", "type_switch_statement", "select_statement"})
_STATEMENT_ENDINGS = ("statement", "declaration", "definition", "_item")


async def extract(analysis: Analysis, span: Span, name: str) -> Refactoring:
    source = analysis.source(span.path)
    if fault := language_of(span.path).fault_in_name(name):
        raise ToolError(f"{name!r} {fault}")
    span, expression = _whole_part(source, span)
    objections = Objections(analysis)
    if expression and free_names(source.tree, expression) and not runs_first(source.tree, expression, expression):
        objections.add_at("it would run earlier, more often or less often than it does at", span)
    if span.path.endswith(".go") and not expression:
        objections.add_at("gopls would lose an assignment before the jump at", *_jumps_after_assignments(source, span))
    title = f"extract {'variable' if expression else 'function'} {name}"
    if not span.path.endswith(".py"):
        step = await _by_server(analysis, span, name, is_variable=bool(expression))
        return replace(step, change=replace(step.change, title=title), objections=objections.lines + step.objections)
    scope = scope_of(analysis, span) if expression else Span(span.path, 0, len(source.content))
    if taken := next((it for it in source.in_code(name) if scope.holds(it)), None):
        raise ToolError(f"the name {name} is taken, at {analysis.location(taken)}")
    text = (
        _python_variable(source.tree, expression, name)
        if expression
        else await asyncio.to_thread(_python_function, source, span, name)
    )
    return Refactoring(change_to(analysis, title, {span.path: text}), objections.lines)


def _whole_part(source: Source, span: Span) -> tuple[Span, Node | None]:
    """The range without the space and comments around it; and its node, if it is an expression."""
    tree, text = source.tree, source.spelling(span)
    start, end = span.start + len(text) - len(text.lstrip()), span.start + len(text.rstrip())
    while start < end and (comment := tree.enclosing(start, tree.language.comments)):
        start = end - len(source.content[comment.end_byte : end].lstrip()) if comment.end_byte < end else end
    while start < end and (comment := tree.enclosing(end - 1, tree.language.comments)):
        end = start + len(source.content[start : comment.start_byte].rstrip())
    statements = [
        node for node in tree.around(start) if node.start_byte == start and node.parent and is_block(node.parent)
    ]
    for first in statements if start < end else ():
        siblings = first.parent.named_children if first.parent else []
        if any(len(source.content[: node.end_byte].rstrip()) == end and node.start_byte >= start for node in siblings):
            return Span(span.path, start, end), None
    node = tree.node_at(start, end) if start < end else None
    listed = parse_arguments(tree, f"({source.content[start:end]})") if node else None
    if node and listed and not node.type.endswith(_STATEMENT_ENDINGS) and not _is_target(tree, node):
        return Span(span.path, start, end), node
    raise ToolError(f"the range at {source.location(span)} is neither whole statements nor an expression")


def _jumps_after_assignments(source: Source, span: Span) -> list[Span]:
    """The `break`, `continue` and `goto` that leave the range. At those, the new function returns zero values."""
    tree = source.tree
    holder = next(node for node in tree.around(span.start) if node.end_byte >= span.end and is_block(node))
    inside = [node for node in descendants(holder) if span.holds(Span(span.path, *node.byte_range))]
    if not any(node.type in ("assignment_statement", "inc_statement", "dec_statement") for node in inside):
        return []
    jumps = []
    for node in (it for it in inside if it.type in ("break_statement", "continue_statement", "goto_statement")):
        targets = {"for_statement"} if node.type == "continue_statement" else _BREAKABLE
        target = tree.enclosing(node.start_byte, targets)
        if node.named_child_count or not target or target.start_byte < span.start:
            jumps.append(Span(span.path, *node.byte_range))
    return jumps


def _is_target(tree: Tree, node: Node) -> bool:
    """It is assigned to, declared, or the name of a member."""
    parent = node.parent
    is_assigned = parent and "assignment" in parent.type and node == parent.child_by_field_name("left")
    is_named = parent and node in map(parent.child_by_field_name, ("name", "declarator", "pattern"))
    return bool(is_assigned or is_named or (is_name(node) and not free_names(tree, node)))


def _python_variable(tree: Tree, node: Node, name: str) -> str:
    start, value = statement_around(tree, node).start_byte, tree.spelling(node)
    indent = indentation_at(tree.text, start)
    has_own_line = not tree.text[tree.text.rfind("\n", 0, start) + 1 : start].strip(f" \t{BOM}")
    text = edited(tree.text, [Edit(*node.byte_range, name)])
    head = f"{text[:start]}{name} = "
    text = f"{head}None{f'\n{indent}' if has_own_line else '; '}{text[start:]}"
    return edited(text, parenthesized(parse("a.py", text), [Edit(len(head), len(head) + len("None"), value)]))


def _python_function(source: Source, span: Span, name: str) -> str:
    """rope sees a copy of the one file, so it reads no settings of the project."""

    def plain(text: str) -> str:
        return encodable(text).removeprefix(BOM).replace("\r\n", "\n")

    start, end = (len(plain(source.content[:offset])) for offset in span[1:])
    with TemporaryDirectory(prefix="mm-extract-") as folder:
        Path(folder, "module.py").write_text(plain(source.content), encoding="utf-8")
        project = RopeProject(folder, ropefolder=None)
        try:
            changes = ExtractMethod(project, project.get_file("module.py"), start, end).get_changes(name)
        except (RopeError, SyntaxError, AttributeError) as error:  # the last, for syntax that it does not know
            raise ToolError(f"the statements at {source.location(span)} cannot be extracted: {error}") from None
        finally:
            project.close()
    text: str = changes.changes[0].new_contents
    return (BOM if source.content.startswith(BOM) else "") + text


async def _by_server(analysis: Analysis, span: Span, name: str, *, is_variable: bool) -> Refactoring:
    """Servers choose a name themselves, so a rename follows."""
    change = await by_server(analysis, span, _TO_A_VARIABLE if is_variable else _TO_A_FUNCTION)
    if not (change and change.changed):
        server = await analysis.server(span.path)
        raise ToolError(f"{server.name} cannot extract the code at {analysis.location(span)}")
    following = going_on(analysis, analysis.snapshot.with_change(change))
    before, after = parse(span.path, analysis.snapshot.read(span.path) or ""), following.source(span.path).tree
    if not (place := _new_variable(before, after) if is_variable else _new_function(before, after)):
        raise ToolError("the server's edit declares nothing that could be given the name, so nothing was changed")
    if after.text[slice(*place)] == name:
        return Refactoring(change)
    renamed = await rename(following, await target_at(following, Span(span.path, *place)), name)
    return Refactoring(combined("", [change, ChangeSet("", renamed.change.changed)]), renamed.objections)


def _new_function(before: Tree, after: Tree) -> tuple[int, int] | None:
    known = {(it.name, it.container) for it in declarations(before)}
    new = (it.place for it in declarations(after) if (it.name, it.container) not in known and it.parameters is not None)
    return next(new, None) or _new_variable(before, after)


def _new_variable(before: Tree, after: Tree) -> tuple[int, int] | None:
    """The first name, from where the texts differ, that stands at least twice more often."""
    old, new = ([node for node in descendants(tree.around(0)[-1]) if is_name(node)] for tree in (before, after))
    added = Counter(map(after.spelling, new)) - Counter(map(before.spelling, old))
    alike = next(
        (
            n
            for n, pair in enumerate(zip(old, new, strict=False))
            if before.spelling(pair[0]) != after.spelling(pair[1])
        ),
        0,
    )
    found = (
        node for node in new[alike:] if added[after.spelling(node)] >= 2 and not after.is_in_import(node.start_byte)
    )
    return next(
        (node.byte_range for node in found if _is_target(after, node) or after.text.startswith(" :=", node.end_byte)),
        None,
    )
