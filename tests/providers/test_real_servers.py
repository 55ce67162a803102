"""A tool-using exchange with real servers. Each test runs only if a variable says where its server is."""

import json
import os

import pytest

from mm_tui.values.errors import ContextOverflow
from mm_tui.values.messages import Reply, UserMessage
from tests.providers.kit import ask, results_for

BRIEF = {"temperature": 0, "max_tokens": 80}


def given(variable):
    return os.environ.get(variable) or pytest.skip(f"set {variable} to run this against a real model")


async def use_a_tool(model):
    question = UserMessage("Read the file password.txt and tell me the password.")
    first = await ask(model, question)
    assert [call.name for call in first.calls] == ["read_file"]
    assert "password.txt" in json.loads(first.calls[0].arguments)["path"]
    second = await ask(model, question, first, *results_for(first, "The password is kiwi."))
    assert "kiwi" in second.text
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
