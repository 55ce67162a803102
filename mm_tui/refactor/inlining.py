"""Puts the value of a variable, or the body of a function, in place of each use, and deletes the definition."""

from copy import replace

from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target, target_at
from mm_tui.lsp.navigate.uses import PROBES_FOR_A_CHANGE, find_uses, report_doubts
from mm_tui.refactor.deleting import delete
from mm_tui.refactor.editing.outcome import Objections, Refactoring, change_to
from mm_tui.refactor.editing.substituting import inlined_function, inlined_variable
from mm_tui.refactor.editing.values import is_written, object_to_moving, value_of_variable
from mm_tui.refactor.relocating import SCRIPTS
from mm_tui.refactor.server_refactorings import by_server, going_on
from mm_tui.refactor.uses.family import require_own
from mm_tui.syntax.editing import with_attachments, without_statement
from mm_tui.syntax.effects import statement_around
from mm_tui.syntax.signatures import function_named_at
from mm_tui.values.changes import ChangeSet, combined
from mm_tui.values.errors import ToolError
from mm_tui.workspace.diff import line_map

MAX_USES_ONE_BY_ONE = 50
_EVERYWHERE = (r"inline into all callers", r"inline (local )?variable$", r"inline (method|constant)$")


async def inline(analysis: Analysis, target: Target) -> Refactoring:
    require_own(analysis, target)
    source, title = analysis.source(target.anchor.path), f"inline {target.label}"
    uses = await find_uses(analysis, target, PROBES_FOR_A_CHANGE)
    objections = Objections(analysis)
    objections.add_at("it may also be used at", *uses.doubtful, *uses.unasked)
    objections.add_at("it is listed by its name at", *uses.listed)
    report_doubts(analysis, target, uses)
    spans = sorted(it for it in uses.spans - {target.anchor} if analysis.source(it.path).tree.is_code(it.start))
    spans = [span for span in spans if not analysis.source(span.path).tree.is_in_import(span.start)]
    if not spans:
        raise ToolError(f"nothing uses {target.label}; delete it")
    is_function = function_named_at(source.tree, target.anchor.start)
    value = None if is_function else value_of_variable(source, target.anchor)
    if value:
        _refuse_if_assigned_again(analysis, target, spans)
        object_to_moving(analysis, source, value, spans, objections)
    # In these a variable has the very value that it is given, where typed languages may convert it.
    is_plain = source.path.endswith(".py") or (source.path.endswith(SCRIPTS) and value and target.local)
    if not is_plain:
        try:
            change = replace(await _by_server(analysis, target, spans, bool(is_function)), title=title)
        except ToolError as error:
            raise ToolError("; ".join(objections.lines) or str(error)) from None
    elif is_function:
        change = change_to(analysis, title, await inlined_function(analysis, target, uses, spans, objections))
    elif value:
        change = change_to(analysis, title, await inlined_variable(analysis, target, value, spans, objections))
    else:
        raise ToolError(
            f"{target.label} at {source.location(target.anchor)} is no function, and no variable with one value"
        )
    return Refactoring(change, objections.lines, analysis.partial)


def _refuse_if_assigned_again(analysis: Analysis, target: Target, uses: list[Span]) -> None:
    """Its value would take the place of a name that is assigned to, so there is no edit to offer."""
    for span in uses:
        source = analysis.source(span.path)
        is_whole = not source.content.startswith((".", "[", "->"), span.end) and source.content[span.start - 1] != "["
        if span in target.declarations or (is_whole and is_written(source.tree, span.start, span.end)):
            raise ToolError(f"{target.name} has more than one value: it is changed at {analysis.location(span)}")


async def _by_server(analysis: Analysis, target: Target, spans: list[Span], is_function: bool) -> ChangeSet:
    """Some inline everywhere at once, and others one use at a time."""
    server, anchor = await analysis.server(target.anchor.path), target.anchor
    if (change := await by_server(analysis, anchor._replace(end=anchor.start), _EVERYWHERE)) and change.changed:
        return change
    if len(spans) > MAX_USES_ONE_BY_ONE:
        raise ToolError(
            f"{target.label} has {len(spans)} uses, past the limit of {MAX_USES_ONE_BY_ONE} for {server.name}"
        )
    at_one_use = r"inline\.call" if is_function else r"inline\.variable", r"^refactor\.inline: "
    steps, now, place = [], analysis, analysis.location(anchor)
    for _ in spans:
        if not (step := await by_server(now, spans[-1], at_one_use)) or not step.changed:
            raise ToolError(f"{server.name} cannot inline {target.label} at {now.location(spans[-1])}")
        steps.append(step)
        now = going_on(analysis, now.snapshot.with_change(step))
        for file in (file for file in step.changed if file.path == place.path):
            if place.line - 1 not in (lines := line_map(file)[0]):
                return combined("", steps)  # the server has deleted the definition
            place = replace(place, line=lines[place.line - 1] + 1)
        if now.source(place.path).spelling(anchor := now.source(place.path).span_at(place)) != target.name:
            return combined("", steps)
        target = await target_at(now, anchor)
        found = (await find_uses(now, target, PROBES_FOR_A_CHANGE)).spans - {target.anchor}
        if not (spans := sorted(span for span in found if now.source(span.path).tree.is_code(span.start))):
            break
    return combined("", [*steps, await _without_definition(now, target)])


async def _without_definition(analysis: Analysis, target: Target) -> ChangeSet:
    if not target.local:
        return (await delete(analysis, target)).change
    tree = analysis.source(target.anchor.path).tree
    statement = statement_around(tree, tree.around(target.anchor.start)[0])
    text = without_statement(tree, statement.start_byte, with_attachments(tree, statement.byte_range)[1])
    return change_to(analysis, "", {target.anchor.path: text})
