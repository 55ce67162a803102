"""OpenAI's Responses protocol, with nothing stored on the server."""

from collections.abc import Sequence

from msgspec import Struct, field

from mm_tui.providers.presets import Preset
from mm_tui.providers.wire.fields import Json, dig
from mm_tui.providers.wire.protocol import Abandoned, StreamedError, data_url, event_of, laid_out
from mm_tui.providers.wire.reply_builder import PartialCall, ReplyBuilder
from mm_tui.values.messages import Image, Reply, StopReason, ToolMessage, ToolSpec, Usage

ROUTE = "/responses"
HISTORY_FIELD = "input"

_STOP_REASONS: frozendict[str, StopReason] = frozendict(max_output_tokens="max_tokens", content_filter="refusal")
_USED_EVENTS = {"error"} | {
    f"response.{name}" for name in ("failed", "completed", "incomplete", "output_item.done", "output_text.delta")
}


def opening(system: str, tools: Sequence[ToolSpec]) -> tuple[Json, list[Json]]:
    fields: Json = {"store": False}
    if tools:
        # Strict schemas, the default here, would make every optional field required.
        common = {"type": "function", "strict": False}
        fields["tools"] = [
            common | {"name": t.name, "description": t.description, "parameters": t.parameters} for t in tools
        ]
    if system:
        fields["instructions"] = system
    return fields, []


def user(text: str, images: Sequence[Image]) -> Json:
    pictures = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in images]
    return {"type": "message", "role": "user", "content": [*pictures, {"type": "input_text", "text": text}]}


def assistant(reply: Reply, preset: Preset) -> list[Json]:
    calls = [{"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments} for c in reply.calls]
    items = laid_out(reply, "function_call", _said(reply.text), calls)
    return items if preset.sends_item_ids else [{key: it[key] for key in it if key != "id"} for it in items]


def results(messages: Sequence[ToolMessage]) -> list[Json]:
    return [{"type": "function_call_output", "call_id": m.call_id, "output": m.result.text} for m in messages]


def _said(text: str) -> Json:
    return {"type": "message", "role": "assistant", "content": text}


class _Part(Struct):
    text: str = ""
    refusal: str = ""


class _Item(Struct):
    type: str
    id: str = ""
    call_id: str = ""
    name: str = ""
    arguments: str = ""
    content: list[_Part] | None = None
    phase: str | None = None
    summary: list[Json] | None = None
    encrypted_content: str | None = None


class _InputDetails(Struct):
    cached_tokens: int = 0


class _Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_details: _InputDetails | None = None


class _Response(Struct):
    usage: _Usage | None = None
    incomplete_details: Json | None = None


class _Event(Struct):
    type: str = ""
    delta: str = ""
    summary_index: int = 0
    item: _Item | None = None
    response: _Response = field(default_factory=_Response)
    error: Json | str | None = None


class StreamParser:
    def __init__(self, builder: ReplyBuilder) -> None:
        self._builder = builder
        self._items: list[Json] = []
        self._refused = False

    def read(self, data: str) -> None:
        if not (event := event_of(data, _Event, _USED_EVENTS)):
            return
        if event.error or event.type in ("error", "response.failed"):
            raise StreamedError
        self._builder.begun |= event.type.startswith("response.")
        match event.type.removeprefix("response."):
            case "output_text.delta":
                self._builder.new_text.append(event.delta)
            case "refusal.delta":
                self._refused = True
                self._builder.new_text.append(event.delta)
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self._builder.new_thought.append(event.delta)
            case "reasoning_summary_part.added" if event.summary_index:
                self._builder.new_thought.append("\n\n")
            case "output_item.done" if event.item:
                self._builder.count_kept(len(data))
                self._keep(event.item)
            case "completed" | "incomplete" as ending:
                self._finish(event.response, whole=ending == "completed")

    def _keep(self, item: _Item) -> None:
        if item.type == "function_call":
            self._builder.calls.append(PartialCall(item.call_id, item.name, item.arguments))
            self._items.append({"type": item.type})
        elif item.type == "message" and (text := "".join(part.text + part.refusal for part in item.content or ())):
            self._items.append(_said(text) | ({"phase": item.phase} if item.phase else {}))
        elif item.type == "reasoning" and (secret := item.encrypted_content):
            kept = {"type": item.type, "summary": item.summary or [], "encrypted_content": secret}
            self._items.append(kept | ({"id": item.id} if item.id else {}))

    def _finish(self, response: _Response, *, whole: bool) -> None:
        builder = self._builder
        if usage := response.usage:
            cached = usage.input_tokens_details.cached_tokens if usage.input_tokens_details else 0
            builder.usage = Usage(usage.input_tokens, usage.output_tokens, cached)
        reason = "" if whole else str(dig(response.incomplete_details, "reason") or "max_output_tokens")
        if reason and reason not in _STOP_REASONS:
            raise Abandoned(reason)
        builder.stop_reason = "refusal" if self._refused else _STOP_REASONS.get(reason, "end_turn")
        builder.explanation = reason
        if any(item["type"] == "reasoning" or "phase" in item for item in self._items):
            builder.provider_state["items"] = self._items
