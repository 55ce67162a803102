import asyncio
import socket
import threading

import pytest

from mm_tui.values.errors import ContextOverflow, ModelError
from mm_tui.values.events import TextDelta
from mm_tui.values.messages import Reply, UserMessage
from tests.providers.kit import AT_ONCE, QUESTION, RECORDED, ask, chunk, done, exchange
from tests.support.model import call, calls, cut, events, gated, hang, raw, say, status

PROTOCOLS = ["openai-compatible", "anthropic", "openai"]


async def test_server_down(connect, heard):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        model = connect("ollama", base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1", model="")
        assert "ollama serve" in (await model.inspect())[0]
        with pytest.raises(ModelError, match=r"cannot reach the ollama server at http.* — start it with ollama serve"):
            await ask(model, emit=heard)
    assert len(heard.notices) == 2


@pytest.mark.parametrize("code", [408, 429, 500, 503, 529])
async def test_passing_failure(code, server, connect, heard):
    server.script(status(code, "busy", AT_ONCE), say("Back"))
    assert (await ask(connect(), emit=heard)).text == "Back"
    assert [f"answered {code}: busy" in notice for notice in heard.notices] == [True]


async def test_failure_that_does_not_pass(server, connect):
    server.script(*[status(500, {"error": {"message": "out of memory"}}, AT_ONCE)] * 9)
    with pytest.raises(ModelError, match="out of memory"):
        await ask(connect())
    assert len(server.requests) == 5


@pytest.mark.parametrize(
    ("step", "wait"),
    [
        (status(429, "", {"retry-after-ms": "20", "retry-after": "9"}), "0.02"),
        (status(429, "", {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}), "0"),
        (status(429, [{"error": {"message": "quota", "details": [{"retryDelay": "0.01s"}]}}]), "0.01"),
        (status(429, "", {"retry-after": "soon"}), "0.5"),
    ],
)
async def test_server_names_the_wait(step, wait, server, connect, heard):
    server.script(step)
    await ask(connect(), emit=heard)
    assert heard.notices[0].endswith(f"trying again in {wait} s")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (status(429, "slow down", {"retry-after": "3600"}), "try again in 3600 s"),
        (status(429, {"error": {"message": "no", "code": "insufficient_quota"}}), "add credit"),
        (status(500, "no", {"x-should-retry": "false"}), "answered 500"),
        (status(401, "who?"), "apiKeyEnv"),
        (status(404, "model not found"), "model not found — check model"),
        (status(400, [{"error": {"message": "bad top_k"}}]), "400: bad top_k — "),
        (status(301, "", {"location": "/elsewhere"}), "points to, /elsewhere"),
    ],
)
async def test_refusal_that_waiting_does_not_mend(step, words, server, connect):
    server.script(step)
    with pytest.raises(ModelError, match=words):
        await ask(connect())
    assert len(server.visits) == 1


async def test_server_repeats_the_key_and_sends_escapes(server, connect, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    server.script(status(401, {"error": {"message": "\x1b[2J" + "x" * 285 + " sk-very-secret"}}))
    with pytest.raises(ModelError, match="check the key in MY_KEY") as failure:
        await ask(connect(api_key_env="MY_KEY"))
    assert "sk-" not in str(failure.value)
    assert "\x1b" not in str(failure.value)


async def test_password_in_the_address(server, connect):
    server.script(status(404))
    with pytest.raises(ModelError) as failure:
        await ask(connect(base_url=server.url.replace("//", "//ada:hunter2@")))
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    "words",
    [
        "prompt is longer than the context length",
        "This model's maximum context length is 8192 tokens",
        "Your input exceeds the context window of this model",
        "the model's context length is only 4096 tokens",
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "prompt is too long: 210000 tokens > 200000 maximum",
        "The input token count (2000000) exceeds the maximum number of tokens allowed",
        "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
    ],
)
async def test_context_overflow(words, server, connect):
    error = {"error": {"message": words}}
    server.script(status(400, error), events(error))
    for _ in range(2):
        with pytest.raises(ContextOverflow):
            await ask(connect())


@pytest.mark.parametrize("provider", PROTOCOLS)
@pytest.mark.parametrize(
    "step",
    [
        raw(b"<html>Welcome</html>", content_type="text/html"),
        raw(b"\xff\x00\xfe", content_type="application/octet-stream"),
        raw(b'{"hello": 1}', content_type="application/json"),
        events("{not json"),
        events([1, 2]),
        events("[" * 100_000),
        events({"hello": 1}, "[DONE]"),
        events({"choices": [{"delta": {"content": 5}}], "type": 5}),
    ],
)
async def test_nonsense(provider, step, server, connect):
    server.script(step)
    with pytest.raises(ModelError, match=r"not a model's reply.*baseUrl"):
        await ask(connect(provider))


async def test_stream_cut_in_a_call_is_asked_again(server, connect):
    server.script(cut(calls(call("read_file", path="a"), call("bash", command="rm -r build/old"))), say("Whole"))
    reply = await ask(connect())
    assert (reply.text, reply.calls) == ("Whole", ())


