import base64
import json
import threading

import pytest
from jsonschema import ValidationError

from tests.support import dev_task
from tests.support.editor import Refused, check, chosen, kind_of, words_of
from tests.support.model import call, calls, gated, hang, say, status
from tests.support.programs import require
from tests.support.projects import GREET, lay

PIXEL = base64.b64encode(b"\x89PNG\r\n\x1a\n").decode()


def heard(model, request=-1):
    return model.requests[request]["messages"][-1]["content"]


@pytest.mark.parametrize("update", [{"kind": "shell"}, {"raw_input": {}}, {"locations": [{"path": "/a", "row": 1}]}])
def test_the_judge_of_these_tests_rejects_a_wrong_message(update):
    require("acpx")
    update = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "t"} | update
    with pytest.raises((ValidationError, AssertionError)):
        check({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update": update}})


def test_identity_banner_and_trail(launch, project):
    editor = launch(acp={"name": "bob", "title": ""})
    assert editor.hello["agentInfo"] == {"name": "bob", "version": "v0.1.0"}
    assert editor.request("initialize", protocolVersion=99)["protocolVersion"] == 1
    editor.open(project)
    editor.prompt("Hello")
    assert editor.hang_up() == 0
    assert "[acp] session/prompt\n" in editor.stderr
    assert any(line.startswith("mm v0.1.0 | config: agent.test.yaml") for line in editor.stderr)


def test_text_thoughts_usage_and_title(connect, model):
    model.script(calls(say("Looking."), call("search", pattern="x")), say("Nothing — 何も.", thought="Hmm."))
    editor = connect()
    assert editor.prompt("Find x") == "end_turn"
    assert editor.text() == "Looking.\n\nNothing — 何も."
    assert editor.text("agent_thought_chunk") == "Hmm."
    usage = editor.updates("usage_update")[-1]
    assert 0 < usage["used"] < usage["size"] == 200_000
    assert editor.updates("session_info_update")[0]["title"] == "Find x"


def test_calls_have_kinds_and_locations(connect, model, project):
    lay(project, GREET["python"])
    model.script(call("read_file", path="main.py", offset=6), call("lsp", action="references", symbol="greet"))
    editor = connect()
    editor.prompt("Look")
    read, references = editor.updates("tool_call")
    assert (read["kind"], read["rawInput"]) == ("read", {"path": "main.py", "offset": 6})
    assert (references["kind"], references["title"]) == ("read", "lsp: references greet")
    read, references = (update for update in editor.updates("tool_call_update") if update["status"] == "completed")
    assert read["locations"] == [{"path": str(project / "main.py"), "line": 6}]
    assert {"path": str(project / "other.py"), "line": 5} in references["locations"]
    assert not editor.asked()


def test_a_rename_asks_with_its_diffs_and_verdict(connect, model, project):
    lay(project, GREET["python"])
    model.script(call("lsp", action="rename", symbol="greet", new_name="hello"))
    editor = connect()
    editor.prompt("Rename")
    card = editor.asked()[0]["toolCall"]
    assert card["kind"] == "edit" and "main.py: 2\nother.py: 2\nno new errors" in words_of(card)
    assert {item["path"]: (item["oldText"], item["newText"]) for item in card["content"][:-1]} == {
        str(project / name): (GREET["python"][name], (project / name).read_text()) for name in ("main.py", "other.py")
    }
    assert "hello(" in (project / "other.py").read_text()


def test_a_breaking_edit_names_the_callers_before_it_is_made(connect, model, project):
    lay(project, GREET["python"])
    model.script(call("edit_file", path="main.py", old_text="name: str", new_text="name: str, lang: str"))
    editor = connect()
    editor.answer_with("reject_once")
    editor.prompt("Add a parameter")
    card = editor.asked()[0]["toolCall"]
    assert "would add 2 error(s)" in words_of(card) and "other.py:5" in words_of(card)
    assert [error["path"] for error in card["_meta"]["minime"]["verdict"]["added"]] == ["main.py", "other.py"]
    assert (project / "main.py").read_text() == GREET["python"]["main.py"]


@pytest.mark.parametrize(
    ("option", "questions", "outcome"),
    [
        ("allow_once", 2, "completed"),
        ("allow_always", 1, "completed"),
        ("reject_once", 2, "failed"),
        ("reject_always", 1, "failed"),
        ("no such option", 2, "failed"),
    ],
)
def test_permission_options(connect, model, project, option, questions, outcome):
    model.script(call("bash", command="touch a"), call("bash", command="touch b"))
    editor = connect()
    editor.answer_with(option)
    editor.prompt("Go")
    names = [offered["name"] for offered in editor.asked()[0]["options"]]
    assert names == ["Allow once", "Allow bash for this session", "Reject", "Never allow bash in this session"]
    assert (len(editor.asked()), editor.statuses()) == (questions, [outcome] * 2)
    assert (project / "b").exists() == (outcome == "completed")


def test_what_always_asks_offers_no_lasting_answer(connect, model, project):
    lay(project, {".env": "TOKEN=hunter2"})
    model.script(call("read_file", path=".env"))
    editor = connect()
    editor.answer_with("allow_always")
    editor.prompt("Read")
    [request] = editor.asked()
    assert [option["kind"] for option in request["options"]] == ["allow_once", "reject_once"]
    assert "may hold secrets" in words_of(request["toolCall"]) and "hunter2" not in heard(model)


def test_a_long_command_is_shown_whole_and_as_text(connect, model):
    command = f"echo '```' {'x' * 300}\ntouch hidden"
    model.script(call("bash", command=command))
    editor = connect()
    editor.answer_with("reject_once")
    editor.prompt("Go")
    assert words_of(editor.asked()[0]["toolCall"]) == f"````\n{command}\n````"


def test_output_is_shown_while_the_command_runs(connect, model, project):
    model.script(call("bash", command="echo ear$((1))ly; until [ -e go ]; do sleep 0.02; done"))
    editor = connect(permissions="allow")
    turn = editor.begin_prompt("Go")
    assert "status" not in editor.wait_for_update("tool_call_update", "ear1ly")
    (project / "go").touch()
    assert editor.result(turn)["stopReason"] == "end_turn"


def test_links_mentions_and_embedded_text(connect, model, project):
    lay(project, {"a b.py": "", "c.py": "", "d.py": ""})
    editor = connect()
    editor.prompt(
        "Compare",
        {"type": "resource_link", "name": "a b.py", "uri": (project / "a b.py").as_uri()},
        " with @c.py, ",
        {"type": "resource_link", "name": "gone", "uri": (project / "gone.py").as_uri()},
        {"type": "resource", "resource": {"uri": (project / "d.py").as_uri() + "#L2:3", "text": "x = 1  # @c.py"}},
    )
    assert heard(model) == (
        "Compare [attached file: a b.py] with [attached file: c.py], [attached file: gone.py] "
        "[attached file: d.py] (L2:3)\n\nd.py L2:3:\n```\nx = 1  # @c.py\n```"
    )


def test_an_image_reaches_the_model(connect, model):
    connect().prompt("What is this?", {"type": "image", "mimeType": "image/png", "data": PIXEL})
    assert f"data:image/png;base64,{PIXEL}" in json.dumps(heard(model))


def test_a_failing_model_is_an_error_and_the_session_goes_on(connect, model):
    model.script(status(400, {"error": {"message": "no such model here"}}))
    editor = connect()
    with pytest.raises(Refused, match="no such model here"):
        editor.prompt("Hello")
    assert editor.prompt("Again") == "end_turn"


@pytest.mark.parametrize("takes_notices", [False, True])
def test_a_warning_is_seen_with_or_without_notices(connect, model, takes_notices):
    model.script(say("Half", finish="length"))
    editor = connect({"session": {"notices": {}}} if takes_notices else None)
    assert editor.prompt("Go") == "max_tokens"
    assert ("cut off" in editor.text(), len(editor.updates("notice"))) == (not takes_notices, takes_notices)


def test_a_second_prompt_during_a_turn_is_refused_and_disturbs_nothing(connect, model):
    model.script(gated("One", gate := threading.Event(), " two"))
    editor = connect()
    turn = editor.begin_prompt("First")
    with pytest.raises(Refused, match="still running"):
        editor.prompt("Second")
    gate.set()
    assert (editor.result(turn)["stopReason"], editor.text()) == ("end_turn", "One two")


def test_cancel_request_stops_the_turn(connect, model):
    model.script(hang(say("So far")))
    editor = connect()
    turn = editor.begin_prompt("Go")
    editor.wait_for_update("agent_message_chunk")
    editor.send(method="$/cancel_request", params={"requestId": turn})
    assert editor.result(turn)["stopReason"] == "cancelled"


def test_sessions_in_two_folders_run_side_by_side(connect, model, project):
    other = lay(project.parent / "other", {"keep": ""})
    model.script(gated("Wait", gate := threading.Event(), call("bash", command="touch first")))
    editor = connect(permissions="allow")
    first = editor.begin_prompt("One")
    editor.wait_for_update("agent_message_chunk")
    editor.open(other)
    model.script(call("bash", command="touch second"))
    editor.prompt("Two")
    gate.set()
    editor.result(first)
    assert [sorted(file.name for file in folder.iterdir()) for folder in (project, other)] == [
        ["first"],
        ["keep", "second"],
    ]
    assert kind_of(editor.messages[-1]) == "response"


def test_a_task_with_a_plan_a_job_a_patch_and_a_question(connect, model, project):
    lay(project, dev_task.SERVER)
    model.script(*dev_task.STEPS)
    editor = connect(profile="full")
    editor.handlers["session/request_permission"] = lambda request: chosen(
        "1" if request["toolCall"]["title"] == "Which port?" else "allow_once"
    )
    editor.prompt("Fix the server")
    assert [entry["status"] for entry in editor.updates("plan")[0]["entries"]] == ["in_progress", "pending"]
    dev_task.check(model, project)


def test_a_draft_is_one_question(connect, model, project):
    model.script(call("write_file", path="a.txt", content="a"), call("write_file", path="b.txt", content="b"))
    editor = connect(permissions="draft")
    editor.answer_with("allow_once")
    editor.prompt("Go")
    (question,) = editor.asked()
    assert [option["name"] for option in question["options"]] == ["Apply the draft", "Keep it as a draft"]
    assert sorted(file.name for file in project.iterdir()) == ["a.txt", "b.txt"]
