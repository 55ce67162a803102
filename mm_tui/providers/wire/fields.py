"""JSON to and from the wire. msgspec raises on a lone surrogate, so the standard module does what is not hot."""

import json
from typing import Any

import msgspec

from mm_tui.values.words import encodable

type Json = dict[str, Any]

_MAX_DEPTH = 100
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def dumps(value: object) -> str:
    return encodable(_encode(value))


def decoded[Shape](text: str, shape: type[Shape]) -> Shape:
    """Raises `ValueError`."""
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError:
        return msgspec.convert(json.loads(text), shape)


def storable(value: Any) -> Any:
    """The value without lone surrogates. None if it holds NaN or is so deep that encoding it later might fail."""
    try:
        text = dumps(value)
    except ValueError, RecursionError:
        return None
    return None if text.count("[") + text.count("{") > _MAX_DEPTH and _is_too_deep(value) else json.loads(text)


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH):
        nested = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [*items for items in nested]
    return bool(level)


def parsed(text: str) -> Any:
    """None if the text is not JSON."""
    try:
        return storable(json.loads(text, strict=False))
    except ValueError, RecursionError:
        return None


def dig(value: Any, *keys: str | int) -> Any:
    """What lies at the end of the keys, or None if the value has another shape."""
    try:
        for key in keys:
            value = value[key]
    except LookupError, TypeError:
        return None
    return value
