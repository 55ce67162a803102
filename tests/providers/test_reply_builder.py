"""Reasoning and calls that a model leaves in its text, however the stream is split."""

import json
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mm_tui.providers.wire.reply_builder import ReplyBuilder
from mm_tui.values.events import TextDelta
from tests.providers.kit import READ_FILE, RECORDED, ask, chunk
from tests.support.model import raw

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)
CALL = '{"name": "read_file", "arguments": {"path": "a"}}'
READ = [("read_file", {"path": "a"})]
MARKUP = "<function=read_file>\n<parameter=path>\n12\n</parameter>\n<parameter=limit>\n3\n</parameter>\n</function>"


def split(whole, cuts):
    return [whole[start:end] for start, end in pairwise([0, *sorted(cut % (len(whole) + 1) for cut in cuts), None])]


def read(pieces, tools=(READ_FILE,)):
    builder, news = ReplyBuilder(tools, tags_in_text=True), []
    for piece in pieces:
        builder.new_text.append(piece)
        news += builder.news()
    news += builder.news(last=True)
    reply = builder.reply()
    assert reply.text == "".join(delta.text for delta in news if isinstance(delta, TextDelta))
    return reply.thought, reply.text, [(call.name, json.loads(call.arguments)) for call in reply.calls]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (f"<tool_call>\n{CALL}\n</tool_call>", ("", "", READ)),
        (f"I will look.\n<tool_call>[{CALL}, {CALL}]</tool_call>\n", ("", "I will look.\n", READ * 2)),
        (f"<tool_call>{CALL}</tool_call>\n<tool_call>{CALL}", ("", "", READ * 2)),
        (f"[TOOL_REQUEST]{CALL}[END_TOOL_REQUEST]", ("", "", READ)),
        (f" {CALL}\n", ("", "", READ)),
        (f"```json\n[{CALL}]\n```", ("", "", READ)),
        (CALL.replace("arguments", "parameters"), ("", "", READ)),
        (f"<tool_call>\n{MARKUP}\n</tool_call>", ("", "", [("read_file", {"path": "12", "limit": 3})])),
        ('<tool_call>{"name": "x", "arguments": {"a": "</tool_call>"}}', ("", "", [("x", {"a": "</tool_call>"})])),
        ("\n<think>a < b</think>\n\nYes", ("a < b", "Yes", [])),
        (f"<think><tool_call></think>{CALL}", ("<tool_call>", "", READ)),
        ("<think>never closed </th", ("never closed </th", "", [])),
    ],
)
def test_what_can_only_mean_one_thing(written, meant):
    assert read([written]) == read(written) == meant


@pytest.mark.parametrize(
    "written",
    [
        f"Write `<tool_call>{CALL}</tool_call>`",
        f"Like this:\n```\n<tool_call>{CALL}</tool_call>",
        f"<tool_call>{CALL}</tool_call> is the form.",
        f"For example: {CALL}",
        '<tool_call>{"name": "read_file", "arguments": {"path": "a',
        '{"name": "Ada", "arguments": {}}',
        '{"name": "read_file", "description": "Reads.", "parameters": {}}',
        "The tag <think> opens a thought</think>",
        "a <tool",
        "```",
    ],
)
def test_what_may_be_prose_stays_prose(written):
    assert read([written]) == read(written) == ("", written, [])


def test_no_call_where_no_tool_was_offered():
    assert read([f"<tool_call>{CALL}</tool_call>"], tools=())[2] == []


FRAGMENTS = ["<think>", "</think>", "<tool_call>", "</tool_call>", "[TOOL_REQUEST]", CALL, "`", "```", "\n", " a", "<"]


@settings(quick, max_examples=400)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=7).map("".join), st.lists(st.integers(0, 300), max_size=12))
def test_text_reads_the_same_however_it_is_split(written, cuts):
    assert read(split(written, cuts)) == read(written) == read([written])


@settings(quick, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    words=st.lists(st.text("aé😀\u2028\x85\r\n:", min_size=1), min_size=1, max_size=5),
    newline=st.sampled_from(["\n", "\r\n"]),
    cuts=st.lists(st.integers(0, 1000), max_size=20),
)
async def test_text_survives_any_split_of_the_bytes(words, newline, cuts, server, connect):
    chunks = [*(chunk(content=word) for word in words), chunk("stop")]
    lines = [": comment", *(f"data: {json.dumps(one, ensure_ascii=False)}" for one in chunks)]
    server.script(raw(*split("".join(line + newline * 2 for line in lines).encode(), cuts)))
    assert (await ask(connect())).text == "".join(words)


@pytest.mark.parametrize(
    ("provider", "name"),
    [
        ("llamacpp", "llamacpp-parallel-calls.sse"),
        ("anthropic", "llamacpp-anthropic-tool-use.sse"),
        ("openai", "llamacpp-responses-tool-call.sse"),
    ],
)
@settings(quick, max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts=st.lists(st.integers(0, 7000), max_size=30))
async def test_calls_survive_any_split_of_the_bytes(provider, name, cuts, server, connect):
    stream = (RECORDED / name).read_bytes()
    server.script(raw(stream), raw(*split(stream, cuts)))
    assert await ask(connect(provider)) == await ask(connect(provider))
