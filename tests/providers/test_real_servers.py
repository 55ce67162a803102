"""A tool-using exchange with real servers. Each test runs only if a variable says where its server is."""

import json
import os

import pytest

from mm_tui.providers.base import Request
from mm_tui.values.errors import ContextOverflow
from mm_tui.values.events import ignore
from mm_tui.values.messages import Reply, ToolSpec, UserMessage
from tests.providers.kit import ask, results_for

TOOLS = [
    ToolSpec(
        "read_file",
        "Read a file.",
        {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
    )
]
SYSTEM = """You are a coding agent. Read a file once, then answer in plain words. Example:
What is in a.txt? -> <tool_call>[{"name": "read_file", "arguments": {"path": "a.txt"}}]</tool_call>"""
BRIEF = {"temperature": 0, "max_tokens": 80}


def given(variable):
    return os.environ.get(variable) or pytest.skip(f"set {variable} to run this against a real model")


async def use_a_tool(model):
    question = UserMessage("Which fruit is named in notes.txt?")
    first = await model.reply(Request(SYSTEM, [question], TOOLS), ignore)
    assert [call.name for call in first.calls] == ["read_file"], first
    assert "notes.txt" in json.loads(first.calls[0].arguments)["path"]
    history = [question, first, *results_for(first, "My favourite fruit is the kiwi.")]
    second = await model.reply(Request(SYSTEM, history, TOOLS), ignore)
    assert "kiwi" in second.text, second
    assert second.usage.input > first.usage.input > 0


@pytest.mark.parametrize("provider", ["llamacpp", "anthropic", "openai"])
async def test_llama_server_on_each_protocol(provider, opened):
    url = given("MM_TEST_LLAMACPP_URL")
    model = opened(provider=provider, base_url=url, api_key_env="", model="smollm2", sampling=BRIEF)
    await use_a_tool(model)
    with pytest.raises(ContextOverflow):
        await ask(model, UserMessage("word " * 200_000))


async def test_ollama(opened):
    model = opened(provider="ollama", base_url=given("MM_TEST_OLLAMA_URL"), sampling=BRIEF)
    await use_a_tool(model)
    # Few enough words to be sent, and too many tokens to fit.
    too_long = UserMessage("1234567, " * (model.context_window * 3 // 4))
    with pytest.raises(ContextOverflow, match="dropped"):
        await ask(model, too_long, Reply("Noted."), UserMessage("Say yes."))


async def test_local(opened):
    await use_a_tool(opened(provider="local", model=given("MM_TEST_GGUF"), context_window=2048, sampling=BRIEF))
