"""What goes into a request."""

import json
import re

import msgspec
import pytest

from mm_tui.providers.base import Request
from mm_tui.values.errors import ModelError
from mm_tui.values.messages import Image, Reply, Usage, UserMessage
from tests.providers.kit import QUESTION, SIGNED, ask, chunk, done, exchange, results_for
from tests.support.model import call, events, say, status

ALL = ["openai-compatible", "anthropic", "openai", "gemini", "mistral", "deepseek", "llamacpp"]
PICTURE = UserMessage("What is this?", (Image("image/png", "AAAA"),))


@pytest.fixture
def sent(server, connect):
    async def request_for(provider, *messages, model="m", **options):
        server.script(done(provider))
        await ask(connect(provider, model=model), *messages, **options)
        return server.requests[-1]

    return request_for


@pytest.fixture
def signed_history(server, connect):
    """A reply with signed reasoning and its results, as they are after being stored and read back."""

    async def history_by(provider):
        server.script(SIGNED[provider])
        reply = msgspec.json.decode(msgspec.json.encode(await ask(connect(provider))), type=Reply)
        return [QUESTION, reply, *results_for(reply)]

    return history_by


@pytest.mark.parametrize("provider", ALL)
async def test_a_request_only_grows_at_its_end(provider, server, connect, heard):
    model, history = connect(provider), []
    for more in [[PICTURE], exchange(), [UserMessage("Stop.")], [UserMessage("Go on.")], [Reply("Yes"), QUESTION]]:
        history += more
        server.script(done(provider))
        await model.reply(Request("Be brief.", history, ()), heard)
    server.script(done(provider))
    await ask(connect(provider), *history, tools=())
    assert all(later.startswith(body[:-2]) for body, later in zip(server.bodies, server.bodies[1:], strict=False))
    assert server.bodies[-1] == server.bodies[-2]


async def test_a_history_that_changed_is_encoded_anew(server, connect):
    model = connect()
    await ask(model, *exchange())
    await ask(model, UserMessage("Summary"), Reply("Yes"), QUESTION, QUESTION)
    assert [m["content"] for m in server.requests[1]["messages"][1:]] == ["Summary", "Yes", *[QUESTION.text] * 2]


async def test_steps_share_one_connection_and_nothing_else_is_asked(server, connect):
    server.script(call("read_file", path="a"))
    model = connect(sampling={"temperature": 0.2, "stream": False})
    reply = await ask(model)
    await ask(model, QUESTION, reply, *results_for(reply))
    assert (len(server.connections), len(server.visits)) == (1, 2)
    assert (server.requests[0]["temperature"], server.requests[0]["stream"]) == (0.2, True)
    assert server.requests[1]["messages"][-1] == {"role": "tool", "tool_call_id": "call_1_0", "content": "package main"}


@pytest.mark.parametrize(
    "arguments", ['{"path": "ma', "", "[1]", '{"n": NaN}', '{"n": 1e999}', '{"n":' * 500 + "1" + "}" * 500], ids=len
)
async def test_broken_arguments_in_the_history(arguments, sent):
    request = await sent("llamacpp", *exchange(name="functions.read file", arguments=arguments))
    assert request["messages"][2]["tool_calls"][0]["function"] == {"name": "functions_read_file", "arguments": "{}"}


async def test_call_without_result_and_result_without_call(sent):
    question, reply, result = exchange()
    messages = (await sent("llamacpp", question, result, reply, question))["messages"]
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool", "user"]
    assert "interrupted" in messages[3]["content"]


@pytest.mark.parametrize("provider", ALL)
async def test_request_without_tools_tells_calls_in_words(provider, sent):
    text = json.dumps(await sent(provider, *exchange(), UserMessage("Sum up."), tools=()))
    assert "package main" in text
    assert not re.search('"(tools|tool|tool_calls|tool_use|function_call)"', text)


async def test_empty_messages(sent):
    request = await sent("anthropic", UserMessage(""), Reply(" \n"), QUESTION)
    assert all(message["content"][0]["text"].strip() for message in request["messages"])


@pytest.mark.parametrize(
    ("provider", "part"),
    [
        ("llamacpp", {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}),
        ("openai", {"type": "input_image", "image_url": "data:image/png;base64,AAAA", "detail": "auto"}),
        ("anthropic", {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}),
    ],
)
async def test_images(provider, part, sent):
    request = await sent(provider, PICTURE)
    assert part in request.get("messages", request.get("input"))[-1]["content"]


@pytest.mark.parametrize("maker", SIGNED)
async def test_reasoning_goes_back_to_its_own_model_only(maker, signed_history, sent):
    history = await signed_history(maker)
    assert "SEAL" in str(await sent(maker, *history))
    assert "SEAL" not in str(await sent(maker, *history, model="another"))
    for provider in {*ALL} - {maker}:
        assert "SEAL" not in str(await sent(provider, *history))


async def test_anthropic_gets_its_blocks_back_in_order(signed_history, sent):
    history = await signed_history("anthropic")
    request = await sent("anthropic", *history)
    assert (history[1].thought, history[1].usage) == ("Look", Usage(123, 7, 100))
    assert request["cache_control"] == request["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert request["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "Look", "signature": "SEAL"},
        {"type": "tool_use", "id": "a", "name": "read_file", "input": {"path": "a"}},
        {"type": "redacted_thinking", "data": "HIDDEN"},
        {"type": "tool_use", "id": "b", "name": "read_file", "input": {}},
    ]
    assert [result["tool_use_id"] for result in request["messages"][2]["content"]] == ["a", "b"]


