import asyncio
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mm_tui.tools.mcp import servers as mcp
from mm_tui.tools.mcp.results import plain_content
from mm_tui.tools.mcp.schemas import portable
from mm_tui.values.events import CallOutput
from tests.support.agents import is_alive, until
from tests.support.model import call, hang, raw_call, status
from tests.support.programs import CHECKOUT, MM, require
from tests.support.projects import agent_file

SERVER = [sys.executable, str(CHECKOUT / "tests/support/mcp_server.py")]
DEMO = {"command": SERVER[0], "args": SERVER[1:]}
ODD = {"command": sys.executable, "args": [str(CHECKOUT / "tests/support/odd_mcp_server.py")]}
ADD = call("mcp__demo__math_add", a=2, b=3)
PID = call("mcp__odd__do", run="import os; answer = text(str(os.getpid()))")


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(mcp, "FIRST_WAIT", 120)
    monkeypatch.setattr(mcp, "LATER_WAIT", 120)


def page(*tools, **more):
    return {
        "tools": [{"name": t, "inputSchema": {"type": "object"}} if isinstance(t, str) else t for t in tools]
    } | more


@pytest.fixture
def odd(project, converse):
    """Starts a conversation with the server that does what it is told."""

    def start(pages=None, **keys):
        (project / "pages.json").write_text(json.dumps(pages or {"first": page("do")}))
        return converse(permissions="allow", mcpServers={"odd": ODD | keys})

    return start


def offered(model):
    tools = (tool["function"] for tool in model.requests[-1]["tools"])
    return {tool["name"].split("__", 2)[2]: tool for tool in tools if tool["name"].startswith("mcp__")}


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"


@contextmanager
def serving(listener, **env):
    number = listener.fileno()
    with subprocess.Popen([*SERVER, str(number)], pass_fds=[number], env=os.environ | env) as server:
        try:
            yield
        finally:
            server.kill()


