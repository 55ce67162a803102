"""Names that belong together although they lead to different declarations, or stand where no server looks."""

import re

from mm_tui.lsp.client.connection import Refusal
from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target, scope_of, target_at
from mm_tui.lsp.navigate.overrides import overrides_of
from mm_tui.lsp.navigate.places import implementations, narrowed
from mm_tui.lsp.navigate.uses import PROBES_FOR_A_CHANGE, Uses, find_uses, outside_of
from mm_tui.syntax.declarations import base_names, decorators_of
from mm_tui.syntax.signatures import parameter_list, parameters
from mm_tui.values.paths import is_outside, module_name
from mm_tui.values.words import first_few
from mm_tui.workspace.sources import word_pattern

_LOOKS_UP_BY_NAME = re.compile(
    r"(?:[gs]etattr|hasattr|delattr|object|attrgetter|methodcaller|get(?:Declared)?(?:Method|Field)|ByName|spyOn)$"
)


async def hidden_ties(analysis: Analysis, target: Target, uses: Uses, touched: list[Span]) -> list[str]:
    """Gives objections, and adds the places that may be tied to the doubtful ones."""
    path = target.anchor.path
    if path.endswith(".go"):
        return await _lost_interfaces(analysis, target, touched)
    namesakes = outside_of(touched, [span for span, places in uses.namesakes.items() if places])
    if target.is_member:
        uses.doubtful += [span for span in namesakes if _is_tied_by_structure(analysis, target.anchor, span)]
    if path.endswith(".py") and (injected := await _fixture_ties(analysis, target, uses, namesakes, touched)):
        uses.doubtful += injected
        return [f"pytest ties {target.name} by its name to {first_few(list(map(analysis.location, injected)), 5)}"]
    return []


async def relatives_of_parameter(analysis: Analysis, target: Target) -> list[Target]:
    """In Python a caller may name a parameter, so each override must call it the same."""
    if not (target.local and target.anchor.path.endswith(".py")):
        return []
    source = analysis.source(target.anchor.path)
    if not (function := _function_with_parameter(source, target.anchor)):
        return []
    found = []
    method = await target_at(analysis, function)
    if not method.is_member or method.name in ("__init__", "__new__"):
        return []
    relatives, _ = await overrides_of(analysis, method, await find_uses(analysis, method, PROBES_FOR_A_CHANGE))
    for path, name_start, _ in (relative.anchor for relative in relatives):
        listed = parameter_list(analysis.source(path).tree, name_start)
        for start in [it.node.start_byte for it in parameters(listed) if it.name == target.name] if listed else []:
            found.append(await target_at(analysis, Span(path, start, start + len(target.name))))
    return found


def strings_that_name(analysis: Analysis, target: Target, mentions: list[Span]) -> list[Span]:
    """As in `getattr(job, "run")`, `patch("shop.cart.total")` and `job["run"]`."""
    owner = target.symbol.container.rpartition(".")[2] if target.symbol else ""
    qualifiers = tuple(f"{word}{sign}" for word in (owner or module_name(target.anchor.path),) for sign in ".:")

    def names_it(span: Span) -> bool:
        source = analysis.source(span.path)
        if span.path.endswith((".md", ".rst", ".txt")):
            return False
        if source.content.endswith(qualifiers, 0, span.start):  # before a colon, it is how an exception prints
            return source.content.startswith(("'", '"', ":"), span.end)
        if not (source.content.startswith(("'", '"'), span.end) and source.content.endswith(("'", '"'), 0, span.start)):
            return False
        holder = source.tree.enclosing(span.start, {"argument_list", "arguments", "subscript_expression"})
        if holder and holder.type == "subscript_expression":
            return target.is_member
        return bool(holder and _LOOKS_UP_BY_NAME.search(source.content[: holder.start_byte][-30:]))

    return list(filter(names_it, mentions))


