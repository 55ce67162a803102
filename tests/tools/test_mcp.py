import socket
import subprocess
import sys

import pytest

from mm_tui.tools import mcp
from tests.support.agents import is_alive, until
from tests.support.model import call, hang
from tests.support.programs import CHECKOUT, MM, require
from tests.support.projects import agent_file

SERVER = [sys.executable, str(CHECKOUT / "tests/support/mcp_server.py")]
DEMO = {"command": SERVER[0], "args": SERVER[1:]}
ADD = call("mcp__demo__math_add", a=2, b=3)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(mcp, "FIRST_WAIT", 120)


async def test_a_server_on_stdio(project, model, converse, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    monkeypatch.setenv("MY_TOKEN", "abc")
    talk = converse(mcpServers={"demo": DEMO | {"env": {"TOKEN": "${MY_TOKEN}-${OPENAI_API_KEY}"}}})
    talk.agent.prewarm()
    assert (await talk.result(ADD, False)).status == "denied"
    assert (talk.questions[0].kind, talk.questions[0].title) == ("execute", "a=2 b=3")
    (offered,) = (tool["function"] for tool in model.requests[0]["tools"] if "add" in tool["function"]["name"])
    assert (offered["description"], offered["parameters"]["required"]) == ("Adds two numbers.", ["a", "b"])

    talk.agent.mode = "allow"
    added, wrong, place = await talk.results(ADD, call("mcp__demo__math_add", a="x"), call("mcp__demo__whereabouts"))
    assert (added.text, wrong.status) == ("5", "failed")
    pid, *rest = place.text.split()
    assert rest == [str(project), "None", "abc-${OPENAI_API_KEY}"]
    await talk.agent.close()
    await until(lambda: not is_alive(pid))


async def test_a_server_over_http(converse):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = subprocess.Popen([*SERVER, str(listener.fileno())], pass_fds=[listener.fileno()])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    try:
        talk = converse(permissions="allow", mcpServers={"demo": {"url": url, "headers": {"x-team": "blue"}}})
        assert [it.text for it in await talk.results(ADD, call("mcp__demo__header", name="x-team"))] == ["5", "blue"]
    finally:
        server.kill()
        server.wait()
    assert (await talk.result(ADD)).text.startswith("error: the MCP server demo")


async def test_the_reference_server(converse):
    require("mcp-server-everything")
    server = {"command": "mcp-server-everything", "args": ["stdio"]}
    talk = converse(rules={"allow": ["mcp__all__*"]}, mcpServers={"all": server})
    total, image = await talk.results(call("mcp__all__get-sum", a=2, b=3), call("mcp__all__get-tiny-image"))
    assert ("5" in total.text, "[image left out" in image.text, talk.questions) == (True, True, [])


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
    ],
)
async def test_a_server_that_does_not_come_up_is_reported_and_the_turn_goes_on(converse, server, cause):
    talk = converse(mcpServers={"demo": server})
    assert (await talk.turn()).text == "Done"
    assert talk.notices.startswith("the MCP server demo")
    assert cause in talk.notices


async def test_a_slow_server_joins_a_later_turn(project, converse, monkeypatch):
    monkeypatch.setattr(mcp, "FIRST_WAIT", 0)
    talk = converse(mcpServers={"demo": DEMO})
    await talk.turn()
    assert "still starting" in talk.notices
    while "mcp__demo__hang" not in talk.agent.parts.tools:
        await talk.turn()


async def test_a_server_that_ignores_the_end_of_its_input_does_not_outlive_a_killed_mm(project, model):
    server = {"command": "sh", "args": ["-c", "read request; echo $$ > pid; exec sleep 1000"]}
    model.script(hang())
    command = [MM, "-config", agent_file(project, model, mcpServers={"demo": server}), "-p", "Go"]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as mm:
        await until(lambda: (project / "pid").exists() and (project / "pid").read_text())
        mm.kill()
    await until(lambda: not is_alive(int((project / "pid").read_text())))
