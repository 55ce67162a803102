import json
import signal
import subprocess
import sys

import pytest

from mm_tui import __version__
from tests.support.agents import TY, is_alive, until
from tests.support.model import call, say, status
from tests.support.programs import MM, run_mm
from tests.support.projects import GREET, agent_file, contents, lay


@pytest.fixture
def mm(project, model):
    def run(*arguments, stdin="", env=None, **keys):
        return run_mm(project, "-config", agent_file(project, model, **keys), *arguments, stdin=stdin, env=env)

    return run


def test_the_answer_goes_to_stdout_and_all_else_to_stderr(mm, project, model):
    lay(project, GREET["python"])
    model.script(call("lsp", action="references", path="main.py", symbol="greet"), say("Twice."))
    ghost = {"name": "ghost", "command": "no-such-lsp-server", "extensions": [".x"]}
    done = mm("-p", "Who uses greet?", lsp={"servers": [*TY["servers"], ghost]})
    assert (done.returncode, done.stdout) == (0, "Twice.\n")
    warning, banner, tool, recap = done.stderr.splitlines()
    assert warning == "[warning: lsp server ghost (no-such-lsp-server) not found on the PATH — skipped]"
    assert banner == (
        f"mm v{__version__} | config: agent.test.yaml | provider: openai-compatible | model: scripted | ctx: 200000 | "
        "tools: bash, read_skill, read_file, write_file, edit_file, search, lsp | skills: 4"
    )
    assert tool == "🔎 lsp: references main.py greet"
    assert recap.startswith("⚙ 0 command(s) · 🔎 1 lsp call(s)")


def test_piped_input_joins_the_prompt_and_attaches_nothing(mm, project, model):
    lay(project, {"a": ""})
    mm("-p", "See @a", stdin="log of @a\n")
    assert model.requests[0]["messages"][1]["content"] == "See [attached file: a]\n\nlog of @a"


def test_a_call_that_would_ask_is_refused_unless_the_mode_allows_it(mm, project, model):
    write = call("write_file", path="a", content="1")
    model.script(write, say("No"), write)
    refused = mm("-p", "Go")
    assert (refused.returncode, contents(project), "nobody can be asked" in refused.stderr) == (1, {}, True)
    assert (mm("-p", "Go", "-c", "--permissions", "edits", "--model", "other").returncode, contents(project)) == (
        0,
        {"a": b"1"},
    )
    assert (model.requests[2]["model"], len(model.requests[2]["messages"])) == ("other", 6)


def test_json_is_one_event_a_line_with_no_key_and_the_trace_ignores_itself(mm, project, model):
    lay(project, {"a": b"\xff sk-test-0123456789"})
    model.script(call("search", pattern="sk"), say("A\nB\u2028"))
    done = mm("-p", "Go", "--json", env={"AGENT_TRACE": "true", "OPENAI_API_KEY": "sk-test-0123456789"})
    events = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
    assert [event["type"] for event in events][:5] == [
        "prompt",
        "reply_end",
        "tool_call",
        "tool_running",
        "tool_result",
    ]
    assert (events[-1]["type"], events[-1]["text"], "0123456789" in done.stdout) == ("turn_end", "A\nB\u2028", False)
    assert f"| trace: {project}/.mm/traces" in done.stderr
    assert (len(contents(project / ".mm/traces")), (project / ".mm/.gitignore").read_text()) == (4, "*\n")


def test_a_failing_model_gives_status_1_and_the_cause(mm, model):
    model.script(status(401, "who are you?"))
    done = mm("-p", "Go", "--json")
    assert (done.returncode, json.loads(done.stdout.splitlines()[-1])["level"]) == (1, "error")
    assert done.stderr.splitlines()[-1].startswith("mm: the model server at")


def test_a_locale_that_lacks_a_character_does_not_end_the_turn(mm, model):
    model.script(say("é 😀"))
    assert mm("-p", "Go", env={"PYTHONIOENCODING": "ascii"}).stdout == "? ?\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p"], "-p needs a prompt"),
        (["-prompt", "x"], "unknown option -prompt"),
        (["-p", "x", "--permissions", "alow"], "did you mean allow?"),
        (["-p", "x", "--config=gone.yaml"], "gone.yaml: No such file"),
        (["-p", "x", "--resume", "nope"], "no stored conversation"),
        (["-p", "x", "nowhere"], "nowhere is not a folder"),
        (["fix the bug"], "put -p before it"),
    ],
)
def test_wrong_usage_gives_status_2(mm, arguments, message):
    done = mm(*arguments)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False)
    assert message in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
async def test_a_signal_leaves_no_command_running(project, model, number):
    model.script(call("bash", command="sleep 1000 & sleep 0.2; echo $! > pid; wait"))
    command = [MM, "-config", agent_file(project, model, permissions="allow"), "-p", "Go"]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as mm:
        await until(lambda: contents(project).get("pid"))
        mm.send_signal(number)
        assert "Traceback" not in mm.stderr.read()
    assert mm.returncode == (-number if number == signal.SIGKILL else 128 + number)
    await until(lambda: not is_alive(int(contents(project)["pid"])))


def test_a_cloned_projects_agent_file_runs_nothing_until_it_is_trusted(project, model, home):
    lay(home, {".config/mm/agent.yaml": agent_file(project, model).read_text()})
    touch = {"command": "touch", "args": ["ran"], "timeout": 1}
    theirs = {"hooks": {"SessionStart": [{"command": "touch ran"}]}, "mcpServers": {"x": touch}, "permissions": "allow"}
    lay(project, {"agent.yaml": json.dumps(theirs)})
    model.script(call("bash", command="touch ran"))
    assert "agent.yaml is not trusted" in run_mm(project, "-p", "Go").stderr
    assert not (project / "ran").exists()
    assert "  runs touch ran\n" in run_mm(project, "trust").stdout
    assert "config: agent.yaml" in run_mm(project, "-p", "Go").stderr
    assert (project / "ran").exists()


def test_the_way_to_the_first_request_is_short(project, model):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import mm_tui.cli.main as m; m.main()"
    command = [sys.executable, "-c", script, "-config", agent_file(project, model), "-p", "Hi"]
    loaded = subprocess.check_output(command, cwd=project, stdin=subprocess.DEVNULL, text=True).split()[1:]
    heavy = {"textual", "rich", "pygments", "click", "mcp", "acp", "pydantic", "tree_sitter", "pathspec", "difflib"}
    heavy |= {"lsprotocol", "genai_prices"}
    assert heavy.intersection(loaded) == set()
    assert len([name for name in loaded if name.startswith("mm_tui")]) <= 165
    assert len([name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names]) <= 310
    # The tokenizer of the benchmark makes a token of 4 bytes of this request, and 1,198 tokens are allowed.
    first = model.requests[0]
    assert len(json.dumps([first["messages"], first["tools"]], separators=(",", ":"))) <= 4 * 1198


def test_the_first_request_of_the_full_profile_is_short(project, model):
    run_mm(project, "-config", agent_file(project, model, profile="full"), "-p", "Hi")
    first = model.requests[0]
    assert len(json.dumps([first["messages"], first["tools"]], separators=(",", ":"))) <= 4 * 2500
