"""A server that never ends its reply. The limits are lowered, so that they are reached at once."""

import asyncio
import gzip
import time
from itertools import chain, count, repeat

import pytest

from mm_tui.providers import streaming, transport
from mm_tui.values.errors import ModelError
from tests.providers.kit import AT_ONCE, ask, chunk
from tests.support.model import Raw, cut, events, hang, say, status

STREAM = {"content-type": "text/event-stream"}
WORDS = "word " * 20


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(streaming, "MAX_CHARACTERS", 100_000)
    monkeypatch.setattr(transport, "MAX_EVENT_BYTES", 1_000_000)
    monkeypatch.setattr(transport, "MAX_STREAM_BYTES", 3_000_000)


def endless(event, *before):
    """`event` is a function of a count."""
    batches = (b"".join(events(*map(event, range(n, n + 100))).pieces) for n in count(step=100))
    return Raw(chain(events(*before).pieces, batches), headers=STREAM)


def delta(**fields):
    return {"type": "content_block_delta", "delta": fields}


FLOODS = {
    "text": ("vllm", lambda n: chunk(content=WORDS), "characters"),
    "thought": ("vllm", lambda n: chunk(reasoning=WORDS), "characters"),
    "call in the text": ("vllm", lambda n: chunk(content="<tool_call>"), "characters"),
    "arguments": ("vllm", lambda n: chunk(tool_calls=[{"function": {"name": "a", "arguments": "x"}}]), "characters"),
    "calls": ("vllm", lambda n: chunk(tool_calls=[{"index": n}]), "1,000 calls"),
    "details": ("openrouter", lambda n: chunk(reasoning_details=[{"data": n}]), "characters"),
    "empty events": ("vllm", lambda n: chunk(), "bytes in one stream"),
    "empty deltas": ("anthropic", lambda n: delta(), "characters"),
    "input": ("anthropic", lambda n: delta(partial_json=WORDS), "characters"),
    "pings": ("anthropic", lambda n: {"type": "ping", "padding": WORDS}, "bytes in one stream"),
    "items": ("openai", lambda n: {"type": "response.output_item.done", "item": {"type": "message"}}, "characters"),
}


@pytest.mark.parametrize(("provider", "event", "limit"), FLOODS.values(), ids=FLOODS)
async def test_endless_events(provider, event, limit, server, connect):
    server.script(endless(event))
    with pytest.raises(ModelError, match=f"sent more than .*{limit}"):
        await ask(connect(provider))
    assert await asyncio.to_thread(server.hung_up.wait, 30)
    assert len(server.requests) == 1


async def test_endless_text_after_the_stop_reason(server, connect):
    server.script(endless(lambda n: chunk(content=WORDS * 100), chunk("stop")))
    with pytest.raises(ModelError, match="sent more than"):
        await ask(connect())


@pytest.mark.parametrize("piece", [b"x", b"data: x\n", b": comment\n\n"])
@pytest.mark.parametrize("headers", [STREAM, {}])
async def test_endless_bytes_that_make_no_event(piece, headers, server, connect):
    server.script(Raw(repeat(piece * 10_000), headers=headers))
    with pytest.raises(ModelError, match="sent more than 1,000,000 bytes"):
        await ask(connect())


@pytest.mark.parametrize("step", [Raw(repeat(b"busy " * 10_000), 503), hang(status(503)), cut(status(503, "busy"))])
async def test_error_whose_body_does_not_end(step, server, connect, heard, monkeypatch):
    monkeypatch.setattr(transport, "_ERROR_SECONDS", 0.1)
    server.script(Raw(step.pieces, step.status, AT_ONCE, step.ending))
    assert (await ask(connect(), emit=heard)).text == "Done"
    assert "answered 503" in heard.notices[0]
    assert len(heard.notices[0]) < 500


async def test_compressed_data_is_not_unpacked(server, connect):
    server.script(Raw((gzip.compress(b"data: 1\n\n"),), headers=STREAM | {"content-encoding": "gzip"}))
    with pytest.raises(ModelError, match="compressed data"):
        await ask(connect())
    assert server.visits[0][1]["accept-encoding"] == "identity"


async def test_silence(server, connect, monkeypatch):
    monkeypatch.setattr(transport, "_SILENCE_SECONDS", 0.1)
    server.script(hang(say("Well")))
    with pytest.raises(ModelError, match="sent nothing for"):
        await ask(connect())


async def test_only_keep_alive_comments(server, connect, monkeypatch):
    monkeypatch.setattr(streaming, "_IDLE_SECONDS", 0.1)
    server.script(Raw((time.sleep(0.01) or b": processing\n\n" for _ in count()), headers=STREAM))
    with pytest.raises(ModelError, match="only keep-alive events"):
        await ask(connect())
