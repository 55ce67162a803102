"""What the model reads of an MCP tool's result. The tool has run, so one odd part must not lose the rest."""

import base64
import json
import re
from contextlib import suppress
from typing import Any

from mm_tui.values.results import MAX_IMAGE_BYTES

MAX_IMAGES = 4
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def plain_content(result: dict[str, Any]) -> list[dict[str, str]]:
    """One text, and then the images that a model can take."""
    content, data = result.get("content") or [], result.get("structuredContent")
    lines: list[str] = []
    images: list[dict[str, str]] = []
    for part in content if isinstance(content, list) else [content]:
        image = _as_image(part) if len(images) < MAX_IMAGES else None
        images += [image] if image else []
        lines.append(f"[image {len(images)}]" if image else _as_text(part))
    # Most servers say the same in both; some give only a summary as text.
    if data is not None and not (any(lines) and _words(data) <= _words(content)):
        lines.append(json.dumps(data, ensure_ascii=False))
    return [{"type": "text", "text": "\n".join(filter(None, lines)) or "[no output]"}, *images]


def _as_image(part: object) -> dict[str, str] | None:
    match part:
        case {"data": str(data), "mimeType": kind} | {"resource": {"blob": str(data), "mimeType": kind}}:
            with suppress(ValueError):
                if kind in _IMAGE_TYPES and 0 < len(content := base64.b64decode(data)) <= MAX_IMAGE_BYTES:
                    return {"type": "image", "mimeType": kind, "data": base64.b64encode(content).decode()}
    return None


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
        case {"type": "image"}:
            return f"[image left out: mm takes {MAX_IMAGES} PNG, JPEG, GIF or WebP of up to {MAX_IMAGE_BYTES:,} bytes]"
        case {"type": "audio"}:
            return "[audio left out: it is not text]"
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
