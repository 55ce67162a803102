"""What hosted providers need, against replies in the shapes that their SDKs define."""

import ssl
import subprocess

import pytest

from mm_tui.api.choice import Choice
from mm_tui.config.schema import Config
from mm_tui.providers import failures
from mm_tui.providers.base import Request
from mm_tui.providers.endpoint import Endpoint
from mm_tui.values.errors import ContextOverflow, ModelError
from tests.providers.kit import AT_ONCE, QUESTION, SIGNED, anthropic_reply, ask, block, done, results_for
from tests.support.model import ScriptedModel, events, status
from tests.support.programs import require


async def test_the_context_size_comes_from_the_catalogue(connect):
    for _ in ("looked up", "cached"):
        model = connect("openai", model="gpt-4o", context_window=None)
        await model.inspect()
        assert model.context_window == 128_000


async def test_an_overload_after_some_text_is_tried_again(connect, server, heard):
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    server.script(events(*block(0, {"type": "text", "text": "Half"}), overloaded), done("anthropic"))
    assert (await ask(connect("anthropic"), emit=heard)).text == "Done"
    assert "trying again" in heard.notices[0]


@pytest.mark.parametrize(("words", "seconds"), [("11.054s", 11.054), ("1m2.5s", 62.5), ("250ms", 0.25)])
def test_a_wait_in_the_message_is_kept(words, seconds):
    failure = failures.refused(Endpoint("openai", "http://x"), 429, f"Please try again in {words}.", {})
    assert failure.waits[0] == seconds


def test_a_hosted_provider_is_waited_for_over_a_minute():
    assert sum(failures.refused(Endpoint("anthropic", "http://x"), 529, "Overloaded", {}).waits) > 60


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
        "Please reduce the length of the messages or completion.",
        "Invalid request: Your request exceeded model token limit: 262144",
        "Prompt too long",
    ],
)
async def test_overflows_are_recognised(connect, server, words):
    server.script(status(400, {"error": {"message": words}}))
    with pytest.raises(ContextOverflow):
        await ask(connect())


async def test_anthropic_gets_the_models_own_limit_and_its_overflow_compacts(connect, server):
    server.pages["/v1/models/m"] = {"max_input_tokens": 200_000, "max_tokens": 128_000}
    server.script(anthropic_reply(stop="model_context_window_exceeded"))
    with pytest.raises(ContextOverflow):
        await ask(connect("anthropic"))
    assert server.requests[0]["max_tokens"] == 128_000


@pytest.mark.parametrize(
    ("provider", "effort", "fields"),
    [
        ("openai", None, {"reasoning": {"summary": "auto", "effort": "medium"}, "prompt_cache_key": "c1"}),
        ("anthropic", "low", {"output_config": {"effort": "low"}}),
        ("anthropic", "off", {"thinking": {"type": "disabled"}}),
        ("groq", "high", {"reasoning_effort": "high"}),
        ("openrouter", "off", {"reasoning": {"effort": "none"}, "cache_control": {"type": "ephemeral"}}),
    ],
)
async def test_effort_and_cache_fields(connect, server, heard, provider, effort, fields):
    server.script(done(provider))
    await connect(provider, model="~anthropic/x").reply(Request("", [QUESTION], (), effort, conversation="c1"), heard)
    assert server.requests[0].items() >= fields.items()


async def test_reasoning_goes_back_with_its_id_until_that_is_refused(connect, server):
    refusal = status(404, {"error": {"message": "Item with id 'rs_1' not found."}})
    server.script(SIGNED["openai"], refusal, done("openai"))
    reply = await ask(model := connect("openai"))
    await ask(model, QUESTION, reply, *results_for(reply))
    assert [request["input"][1].get("id") for request in server.requests[1:]] == ["rs_1", None]


def test_sampling_and_credentials_stay_with_their_provider():
    config = Config(provider="ollama", sampling={"top_k": 5}, headers={"x": "y"}, api_key_command="pass")
    other = Choice("openai").laid_over(config)
    assert (other.sampling, other.headers, other.api_key_command) == ({}, {}, "")
    assert Choice("ollama", "other").laid_over(config).sampling == {"top_k": 5}


async def test_azure_headers_and_a_key_command(connect, server, tmp_path, monkeypatch):
    monkeypatch.setenv("TEAM", "blue")
    server.script(status(401, "expired", AT_ONCE))
    address = f"{server.url}/deployments/d/chat/completions?api-version=2025-01-01-preview"
    command = "echo x >> count; echo key-$(wc -l < count | tr -d ' ')"
    await ask(connect("azure", base_url=address, headers={"X-Team": "${TEAM}"}, api_key_command=command))
    assert [(path, headers["api-key"], headers["x-team"]) for path, headers in server.visits] == [
        ("/v1/deployments/d/chat/completions?api-version=2025-01-01-preview", key, "blue") for key in ("key-1", "key-2")
    ]


async def test_a_private_authority_is_named_and_can_be_trusted(connect, tmp_path, monkeypatch):
    require("openssl")
    words = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=x -addext subjectAltName=IP:127.0.0.1 -keyout k -out c"
    subprocess.run(words.split(), cwd=tmp_path, check=True, capture_output=True)
    context, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ScriptedModel()
    context.load_cert_chain(tmp_path / "c", tmp_path / "k")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        address = server.url.replace("http:", "https:")
        with pytest.raises(ModelError, match="certificate is not trusted"):
            await ask(connect(base_url=address))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "c"))
        assert (await ask(connect(base_url=address))).text == "Done"