async def test_a_server_on_stdio(project, model, converse, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    monkeypatch.setenv("MY_TOKEN", "abc")
    talk = converse(mcpServers={"demo": DEMO | {"env": {"TOKEN": "${MY_TOKEN}-$${MY_TOKEN}"}}})
    talk.agent.prewarm()
    assert (await talk.result(ADD, False)).status == "denied"
    assert (talk.questions[0].kind, talk.questions[0].title) == ("execute", "a=2 b=3")
    tool = offered(model)["math_add"]
    assert (tool["description"], tool["parameters"]["required"]) == ("Adds two numbers.", ["a", "b"])

    talk.agent.mode = "allow"
    added, wrong, place = await talk.results(ADD, call("mcp__demo__math_add", a="x"), call("mcp__demo__whereabouts"))
    assert (added.text, wrong.status) == ("5", "failed")
    pid, *rest = place.text.split()
    assert rest == [str(project), "None", "abc-${MY_TOKEN}"]
    await talk.agent.close()
    await until(lambda: not is_alive(pid))


@pytest.mark.parametrize("env", [{}, {"JSON_RESPONSE": "1"}, {"STATELESS_ONLY": "1"}], ids=str)
async def test_a_server_over_http_may_say_as_much_as_one_on_stdio_and_no_more(converse, listener, env):
    talk = converse(permissions="allow", mcpServers={"demo": {"url": url_of(listener), "headers": {"x-team": "b\n"}}})
    with serving(listener, **env):
        team, long, endless, after = await talk.results(
            call("mcp__demo__header", name="x-team"),
            *(call("mcp__demo__flood", size=size) for size in (2 * 10**6, 21 * 10**6)),
            ADD,
        )
    assert (team.text, long.status, after.text) == ("b", "done", "5")
    assert endless.status == "failed" and re.search("20,?000,?000", endless.text)
    listener.close()
    assert (await talk.result(ADD)).text.startswith("error: the MCP server demo")


async def test_a_session_that_the_server_has_forgotten_is_begun_again(converse, listener):
    talk = converse(permissions="allow", mcpServers={"demo": {"url": url_of(listener)}})
    for _ in range(2):
        with serving(listener):
            assert (await talk.result(ADD)).text == "5"


async def test_a_server_over_http_that_comes_up_later_joins_and_is_reported_once(converse, model):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        talk = converse(permissions="allow", mcpServers={"demo": {"url": url_of(listener)}})
        await talk.turn()
        assert "its tools are not offered" in talk.notices
        await talk.turn()
        assert not talk.notices
        listener.listen()
        with serving(listener):
            assert (await talk.result(ADD)).text == "5"


async def test_an_http_status_is_named(converse, model):
    talk = converse(mcpServers={"demo": {"url": f"{model.url}/chat/completions"}})
    model.script(*[status(401)] * 3)
    assert "(HTTP 401 Unauthorized); sign in, or put a valid token" in (await talk.agent.components.add_mcp_tools())[0]


async def test_the_reference_server(converse):
    require("mcp-server-everything")
    server = {"command": "mcp-server-everything", "args": ["stdio"]}
    talk = converse(rules={"allow": ["mcp__all__*"]}, mcpServers={"all": server})
    total, image = await talk.results(call("mcp__all__get-sum", a=2, b=3), call("mcp__all__get-tiny-image"))
    assert ("5" in total.text, len(image.images) == 1, talk.questions) == (True, True, [])


async def test_a_server_that_crashes_or_floods_costs_one_call(converse):
    talk = converse(permissions="allow", mcpServers={"demo": DEMO})
    crashed, long, endless, after = await talk.results(
        call("mcp__demo__crash"), call("mcp__demo__flood", size=10**6), call("mcp__demo__flood", size=3 * 10**7), ADD
    )
    assert crashed.text == "error: the MCP server demo failed: it exited; its last words: out of luck"
    assert (len(long.text) <= 50_000, after.text) == (True, "5")
    assert "past the limit of 20,000,000 bytes" in endless.text


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"command": "no-such-server"}, "No such file"),
        ({"command": "sh", "args": ["-c", "echo bad flag >&2"]}, "it exited; its last words: bad flag"),
        ({"command": "sleep", "args": ["1000"], "timeout": 0.5}, "did not answer within 0.5 s"),
        ({"command": "yes", "timeout": 0.5}, "did not answer within 0.5 s"),
        ({"url": "not a url"}, "failed"),
        ({}, "neither command nor url"),
        (ODD | {"args": [*ODD["args"], "1999-01-01"]}, "Unsupported protocol version from the server: 1999-01-01"),
        (ODD | {"env": {"A": "${NO_SUCH_NAME}"}}, "needs the variable NO_SUCH_NAME, which is not set"),
        (ODD | {"env": {"A": "${OPENAI_API_KEY}"}}, "OPENAI_API_KEY, which is a model key; list it under passEnv"),
        ({"url": "not a url", "headers": {"Key": "sec\nret"}}, "failed: the header Key holds a line break"),
    ],
)
async def test_a_server_that_does_not_come_up_is_reported_and_the_turn_goes_on(converse, server, cause):
    talk = converse(mcpServers={"demo": server})
    assert (await talk.turn()).text == "Done"
    assert talk.notices.startswith("the MCP server demo")
    assert cause in talk.notices
    assert not [child for child in psutil.Process().children() if child.name() in ("sleep", "yes")]


async def test_a_slow_server_joins_a_later_turn(project, converse, monkeypatch):
    monkeypatch.setattr(mcp, "FIRST_WAIT", 0)
    talk = converse(mcpServers={"demo": DEMO})
    await talk.turn()
    assert "still starting" in talk.notices
    while "mcp__demo__hang" not in talk.agent.components.tools:
        await talk.turn()


async def test_a_server_that_ignores_the_end_of_its_input_does_not_outlive_a_killed_mm(project, model):
    server = {"command": "sh", "args": ["-c", "read request; echo $$ > pid; exec sleep 1000"]}
    model.script(hang())
    command = [MM, "-config", agent_file(project, model, mcpServers={"demo": server}), "-p", "Go"]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as mm:
        await until(lambda: (project / "pid").exists() and (project / "pid").read_text())
        mm.kill()
    await until(lambda: not is_alive(int((project / "pid").read_text())))


