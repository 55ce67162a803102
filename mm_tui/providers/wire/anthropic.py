"""Anthropic's Messages protocol."""

import json
from collections.abc import Sequence

from msgspec import Struct, field

from mm_tui.providers.presets import Preset
from mm_tui.providers.wire.fields import Json, dig, dumps
from mm_tui.providers.wire.protocol import Abandoned, StreamedError, event_of, laid_out
from mm_tui.providers.wire.reply_builder import PartialCall, ReplyBuilder
from mm_tui.values.messages import Image, Reply, StopReason, ToolMessage, ToolSpec, Usage

ROUTE = "/messages"
HISTORY_FIELD = "messages"

_MAX_TOKENS = 32_000  # the protocol requires a limit; the model's own replaces this one, once it is known
_STOP_REASONS: frozendict[str, StopReason] = frozendict(
    max_tokens="max_tokens",
    refusal="refusal",
)
_GAVE_UP = ("schema_enforcement_failed", "pause_turn")  # only the server's own tools pause, and mm declares none
_ENVELOPE = 80  # the characters around the text of a delta
_BLOCK_EVENTS = ("content_block_start", "content_block_delta")
_USED_EVENTS = ("error", "message_start", "message_delta", *_BLOCK_EVENTS)


def opening(system: str, tools: Sequence[ToolSpec]) -> tuple[Json, list[Json]]:
    fields: Json = {"max_tokens": _MAX_TOKENS}
    if tools:
        fields["tools"] = [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in tools]
    if system:
        # The request's own cache mark moves with its end. This one also serves the next conversation.
        fields["system"] = [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
    return fields, []


def user(text: str, images: Sequence[Image]) -> Json:
    """The server joins user messages that follow each other, tool results included."""
    sources = [{"type": "base64", "media_type": image.media_type, "data": image.base64} for image in images]
    pictures = [{"type": "image", "source": source} for source in sources]
    return {"role": "user", "content": [*pictures, {"type": "text", "text": text}]}


def assistant(reply: Reply, preset: Preset) -> list[Json]:
    calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": json.loads(c.arguments)} for c in reply.calls]
    return [{"role": "assistant", "content": laid_out(reply, "tool_use", {"type": "text", "text": reply.text}, calls)}]


def results(messages: Sequence[ToolMessage]) -> list[Json]:
    blocks = [
        {"type": "tool_result", "tool_use_id": m.call_id, "content": m.result.text}
        | ({} if m.result.status == "done" else {"is_error": True})
        for m in messages
    ]
    return [{"role": "user", "content": blocks}]


class _Block(Struct):
    """A block as it starts, or a piece of one."""

    type: str = ""
    text: str = ""
    thinking: str = ""
    signature: str = ""
    data: str = ""
    id: str = ""
    name: str = ""
    input: Json | None = None
    partial_json: str = ""
    stop_reason: str | None = None
    stop_details: Json | None = None


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Message(Struct):
    usage: _Usage = field(default_factory=_Usage)


class _Event(Struct):
    type: str = ""
    index: int = 0
    content_block: _Block | None = None
    delta: _Block | None = None
    message: _Message | None = None
    usage: _Usage = field(default_factory=_Usage)
    error: Json | str | None = None


class StreamParser:
    def __init__(self, builder: ReplyBuilder) -> None:
        self._builder = builder
        self._blocks: dict[int, list[_Block]] = {}  # llama.cpp opens a block before it has closed the last one
        self._counts = _Usage()

    def read(self, data: str) -> None:
        if not (event := event_of(data, _Event, _USED_EVENTS)):
            return
        if event.error:
            raise StreamedError
        if event.type == "message_start" and event.message:
            self._builder.begun = True
            self._count(event.message.usage)
        elif event.type == "message_delta":
            self._count(event.usage)
            if event.delta and event.delta.stop_reason:
                self._finish(event.delta.stop_reason, event.delta.stop_details)
        elif event.type in _BLOCK_EVENTS and (piece := event.content_block or event.delta):
            self._builder.count_kept(max(0, len(data) - _ENVELOPE))
            self._blocks.setdefault(event.index, []).append(piece)
            self._builder.new_text.append(piece.text)
            self._builder.new_thought.append(piece.thinking)

    def _count(self, usage: _Usage) -> None:
        """A later count replaces an earlier one, and `input_tokens` leaves out what the cache read or wrote."""
        counts = self._counts
        for name in usage.__struct_fields__:
            setattr(counts, name, getattr(usage, name) or getattr(counts, name))
        cached = counts.cache_read_input_tokens or 0
        total = (counts.input_tokens or 0) + (counts.cache_creation_input_tokens or 0) + cached
        self._builder.usage = Usage(total, counts.output_tokens or 0, cached)
        self._builder.cache_written = counts.cache_creation_input_tokens or 0

    def _finish(self, reason: str, details: Json | None) -> None:
        if reason == "model_context_window_exceeded":
            raise StreamedError
        if reason in _GAVE_UP:
            raise Abandoned(reason)
        items: list[Json] = []
        self._builder.stop_reason, self._builder.calls = _STOP_REASONS.get(reason, "end_turn"), []
        self._builder.explanation = str(dig(details, "explanation") or dig(details, "category") or "")
        for pieces in self._blocks.values():
            start = pieces[0]
            if start.type == "tool_use":
                arguments = "".join(piece.partial_json for piece in pieces) or dumps(start.input or {})
                self._builder.calls.append(PartialCall(start.id, start.name, arguments))
                items.append({"type": "tool_use"})
            elif start.type == "redacted_thinking":
                items.append({"type": start.type, "data": start.data})
            elif signature := "".join(piece.signature for piece in pieces):
                thinking = "".join(piece.thinking for piece in pieces)
                items.append({"type": "thinking", "thinking": thinking, "signature": signature})
            elif (text := "".join(piece.text for piece in pieces)).strip():
                items.append({"type": "text", "text": text})
        if any("thinking" in item["type"] for item in items):
            self._builder.provider_state["items"] = items