async def test_stream_cut_after_text_is_asked_for_again_and_runs_no_call(server, connect, heard):
    server.script(cut(calls(say("I will read it."), call("read_file", path="a"))))
    reply = await ask(connect(), emit=heard)
    assert (reply.text, reply.calls, "cut off" in heard.notices[0]) == ("Done", (), True)


@pytest.mark.parametrize(
    ("provider", "name", "end"),
    [
        ("anthropic", "llamacpp-anthropic-tool-use.sse", b"event: message_delta"),
        ("openai", "llamacpp-responses-tool-call.sse", b"event: response.completed"),
    ],
)
async def test_stream_ends_before_its_last_event(provider, name, end, server, connect):
    server.script(raw((RECORDED / name).read_bytes().partition(end)[0]), done(provider))
    reply = await ask(connect(provider))
    assert (reply.text, reply.calls) == ("Done", ())


async def test_proxy_closes_a_broken_stream_politely(server, connect):
    half = {"index": 0, "function": {"name": "bash", "arguments": '{"command": "rm'}}
    server.script(events(chunk(content="Now:"), chunk(tool_calls=[half]), "[DONE]"))
    assert ((await ask(connect())).calls, len(server.requests)) == ((), 2)


@pytest.mark.parametrize("ending", [cut, hang])
async def test_connection_fails_after_a_whole_reply(ending, server, connect):
    server.script(ending(events(chunk("stop", content="Whole"))))
    assert (await ask(connect())).text == "Whole"


@pytest.mark.parametrize(
    ("provider", "event"),
    [
        ("openrouter", {"error": {"code": 502, "message": "Overloaded"}}),
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ("openai", {"type": "response.failed", "response": {"error": {"message": "Overloaded"}}}),
    ],
)
async def test_error_inside_a_stream(provider, event, server, connect, heard):
    server.script(events(event), done(provider))
    assert (await ask(connect(provider), emit=heard)).text == "Done"
    assert ": Overloaded;" in heard.notices[0]


@pytest.mark.parametrize("step", [hang(), hang(say("Thinking about"))])
async def test_cancel(step, server, connect, heard):
    server.script(step)
    model = connect()
    asking = asyncio.create_task(ask(model, emit=heard))
    while not server.requests:
        await asyncio.sleep(0.01)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert await asyncio.to_thread(server.hung_up.wait, 30)
    assert (await ask(model)).text == "Done"


async def test_fast_stream_that_stalls_holds_nothing_back(server, connect, heard):
    gate, words = threading.Event(), "word " * 400 + "end"
    server.script(gated(words, gate, "!"))
    asking = asyncio.create_task(ask(connect(), emit=heard))
    while heard.text != words:
        await asyncio.sleep(0.01)
    gate.set()
    assert (await asking).text == words + "!"
    assert len(heard.texts(TextDelta)) < 200


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_lone_surrogate_in_the_history(provider, server, connect):
    server.script(done(provider))
    await ask(connect(provider), *exchange(id="\udc80", arguments='{"path": "\\ud800"}'), UserMessage("caf\udce9"))
    assert "caf\ufffd" in server.bodies[0].decode()
    assert b"ud800" not in server.bodies[0]


async def test_surrogates_from_the_server(server, connect):
    piece = {"function": {"name": "read_file", "arguments": '{"path": "\ud800"}'}}
    server.script(events(chunk(content="\ud83d"), chunk(content="\ude00 \udc00"), chunk("stop", tool_calls=[piece])))
    reply = await ask(connect())
    assert (reply.text, reply.calls[0].arguments) == ("😀 \ufffd", '{"path": "\ufffd"}')


async def test_call_ids_missing_or_repeated(server, connect):
    function = {"name": "read_file", "arguments": "{}"}
    pieces = [{"index": n, "id": id, "function": function} for n, id in enumerate(["", "old", "same", "same", None])]
    server.script(*[events(chunk("tool_calls", tool_calls=pieces))] * 2)
    model = connect()
    ids = [call.id for _ in range(2) for call in (await ask(model, *exchange(id="old"))).calls]
    assert len({*ids} - {"", "old"}) == 10


async def test_history_too_long_for_ollama_is_not_sent(server, connect):
    with pytest.raises(ContextOverflow, match="would drop"):
        await ask(connect("ollama", context_window=4096), UserMessage("word " * 5000))
    assert server.requests == []


@pytest.mark.parametrize(("counted", "truncated"), [(3500, True), (4096, True), (4050, False)])
async def test_ollama_counts_fewer_tokens_for_a_longer_history(counted, truncated, server, connect):
    server.script(say("Yes", prompt_tokens=3900), say("No", prompt_tokens=counted))
    model = connect("ollama", context_window=4096)
    await ask(model)
    asking = ask(model, QUESTION, Reply("Yes"), UserMessage("f(x); " * 70))
    (outcome,) = await asyncio.gather(asking, return_exceptions=True)
    assert isinstance(outcome, ContextOverflow if truncated else Reply)
