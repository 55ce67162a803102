"""Whatever a server sends, mm gives an answer or names the server's fault, and its memory stays bounded."""

import asyncio
import json
import random
import tempfile
import tracemalloc
from collections import deque
from subprocess import PIPE

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mm_tui.lsp.client import capabilities
from mm_tui.lsp.client.connection import MAX_MESSAGE_BYTES, Connection
from tests.support.lsp import PY, Asker, edit, scripted, span
from tests.support.projects import lay


async def read(stream):
    """The messages that mm finds in a server's output, and how it says that the server ended."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(stream)
        file.flush()
        process = await asyncio.create_subprocess_exec("cat", file.name, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        messages, end = [], asyncio.get_running_loop().create_future()
        connection = Connection("it", process, deque(), lambda *message: messages.append(message), end.set_result)
        await asyncio.wait_for(end, 60)
        await process.wait()
        connection.close()
    return messages, end.result()


def framed(body, header=b"Content-Length: %d\r\n"):
    return header % len(body) + b"\r\n" + body


TYPE = b"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\n"
HEADERS = [b"content-length:%d\r\n", TYPE + b"Content-Length: %d\r\n", b"a banner\nContent-Length: %d\r\n" + TYPE]
TEXTS = st.lists(st.sampled_from(["é", "😀", "\r\n\r\n", "Content-Length: 1"])).map("".join)


@given(st.lists(st.tuples(st.sampled_from(HEADERS), TEXTS, st.booleans()), max_size=4))
def test_every_message_arrives_whatever_its_headers(sent):
    bodies = [json.dumps({"method": "m", "params": [text]}, ensure_ascii=plain).encode() for _, text, plain in sent]
    messages, end = asyncio.run(read(b"".join(map(framed, bodies, (header for header, _, _ in sent), strict=False))))
    assert messages == [("m", [text]) for _, text, _ in sent] and end.startswith("exited")


ODD = [b'"inf"', b"1e999", b"NaN", b"[]", b"{}", b"null", b'"\\ud83d"', b'"\xff"', b"9" * 5000, b"[" * 5000]
BODIES = st.builds(
    bytes.__mod__, st.sampled_from([b"%b", b'{"id":%b}', b'{"id":%b,"method":"m"}']), st.sampled_from(ODD)
)


@given(st.lists(BODIES.map(framed) | st.binary(max_size=9), max_size=4))
def test_no_output_leaves_the_connection_hanging(pieces):
    assert asyncio.run(read(b"".join(pieces)))[1].startswith(("exited", "sent something that is not"))


async def test_half_a_character_is_replaced():
    assert (await read(framed(b'{"method": "m", "params": ["\\ud83d \\ud83d\\ude00"]}')))[0] == [("m", ["\ufffd 😀"])]


@pytest.mark.parametrize("length", [MAX_MESSAGE_BYTES + 1, 10**30])
async def test_a_giant_message_is_not_read(length):
    assert "past the limit" in (await read(b"Content-Length: %d\r\n\r\n" % length))[1]


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("window/logMessage", {"type": 3, "message": "$N"}),
        ("textDocument/publishDiagnostics", {"uri": "$ROOT/$N.py", "diagnostics": [{"message": "$N"}]}),
        ("$/progress", {"token": "$N", "value": {"kind": "report", "message": "$N"}}),
        ("client/registerCapability", {"registrations": [{"id": "$N", "method": "x"}]}),
    ],
)
async def test_a_flood_is_not_kept(project, monkeypatch, method, params):
    monkeypatch.setattr(capabilities, "MAX_REGISTRATIONS", 10)
    async with Asker(project, PY, scripted(project, floods=[{"method": method, "params": params}, 1000])) as mm:
        await mm.lsp("definition", "greet")
        tracemalloc.start()
        try:
            assert len(await mm.places("references", "greet")) == 3
            assert tracemalloc.get_traced_memory()[1] < 8_000_000  # of 40 MB
        finally:
            tracemalloc.stop()


async def test_a_server_that_asks_and_never_listens_is_stopped(project):
    flood = [{"id": "$N", "method": "workspace/workspaceFolders"}, 1000]
    async with Asker(project, PY, scripted(project, floods=flood)) as mm:
        assert "does not read the answers" in await mm.text("references", "greet")


NAME = span(0, 4, 9)
PLACE = {"uri": "$ROOT/lib.py", "range": NAME}
ITEM = PLACE | {"name": "greet", "kind": 12, "selectionRange": NAME}
FLAT = {"name": "greet", "kind": 12, "location": PLACE, "containerName": "lib"}
PROBLEM = {"range": NAME, "severity": 1, "code": 1, "message": "wrong"}
STEPS = [
    {"textDocument": {"uri": "$ROOT/lib.py", "version": None}, "edits": [edit(0, 4, 9)]},
    {"kind": "create", "uri": "$ROOT/new.py", "options": {"overwrite": True}},
    {"kind": "rename", "oldUri": "$ROOT/new.py", "newUri": "$ROOT/newer.py"},
]
CHANGE = {"documentChanges": STEPS}
ACTION = {"title": "Do", "kind": "quickfix", "edit": CHANGE, "command": {"title": "", "command": "tidy"}}
# A right reply to each request, and the actions that read it.
REPLIES = [
    ("textDocument/definition", [PLACE, {"targetUri": "$ROOT/lib.py", "targetRange": NAME}], "definition rename"),
    ("textDocument/references", [PLACE], "references"),
    ("textDocument/implementation", PLACE, "implementation"),
    ("textDocument/hover", {"contents": ["a", {"language": "b", "value": "c"}]}, "hover"),
    ("textDocument/documentSymbol", [ITEM | {"children": [ITEM]}], "symbols callers rename"),
    ("textDocument/documentSymbol", [FLAT, FLAT], "symbols callers"),
    ("workspace/symbol", [FLAT], "search"),
    ("textDocument/diagnostic", {"kind": "full", "items": [PROBLEM]}, "diagnostics code_actions"),
    ("textDocument/prepareCallHierarchy", [ITEM], "callees"),
    ("callHierarchy/incomingCalls", [{"from": ITEM, "fromRanges": [NAME]}], "callers"),
    ("callHierarchy/outgoingCalls", [{"to": ITEM, "fromRanges": [NAME]}], "callees"),
    ("textDocument/rename", CHANGE, "rename"),
    ("textDocument/rename", {"changes": {"$ROOT/lib.py": [edit(0, 4, 9)]}}, "rename"),
    ("textDocument/codeAction", [ACTION], "code_actions pick"),
    ("workspace/willRenameFiles", CHANGE, "move"),
]
NEWS = [
    ("textDocument/publishDiagnostics", {"uri": "$ROOT/lib.py", "version": 1, "diagnostics": [PROBLEM]}),
    ("$/progress", {"token": 1, "value": {"kind": "end", "message": "a", "percentage": 1}}),
    ("window/logMessage", {"type": 1, "message": "a"}),
    ("workspace/configuration", {"items": [{"section": "a"}]}),
    (
        "client/registerCapability",
        {
            "registrations": [
                {
                    "id": "1",
                    "method": method,
                    "registerOptions": {"watchers": [{"globPattern": "*"}], "identifier": "a"},
                }
                for method in ("workspace/didChangeWatchedFiles", "textDocument/diagnostic")
            ]
        },
    ),
]
CALLS = {
    "search": {"action": "symbols", "path": ""},
    "pick": {"action": "code_actions", "pick": 1},
    "move": {"action": "move", "new_name": "moved.py"},
}
VALUES = [
    None,
    True,
    -1,
    1.5,
    10**30,
    "",
    " ",
    "\0",
    "\ud83d",
    "[{(",
    "$ROOT",
    "$ROOT/..x",
    "//[",
    [],
    [7],
    {},
    {"a": 7},
]


def spoilt(value, chance):
    """With one part left out, or replaced by something else."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.12:
        return chance.choice(VALUES)
    copy = value.copy()
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = spoilt(value[key], chance)
    if chance.random() < 0.08:
        del copy[key]
    return copy


async def test_no_spoilt_message_breaks_mm(project, rounds=12, seed=1):
    chance = random.Random(seed)
    announces = {"callHierarchyProvider": True, "implementationProvider": True}
    right = {"textDocument/prepareCallHierarchy": {"result": [ITEM]}}
    async with Asker(project, PY, scripted(project, live=True, announces=announces)) as mm:
        for number, (method, reply, actions) in enumerate(REPLIES * rounds):
            told, params = chance.choice(NEWS)
            says = {method: [{"method": told, "params": spoilt(params, chance)}]}
            habits = {"replies": right | {method: {"result": spoilt(reply, chance)}}, "says": says}
            lay(project.parent, {"habits.new": json.dumps(habits)})
            (project.parent / "habits.new").replace(project.parent / "habits.json")
            lay(project, {"lib.py": PY["lib.py"] + f"# so that no outline is remembered: {number}\n"})
            action = chance.choice(actions.split())
            fields = {"action": action, "symbol": "greet", "path": "lib.py", "new_name": "hello", "apply": False}
            text = (await mm.call("lsp", fields | CALLS.get(action, {}))).text
            assert "mm could not" not in text and "crashed" not in text and text.encode(), (text, habits)
