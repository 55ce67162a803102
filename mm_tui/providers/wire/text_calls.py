"""Tool calls written as text: by a model whose server missed them, and for a server that takes no tools."""

import json
import re
from collections.abc import Sequence
from typing import Any

from mm_tui.providers.wire.fields import dig, dumps, parsed
from mm_tui.values.messages import ToolCall, ToolSpec

TAGS = frozendict({"<tool_call>": "</tool_call>", "[TOOL_REQUEST]": "[END_TOOL_REQUEST]"})
BARE_OPENINGS = tuple(
    fence + bracket + key
    for fence in ("", "```", "```json")
    for bracket in ("{", "[{")
    for key in ('"name"', '"arguments"')
)
"""How a reply that is only a call begins, white space aside."""

AFTER_RESULTS = "Use this result to answer me in plain words, or make the next call."
"""Without it, a small model makes the same call again."""

_OPENING = re.compile(rf"\s*({'|'.join(map(re.escape, TAGS))})\s*")
_FUNCTION = re.compile(r"<function=([^>\s]+)>(.*?)</function>", re.DOTALL)
_PARAMETER = re.compile(r"\s*<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>\s*", re.DOTALL)
_decode_prefix = json.JSONDecoder(strict=False).raw_decode


def tools_in_words(tools: Sequence[ToolSpec]) -> str:
    listed = dumps([{"name": t.name, "description": t.description, "parameters": t.parameters} for t in tools])
    return (
        f"You have these tools:\n<tools>{listed}</tools>\n\n"
        "To use tools, end your reply in exactly this form, then wait for the results:\n"
        '<tool_call>[{"name": "tool_name", "arguments": {"key": "value"}}]</tool_call>'
    )


def calls_in_words(calls: Sequence[ToolCall]) -> str:
    listed = [{"name": call.name, "arguments": parsed(call.arguments)} for call in calls]
    return f"<tool_call>{json.dumps(listed, ensure_ascii=False)}</tool_call>"


def result_in_words(call: ToolCall, text: str) -> str:
    return f"Result of {call.name}:\n<tool_response>\n{text}\n</tool_response>"


def calls_in(text: str, tools: Sequence[ToolSpec]) -> list[ToolCall]:
    """The calls, without ids, if the text holds nothing else. Otherwise it may be an example or a quotation."""
    text = text.strip()
    try:
        if text.startswith(tuple(TAGS)):
            return _tagged(text, tools)
        calls = _from_json(json.loads(re.sub(r"\A```(?:json)?|```\Z", "", text), strict=False))
    except ValueError, RecursionError:
        return []
    # Without a tag, only a tool's name tells a call from any other JSON.
    return calls if {call.name for call in calls} <= {tool.name for tool in tools} else []


def _tagged(text: str, tools: Sequence[ToolSpec]) -> list[ToolCall]:
    calls, at = [], 0
    while at < len(text):
        if not (opening := _OPENING.match(text, at)):
            raise ValueError("text follows the call")
        if function := _FUNCTION.match(text, opening.end()):
            calls.append(_from_markup(function[1], function[2], tools))
            at = function.end()
        else:
            value, at = _decode_prefix(text, opening.end())
            calls += _from_json(value)
        if closing := re.compile(rf"\s*{re.escape(TAGS[opening[1]])}").match(text, at):
            at = closing.end()
    return calls


def _from_json(value: Any) -> list[ToolCall]:
    calls = []
    for item in value if isinstance(value, list) else [value]:
        match item:
            case {"name": str(name), "arguments": given, **more} | {"name": str(name), "parameters": given, **more}:
                arguments = parsed(given) if isinstance(given, str) else given
                # With a description it defines a tool, and does not call one.
                if isinstance(arguments, dict) and more.keys() <= {"id", "type"}:
                    calls.append(ToolCall("", name, dumps(arguments)))
                    continue
        raise ValueError("not a call")
    return calls


def _from_markup(name: str, body: str, tools: Sequence[ToolSpec]) -> ToolCall:
    """Qwen's coding models write each argument bare between tags, so only the schema tells `1` from `"1"`."""
    schema = next((tool.parameters for tool in tools if tool.name == name), None)
    body, arguments, at = body.strip(), {}, 0
    while at < len(body):
        if not (parameter := _PARAMETER.match(body, at)):
            raise ValueError("text between the arguments")
        (key, text), at = parameter.groups(), parameter.end()
        is_text = dig(schema, "properties", key, "type") not in ("integer", "number", "boolean", "array", "object")
        arguments[key] = text if is_text or (value := parsed(text)) is None else value
    return ToolCall("", name, dumps(arguments))
