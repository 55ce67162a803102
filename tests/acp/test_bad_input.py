import base64
import json
import os
import resource
import signal
import subprocess

import psutil
import pytest

from tests.support.agents import is_alive
from tests.support.editor import FILES, Refused
from tests.support.garbling import garbled
from tests.support.model import call, raw_call
from tests.support.programs import MM, run_mm
from tests.support.projects import agent_file, lay


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b'{"jsonrpc": "2.0", "id": 1, "meth', "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"[]", "one JSON-RPC object"),
        (b'{"id": {}, "method": "initialize"}', "one JSON-RPC object"),
        (b'{"id": true, "method": "initialize"}', "one JSON-RPC object"),
        (b'{"id": "x", "method": 7}', "needs a method"),
        (b'{"id": 5, "error": "no"}', "needs a method"),
        (b"[" * 100_000, "nested too deeply"),
        (b"x" * 50_000_010, "past the limit of 50,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_malformed_json_rpc_is_named_and_the_session_goes_on(connect, line, words):
    editor = connect()
    editor.send_line(line)
    assert editor.prompt("Hello") == "end_turn"
    [error] = [message["error"] for message in editor.messages if "error" in message]
    assert words in error["message"]


def test_blank_lines_crlf_a_byte_order_mark_and_unknown_notifications_pass(connect):
    editor = connect()
    editor.send_line(b'\r\n\xef\xbb\xbf{"jsonrpc": "2.0", "method": "_editor/focus"}\r')
    editor.send(method="session/cancel", params={"sessionId": "nobody"})
    editor.cancel()
    assert editor.prompt("Hello") == "end_turn"
    assert not any("error" in message for message in editor.messages)


@pytest.mark.parametrize(
    ("method", "params", "code", "words"),
    [
        ("session/dance", {}, -32601, "Method not found"),
        ("session/new", {}, -32602, "cwd: Field required"),
        ("session/new", {"cwd": "relative"}, -32602, "absolute"),
        ("session/new", {"cwd": "/no/such/folder"}, -32602, "not a folder"),
        ("session/new", {"cwd": "/\0"}, -32602, "null"),
        ("session/list", {"cursor": "2"}, -32602, "cursor"),
        ("session/prompt", {"prompt": "text"}, -32602, "prompt: "),
        ("session/prompt", {"prompt": []}, -32602, "empty"),
        ("session/prompt", {"prompt": [{"type": "audio", "mimeType": "audio/wav", "data": ""}]}, -32602, "audio"),
        ("session/prompt", {"prompt": [{"type": "image", "mimeType": "image/png", "data": "?"}]}, -32602, "base64"),
        ("session/set_config_option", {"configId": "colour", "value": "red"}, -32602, "no option colour"),
    ],
)
def test_a_wrong_request_is_named(connect, method, params, code, words):
    editor = connect()
    with pytest.raises(Refused, match=words) as refusal:
        editor.request(method, sessionId=editor.session, **params)
    assert refusal.value.code == code


def test_an_image_past_the_limit(connect):
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(bytes(5_000_001)).decode()}
    with pytest.raises(Refused, match="past the limit"):
        connect().prompt(image)


def test_a_message_of_ten_megabytes(connect, model):
    assert connect(contextWindow=10_000_000).prompt("word " * 2_000_000) == "end_turn"
    assert len(model.requests[-1]["messages"][-1]["content"]) == 10_000_000


def test_half_an_emoji_and_odd_arguments_break_no_message(connect, model, project):
    lay(project, {"a.txt": b"caf\xe9 one\n"})
    model.script(
        raw_call("search", '{"pattern": NaN}'),
        raw_call("search", "[1]"),
        call("edit_file", path="a.txt", old_text="one", new_text="1"),
    )
    editor = connect()
    assert editor.prompt("half \ud83d") == "end_turn"
    json.dumps(editor.messages, ensure_ascii=False, allow_nan=False).encode()
    assert (project / "a.txt").read_bytes() == b"caf\xe9 1\n"


@pytest.mark.parametrize("reply", [{"result": None}, {"result": {"outcome": "selected"}}, {"error": {"code": 1}}])
def test_a_garbled_answer_is_no_permission(connect, model, project, reply):
    model.script(call("bash", command="touch ran"))
    editor = connect()
    editor.answer_with(None)
    turn = editor.begin_prompt("Go")
    editor.send(id=editor.wait_for_update("session/request_permission")["id"], **reply)
    assert editor.result(turn)["stopReason"] == "end_turn" and not (project / "ran").exists()


