"""Names and input schemas that every provider takes. One that it refuses would fail every request of the turn."""

import re
from collections.abc import Container
from typing import Any
from urllib.parse import unquote
from zlib import crc32

type Json = dict[str, Any]
_LONGEST_NAME = 64
_CHOICES = ("anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_CHOICES, "allOf", "enum", "not", "$ref", "$schema")
_DEEPEST_COMPOSITION = 4


def fitting_name(wanted: str, taken: Container[str], forbidden: str = r"[^A-Za-z0-9_-]") -> str:
    """What tells two apart comes from the name itself, so that a rule for one never comes to mean another."""
    name = plain = re.sub(forbidden, "_", wanted)
    checksum = 0
    while not 0 < len(name) <= _LONGEST_NAME or name in taken:
        checksum = crc32(wanted.encode(errors="replace") + b"\0", checksum)
        name = f"{plain[: _LONGEST_NAME - 9]}_{checksum:08x}"
    return name


def field_names(schema: Json) -> dict[str, str]:
    """What the model is to call each field."""
    forbidden = r"[^A-Za-z0-9_.-]"
    names = {key: key for key in schema["properties"] if key == fitting_name(key, (), forbidden)}
    for key in schema["properties"]:
        names.setdefault(key, fitting_name(key, names.values(), forbidden))
    return names


def portable(schema: object) -> Json:
    """An object with fields. It may allow more than the server does, which still judges each call."""
    root = schema if isinstance(schema, dict) else {}
    properties, required = _fields(root, root, _DEEPEST_COMPOSITION)
    top = {key: value for key, value in root.items() if key not in (*_NOT_AT_THE_TOP, "required")}
    top |= {"type": "object", "properties": properties}
    if required := [name for name in properties if name in required]:
        top["required"] = required
    return _repaired(top, top)


def _fields(schema: object, root: Json, depth: int) -> tuple[Json, list[Any]]:
    """Those of the schema and of all that it is composed of, and which of them every call needs."""
    if not (isinstance(schema, dict) and depth):
        return {}, []
    properties, required = dict(_part(schema, "properties", dict)), list(_part(schema, "required", list))
    for whole in (_target(schema.get("$ref"), root), *_part(schema, "allOf", list)):
        more, needed = _fields(whole, root, depth - 1)
        properties, required = more | properties, required + needed
    branches = [_fields(branch, root, depth - 1) for key in _CHOICES for branch in _part(schema, key, list)]
    forms: dict[str, dict[str, Any]] = {}
    for more, _ in branches:
        for name, form in more.items():
            forms.setdefault(name, {})[repr(form)] = form
    for name, known in forms.items():
        properties.setdefault(name, {"anyOf": list(known.values())} if len(known) > 1 else next(iter(known.values())))
    required += [name for name in properties if branches and all(name in needed for _, needed in branches)]
    return properties, required


def _repaired(schema: object, root: Json) -> Json:
    if not isinstance(schema, dict):
        return {}
    repaired = {key: value for key, value in schema.items() if value is not None or key in ("const", "default")}
    for key in repaired.keys() & {"properties", "$defs", "definitions"}:
        repaired[key] = {name: _repaired(part, root) for name, part in _part(schema, key, dict).items()}
    for key in repaired.keys() & {*_CHOICES, "allOf", "prefixItems"}:
        repaired[key] = [_repaired(part, root) for part in _part(schema, key, list)] or [{}]
    if isinstance(schema.get("additionalProperties"), dict):
        repaired["additionalProperties"] = _repaired(schema["additionalProperties"], root)
    if "items" in repaired or "array" in (repaired.get("type"), *_part(schema, "type", list)):
        items = repaired.get("items")
        repaired["items"] = _repaired({"anyOf": items} if isinstance(items, list) else items, root)
    if not isinstance(repaired.get("required"), list):
        repaired.pop("required", None)
    if _target(repaired.get("$ref"), root) is None:
        repaired.pop("$ref", None)
    return repaired


def _part(schema: Json, key: str, kind: type) -> Any:
    return schema[key] if isinstance(schema.get(key), kind) else kind()


def _target(reference: object, root: Json) -> object:
    """None for a reference that leads nowhere, or out of the schema."""
    if not (isinstance(reference, str) and reference.partition("/")[0] == "#"):
        return None
    found: Any = root
    for step in unquote(reference).split("/")[1:]:
        try:
            found = found[int(step) if isinstance(found, list) else step.replace("~1", "/").replace("~0", "~")]
        except LookupError, TypeError, ValueError:
            return None
    return found
