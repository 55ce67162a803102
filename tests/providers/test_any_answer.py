"""Whatever a server answers, mm gets a reply that it can store and send back, or a `ModelError`."""

import copy
import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mm_tui.providers import failures
from mm_tui.providers.base import Request
from mm_tui.providers.dialect import Dialect
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.presets import PRESETS
from mm_tui.providers.wire import text_calls
from mm_tui.providers.wire.protocol import Abandoned, StreamedError
from mm_tui.providers.wire.reply_builder import ReplyBuilder
from mm_tui.values.messages import Reply
from tests.providers.kit import QUESTION, READ_FILE, SIGNED, results_for

DEEP = json.loads("[" * 150 + "]" * 150)
ODD = [None, True, -1, 0, 10**400, 1.5, float("nan"), "", "\ud800", "\x1b[2J", "{", [], [None], {}, {"a": float("inf")}]
changes = st.lists(st.tuples(st.integers(0, 200), st.sampled_from([*ODD, DEEP])), min_size=1, max_size=3)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutated(original, changes):
    """With odd values in place of some of its parts."""
    whole = [copy.deepcopy(original)]
    found = list(places(whole))
    for number, value in changes:
        holder, key = found[number % len(found)]
        holder[key] = value
    return whole[0]


@pytest.mark.parametrize("provider", SIGNED)
@given(changes=changes)
def test_any_event(provider, changes):
    usage = {"usage": {"prompt_tokens": 1}} if PRESETS[provider].protocol == "chat" else {}
    stream = mutated([json.loads(piece[6:]) | usage for piece in SIGNED[provider].pieces], changes)
    dialect, builder = Dialect(provider, PRESETS[provider], "m", {}), ReplyBuilder([READ_FILE], tags_in_text=True)
    reader = dialect.wire.StreamParser(builder)
    for event in stream if isinstance(stream, list) else [stream]:
        with suppress(ValueError, StreamedError, Abandoned):
            reader.read(json.dumps(event))
    builder.news(last=True)
    reply = builder.reply()
    reply = msgspec.structs.replace(reply, provider_state=(reply.provider_state or {}) | {"origin": dialect.origin})
    assert msgspec.json.decode(msgspec.json.encode(reply), type=Reply) == reply
    assert 0 <= reply.usage.input < 2**31
    assert msgspec.json.decode(dialect.encoder.encode(Request("", [QUESTION, reply, *results_for(reply)], [READ_FILE])))


@given(
    changes=changes,
    status=st.sampled_from([200, 301, 400, 429, 500]),
    wait=st.sampled_from(["", "nan", "-1", "1e999", "Wed, 21 Oct 99999999999999999999 07:28:00 GMT", "1 Jan 1 0:0"]),
)
def test_any_error(changes, status, wait):
    error = {"error": {"code": 429, "type": "busy", "message": "Slow down", "metadata": {"raw": "Busy"}}}
    body = json.dumps(mutated(error, changes))
    failure = failures.refused(Endpoint("vllm", "http://127.0.0.1"), status, body, {"retry-after": wait})
    assert str(failure).isprintable()
    assert len(str(failure)) < 600
    assert all(0 <= seconds <= 120 for seconds in failure.waits)


CALL_PIECES = [
    *text_calls.TAGS,
    *text_calls.TAGS.values(),
    *("<function=read_file>", "</function>", "<parameter=limit>", "</parameter>", "```", "\n", "[", "]", "}", "NaN"),
    *('{"name": "read_file", "arguments": ', '{"a": "\\ud800"}', '{"a": 1e999}', '"{}"', "[" * 5000, "9" * 5000),
]


@given(st.sampled_from(["", "<tool_call>"]), st.sampled_from(CALL_PIECES), st.lists(st.sampled_from(CALL_PIECES)))
def test_any_call_in_the_text(tag, first, rest):
    calls = text_calls.calls_in("".join([tag, first, *rest]), [READ_FILE])
    assert all(isinstance(msgspec.json.decode(call.arguments), dict) for call in calls)


PAGES = {
    "/v1/models": {"data": [{"id": "m", "max_model_len": 9000, "owned_by": "a"}, {"id": "n"}]},
    "/v1/models/m": {"max_input_tokens": 9000},
    "/props": {"default_generation_settings": {"n_ctx": 9000}, "chat_template_caps": {"supports_tools": True}},
    "/api/show": {"parameters": "num_ctx 9000", "capabilities": ["tools"]},
    "/api/ps": {"models": [{"name": "m", "context_length": 9000}]},
    "/api/v1/models": {"models": [{"loaded_instances": [{"id": "m", "config": {"context_length": 9000}}]}]},
    "/v1/engines/_configure": [{"Model": "m", "Config": {"context-size": 9000}}],
}


@pytest.mark.parametrize("provider", ["vllm", "llamacpp", "ollama", "lmstudio", "dmr", "anthropic"])
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(changes=changes)
async def test_any_page_about_the_models(provider, changes, server, connect):
    server.pages = {path: mutated(page, changes) for path, page in PAGES.items()}
    model = connect(provider, model="m" * (provider == "anthropic"), context_window=None)
    await model.inspect()
    await model.close()
    assert model.context_window in (None, 9000)
    assert model.name.isprintable()
