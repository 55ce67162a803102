"""Each way in which the protocols say that a reply did not end well."""

import pytest

from mm_tui.values.errors import ModelError
from tests.providers.kit import anthropic_reply, ask, block, chunk, done
from tests.support.model import events, raw, status

CALL = {"name": "read_file", "arguments": "{}"}


def ending(provider, reason):
    """A whole call, and then that stop reason."""
    if provider == "anthropic":
        return anthropic_reply(block(0, {"type": "tool_use", "id": "a", "name": "read_file"}), stop=reason)
    if provider == "openai":
        return events(
            {"type": "response.output_item.done", "item": {"type": "function_call", "call_id": "a"} | CALL},
            {"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}},
        )
    return events(chunk(reason, tool_calls=[{"function": CALL}]))


@pytest.mark.parametrize(
    ("provider", "reason", "meant"),
    [
        ("anthropic", "refusal", "refusal"),
        ("openai", "content_filter", "refusal"),
        ("openai", "max_output_tokens", "max_tokens"),
        ("openrouter", "content_filter", "refusal"),
        ("gemini", "content_filter: RECITATION", "refusal"),
        ("gemini", "SAFETY", "refusal"),
        ("gemini", "MAX_TOKENS", "max_tokens"),
        ("mistral", "model_length", "max_tokens"),
    ],
)
async def test_reply_stopped_early(provider, reason, meant, server, connect, heard):
    server.script(ending(provider, reason))
    reply = await ask(connect(provider), emit=heard)
    assert (reply.stop_reason, reply.calls) == (meant, ())
    assert ("refused to go on" in heard.notices[0]) == (meant == "refusal")


async def test_refusal_is_explained(server, connect, heard):
    delta = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": "It asks for malware."}}
    server.script(events({"type": "message_delta", "delta": delta}))
    await ask(connect("anthropic"), emit=heard)
    assert heard.notices == ["the model or its provider refused to go on (It asks for malware.)"]


@pytest.mark.parametrize(
    ("provider", "reason"),
    [
        ("anthropic", "schema_enforcement_failed"),
        ("anthropic", "pause_turn"),
        ("openai", "reasoning_deadline_exceeded"),
        ("gemini", "function_call_filter: MALFORMED_FUNCTION_CALL"),
        ("deepseek", "insufficient_system_resource"),
    ],
)
async def test_server_gives_up_on_a_reply(provider, reason, server, connect, heard):
    server.script(ending(provider, reason), done(provider))
    reply = await ask(connect(provider), emit=heard)
    assert (reply.text, reply.calls) == ("Done", ())
    assert f"gave up on its reply ({reason})" in heard.notices[0]


@pytest.mark.parametrize(
    ("provider", "step", "words"),
    [
        ("anthropic", events({"type": "error", "error": {"type": "invalid_request_error", "message": "No"}}), "again"),
        ("anthropic", events({"type": "error", "error": {"type": "billing_error", "message": "No"}}), "add credit"),
        ("openai", events({"type": "error", "code": "invalid_prompt", "message": "No"}), "fail again"),
        ("openai", events({"type": "response.failed", "response": {"error": {"code": "bio_policy"}}}), "fail again"),
        ("openrouter", events({"choices": [{"error": {"code": 402, "message": "No"}}]}), "402: No — add credit"),
        ("gemini", status(400, [{"error": {"message": "API key not valid."}}]), "apiKeyEnv"),
    ],
)
async def test_error_that_would_only_repeat(provider, step, words, server, connect):
    server.script(step)
    with pytest.raises(ModelError, match=words):
        await ask(connect(provider))
    assert len(server.requests) == 1


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize("fields", [{"delta": {"text": "Not for show"}}, {"delta": 5, "index": "a", "item": []}])
async def test_event_of_a_new_type(provider, fields, server, connect):
    server.script(raw(*events({"type": "novelty"} | fields).pieces, *done(provider).pieces))
    assert (await ask(connect(provider))).text == "Done"


async def test_stream_is_utf8_whatever_its_header_says(server, connect):
    event = '\ufeffdata: {"choices": [{"delta": {"content": "café"}, "finish_reason": "stop"}]}\n\n'
    server.script(raw(event.encode(), content_type="text/event-stream; charset=ISO-8859-1"))
    assert (await ask(connect())).text == "café"