async def test_openai_gets_its_items_back_with_the_id_of_the_reasoning(signed_history, sent):
    request = await sent("openai", *await signed_history("openai"))
    items = request["input"][1:]
    assert [item["type"] for item in items] == ["reasoning", "message", "function_call", "function_call_output"]
    assert (items[1]["phase"], request["store"], [it["id"] for it in items if "id" in it]) == (
        "commentary",
        False,
        ["rs_1"],
    )


async def test_openrouter_gets_a_thought_back_whole(signed_history, sent):
    request = await sent("openrouter", *await signed_history("openrouter"))
    whole = {"type": "reasoning.text", "index": 0, "text": "Look", "signature": "SEAL"}
    assert request["messages"][2]["reasoning_details"] == [whole]
    assert "cache_control" not in request
    assert "cache_control" in await sent("openrouter", model="anthropic/claude")


async def test_gemini_numbers_no_call_and_wants_each_signed(signed_history, sent):
    request = await sent("gemini", *await signed_history("gemini"), *exchange())
    signatures = [str(c.get("extra_content")) for m in request["messages"] for c in m.get("tool_calls", [])]
    assert ["SEAL" in signatures[0], signatures[1], "skip_thought" in signatures[2]] == [True, "None", True]


async def test_deepseek_wants_a_thought_on_another_models_reply(sent):
    assert (await sent("deepseek", *exchange()))["messages"][2]["reasoning_content"] == ""


async def test_mistral_is_strict(sent):
    request = await sent("mistral", *exchange(id="toolu_01:long"), QUESTION)
    messages = request["messages"]
    assert [message["role"] for message in messages[2:]] == ["assistant", "tool", "assistant", "user"]
    assert re.fullmatch("[a-z0-9]{9}", messages[2]["tool_calls"][0]["id"])[0] == messages[3]["tool_call_id"]
    assert "stream_options" not in request


async def test_mistral_reasons_in_a_list(server, connect):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}], "signature": "SEAL"}
    parts = [thought, {"type": "text", "text": "Yes"}]
    server.script(events(chunk("stop", content=parts)))
    reply = await ask(connect("mistral"))
    assert (reply.thought, reply.text) == ("Hm", "Yes")
    server.script(done("mistral"))
    await ask(connect("mistral"), QUESTION, reply, QUESTION)
    assert server.requests[-1]["messages"][2] == {"role": "assistant", "content": parts}


async def test_signature_broken_by_a_compaction(signed_history, server, connect):
    history = await signed_history("anthropic")
    server.script(status(400, "The block is bound to a different conversation"), done("anthropic"), done("anthropic"))
    model = connect("anthropic")
    await ask(model, *history)
    await ask(model, *history, Reply("Done"), QUESTION)
    assert [b"SEAL" in body for body in server.bodies[1:]] == [True, False, False]


@pytest.mark.parametrize(
    ("provider", "words", "gone"),
    [
        ("openai-compatible", "Unrecognized request argument: stream_options", b'"stream_options"'),
        ("anthropic", "adaptive thinking is not supported on this model", b'"thinking"'),
        ("openai", "Unsupported parameter: 'reasoning.summary'", b'"reasoning"'),
        ("vllm", '"auto" tool choice requires --enable-auto-tool-choice', b'"tools"'),
        ("llamacpp", "image input is not supported", b"AAAA"),
        ("llamacpp", "Conversation roles must alternate user/assistant", b'main.go."},{"role":"user"'),
    ],
)
async def test_a_refusal_teaches_once(provider, words, gone, server, connect, heard):
    server.script(status(400, words), done(provider), status(400, words))
    model = connect(provider)
    await ask(model, QUESTION, PICTURE, emit=heard)
    with pytest.raises(ModelError, match="answered 400"):
        await ask(model, QUESTION, PICTURE)
    assert [gone in body for body in server.bodies] == [True, False, False]
    assert len(heard.notices) == 1


async def test_reply_stopped_by_the_limit_keeps_no_call(server, connect, heard):
    server.script(say('<tool_call>{"name": "read_file", "arguments": {}}', finish="length"))
    reply = await ask(connect(), emit=heard)
    assert (reply.stop_reason, reply.calls) == ("max_tokens", ())
    assert "none of its calls was run" in heard.notices[0]


async def test_image_whose_name_belies_its_content(sent):
    request = await sent("anthropic", UserMessage("Look", (Image("image/png", "/9j/4AAQ"),)))
    assert request["messages"][0]["content"][0]["source"]["media_type"] == "image/jpeg"


async def test_refused_image_does_not_fail_every_later_request(server, connect, heard):
    refusal = status(400, "At least one of the image dimensions exceed max allowed size for many-image requests")
    server.script(refusal, refusal, done("anthropic"))
    model = connect("anthropic")
    with pytest.raises(ModelError, match="image dimensions"):
        await ask(model, PICTURE)
    await ask(model, PICTURE, Reply("A cat"), UserMessage("And this?", (Image("image/png", "BBBB"),)), emit=heard)
    assert (b"AAAA" in server.bodies[-1], b"BBBB" in server.bodies[-1]) == (False, True)
    assert "those of earlier prompts are left out" in heard.notices[0]


async def test_requests_are_worded_as_the_makers_libraries_word_them(sent, server):
    said = (await sent("openai", QUESTION, Reply("Yes"), QUESTION))["input"][1]
    assert said == {"type": "message", "role": "assistant", "content": "Yes"}  # parts would need an id and a status
    await sent("anthropic")
    assert server.visits[-1][1]["anthropic-version"] == "2026-10-21"
