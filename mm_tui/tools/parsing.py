"""Reads a call as the model wrote it. What can mean only one thing is taken; the rest is answered with the remedy."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from mm_tui.config.scalars import folded
from mm_tui.tools.base import Arguments, Tool
from mm_tui.values.errors import ToolError
from mm_tui.values.messages import ToolCall
from mm_tui.values.words import did_you_mean, shorten
lazy from mm_tui.tools.files.patch_format import in_heredoc

_FOR_EVERY_TOOL = frozendict(file="path", file_path="path", file_name="path")
_REMARKS = ("description", "explanation", "justification", "reason", "comment", "title", "summary", "thought", "prompt")
"""Fields that only say why a call is made."""


def find_tool(call: ToolCall, tools: Mapping[str, Tool[Any]]) -> tuple[Tool[Any], dict[str, Any]]:
    """The tool, and any field that its name implies."""
    name = call.name.strip().lower().removeprefix("functions.")
    if tool := tools.get(call.name) or tools.get(name):
        return tool, {}
    action = name.removeprefix("lsp").lstrip("._: ")
    if "lsp" in tools and action in tools["lsp"].parameters()["properties"]["action"]["enum"]:
        return tools["lsp"], {"action": action}
    declared = [name for name, tool in tools.items() if tool.is_declared]
    raise ToolError(
        f"there is no tool {call.name}{did_you_mean(name, tools) or '.'} The tools are {', '.join(declared)}"
    )


def patch_in(command: str) -> str | None:
    """Models that are trained on apply_patch often pass their patch to it through the shell."""
    return in_heredoc(command) if "*** Begin Patch" in command else None


def read_arguments(call: ToolCall, tool: Tool[Any], implied: dict[str, Any]) -> Any:
    try:
        fields = json.loads(call.arguments or "{}", strict=False)
        fields = json.loads(fields, strict=False) if isinstance(fields, str) else fields
    except (ValueError, RecursionError) as error:
        raise ToolError(f"the arguments are not valid JSON ({error}); send them again as {_form(tool)}") from None
    if not isinstance(fields, dict):
        raise ToolError(f"the arguments must be one JSON object: {_form(tool)}")
    if not (isinstance(tool.arguments, type) and issubclass(tool.arguments, Arguments)):
        return fields  # a tool from elsewhere judges its own fields

    known = tool.arguments.__struct_fields__
    names = {**_FOR_EVERY_TOOL, **tool.synonyms, **{name: name for name in known}}
    spellings = {folded(spelling): name for spelling, name in names.items()}
    named = {}
    for key, value in fields.items():
        meant = key if key in known else spellings.get(folded(key))
        if meant is None and key in _REMARKS:
            continue
        if meant not in known or (meant != key and (meant in fields or meant in named)):
            raise ToolError(
                f"{tool.name} has no field {shorten(key, 40)}{did_you_mean(key, known) or '.'} Use {_form(tool)}"
            )
        if value is not None or tool.takes_null:
            named[meant] = value
    try:
        return msgspec.convert(tool.repair(implied | named), tool.arguments, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        problem = str(error).replace("`", "").replace(" - at $.", " for ").replace("Object missing", "missing")
        raise ToolError(f"{problem}. Use {_form(tool)}") from None


def _form(tool: Tool[Any]) -> str:
    parameters = tool.parameters()
    fields = []
    for name, schema in parameters.get("properties", {}).items():
        optional = "" if name in parameters.get("required", ()) else " (optional)"
        fields.append(f'"{name}": ' + "|".join(map(str, schema.get("enum") or [schema.get("type")])) + optional)
    return "{" + ", ".join(fields) + "}"