async def test_a_server_is_known_to_be_dead_although_its_child_holds_its_output(odd):
    dies = call("mcp__odd__do", run="import subprocess; subprocess.Popen(['sleep', '300']); sys.exit('gave up')")
    [result] = await odd(timeout=20).results(dies)
    assert result.text == "error: the MCP server odd failed: it exited; its last words: gave up"


async def test_a_server_has_time_to_put_its_things_away(project, odd):
    talk = odd()
    await talk.turn()
    await talk.agent.close()
    assert (project / "goodbye").exists()


@pytest.mark.parametrize("env", [{}, {"STATELESS_ONLY": "1"}], ids=["handshake", "stateless"])
async def test_progress_is_shown_and_a_cancel_reaches_the_server(project, converse, env):
    talk = converse(permissions="allow", mcpServers={"demo": DEMO | {"env": env}})
    before = await talk.result(call("mcp__demo__whereabouts"))
    turn = asyncio.create_task(talk.turn(call("mcp__demo__hang")))
    await until(lambda: talk.heard(CallOutput))
    talk.agent.cancel()
    assert ((await turn).stop_reason, talk.heard(CallOutput)[0].text) == ("cancelled", "1 of 3\n")
    await until((project / "cancelled").exists)
    assert (await talk.result(call("mcp__demo__whereabouts"))).text == before.text


async def test_a_server_that_is_stuck_in_a_call_is_started_again(odd):
    talk = odd(timeout=3)
    first, stuck, second = await talk.results(PID, call("mcp__odd__do", run="import time; time.sleep(1000)"), PID)
    assert "did not answer within 3 s" in stuck.text
    assert is_alive(second.text) and not is_alive(first.text)


async def test_a_server_that_asks_without_end_and_reads_no_answer_is_held_up(odd):
    talk = odd(timeout=3)
    flood = "for n in range(10**9): send(id=n, method='ping')"
    assert "did not answer" in (await talk.result(call("mcp__odd__do", run=flood))).text
    assert len(asyncio.all_tasks()) < 100


@pytest.mark.parametrize(
    ("pages", "names"),
    [
        ({"first": page("a", nextCursor="2"), "2": page(nextCursor=""), "": page("b")}, ["a", "b"]),
        ({"first": page("a", nextCursor="2"), "2": page("a", "b", nextCursor="2")}, ["a", "b"]),
        ({"first": page({"name": "a"}, {"title": "nameless"}, {"name": "b", "outputSchema": {}})}, ["a", "b"]),
        ({"first": {"tools": None}}, []),
    ],
    ids=["empty page and cursor", "in a circle", "malformed tools", "none"],
)
async def test_every_page_of_tools_is_read(odd, model, pages, names):
    talk = odd(pages)
    await talk.turn()
    assert (list(offered(model)), talk.notices) == (names, "")


@pytest.mark.parametrize(
    "pages",
    [
        {"first": page(*map(str, range(201)))},
        {str(n or "first"): page(nextCursor=str(n + 1)) for n in range(300)},
        {"first": page({"name": "a", "inputSchema": {"description": "x" * 2_000_000}})},
    ],
    ids=["tools", "pages", "schemas"],
)
async def test_a_list_past_a_limit_is_named(odd, model, pages):
    talk = odd(pages)
    await talk.turn()
    assert "the limit of 2" in talk.notices and not offered(model)


async def test_tools_that_change_are_listed_again(project, odd, model):
    talk = odd({"first": page("do", "old")})
    await talk.turn()
    (project / "pages.json").write_text(json.dumps({"first": page("do", "new")}))
    change = "send(method='notifications/tools/list_changed'); ask('ping', {})"
    await talk.turn(call("mcp__odd__do", run=change), call("mcp__odd__new"))
    assert (list(offered(model)), model.requests[-1]["messages"][-1]["content"]) == (["do", "new"], "new {}")


