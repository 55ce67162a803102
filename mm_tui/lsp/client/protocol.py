"""Turns lsprotocol's types into JSON and back.

lsprotocol rejects a whole reply for one odd item, so lists are read item by item, and harmless slips are forgiven.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

lazy import cattrs
lazy from lsprotocol import converters, types

from mm_tui.values.errors import ServerError

type Json = Any
_LARGEST_NUMBER = 2**31 - 1


class Unreadable(ServerError):
    pass


@cache
def converter() -> cattrs.Converter:
    """The first call takes a fifth of a second: make it in a thread, while the server starts."""
    made = converters.get_converter(cattrs.Converter(detailed_validation=False))
    made.register_structure_hook(str, _text)
    made.register_structure_hook(types.Position, _position)
    made.register_structure_hook(
        types.Range, lambda raw, _: types.Range(_position(raw["start"]), _position(raw["end"]))
    )
    made.register_structure_hook(types.SymbolKind, _symbol_kind)
    return made


def to_wire(message: object) -> Json:
    return message if message is None or isinstance(message, dict) else converter().unstructure(message)


def read[T](kind: type[T], raw: object) -> T:
    try:
        return converter().structure(_forgiven(raw), kind)
    except Exception as error:  # its hooks raise all kinds
        raise Unreadable(f"the server sent a {kind.__name__} that cannot be read ({error!r:.100})") from None


def items_of(raw: object) -> list[object]:
    """Null is no item, and anything else that is no list is one."""
    return raw if isinstance(raw, list) else [] if raw is None else [raw]


def read_each[T](reader: Callable[[object], T], raw: object, on_unreadable: Callable[[Unreadable], None]) -> list[T]:
    found = []
    for item in items_of(raw):
        try:
            found.append(reader(item))
        except Unreadable as error:
            on_unreadable(error)
    return found


def lookup(data: object, dotted: str) -> Json:
    """For capabilities and settings, which each server extends as it likes."""
    if isinstance(data, dict) and dotted in data:
        return data[dotted]
    for key in filter(None, dotted.split(".")):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def read_location(raw: object) -> types.Location:
    """Also from a link."""
    if uri := lookup(raw, "targetUri"):
        raw = {"uri": uri, "range": lookup(raw, "targetSelectionRange") or lookup(raw, "targetRange")}
    return read(types.Location, raw)


def read_diagnostic(raw: object) -> types.Diagnostic:
    """An error that cannot be read is still an error."""
    fields = dict(raw) if isinstance(raw, dict) else {"message": raw}
    fields["message"] = str(lookup(fields.get("message"), "value") or fields.get("message") or "")
    if fields.get("severity") not in (2, 3, 4):
        fields["severity"] = 1
    start = {"line": 0, "character": 0}
    plain = {"message": fields["message"], "severity": fields["severity"]}
    for attempt in (fields, plain | {"range": fields.get("range")}):
        try:
            return read(types.Diagnostic, attempt)
        except Unreadable:
            continue
    return read(types.Diagnostic, plain | {"range": {"start": start, "end": start}})


def _forgiven(raw: object) -> object:
    """Without tags, of which servers have their own, and with the range where a name's range is missing."""
    if not isinstance(raw, Mapping) or raw.keys() == {"uri", "range"}:
        return raw
    fields = {key: value for key, value in raw.items() if key != "tags"}
    if "name" in fields:
        fields = {"kind": 0} | fields | {"selectionRange": fields.get("selectionRange") or fields.get("range")}
    return fields


def _text(raw: object, _: object) -> str:
    if not isinstance(raw, str):
        raise TypeError("no text")
    return raw


def _position(raw: Json, _: object = None) -> types.Position:
    line, character = int(raw["line"]), int(raw["character"])
    return types.Position(min(max(line, 0), _LARGEST_NUMBER), min(max(character, 0), _LARGEST_NUMBER))


def _symbol_kind(raw: Json, _: object) -> types.SymbolKind:
    return types.SymbolKind(raw) if raw in range(1, len(types.SymbolKind) + 1) else types.SymbolKind.Null
