"""Which argument of a call goes to which parameter, and how the call reads for other parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

lazy from tree_sitter import Node

from mm_tui.syntax.effects import has_effects, order_matters
from mm_tui.syntax.lists import CommaList
from mm_tui.syntax.signatures import Parameter

_SPREADS = frozenset({"list_splat", "spread_element", "variadic_argument", "parameter_pack_expansion"})
_BY_POSITION = ("plain", "positional only")


class Unmappable(Exception):
    """Its words lead up to the place of the call."""


@dataclass
class Call:
    listed: CommaList
    receiver: Node | None = None
    """Given as the first argument, as in `Base.run(self)`."""
    given: dict[str, Node] = field(default_factory=dict)
    """By the key of the parameter."""
    rest: list[Node] = field(default_factory=list)
    other_keywords: list[Node] = field(default_factory=list)
    is_open: bool = False
    """A spread may fill parameters that are not among `given`."""


@dataclass(frozen=True)
class Argument:
    """Either an element of the call, or a new value."""

    node: Node | None = None
    text: str = ""
    keyword: str = ""


def value_of(argument: Node) -> Node:
    return (argument.type == "keyword_argument" and argument.child_by_field_name("value")) or argument


def bind(listed: CommaList, parameters: Sequence[Parameter], *, has_receiver: bool = False) -> Call:
    """Raises `Unmappable`."""
    elements = [listed.node] if listed.node.type == "generator_expression" else listed.elements
    call = Call(listed, elements.pop(0) if has_receiver and elements else None)
    waiting = [it for it in parameters if it.kind in _BY_POSITION]
    named = {it.name for it in parameters if it.kind in ("plain", "keyword only")}
    for node in elements:
        if node.type == "keyword_argument":
            name = listed.tree.spelling(node.children[0])
            if name in named:
                call.given[name] = node
            else:
                call.other_keywords.append(node)
        elif node.type == "dictionary_splat":
            call.other_keywords.append(node)
            call.is_open = True
        elif waiting and node.type not in _SPREADS and not call.rest:
            call.given[waiting.pop(0).key] = node
        else:
            call.is_open |= bool(waiting)
            call.rest.append(node)
    return call


def rearranged(
    call: Call, old: Sequence[Parameter], new: Sequence[Parameter], values: Mapping[str, str]
) -> list[Argument]:
    """The arguments for the new parameters. Raises `Unmappable`."""
    has_keywords, earlier = call.listed.tree.language.has_keyword_arguments, {it.key: it for it in old}
    _require_known_arguments(call, old, new, values)
    rest = call.rest if any(it.kind == "rest" for it in new) or not any(it.kind == "rest" for it in old) else []
    positional = [Argument(call.receiver)] if call.receiver else []
    keywords: list[Argument] = []
    skipped: list[Parameter] = []
    for parameter in (it for it in new if it.kind in (*_BY_POSITION, "keyword only")):
        node, was = call.given.get(parameter.key), earlier.get(parameter.key)
        text = values.get(parameter.key)
        if was and text is None and parameter.default is None:
            text = was.default
        if not node and (text is None or (was and call.is_open)):
            skipped.append(parameter)
            continue
        needs_position = parameter.kind == "positional only" or bool(rest and not call.is_open) or not has_keywords
        prefers_keyword = (
            keywords or skipped or (call.is_open and not node) or (node and node.type == "keyword_argument")
        )
        if parameter.kind == "keyword only" or (prefers_keyword and not needs_position):
            keywords.append(Argument(node, text or "", parameter.name))
        else:
            positional += [*map(_filler, skipped), Argument(node, text or "")]
            skipped = []
    if rest and not call.is_open:
        positional += [_filler(it) for it in skipped if it.kind in _BY_POSITION]
    keywords += [Argument(node) for node in call.other_keywords]
    arguments = [*positional, *map(Argument, rest), *sorted(keywords, key=_keyword_order)]
    _require_same_effects(call, arguments)
    return arguments


def _require_known_arguments(
    call: Call, old: Sequence[Parameter], new: Sequence[Parameter], values: Mapping[str, str]
) -> None:
    if not call.is_open:
        lacks_some = any(it.kind in _BY_POSITION and it.default is None and it.key not in call.given for it in old)
        if lacks_some and not call.listed.tree.language.dollar_is_letter:
            raise Unmappable("the arguments cannot be matched with the parameters at")
        return
    before, after = ([it.key for it in side if it.kind != "marker"] for side in (old, new))
    only_appends = after[: len(before)] == before
    needs_values = any(it.key in values for it in new)
    if not only_appends or (needs_values and not call.listed.tree.language.has_keyword_arguments):
        raise Unmappable("a spread hides which argument is which at")


def _filler(parameter: Parameter) -> Argument:
    """For a parameter that the call left out, ahead of one that it must now give."""
    is_script = parameter.node.type.endswith(("required_parameter", "optional_parameter"))
    if parameter.default is None and not is_script:
        raise Unmappable(f"there is no value for {parameter.key} at")
    return Argument(text="undefined" if is_script else parameter.default or "")


def _keyword_order(argument: Argument) -> tuple[int, int]:
    """As they were written, then the new ones, then a spread."""
    node = argument.node
    return (1, 0) if not node else (2 if node.type == "dictionary_splat" else 0, node.start_byte)


def _require_same_effects(call: Call, arguments: list[Argument]) -> None:
    tree, kept = call.listed.tree, [argument.node for argument in arguments if argument.node]
    if any(node not in kept and has_effects(tree, node) for node in (*call.given.values(), *call.rest)):
        raise Unmappable("an argument that may have side effects would be dropped at")
    for first, second in combinations(kept, 2):
        if first.start_byte > second.start_byte and order_matters(tree, value_of(first), value_of(second)):
            raise Unmappable("arguments that may have side effects would run in another order at")
