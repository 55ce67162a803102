import json

import pytest

from mm_tui.values.errors import ModelError
from tests.providers.kit import QUESTION, RECORDED, ask, results_for
from tests.support.model import recorded, say, status


def listing(**fields):
    return {"/v1/models": {"data": [{"id": "other", "context_length": 1}, {"id": "m"} | fields]}}


@pytest.mark.parametrize(
    ("provider", "path", "pages"),
    [
        ("vllm", "/v1", listing(max_model_len=9000)),
        ("mistral", "/v1", listing(max_context_length=9000)),
        ("openrouter", "/v1", listing(context_length=20_000, top_provider={"context_length": 9000})),
        ("anthropic", "/v1", {"/v1/models/m": {"max_input_tokens": 9000}}),
        ("gemini", "/v1beta/openai", {"/v1beta/models/m": {"inputTokenLimit": 9000}}),
        ("ollama", "/v1", {"/api/show": {"parameters": "top_k 4\nnum_ctx      9000"}}),
        ("dmr", "/engines/v1", {"/engines/_configure": [{"Model": "m:latest", "Config": {"context-size": 9000}}]}),
        ("dmr", "/engines/v1", {"/engines/v1/models": {"data": [{"id": "m", "dmr": {"context_window": 9000}}]}}),
        (
            "lmstudio",
            "/v1",
            {"/api/v1/models": {"models": [{"loaded_instances": [{"id": "m", "config": {"context_length": 9000}}]}]}},
        ),
    ],
)
async def test_context_size(provider, path, pages, server, connect):
    server.pages |= pages
    model = connect(provider, base_url=server.url.removesuffix("/v1") + path, context_window=None)
    assert (await model.inspect(), model.context_window) == ([], 9000)


@pytest.mark.parametrize("provider", ["llamacpp", "openai-compatible"])
async def test_reply_asks_llamacpp_for_name_and_size(provider, server, connect):
    server.pages["/v1/models"] = recorded(RECORDED / "llamacpp-models.json")
    server.pages["/props"] = recorded(RECORDED / "llamacpp-props.json")
    model = connect(provider, model="", context_window=None)
    await ask(model)
    assert (server.requests[0]["model"], model.context_window) == ("smollm2", 8192)


async def test_ollama_tells_its_size_once_the_model_is_loaded(server, connect, heard):
    server.pages["/v1/models"] = recorded(RECORDED / "ollama-models.json")
    server.pages["/api/show"] = {"model_info": {"llama.context_length": 8192}, "capabilities": ["tools"]}
    model = connect("ollama", model="", context_window=None)
    assert (await model.inspect(), model.name, model.context_window) == ([], "smol:latest", None)
    server.pages["/api/ps"] = recorded(RECORDED / "ollama-ps.json")
    await ask(model, emit=heard)
    assert model.context_window == 4096
    assert "only 4096 tokens" in heard.notices[0]


async def test_model_not_pulled(server, connect):
    server.pages["/api/show"] = status(404, {"error": "model 'm' not found"})
    assert "ollama pull" in (await connect("ollama", context_window=None).inspect())[0]


@pytest.mark.parametrize("page", [{"data": []}, {"data": [{"id": 5}, None]}, [], status(404)])
async def test_server_lists_no_model(page, server, connect):
    server.pages["/v1/models"] = page
    with pytest.raises(ModelError, match="set model in the agent file"):
        await ask(connect(model=""))


async def test_a_broken_list_does_not_stop_a_named_model(server, connect):
    server.pages["/v1/models"] = status(500)
    assert (await ask(connect(context_window=None))).text == "Done"


@pytest.fixture(params=["supports_tools", "supports_tool_calls"])
def toolless(server, request):
    props = json.loads((RECORDED / "llamacpp-props.json").read_text())
    server.pages["/props"] = props | {"chat_template_caps": {request.param: False}}


async def test_template_without_tools(toolless, server, connect):
    server.script(say('<tool_call>[{"name": "read_file", "arguments": {"path": "a"}}]</tool_call>'))
    model = connect("llamacpp", context_window=None)
    assert "described in the prompt" in (await model.inspect())[0]
    reply = await ask(model)
    await ask(model, QUESTION, reply, *results_for(reply))
    system, _, said, told = server.requests[1]["messages"]
    assert "Read a file." in system["content"]
    assert said["content"] == '<tool_call>[{"name": "read_file", "arguments": {"path": "a"}}]</tool_call>'
    assert (told["role"], "package main" in told["content"]) == ("user", True)


async def test_template_without_tools_when_nothing_was_asked_first(toolless, server, connect, heard):
    model = connect("llamacpp")
    assert await model.inspect() == []
    await ask(model, emit=heard)
    await ask(model)
    assert server.visits[0][0] == "/v1/chat/completions"
    assert ["tools" in request for request in server.requests] == [True, False]
    assert (len(heard.notices), model.context_window) == (2, 8192)
