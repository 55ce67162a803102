"""Values as JSON."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from mm_tui.values.changes import FileChange
from mm_tui.values.words import without_keys


def with_texts(file: FileChange) -> dict[str, Any]:
    return file.fields() | {"before": file.before, "after": file.after}


def to_json(value: object, keys: Sequence[str] = (), encode_file: Callable[[FileChange], object] = with_texts) -> bytes:
    try:
        line = msgspec.json.encode(value, enc_hook=encode_file)
    except UnicodeEncodeError:  # msgspec cannot carry the bytes of a file that is not UTF-8
        line = json.dumps(msgspec.to_builtins(value, enc_hook=encode_file)).encode()
    return without_keys(line.decode(), (json.dumps(key)[1:-1] for key in keys)).encode() if keys else line


def from_json(line: bytes, kind: Any, decode_file: Callable[[Any], FileChange]) -> Any:
    """Raises `ValueError` or `RecursionError`."""
    return msgspec.convert(json.loads(line), kind, dec_hook=lambda _, fields: decode_file(fields))
