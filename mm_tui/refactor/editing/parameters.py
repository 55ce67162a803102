"""The new parameter list, and how it reads in each declaration of a function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from mm_tui.lsp.client.source import Source, Span
from mm_tui.syntax.declarations import decorators_of
from mm_tui.syntax.lists import CommaList, Item
from mm_tui.syntax.signatures import (
    Parameter,
    function_named_at,
    parameter_list,
    parameters,
    parameters_behind,
    parse_parameters,
)
from mm_tui.syntax.tree import Range
from mm_tui.values.errors import ToolError
from mm_tui.workspace.sources import word_pattern

_RECEIVERS = ("self", "cls", "this")
_WITHOUT_DEFAULTS = frozenset({"method_signature", "abstract_method_signature", "function_signature", "function_type"})


@dataclass(frozen=True)
class Header:
    """One declaration of the function."""

    source: Source
    name: Span
    listed: CommaList
    range: Range
    receiver: Parameter | None
    parameters: list[Parameter]
    body: Range | None


def header_at(source: Source, name: Span) -> Header | None:
    tree = source.tree
    function = function_named_at(tree, name.start)
    lone = function.child_by_field_name("parameter") if function else None
    listed = parse_parameters(tree, tree.spelling(lone)) if lone else parameter_list(tree, name.start)
    if not (listed := listed or parameters_behind(tree, name.end)):
        return None
    found = parameters(listed)
    is_python_method = source.path.endswith((".py", ".pyi")) and any(
        it.place == name[1:] and it.container for it in source.declarations
    )
    if is_python_method:
        has_receiver = "staticmethod" not in decorators_of(tree, name.start) and found[:1] and found[0].kind != "rest"
    else:
        has_receiver = found[:1] and found[0].name in ("self", "this") and not source.path.endswith((".go", ".c", ".h"))
    while function and function.type.endswith("_declarator"):
        function = function.parent
    body = function.child_by_field_name("body") if function else None
    receiver = found.pop(0) if has_receiver else None
    where = lone.byte_range if lone else listed.range
    return Header(source, name, listed, where, receiver, found, body.byte_range if body else None)


def read_parameters(header: Header, text: str, values: Mapping[str, str]) -> list[Parameter]:
    """Raises `ToolError` for a list that no function could have, or that its callers could not fill."""
    text = text.strip()
    listed = parse_parameters(header.source.tree, text)
    if not listed and text.startswith("(") and text.endswith(")"):
        listed = parse_parameters(header.source.tree, text[1:-1])
    if not listed:
        raise ToolError(f"{text!r} is not a parameter list in the language of {header.source.path}")
    new = parameters(listed)
    if header.receiver and new[:1] and new[0].name in (*_RECEIVERS, header.receiver.name):
        del new[0]
    keys = [it.key for it in new if it.kind != "marker"]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        raise ToolError(f"the parameter {twice} is there twice")
    if unknown := next((name for name in values if name not in keys), None):
        raise ToolError(f"there is a value for {unknown}, which is not among the parameters")
    return new


def counterparts(header: Header, old: Sequence[Parameter]) -> dict[str, Parameter]:
    """By the key of each old parameter, this declaration's. An override may have other names, and an overload fewer."""
    own, wanted = ([it for it in side if it.kind != "marker"] for side in (header.parameters, old))
    found = {it.key: mine for it in wanted for mine in own if mine.key == it.key and mine.name}
    for position, parameter in enumerate(wanted):
        is_rest = parameter.kind in ("rest", "keyword rest")
        candidates = [it for it in own if it.kind == parameter.kind] if is_rest else own[position : position + 1]
        free = (it for it in candidates if it not in found.values() and (is_rest or "rest" not in it.kind))
        if parameter.key not in found and (mine := next(free, None)):
            found[parameter.key] = mine
    return found


def rewritten_list(header: Header, old: Sequence[Parameter], new: Sequence[Parameter], *, has_defaults: bool) -> str:
    """A parameter that stays as it was keeps this declaration's own name, type and comments."""
    own, earlier = counterparts(header, old), {it.key: it for it in old}
    others = [it for it in header.parameters if it.kind != "marker" and it not in own.values()]
    wanted = list(new)
    while wanted and wanted[-1].key in earlier and wanted[-1].key not in own and wanted[-1].kind != "marker":
        wanted.pop()  # this declaration does without the last ones
    is_nameless = bool(header.parameters) and not any(it.name for it in header.parameters)
    function = function_named_at(header.source.tree, header.name.start)
    is_type = bool(function and function.type in _WITHOUT_DEFAULTS)
    entries: list[tuple[Parameter | None, Parameter, str]] = []
    for parameter in wanted:
        was, mine = earlier.get(parameter.key), own.get(parameter.key)
        if mine and was and "".join(was.text.split()) == "".join(parameter.text.split()):
            entries.append((mine, mine, mine.text))
            continue
        text = parameter.text if has_defaults and not is_type else parameter.bare
        if is_type and parameter.bare != parameter.text:
            text = text.replace(parameter.name, f"{parameter.name}?", 1)
        if parameter.name and (is_nameless or (mine and mine.name)):
            text = word_pattern(parameter.name).sub(mine.name if mine else "", text, count=1).strip()
        entries.append((mine, parameter, text))
    for other in others:
        rests = (
            n
            for n, entry in enumerate(entries)
            if entry[1].kind in ("rest", "keyword rest") and entry[1].kind != other.kind
        )
        entries.insert(
            len(entries) if other.kind == "keyword rest" else next(rests, len(entries)), (other, other, other.text)
        )
    entries = [(header.receiver, header.receiver, header.receiver.text), *entries] if header.receiver else entries
    items = []
    for (mine, origin, text), following in zip_longest(entries, entries[1:]):
        shares_type = following and following[1].node == origin.node and origin.name and not is_nameless
        text = (mine.name if mine else origin.name) if shares_type else text
        items.append(header.listed.item(mine.node, text) if mine and not shares_type else Item(text))
    is_c = (
        header.source.path.endswith(".c")
        or "void" in header.source.content[slice(*header.range)].strip("( )").split()[:1]
    )
    if not items and ((is_c and not header.source.path.endswith(".java")) or header.source.path.endswith(".h")):
        return "(void)"
    return header.listed.rewritten(items)