async def captures_in_templates(analysis: Analysis, target: Target, new_name: str) -> list[str]:
    """A macro's body or a format string that has the new name would mean the renamed local."""
    if not target.local:
        return []
    source, scope = analysis.source(target.anchor.path), scope_of(analysis, target.anchor)
    captured = [
        span
        for span in source.in_prose(new_name)
        if scope.holds(span) and source.content[span.start - 1] == "{" and not source.tree.is_understood(span.start)
    ]
    for path, spans in (await analysis.search.in_code(new_name, like=source.path)).items():
        tree = analysis.source(path).tree
        for span in spans:
            macro = tree.enclosing(span.start, {"preproc_def", "preproc_function_def"})
            body, name = (macro and macro.child_by_field_name(field) for field in ("value", "name"))
            if (
                macro
                and body
                and name
                and not word_pattern(new_name).search(tree.text, macro.start_byte, body.start_byte)
            ):
                captured += [span] if any(map(scope.holds, source.in_code(tree.spelling(name)))) else []
    places = first_few(list(map(analysis.location, captured)), 5)
    return [f"it would capture another {new_name} at {places}"] if captured else []


def _function_with_parameter(source: Source, span: Span) -> Span | None:
    listed = source.tree.enclosing(span.start, {"parameters"})
    name = listed.parent.child_by_field_name("name") if listed and listed.parent else None
    return Span(source.path, *name.byte_range) if name else None


def _is_in_an_unlisted_interface(analysis: Analysis, span: Span) -> bool:
    """gopls knows the implementations only of interfaces that are named at the top of a file."""
    kinds = [node.type for node in analysis.source(span.path).tree.around(span.start)]
    is_method = kinds[1:3] == ["method_elem", "interface_type"]
    return is_method and kinds[3:] != ["type_spec", "type_declaration", "source_file"]


async def _lost_interfaces(analysis: Analysis, target: Target, touched: list[Span]) -> list[str]:
    """In Go a type has an interface by the names of its methods, which a type assertion tests only at run time."""
    if not (target.symbol and target.symbol.kind == "method"):
        return []
    named = [*spans for spans in (await analysis.search.in_code(target.name, like=target.anchor.path)).values()]
    if unlisted := [span for span in outside_of(touched, named) if _is_in_an_unlisted_interface(analysis, span)]:
        return [f"its type may no longer have the interface at {analysis.location(unlisted[0])}"]
    try:
        places = [narrowed(analysis, span, target.name) for span in await implementations(analysis, target.anchor)]
    except Refusal:
        return []
    left = sorted(outside_of(touched, places), key=lambda span: is_outside(span.path))
    return [
        f"it belongs with the {target.name} at {analysis.location(span)}, by way of an interface" for span in left[:1]
    ]


def _is_tied_by_structure(analysis: Analysis, own: Span, other: Span) -> bool:
    """A missing member is no error where it is optional, or where a protocol is tested at run time."""
    for first, second in ((own, other), (other, own)):
        one, two = analysis.source(first.path), analysis.source(second.path)
        is_optional = one.content.startswith(("?:", "?("), first.end)
        holder = next(
            (node.type for node in two.tree.around(second.start)[1:3] if node.type in ("object", "class_body")), ""
        )
        if is_optional and holder:
            return True
        if _is_member_of_a_protocol(one, first) and any(
            it.place == second[1:] and it.container for it in two.declarations
        ):
            return True
    return False


def _is_member_of_a_protocol(source: Source, span: Span) -> bool:
    is_declared = source.path.endswith(".py") and any(it.place == span[1:] for it in source.declarations)
    return is_declared and any(source.content[a:b] == "Protocol" for a, b in base_names(source.tree, span.start))


async def _fixture_ties(
    analysis: Analysis, target: Target, uses: Uses, namesakes: list[Span], touched: list[Span]
) -> list[Span]:
    def is_fixture(span: Span) -> bool:
        return "fixture" in decorators_of(analysis.source(span.path).tree, span.start)

    def is_injected(span: Span) -> bool:
        function = _function_with_parameter(source := analysis.source(span.path), span)
        return bool(function and (source.spelling(function).startswith("test") or is_fixture(function)))

    if any(map(is_fixture, target.declarations)):
        return [span for span in namesakes if any(map(is_injected, uses.namesakes[span]))]
    if target.local and is_injected(target.anchor):
        hits = await analysis.search.in_code(target.name, like=target.anchor.path)
        fixtures = [span for spans in hits.values() for span in spans if is_fixture(span)]
        return outside_of(touched, fixtures) if fixtures else [target.anchor]
    return []
