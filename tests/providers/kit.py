"""What the provider tests share."""

from pathlib import Path

from mm_tui.providers.base import Request
from mm_tui.values.events import Notice, TextDelta, ThoughtDelta
from mm_tui.values.messages import Reply, ToolCall, ToolMessage, ToolSpec, UserMessage
from mm_tui.values.results import ToolResult
from tests.support.model import events, say

RECORDED = Path(__file__).parent / "recorded"
AT_ONCE = {"retry-after": "0"}
READ_FILE = ToolSpec(
    "read_file",
    "Read a file.",
    {"type": "object", "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}, "required": ["path"]},
)
QUESTION = UserMessage("Read main.go.")


class Listener:
    """An `Emit` that keeps what it hears."""

    def __init__(self):
        self.events = []

    async def __call__(self, event):
        self.events.append(event)

    def texts(self, kind):
        return [event.text for event in self.events if isinstance(event, kind)]

    @property
    def text(self):
        return "".join(self.texts(TextDelta))

    @property
    def thought(self):
        return "".join(self.texts(ThoughtDelta))

    @property
    def notices(self):
        return self.texts(Notice)


async def ask(model, *messages, tools=(READ_FILE,), emit=None):
    return await model.reply(Request("Be brief.", messages or [QUESTION], tools), emit or Listener())


def results_for(reply, text="package main"):
    return [ToolMessage(call.id, ToolResult(text)) for call in reply.calls]


def exchange(id="call_1", name="read_file", arguments='{"path": "main.go"}'):
    reply = Reply(calls=(ToolCall(id, name, arguments),))
    return [QUESTION, reply, *results_for(reply)]


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def block(index, start, *deltas):
    """The events of one content block in Anthropic's protocol."""
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def anthropic_reply(*blocks, stop="end_turn", usage=None):
    return events(
        {"type": "message_start", "message": {"usage": usage or {"input_tokens": 5}}},
        {"type": "ping"},
        *(event for events_of_block in blocks for event in events_of_block),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    )


def done(provider):
    """A step that answers "Done" in the provider's protocol."""
    if provider == "anthropic":
        return anthropic_reply(block(0, {"type": "text", "text": "Done"}))
    if provider == "openai":
        return events({"type": "response.output_text.delta", "delta": "Done"}, {"type": "response.completed"})
    return say("Done")


FUNCTION = {"name": "read_file", "arguments": '{"path":"a"}'}

# A reply with signed reasoning and calls, by provider.
SIGNED = {
    "anthropic": anthropic_reply(
        block(0, {"type": "thinking", "thinking": ""}, {"thinking": "Look"}, {"signature": "SEAL"}),
        block(1, {"type": "tool_use", "id": "a", "name": "read_file", "input": {}}, {"partial_json": '{"path":"a"}'}),
        block(2, {"type": "redacted_thinking", "data": "HIDDEN"}),
        block(3, {"type": "tool_use", "id": "b", "name": "read_file", "input": {}}),
        stop="tool_use",
        usage={"input_tokens": 3, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20},
    ),
    "openai": events(
        {"type": "response.reasoning_summary_text.delta", "delta": "Look"},
        *(
            {"type": "response.output_item.done", "item": item}
            for item in [
                {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SEAL"},
                {"type": "message", "id": "msg_1", "phase": "commentary", "content": [{"text": "Reading."}]},
                {"type": "function_call", "id": "fc_1", "call_id": "a"} | FUNCTION,
            ]
        ),
        {"type": "response.completed", "response": {"usage": None}},
    ),
    "gemini": events(
        chunk(tool_calls=[{"id": "", "function": FUNCTION}]),
        chunk(tool_calls=[{"extra_content": {"google": {"thought_signature": "SEAL"}}}]),
        chunk("stop", tool_calls=[{"id": "", "function": FUNCTION}]),
    ),
    "openrouter": events(
        chunk(reasoning="Lo", reasoning_details=[{"type": "reasoning.text", "index": 0, "text": "Lo"}]),
        chunk(reasoning="ok", reasoning_details=[{"type": "reasoning.text", "index": 0, "text": "ok"}]),
        chunk(reasoning_details=[{"type": "reasoning.text", "index": 0, "signature": "SEAL"}]),
        chunk("tool_calls", tool_calls=[{"index": 0, "id": "a", "function": FUNCTION}]),
    ),
    "deepseek": events(chunk(reasoning_content="SEAL"), chunk("tool_calls", tool_calls=[{"function": FUNCTION}])),
}
