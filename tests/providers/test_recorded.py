"""Replies recorded from llama.cpp build 9222 and Ollama 0.24.0."""

import json

import pytest

from mm_tui.values.errors import ContextOverflow
from mm_tui.values.messages import Usage, UserMessage
from tests.providers.kit import RECORDED, ask
from tests.support.model import recorded, say, status

PROVIDERS = {"anthropic": "anthropic", "responses": "openai"}


@pytest.fixture
def play(server, connect, heard):
    async def play_file(name):
        program, kind = name.split("-")[:2]
        server.script(recorded(RECORDED / f"{name}.sse"))
        return await ask(connect(PROVIDERS.get(kind, program)), emit=heard)

    return play_file


@pytest.mark.parametrize(
    ("name", "files", "usage"),
    [
        ("llamacpp-tool-call", ["main.go"], Usage(145, 47, 9)),
        ("llamacpp-anthropic-tool-use", ["main.go"], Usage(145, 47, 144)),
        ("llamacpp-responses-tool-call", ["main.go"], Usage(145, 47, 144)),
        ("ollama-anthropic-tool-use", ["main.go"], Usage(137, 39)),
        ("ollama-parallel-calls", ["a.go", "b.go"], Usage(142, 53)),
    ],
)
async def test_calls_and_usage(name, files, usage, play):
    reply = await play(name)
    assert [json.loads(call.arguments)["path"].split("/")[-1] for call in reply.calls] == files
    assert {call.name for call in reply.calls} == {"read_file"}
    assert (reply.stop_reason, reply.usage) == ("end_turn", usage)


async def test_parallel_calls_in_fragments(play):
    reply = await play("llamacpp-parallel-calls")
    assert [json.loads(call.arguments) for call in reply.calls] == [{"path": "a.go"}, {"path": "b.go"}]


async def test_text(play, heard):
    reply = await play("llamacpp-text")
    assert reply.text == heard.text
    assert "Hello" in reply.text


@pytest.mark.parametrize("name", ["llamacpp-reasoning-forced", "llamacpp-anthropic-thinking-forced"])
async def test_reasoning(name, play, heard):
    reply = await play(name)
    assert reply.thought == heard.thought == "\n\nYes, 7 is a"
    assert reply.text == " prime number. A prime number is"


@pytest.mark.parametrize("name", ["llamacpp-call-cut-by-max-tokens", "ollama-call-cut-by-max-tokens"])
async def test_call_cut_by_the_token_limit(name, play):
    reply = await play(name)
    assert (reply.stop_reason, reply.calls) == ("max_tokens", ())


async def test_overflow(server, connect):
    server.script(status(400, (RECORDED / "llamacpp-overflow.json").read_text()))
    with pytest.raises(ContextOverflow, match=r"9021 tokens.*-c 32768"):
        await ask(connect("llamacpp"))


async def test_ollama_swallows_a_call_to_an_unknown_tool(server, connect, heard):
    server.script(
        recorded(RECORDED / "ollama-unknown-tool-swallowed.sse"),
        say('<tool_call>[{"name": "hover", "arguments": {"symbol": "greet"}}]</tool_call>'),
    )
    model = connect("ollama")
    reply = await ask(model, emit=heard)
    await ask(model)
    assert [call.name for call in reply.calls] == ["hover"]
    assert "dropped a call" in heard.notices[0]
    assert ["tools" in request for request in server.requests] == [True, False, True]


async def test_ollama_truncates_silently(server, connect):
    server.pages["/api/show"] = {}
    server.script(recorded(RECORDED / "ollama-silent-truncation.json"))
    with pytest.raises(ContextOverflow, match=r"dropped part.*OLLAMA_CONTEXT_LENGTH"):
        await ask(connect("ollama", context_window=None), UserMessage("word " * 5000), UserMessage("The password?"))
