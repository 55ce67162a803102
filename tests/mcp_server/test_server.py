"""`mm mcp`, as the official client sees it."""

import os

import mcp

from tests.support.lsp import PY
from tests.support.programs import MM, run_mm
from tests.support.projects import agent_file, contents, lay


def client(project, *options):
    return mcp.Client(mcp.StdioServerParameters(command=MM, args=["mcp", *options], cwd=project, env=dict(os.environ)))


async def ask(session, tool="lsp", **fields):
    result = await session.call_tool(tool, fields)
    return result.is_error, result.content[0].text


async def test_the_official_client_lists_and_calls_the_tool(project):
    before = contents(lay(project, PY))
    lay(project.parent, {"outside.py": "secret = 1\n"})
    async with client(project) as session:
        (tool,) = (await session.list_tools()).tools
        assert tool.name == "lsp" and ".py" in tool.description and tool.input_schema["required"] == ["action"]
        assert await ask(session, action="definition", symbol="greet") == (False, "lib.py:1:5  def greet():")

        for fields, cause in [
            ({"action": "explode"}, "action"),
            ({"action": "references", "symbol": "gret"}, "did you mean greet"),
            ({"action": "symbols", "path": "../outside.py"}, "outside the project"),
            ({"action": "move", "path": "lib.py", "new_name": "../lib.py", "apply": True}, "outside the project"),
            ({"tool": "bash", "command": "true"}, "no tool named bash"),
        ]:
            failed, text = await ask(session, **fields)
            assert failed and cause in text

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
