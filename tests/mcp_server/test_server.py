"""`mm mcp`, as the official client sees it."""

import asyncio
import json
import os
import signal
import subprocess
from contextlib import contextmanager

import mcp
import psutil
import pytest

from tests.support.agents import is_alive, until
from tests.support.garbling import garbled
from tests.support.lsp import PY, heard, scripted
from tests.support.programs import MM, run_mm
from tests.support.projects import agent_file, contents, lay


def client(project, *options):
    return mcp.Client(mcp.StdioServerParameters(command=MM, args=["mcp", *options], cwd=project, env=dict(os.environ)))


async def ask(session, tool="lsp", **fields):
    result = await session.call_tool(tool, fields)
    return result.is_error, result.content[0].text


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def hello(version="2025-06-18"):
    return request(0, "initialize", protocolVersion=version, capabilities={}, clientInfo={"name": "t", "version": "1"})


REFERENCES = request(1, "tools/call", name="lsp", arguments={"action": "references", "symbol": "greet"})


@contextmanager
def started(project, **keys):
    """A process that has shaken hands, with `send` and `read` for its lines."""
    pipe, command = subprocess.PIPE, [MM, "mcp", "-config", agent_file(lay(project, PY), **keys)]
    with subprocess.Popen(command, cwd=project, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as mm:
        mm.send = lambda line: print(line if isinstance(line, str) else json.dumps(line), file=mm.stdin, flush=True)
        mm.read = lambda: json.loads(mm.stdout.readline())
        try:
            mm.send(hello())
            mm.read()
            yield mm
        finally:
            mm.terminate()
        assert "Traceback" not in mm.stderr.read()


async def test_the_official_client_lists_and_calls_the_tool(project):
    before = contents(lay(project, PY))
    lay(project.parent, {"outside.py": "secret = 1\n"})
    async with client(project) as session:
        tool, second = (await session.list_tools()).tools
        assert "apply" in second.input_schema["properties"] and second.name == "refactor"
        failed, text = await ask(session, "refactor", action="signature", symbol="greet", parameters="n=1")
        assert not failed and text.startswith("preview, nothing was changed")
        assert tool.name == "lsp" and ".py" in tool.description and tool.input_schema["required"] == ["action"]
        assert await ask(session, action="definition", symbol="greet") == (False, "lib.py:1:5  def greet():")

        for fields, cause in [
            ({"action": "explode"}, "action"),
            ({"action": "references", "symbol": "gret"}, "did you mean greet"),
            ({"action": "symbols", "path": "../outside.py"}, "outside the project"),
            ({"action": "move", "path": "lib.py", "new_name": "../lib.py", "apply": True}, "outside the project"),
        ]:
            failed, text = await ask(session, **fields)
            assert failed and cause in text
        with pytest.raises(mcp.MCPError, match="no tool named bash"):
            await ask(session, "bash", command="true")
        with pytest.raises(mcp.MCPError, match="cursor"):
            await session.list_tools(cursor="2")

        failed, text = await ask(session, action="rename", symbol="greet", new_name="hello")
        assert not failed and text.startswith("preview, nothing was changed") and contents(project) == before

        failed, text = await ask(session, action="rename", symbol="greet", new_name="hello", apply=True)
        assert not failed and text.startswith("renamed to hello: 3 edit(s) in 2 file(s)")
        assert (project / "app.py").read_text() == PY["app.py"].replace("greet", "hello")


async def test_apply_does_not_overrule_readonly(project):
    before = contents(lay(project, PY))
    async with client(project, "-config", str(agent_file(project, permissions="readonly"))) as session:
        failed, text = await ask(session, action="rename", symbol="greet", new_name="hello", apply=True)
    assert failed and text.startswith("denied") and contents(project) == before


def test_junk_on_stdin_and_no_server_at_all_end_without_a_traceback(project):
    config = agent_file(project, lsp={"servers": [{"command": "no-such-server", "extensions": [".py"]}]})
    done = run_mm(project, "mcp", "-config", config, stdin="not json\n")
    assert done.returncode == 0 and "Traceback" not in done.stderr
    assert "the lsp tool is not declared" in done.stderr


@pytest.mark.parametrize(("asked", "agreed"), [("2024-11-05", "2024-11-05"), ("1999-01-01", "2025-11-25")])
def test_requests_from_a_file_are_answered_before_mm_ends(project, asked, agreed):
    lay(project, PY | {"requests": "\n".join(map(json.dumps, [hello(asked), REFERENCES]))})
    with (project / "requests").open() as stdin:
        done = subprocess.run([MM, "mcp"], cwd=project, stdin=stdin, capture_output=True)
    first, second = (json.loads(line)["result"] for line in done.stdout.splitlines())
    assert (first["protocolVersion"], done.returncode) == (agreed, 0)
    assert second["content"][0]["text"].startswith("3 reference(s)")


def test_every_garbled_request_is_answered(project):
    change = {"action": "rename", "symbol": "greet", "new_name": "hello", "path": "lib.py", "line": 1, "column": 5}
    requests = [
        ("initialize", hello()["params"]),
        ("tools/list", {}),
        ("tools/call", REFERENCES["params"] | {"_meta": {"a": 1}}),
        ("tools/call", {"name": "lsp", "arguments": change}),
    ]
    with started(project) as mm:
        for line in ("not json", "[]", "[" * 100_000, "x" * 50_000_010, request(None, "ping")):
            mm.send(line)
            assert mm.read()["error"]["code"] in (-32700, -32600)
        for number, sent in garbled(requests, 300):
            mm.send(sent)
            answer = mm.read()
            assert answer["id"] == number and answer.get("error", {}).get("code") != -32603, sent
            assert "could not carry this out" not in str(answer), sent


def test_a_client_that_never_reads_stderr_holds_nothing_up(project):
    with started(project) as mm:
        for _ in range(3000):
            mm.send("not json")
            assert "error" in mm.read()


async def test_a_slow_call_reports_progress_and_can_be_cancelled(project):
    with started(project, lsp={"servers": [scripted(project, ignores=["textDocument/references"])]}) as mm:
        mm.send(request(1, "tools/call", **REFERENCES["params"], _meta={"progressToken": "t"}))
        progress = mm.read()["params"]
        assert progress["progressToken"] == "t" and progress["message"].startswith("scripted ")
        await until(lambda: heard(project, "textDocument/references"))
        mm.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}})
        mm.send(request(2, "tools/call", name="lsp", arguments={"action": "diagnostics", "path": "lib.py"}))
        mm.stdin.close()
        assert [answer["id"] for answer in map(json.loads, mm.stdout) if "id" in answer] == [2]


