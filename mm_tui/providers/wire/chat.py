"""Chat completions, which nearly every server speaks, each a little differently."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from mm_tui.providers.presets import Preset
from mm_tui.providers.wire.fields import Json, decoded, dig, dumps, parsed
from mm_tui.providers.wire.protocol import Abandoned, StreamedError, data_url
from mm_tui.providers.wire.reply_builder import PartialCall, ReplyBuilder
from mm_tui.values.messages import Image, Reply, StopReason, ToolMessage, ToolSpec, Usage

ROUTE = "/chat/completions"
HISTORY_FIELD = "messages"

# In lower case. Gemini adds its own word after a colon, or sends that alone. Servers have many words for a good end.
_STOP_REASONS: frozendict[str, StopReason] = frozendict(
    {
        **dict.fromkeys(("length", "model_length", "max_tokens", "continuation"), "max_tokens"),
        **dict.fromkeys(
            ("content_filter", "safety", "recitation", "blocklist", "prohibited_content", "spii"), "refusal"
        ),
    }
)
_GAVE_UP = "error|abort|insufficient_system_resource|function_call_filter|malformed|(unexpected|too_many)_tool|^other$"


def opening(system: str, tools: Sequence[ToolSpec]) -> tuple[Json, list[Json]]:
    declared = [
        {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.parameters}}
        for t in tools
    ]
    return {"tools": declared} if tools else {}, [{"role": "system", "content": system}] if system else []


def user(text: str, images: Sequence[Image]) -> Json:
    pictures = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
    return {"role": "user", "content": [*pictures, {"type": "text", "text": text}] if images else text}


def assistant(reply: Reply, preset: Preset) -> list[Json]:
    message: Json = {"role": "assistant", "content": reply.text}
    if thinking := dig(reply.provider_state, "thinking"):
        thought = thinking | {"thinking": [{"type": "text", "text": reply.thought}]}
        message["content"] = [thought, *([{"type": "text", "text": reply.text}] if reply.text else [])]
    elif preset.thought_field and (reply.thought or preset.needs_thought):
        message[preset.thought_field] = reply.thought
    if details := dig(reply.provider_state, "reasoning_details"):
        message["reasoning_details"] = details
    for number, call in enumerate(reply.calls):
        entry: Json = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        # Gemini signs only the first of parallel calls.
        unsigned = preset.unsigned_call if number == 0 else None
        if signature := dig(reply.provider_state, "extra_content", str(number)) or unsigned:
            entry["extra_content"] = signature
        message.setdefault("tool_calls", []).append(entry)
    return [message]


def results(messages: Sequence[ToolMessage]) -> list[Json]:
    return [{"role": "tool", "tool_call_id": message.call_id, "content": message.result.text} for message in messages]


class _Function(Struct):
    name: str | None = None
    arguments: str | Json | None = None


class _Call(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Json | None = None


class _Part(Struct):
    text: str = ""
    thinking: list[_Part] | None = None
    signature: str | None = None


class _Delta(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Json] | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None
    """In place of `delta`, from a server that does not stream."""
    finish_reason: str | None = None
    error: Any = None


class _PromptDetails(Struct):
    cached_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: int | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None
    object: str | None = None


class StreamParser:
    def __init__(self, builder: ReplyBuilder) -> None:
        self._builder = builder
        self._call_at: dict[int | None, PartialCall] = {}
        self._refused = False

    def read(self, data: str) -> None:
        builder = self._builder
        if data.strip() == "[DONE]":
            if not builder.begun:
                raise ValueError("no reply before the end")
            # Some servers give no finish reason, and some proxies add this line to a stream that broke.
            if not builder.stop_reason and all(parsed("".join(call.arguments)) is not None for call in builder.calls):
                builder.stop_reason = "end_turn"
            return
        chunk = decoded(data, _Chunk)
        if chunk.error or chunk.object == "error":
            raise StreamedError
        if usage := chunk.usage:
            cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None
            cached = cached or usage.prompt_cache_hit_tokens
            builder.usage = Usage(usage.prompt_tokens or 0, usage.completion_tokens or 0, cached or 0)
        if not chunk.choices:
            return
        builder.begun = True
        choice = chunk.choices[0]
        if choice.error:
            raise StreamedError
        if delta := choice.delta or choice.message:
            self._read_delta(delta)
        if choice.finish_reason:
            self._finish(choice.finish_reason)

    def _finish(self, reason: str) -> None:
        if re.search(_GAVE_UP, reason.lower()):
            raise Abandoned(reason)
        kind = reason.partition(":")[0].lower()
        self._builder.stop_reason = "refusal" if self._refused else _STOP_REASONS.get(kind, "end_turn")
        self._builder.explanation = "" if self._refused else reason

    def _read_delta(self, delta: _Delta) -> None:
        builder = self._builder
        if thought := delta.reasoning_content or delta.reasoning:
            builder.new_thought.append(thought)
        if isinstance(delta.content, str):
            builder.new_text.append(delta.content)
        else:
            for part in delta.content or ():
                self._read_part(part)
        if delta.refusal:
            self._refused = True
            builder.new_text.append(delta.refusal)
        for detail in delta.reasoning_details or ():
            self._read_detail(detail)
        for call in delta.tool_calls or ():
            self._read_call(call)

    def _read_part(self, part: _Part) -> None:
        """Mistral sends its reasoning as parts of the content, and wants it back in that form."""
        self._builder.new_text.append(part.text)
        if part.thinking is not None:
            self._builder.new_thought += [piece.text for piece in part.thinking]
            kept = self._builder.provider_state.setdefault("thinking", {"type": "thinking"})
            kept |= {"signature": part.signature} if part.signature else {}

    def _read_detail(self, detail: Json) -> None:
        """OpenRouter streams a signed thought in pieces, and wants it back whole."""
        details = self._builder.provider_state.setdefault("reasoning_details", [])
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(detail.get("type")))
        if field and details and all(details[-1].get(key) == detail.get(key) for key in ("type", "index")):
            more = str(detail.pop(field, None) or "")
            new = {key: value for key, value in detail.items() if value and value != details[-1].get(key)}
            self._builder.count_kept(len(more) + len(str(new)))
            details[-1] |= new | {field: f"{details[-1].get(field) or ''}{more}"}
        else:
            self._builder.count_kept(len(str(detail)))
            details.append(detail)

    def _read_call(self, piece: _Call) -> None:
        function = piece.function or _Function()
        call = self._call_at.get(piece.index)
        if call is None or _starts_another(call, piece.id, function):
            call = self._call_at[piece.index] = PartialCall()
            self._builder.calls.append(call)
        if not (call.id and call.name):
            call.id, call.name = call.id or piece.id or "", call.name or function.name or ""
            self._builder.count_kept(len(piece.id or "") + len(function.name or ""))
        if arguments := function.arguments:
            call.arguments.append(arguments if isinstance(arguments, str) else dumps(arguments))
            self._builder.count_kept(len(call.arguments[-1]))
        if piece.extra_content:
            signatures = self._builder.provider_state.setdefault("extra_content", {})
            signatures[str(self._builder.calls.index(call))] = piece.extra_content
            self._builder.count_kept(len(str(piece.extra_content)))


def _starts_another(call: PartialCall, id: str | None, function: _Function) -> bool:
    """Gemini numbers no call and some servers number all alike, while others repeat the name with each piece."""
    if not (function.name and call.name):
        return False
    if id and call.id and id != call.id:
        return True
    # Parsing at every piece would take quadratic time.
    opens = isinstance(function.arguments, dict) or (function.arguments or "").lstrip().startswith("{")
    return bool(function.arguments) and opens and parsed("".join(call.arguments)) is not None
