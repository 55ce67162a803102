"""What the model reads of an MCP tool's result. The tool has run, so one odd part must not lose the rest."""

import json
import re
from contextlib import suppress
from typing import Any


def result_text(result: dict[str, Any]) -> str:
    content, data = result.get("content") or [], result.get("structuredContent")
    lines = [_as_text(part) for part in (content if isinstance(content, list) else [content])]
    # Most servers say the same in both; some give only a summary as text.
    if data is not None and not (any(lines) and _words(data) <= _words(content)):
        lines.append(json.dumps(data, ensure_ascii=False))
    return "\n".join(filter(None, lines)) or "[no output]"


def _as_text(part: object) -> str:
    match part:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case {"type": "resource", "resource": {"uri": uri, "text": str(text)}}:
            return f"[{uri}]\n{text}"
        case {"type": "resource", "resource": {"uri": uri}}:
            return f"[{uri} left out: it is not text]"
        case {"type": "resource_link", "uri": uri}:
            about = [str(part[key]) for key in ("name", "description") if isinstance(part, dict) and part.get(key)]
            return f"[{': '.join([str(uri), *about])}]"
        case {"type": "image" | "audio" as kind}:
            return f"[{kind} left out: it is not text]"
    return json.dumps(part, ensure_ascii=False)


def _words(value: object) -> set[str]:
    """Of the values, not the keys. JSON that is written as text counts as what it stands for, too."""
    if isinstance(value, dict | list):
        return set().union(*map(_words, value.values() if isinstance(value, dict) else value))
    words = set(re.findall(r"\w+", str(value).lower())) if value is not None else set()
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            words |= _words(json.loads(value))
    return words
