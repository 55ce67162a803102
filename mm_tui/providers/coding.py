"""JSON to and from the wire. msgspec raises on a lone surrogate, so the standard module does what is not hot."""

import json
from typing import Any, TypeVar

import msgspec

from mm_tui.values.words import encodable

Json = dict[str, Any]
_Shape = TypeVar("_Shape")

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def dumps(value: object) -> str:
    return encodable(_encode(value))


def decoded(text: str, shape: type[_Shape]) -> _Shape:
    """Raises `ValueError`."""
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError:
        return msgspec.convert(json.loads(text), shape)


def cleaned(value: Any) -> Any:
    """The value without lone surrogates, so that it can be stored."""
    return json.loads(dumps(value))


def parsed(text: str) -> Any:
    """None if the text is not JSON."""
    try:
        return cleaned(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        return None


def dig(value: Any, *keys: str | int) -> Any:
    """What lies at the end of the keys, or None if the value has another shape."""
    try:
        for key in keys:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value