async def test_changes_that_are_asked_for_at_once_all_land(project):
    def files(names):
        return {"lib.py": f"{' = '.join(names)} = 1\n", "app.py": f"from lib import {', '.join(names)}\n"}

    lay(project, files("abcdef"))
    async with client(project) as session:
        renames = (ask(session, action="rename", symbol=name, new_name=name.upper(), apply=True) for name in "abcdef")
        answers = await asyncio.gather(*renames)
    assert (project / "app.py").read_text() == files("ABCDEF")["app.py"], answers


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, "stdout"], ids=str)
async def test_however_it_ends_in_a_call_nothing_is_left(project, ending):
    with started(project, lsp={"servers": [scripted(project, ignores=["textDocument/references"])]}) as mm:
        mm.send(REFERENCES)
        await until(lambda: heard(project, "textDocument/references"))
        children = psutil.Process(mm.pid).children(recursive=True)
        if ending == "stdout":
            mm.stdout.close()
            mm.send(request(2, "ping"))
        else:
            mm.send_signal(ending)
        assert mm.wait() == (0 if ending == "stdout" else 128 + ending)
    assert children and not any(is_alive(child.pid) for child in children)


@pytest.mark.parametrize("redirection", ["<&-", ">&-"])
def test_a_stream_that_is_closed_from_the_start_is_named(project, redirection):
    done = subprocess.run(["sh", "-c", f'"$0" mcp {redirection}', MM], cwd=project, input=b"", capture_output=True)
    assert (done.returncode, b"one of them is closed" in done.stderr) == (2, True)