async def test_a_stateless_server_is_listened_to_for_changes(converse, model):
    talk = converse(permissions="allow", mcpServers={"demo": DEMO | {"env": {"STATELESS_ONLY": "1"}}})
    await talk.result(call("mcp__demo__grow"))
    while "new" not in offered(model):
        await talk.turn()


@pytest.mark.parametrize("step", [1, -1])
async def test_names_that_collide_or_are_too_long_do_not_depend_on_the_order(odd, model, step):
    names = ["a.b", "a_b", "a b", "x" * 100 + "1", "x" * 100 + "2", "été"]
    talk = odd({"first": page(*names[::step])})
    await talk.turn()
    given_names = [tool["name"] for tool in offered(model).values()][::step]
    assert given_names[:2] == ["mcp__odd__a_b_d72ddda5", "mcp__odd__a_b"]
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in given_names)
    assert [result.text for result in await talk.results(*map(call, given_names))] == [f"{n} {{}}" for n in names]


async def test_a_rule_may_name_a_tool_as_its_server_does(project, converse):
    (project / "pages.json").write_text(json.dumps({"first": page("math.add")}))
    talk = converse(permissions="allow", mcpServers={"odd": ODD}, rules={"deny": ["mcp__odd__math.add"]})
    assert (await talk.result(call("mcp__odd__math_add"))).status == "denied"


async def test_fields_that_a_provider_would_refuse_get_other_names_on_the_way(odd, model):
    schema = {"properties": {"$top": True, "_top": {}, "ids[]": {"type": "array"}}, "required": ["ids[]"]}
    talk = odd({"first": page({"name": "do", "inputSchema": schema})})
    broken, result = await talk.results(
        raw_call("mcp__odd__do", "{"), raw_call("mcp__odd__do", r'{"ids__": [null], "_top": null, "x": "\ud83d"}')
    )
    assert (broken.status, result.text) == ("failed", 'do {"ids[]": [null], "_top": null, "x": "\ufffd"}')
    parameters = offered(model)["do"]["parameters"]
    assert (list(parameters["properties"]), parameters["required"]) == (["_top_7a8abcf9", "_top", "ids__"], ["ids__"])


TEXT, NUMBER = {"type": "string"}, {"type": "number"}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"properties": None, "required": None, "$schema": "x"}, {"properties": {}}),
        ({"properties": {"a": TEXT}, "anyOf": [{"required": ["a"]}], "not": {}}, {"required": ["a"]}),
        (
            {"oneOf": [{"properties": {"a": TEXT}, "required": ["a"]}, {"properties": {"a": NUMBER, "b": TEXT}}]},
            {"properties": {"a": {"anyOf": [TEXT, NUMBER]}, "b": TEXT}},
        ),
        ({"allOf": [{"properties": {"a": TEXT}, "required": ["a", "gone"]}]}, {"required": ["a"]}),
        (
            {"$ref": "#/$defs/A", "$defs": {"A": {"properties": {"a": TEXT}}}},
            {"$defs": {"A": {"properties": {"a": TEXT}}}},
        ),
        ({"properties": {"a": {"$ref": "#/$defs/Gone", "required": True}}}, {"properties": {"a": {}}}),
        ({"properties": {"a": {"items": [TEXT, NUMBER]}}}, {"properties": {"a": {"items": {"anyOf": [TEXT, NUMBER]}}}}),
        (
            {"properties": {"a": {"anyOf": [{"type": ["array", "null"]}], "default": None}}},
            {"properties": {"a": {"anyOf": [{"type": ["array", "null"], "items": {}}], "default": None}}},
        ),
    ],
)
def test_a_schema_that_a_provider_would_refuse_is_mended(schema, expected):
    assert portable(schema) == {"type": "object", "properties": {"a": TEXT}} | expected


KEYS = "type properties required items anyOf oneOf allOf $ref $defs content text resource uri structuredContent".split()
LEAVES = st.none() | st.booleans() | st.integers() | st.sampled_from(["#", "#/anyOf/0", "array", "[", *KEYS])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS), inner))