def test_a_client_that_vanishes_leaves_no_process_and_a_whole_conversation(launch, model, project, home):
    model.script(call("bash", command="echo $$ > pid; echo $((6*7)); exec sleep 200"))
    editor, other = launch(permissions="allow"), launch(permissions="allow")
    editor.open(project)
    editor.begin_prompt("Wait")
    editor.wait_for_update("tool_call_update", "42")
    with pytest.raises(Refused, match="open in another mm"):
        other.open(project, "session/load", sessionId=editor.session)
    assert editor.hang_up() == 0
    with pytest.raises(ProcessLookupError):
        os.kill(int((project / "pid").read_text()), 0)

    [stored] = home.rglob(f"{editor.session}.jsonl")
    stored.write_bytes(stored.read_bytes() + b'{"role":"user","te')
    other.open(project, "session/load", sessionId=editor.session)
    assert (other.text("user_message_chunk"), other.statuses()) == ("Wait", ["failed"])
    other.prompt("Go on")
    assert "half-written" in other.text()


def test_requests_from_a_file_are_answered_before_mm_ends(project, model):
    requests = [("initialize", {"protocolVersion": 1}), ("session/new", {"cwd": str(project)})]
    lines = [json.dumps({"jsonrpc": "2.0", "id": n, "method": m, "params": p}) for n, (m, p) in enumerate(requests)]
    with (lay(project, {"requests": "\n".join(lines)}) / "requests").open() as stdin:
        command = [MM, "-acp", "-config", agent_file(project, model)]
        done = subprocess.run(command, cwd=project, stdin=stdin, capture_output=True, timeout=100)
    hello, session = (json.loads(line)["result"] for line in done.stdout.splitlines()[:2])
    assert hello["agentInfo"] == {"name": "mini-me", "title": "Mini Me", "version": "v0.1.0"}
    assert session["sessionId"] and done.returncode == 0 and b"Traceback" not in done.stderr


def test_a_bad_agent_file_is_named_on_stderr(project):
    done = run_mm(project, "-acp", "-config", agent_file(project, permissions="wild"))
    assert (done.returncode, done.stdout) == (2, "") and "permissions" in done.stderr


def test_every_garbled_request_is_answered(launch, project):
    editor = launch(FILES)
    editor.open(project)
    here, session = {"cwd": str(project)}, {"sessionId": editor.session}
    servers = [{"name": "s", "command": "true", "args": ["a"], "env": [{"name": "A", "value": "b"}]}]
    blocks = [
        {"type": "text", "text": "Hello"},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "resource_link", "name": "a", "uri": (project / "a").as_uri()},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "a"}},
    ]
    requests = [
        ("initialize", {"protocolVersion": 1, "clientCapabilities": FILES}),
        ("session/new", here | {"mcpServers": servers, "_meta": {"minime": {"commands": False}}}),
        ("session/load", here | session | {"mcpServers": []}),
        ("session/list", here),
        ("session/prompt", session | {"prompt": blocks}),
        ("session/set_mode", session | {"modeId": "ask"}),
        ("session/set_config_option", session | {"configId": "mode", "value": "ask"}),
    ]
    for number, request in garbled(requests, 300):
        editor.expect(number, request.get("method"))
        editor.send_line(json.dumps(request).encode())
        answer = editor.wait_for(lambda message, number=number: "method" not in message and message["id"] == number)
        assert answer.get("error", {}).get("message") != "Internal error", request
        editor.messages.clear()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, "stdin", "stdout"], ids=str)
def test_however_it_ends_the_last_hook_runs_and_nothing_is_left(project, model, ending):
    model.script(call("bash", command="while :; do echo $((6*7)); sleep 0.1; done"))
    keys = {
        "hooks": {"SessionEnd": [{"command": "touch ended"}]},
        "mcpServers": {"demo": {"command": MM, "args": ["mcp"]}},
    }
    command = [MM, "-acp", "-config", agent_file(project, model, permissions="allow", **keys)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=project, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as mm:

        def send(method, **params):
            print(
                json.dumps({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}), file=mm.stdin, flush=True
            )

        send("session/new", cwd=str(project))
        session = json.loads(mm.stdout.readline())["result"]["sessionId"]
        send("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Go"}])
        next(line for line in mm.stdout if r"42\n" in line)
        children = psutil.Process(mm.pid).children(recursive=True)
        getattr(mm, ending).close() if isinstance(ending, str) else mm.send_signal(ending)
        assert mm.wait() == (0 if isinstance(ending, str) else 128 + ending)
        assert "Traceback" not in mm.stderr.read() and (project / "ended").exists()
    assert children and not any(is_alive(child.pid) for child in children)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
@pytest.mark.parametrize("capabilities", [None, FILES], ids=["on disk", "through the editor"])
def test_a_full_disk_changes_no_file_and_loses_no_turn(launch, model, project, capabilities):
    lay(project, {"a.txt": "one\n"})
    model.script(call("edit_file", path="a.txt", old_text="one", new_text="1"))
    editor = launch(capabilities)
    editor.open(project)
    resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE, (10, resource.RLIM_INFINITY))
    assert (editor.prompt("First"), editor.statuses()) == ("end_turn", ["failed"])
    assert "the conversation cannot be stored" in editor.text() and (project / "a.txt").read_text() == "one\n"
    resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    editor.prompt("Second")
    editor.request("session/close", sessionId=editor.session)
    editor.open(project, "session/load", sessionId=editor.session)
    assert editor.text("user_message_chunk") == "FirstSecond"
