"""Faults that people have reported of other ACP agents."""

import json
import sys

import pytest

from tests.support.editor import FILES, kind_of, words_of
from tests.support.model import call, calls, hang, raw, say
from tests.support.programs import CHECKOUT
from tests.support.projects import GREET, lay


def order(editor, *kinds):
    return [kind for kind in map(kind_of, editor.messages) if kind in kinds]


def test_warnings_and_noisy_children_stay_off_stdout(launch, model, project):
    model.script(call("bash", command="echo out; echo err >&2; cat"))
    hooks = {"SessionStart": [{"command": "echo hook; echo hook >&2"}]}
    ghost = {"name": "ghost", "command": "no-such-lsp-server", "extensions": [".x"]}
    editor = launch(permissions="allow", hooks=hooks, lsp={"servers": [ghost]}, colour="red")
    editor.open(project)
    assert editor.prompt("Go") == "end_turn"  # the editor parses and checks every line
    editor.hang_up()
    assert "[warning: lsp server ghost" in "".join(editor.stderr)


def test_commands_are_not_announced_before_the_session_is(connect):
    editor = connect()
    editor.wait_for_update("available_commands_update")
    assert kind_of(editor.messages[0]) == "response"


def test_an_answer_that_was_not_streamed_is_sent(connect, model):
    whole = {"choices": [{"message": {"role": "assistant", "content": "All at once"}, "finish_reason": "stop"}]}
    model.script(raw(json.dumps(whole).encode(), content_type="application/json"))
    editor = connect()
    editor.prompt("Go")
    assert editor.text() == "All at once"


def test_a_turn_of_thoughts_alone_does_not_end_in_silence(connect, model):
    model.script(*[say("", thought="Hmm.")] * 4)
    editor = connect()
    editor.prompt("Go")
    assert "without an answer" in editor.text()


@pytest.mark.parametrize(
    ("step", "answer", "sign"),
    [
        (hang(say("So far")), None, ("agent_message_chunk",)),
        (call("bash", command="sleep 200"), "allow_once", ("tool_call_update", "in_progress")),
        (call("bash", command="touch ran"), None, ("session/request_permission",)),
    ],
    ids=["streaming", "in a tool", "in a dialog"],
)
def test_a_cancelled_turn_never_ends_with_end_turn(connect, model, project, step, answer, sign):
    model.script(step)
    editor = connect()
    editor.answer_with(answer)
    turn = editor.begin_prompt("Go")
    editor.wait_for_update(*sign)
    editor.cancel()
    assert editor.result(turn)["stopReason"] == "cancelled"
    assert set(editor.statuses()) <= {"failed"} and not (project / "ran").exists()


def test_a_dialog_that_is_answered_with_cancelled_stops_the_turn(connect, model, project):
    model.script(call("bash", command="touch ran"))
    editor = connect()
    editor.handlers["session/request_permission"] = lambda request: {"outcome": {"outcome": "cancelled"}}
    assert editor.prompt("Go") == "cancelled"
    assert len(model.requests) == 1 and not (project / "ran").exists()


def test_a_prompt_right_after_a_cancel_is_served(connect, model):
    model.script(call("bash", command="trap '' TERM; echo $((6*7)); sleep 200"), say("Third"))
    editor = connect(permissions="allow")
    first = editor.begin_prompt("One")
    editor.wait_for_update("tool_call_update", "42")
    editor.cancel()
    second = editor.begin_prompt("Two")
    editor.cancel()
    assert editor.prompt("Three") == "end_turn"
    assert [editor.result(turn)["stopReason"] for turn in (first, second)] == ["cancelled"] * 2
    assert editor.text() == "Third"


def test_load_in_a_new_process_replays_all_before_it_answers_and_then_goes_on(launch, model, project):
    model.script(call("write_file", path="a.txt", content="A\n"), say("Written.", thought="Hmm."), say("a.txt"))
    first = launch()
    first.open(project)
    first.prompt("Write a file")
    first.hang_up()
    editor = launch()
    editor.messages.clear()
    editor.open(project, "session/load", sessionId=first.session)
    replayed = ["user_message_chunk", "tool_call", "tool_call_update", "agent_thought_chunk", "agent_message_chunk"]
    assert order(editor, *replayed, "response") == [*replayed, "response"]
    assert (editor.text("user_message_chunk"), editor.text()) == ("Write a file", "Written.")
    assert editor.updates("tool_call_update")[0] == first.updates("tool_call_update")[-1]
    editor.messages.clear()
    editor.prompt("Which?")
    assert editor.text() == "a.txt" and "Write a file" in str(model.requests[-1])