@given(st.dictionaries(st.sampled_from(KEYS), VALUES))
def test_whatever_a_server_sends_is_a_schema_and_a_result(value):
    schema = portable(value)
    assert schema["type"] == "object" and not schema.keys() & {"anyOf", "oneOf", "allOf", "$ref"}
    assert all(isinstance(field, dict) for field in schema["properties"].values())
    assert plain_content(value)[0]["text"]


def said(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ({}, "[no output]"),
        (said("no such row", isError=True), "error: no such row"),
        (said("half \ud83d"), "half \ufffd"),
        ({"structuredContent": {"city": "Zürich"}}, '{"city": "Zürich"}'),
        (said("1 row", structuredContent={"rows": ["Ada"]}), '1 row\n{"rows": ["Ada"]}'),
        (said('{"a": "x\\ny"}', structuredContent={"a": "x\ny"}), '{"a": "x\\ny"}'),
        (
            {
                "content": [
                    {"type": "resource", "resource": {"uri": "a:1", "text": "one"}},
                    {"type": "resource", "resource": {"uri": "a:2", "blob": "AAAA"}},
                    {"type": "resource_link", "uri": "a:3", "name": "three"},
                    {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
                    {"type": "table", "rows": 1},
                ]
            },
            "[a:1]\none\n[a:2 left out: it is not text]\n[a:3: three]\n[audio left out: it is not text]\n"
            '{"type": "table", "rows": 1}',
        ),
    ],
    ids=["empty", "isError", "half an emoji", "data alone", "summary and data", "data twice", "each kind"],
)
async def test_a_result_is_passed_on_although_it_breaks_the_output_schema(odd, result, text):
    tool = {"name": "do", "inputSchema": {"type": "object"}, "outputSchema": {"type": "object", "required": ["x"]}}
    order = call("mcp__odd__do", run=f"answer = dict(result={result!a})")
    assert (await odd({"first": page(tool)}).result(order)).text == text


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"error": {"code": -32000, "message": "rate limit"}}, "failed: rate limit"),
        ({"error": "no"}, "its answer is malformed"),
        ({"result": None}, "its answer is malformed"),
    ],
)
async def test_an_error_costs_the_call_and_not_the_server(odd, answer, words):
    before, failed, after = await odd().results(PID, call("mcp__odd__do", answer=answer), PID)
    assert words in failed.text and before.text == after.text


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("roots/list", {}),
        ("sampling/createMessage", {"messages": [], "maxTokens": 1}),
        ("elicitation/create", {"message": "Name?", "requestedSchema": {"type": "object", "properties": {}}}),
    ],
)
async def test_what_a_server_asks_of_mm_is_declined_and_the_call_goes_on(odd, method, params):
    order = f"answer = text(ask({method!r}, {params})['error']['message'])"
    assert (await odd().result(call("mcp__odd__do", run=order))).text.endswith("not supported")


PICTURE = {"type": "image", "mimeType": "image/png", "data": "iVBORw0K"}


async def test_an_image_reaches_the_model_and_is_stored(odd, converse, model):
    talk = odd()
    parts = [PICTURE, PICTURE | {"mimeType": "image/svg+xml"}, PICTURE | {"data": "A"}]
    result = await talk.result(call("mcp__odd__do", answer={"result": {"content": parts}}))
    assert result.text.startswith("[image 1]\n[image left out") and len(result.images) == 1
    await talk.agent.close()
    await converse(resume="").turn()
    for request in model.requests[1:]:
        told, shown = request["messages"][3:5]
        assert told["role"] == "tool" and shown["content"][0]["image_url"]["url"] == "data:image/png;base64,iVBORw0K"


@pytest.mark.parametrize("refusal", ["image input is not supported", "could not process image"])
async def test_an_image_that_the_model_refuses_does_not_end_the_turn(odd, model, refusal):
    shot = call("mcp__odd__do", answer={"result": {"content": [PICTURE]}})
    assert (await odd().turn(shot, status(400, {"error": {"message": refusal}}))).text == "Done"
    assert "cannot see" in model.requests[-1]["messages"][-1]["content"]