def test_a_call_is_announced_before_its_question_and_stays_pending_until_the_answer(connect, model):
    model.script(call("write_file", path="a.py", content="a = 1\n"))
    editor = connect()
    editor.answer_with(None)
    turn = editor.begin_prompt("Go")
    question = editor.wait_for_update("session/request_permission")
    editor.request("session/list")  # whatever mm sent meanwhile has arrived by now
    assert order(editor, "tool_call", "session/request_permission") == ["tool_call", "session/request_permission"]
    assert editor.updates("tool_call")[0]["toolCallId"] == question["params"]["toolCall"]["toolCallId"]
    assert editor.statuses() == ["pending"]
    editor.send(id=question["id"], result={"outcome": {"outcome": "selected", "optionId": "allow_once"}})
    editor.result(turn)
    assert [update.get("status") for update in editor.updates("tool_call_update")] == ["in_progress", "completed"]


def test_no_call_is_left_spinning(connect, model):
    edits = [call("write_file", path=name, content="x") for name in "ab"]
    model.script(calls(*edits, call("nonsense"), call("read_file", path="missing"), call("search", pattern="x")))
    editor = connect()
    editor.answer_with("reject_once")
    editor.prompt("Go")
    assert editor.statuses() == ["failed"] * 4 + ["completed"]


def test_edits_do_not_bypass_the_editors_review(connect, model, project):
    lay(project, {"a.txt": "old\n"})
    edit = call("edit_file", path="a.txt", old_text="old", new_text="new")
    model.script(calls(edit, call("write_file", path="deep/b.txt", content="B\n")))
    editor = connect(FILES)
    editor.prompt("Go")
    written = [(request["path"], request["content"]) for request in editor.asked("fs/write_text_file")]
    assert written == [(str(project / "a.txt"), "new\n"), (str(project / "deep/b.txt"), "B\n")]


@pytest.mark.parametrize("reads_first", [False, True])
def test_a_stale_buffer_does_not_undo_a_commands_edit(connect, model, project, reads_first):
    lay(project, {"a.txt": "one\ntwo\n"})
    model.script(
        *[call("read_file", path="a.txt")] * reads_first,
        call("bash", command="echo three >> a.txt"),
        call("edit_file", path="a.txt", old_text="one", new_text="1"),
        call("edit_file", path="a.txt", old_text="two", new_text="2"),
    )
    editor = connect(FILES)
    editor.buffers[project / "a.txt"] = "one\ntwo\n"
    editor.prompt("Go")
    assert (project / "a.txt").read_text() == "1\n2\nthree\n"


def test_a_missing_list_of_mcp_servers_counts_as_empty(connect, project):
    editor = connect(opens=False)
    editor.sessions.append(session := editor.request("session/new", cwd=str(project))["sessionId"])
    assert session


def test_two_sessions_asked_for_at_once_wait_for_no_server_and_both_stream(connect, project, model):
    lay(project, GREET["python"])
    silent = {"name": "silent", "command": "sleep", "args": ["200"], "extensions": [".py"]}
    editor = connect(opens=False, lsp={"servers": [silent | {"rootMarkers": ["pyproject.toml"]}]})
    opening = [editor.begin("session/new", cwd=str(project), mcpServers=[]) for _ in range(2)]
    editor.sessions += [editor.result(number)["sessionId"] for number in opening]
    for session in editor.sessions:
        editor.session = session
        editor.prompt("Hello")
    chunks = [message["params"] for message in editor.messages if kind_of(message) == "agent_message_chunk"]
    assert [chunk["sessionId"] for chunk in chunks] == editor.sessions and len(set(editor.sessions)) == 2


def test_the_editors_mcp_server_reaches_the_model_and_all_runs_in_the_sessions_folder(connect, model, project):
    lay(project, GREET["python"] | {"pages.json": '{"first": {"tools": [{"name": "where"}]}}'})
    where = "import os; answer = text(os.environ['WORD'] + ' ' + os.getcwd())"
    model.script(
        call("mcp__place__where", run=where),
        call("bash", command="pwd"),
        call("lsp", action="definition", symbol="greet"),
    )
    server = {
        "command": sys.executable,
        "args": [str(CHECKOUT / "tests/support/odd_mcp_server.py")],
        "env": [{"name": "WORD", "value": "in"}],
    }
    editor = connect(opens=False)
    editor.open(project, mcpServers=[{"name": "place", **server}])
    editor.prompt("Where?")
    assert "mcp__place__where" in str(model.requests[0]["tools"])
    mcp, bash, lsp = (words_of(u) for u in editor.updates("tool_call_update") if u.get("status") == "completed")
    assert f"in {project}" in mcp and str(project) in bash and "main.py:1:5" in lsp
