import pytest

from tests.support.editor import Refused, words_of
from tests.support.model import call, hang, say
from tests.support.projects import GREET, lay


def current(options):
    return {option["id"]: option["currentValue"] for option in options}


def close(editor):
    editor.request("session/close", sessionId=editor.session)
    editor.messages.clear()
    return editor.session


def test_list_gives_that_projects_conversations(connect, project):
    editor = connect()
    editor.prompt("In the project")
    first = editor.session
    editor.open(lay(project.parent / "other", {"a": ""}))
    editor.prompt("Elsewhere")
    [listed] = editor.request("session/list", cwd=str(project))["sessions"]
    assert (listed["sessionId"], listed["title"], listed["cwd"]) == (first, "In the project", str(project))
    assert len(editor.request("session/list")["sessions"]) == 2


def test_resume_remembers_and_replays_nothing(connect, model, project):
    editor = connect()
    editor.prompt("My name is Ada")
    editor.open(project, "session/resume", sessionId=close(editor))
    assert not editor.text("user_message_chunk") + editor.text()
    editor.prompt("Who am I?")
    assert "My name is Ada" in str(model.requests[-1])


def test_loading_a_session_that_is_open_replays_it(connect, project):
    editor = connect()
    editor.prompt("Hello")
    editor.open(project, "session/load", sessionId=editor.session)
    assert (editor.text("user_message_chunk"), editor.prompt("More")) == ("Hello", "end_turn")


@pytest.mark.parametrize("wrong", ["", "2", "../x", "no-such"])
def test_a_part_of_an_id_loads_nothing(connect, project, wrong):
    editor = connect()
    editor.prompt("Hello")
    close(editor)
    with pytest.raises(Refused, match="no conversation") as refusal:
        editor.open(project, "session/load", sessionId=wrong)
    assert refusal.value.code == -32002


def test_close_cancels_the_turn(connect, model):
    model.script(hang(say("So far")))
    editor = connect()
    turn = editor.begin_prompt("Go")
    editor.wait_for_update("agent_message_chunk")
    editor.request("session/close", sessionId=editor.session)
    assert editor.result(turn)["stopReason"] == "cancelled"
    with pytest.raises(Refused, match="no open session"):
        editor.prompt("More")


def test_modes_and_the_mode_option_stay_in_step(connect, model, project):
    editor = connect()
    editor.request("session/set_mode", sessionId=editor.session, modeId="readonly")
    assert current(editor.updates("config_option_update")[-1]["configOptions"])["mode"] == "readonly"
    answer = editor.request("session/set_config_option", sessionId=editor.session, configId="mode", value="allow")
    assert current(answer["configOptions"])["mode"] == editor.updates("current_mode_update")[-1]["currentModeId"]
    model.script(call("bash", command="touch ran"))
    editor.prompt("Go")
    assert (project / "ran").exists() and not editor.asked()
    editor.prompt("/permissions edits")
    assert editor.updates("current_mode_update")[-1]["currentModeId"] == "edits"
    with pytest.raises(Refused, match="not one of"):
        editor.request("session/set_mode", sessionId=editor.session, modeId="wild")


def test_the_model_option_lists_the_servers_models_and_switches(connect, model):
    model.pages["/v1/models"]["data"].append({"id": "mistral", "object": "model"})  # a provider's name too
    editor = connect()
    options = editor.wait_for_update("config_option_update")["configOptions"]
    assert [option["value"] for option in options[1]["options"]] == ["scripted", "mistral"]
    answer = editor.request("session/set_config_option", sessionId=editor.session, configId="model", value="mistral")
    assert current(answer["configOptions"])["model"] == "mistral"
    assert {option["value"] for option in answer["configOptions"][1]["options"]} == {"scripted", "mistral"}
    editor.prompt("Hello")
    assert model.requests[-1]["model"] == "mistral"


def test_commands_are_announced_and_need_no_model(connect, model, project):
    lay(project, GREET["python"])
    editor = connect()
    names = {command["name"] for command in editor.wait_for_update("available_commands_update")["availableCommands"]}
    assert names >= {"compact", "new", "refs", "rename", "undo", "code-review"}
    assert not names & {"theme", "quit", "resume"}
    editor.prompt("/refs greet")
    assert "other.py:5" in words_of(editor.updates("tool_call_update")[-1])
    editor.prompt("/rename greet hello")
    editor.prompt("/changes")
    assert '+    return hello("Bob")' in editor.text()
    editor.prompt("/undo")
    assert (project / "other.py").read_text() == GREET["python"]["other.py"]
    assert (len(editor.asked()), model.requests) == (2, [])


def test_what_follows_a_line_break_in_a_command_is_not_dropped(connect, project):
    lay(project, {"a.py": "first = 1\n", "a.py\nb.py": "second = 2\n"})
    editor = connect()
    editor.prompt("/outline a.py\nb.py")
    assert "second" in words_of(editor.updates("tool_call_update")[-1])


@pytest.mark.parametrize(("line", "answer"), [("/compcat", "did you mean /compact"), ("/quit", "not offered")])
def test_a_wrong_command_is_answered(connect, line, answer):
    editor = connect()
    assert editor.prompt(line) == "end_turn" and answer in editor.text()


@pytest.mark.parametrize(
    ("keys", "answer", "questions", "runs"),
    [
        ({}, "allow_once", 1, True),
        ({}, "reject_once", 1, False),
        ({"permissions": "allow"}, None, 0, True),
        ({"permissions": "readonly"}, None, 0, False),
        ({"permissions": "allow", "rules": {"deny": ["bash(touch *)"]}}, None, 0, False),
    ],
    ids=str,
)
def test_a_command_after_an_exclamation_mark_needs_what_the_models_would(
    connect, model, project, keys, answer, questions, runs
):
    editor = connect(**keys)
    editor.answer_with(answer)
    editor.prompt("!touch ran")
    assert (len(editor.asked()), (project / "ran").exists(), model.requests) == (questions, runs, [])
    assert editor.statuses() == ["completed" if runs else "failed"] if questions or runs else editor.text()
    assert editor.prompt("![a picture](a.png)") == "end_turn"
    assert ("The user ran bash touch ran" in str(model.requests[-1])) == runs


def test_an_exclamation_mark_means_nothing_to_a_client_without_commands(connect, model, project):
    editor = connect(opens=False, permissions="allow")
    editor.open(project, _meta={"minime": {"commands": False}})
    editor.prompt("!touch ran")
    assert not (project / "ran").exists() and len(model.requests) == 1


def test_a_thread_is_listed_under_its_own_id_after_new(connect, project):
    editor = connect()
    for prompt in ("Before", "/new", "After"):
        editor.prompt(prompt)
    [listed] = editor.request("session/list", cwd=str(project))["sessions"]
    assert (listed["sessionId"], listed["title"]) == (editor.session, "After")


def test_load_replays_the_images_of_a_prompt(connect, project):
    image = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
    editor = connect()
    editor.prompt("Look", image)
    editor.open(project, "session/load", sessionId=close(editor))
    assert [chunk["content"] for chunk in editor.updates("user_message_chunk")] == [
        {"type": "text", "text": "Look"},
        image,
    ]


def test_compact(connect, model):
    model.script(say("word " * 500), say("They said hello."))
    editor = connect()
    editor.prompt("Hello")
    editor.prompt("/compact")
    editor.prompt("More")
    assert "compacted the conversation" in editor.text() and "They said hello." in str(model.requests[-1])


@pytest.mark.parametrize("afterwards", ["", "After"])
def test_a_thread_reopened_after_new_has_still_forgotten(connect, model, project, afterwards):
    editor = connect()
    for prompt in filter(None, ["Before", "/new", afterwards]):
        editor.prompt(prompt)
    editor.open(project, "session/load", sessionId=close(editor))
    assert editor.text("user_message_chunk") == afterwards
    editor.prompt("More")
    assert "Before" not in str(model.requests[-1]["messages"][1:])


def test_the_editors_http_server_gets_its_headers_and_one_that_cannot_be_used_is_named(connect, model, project):
    http = {
        "type": "http",
        "name": "docs",
        "url": f"{model.url}/mcp",
        "headers": [{"name": "X-Team", "value": "${HOME} $${A}"}],
    }
    editor = connect(opens=False)
    editor.open(project, mcpServers=[http, http | {"type": "sse", "name": "old"}])
    assert editor.prompt("Hello") == "end_turn"
    assert next(headers["X-Team"] for path, headers in model.visits if path == "/v1/mcp") == "${HOME} $${A}"
    assert "MCP server old is skipped" in editor.text() and "docs" in editor.text()


def test_the_method_of_authentication_that_is_offered_works(launch):
    editor = launch()
    (method,) = editor.hello["authMethods"]
    assert editor.request("authenticate", methodId=method["id"]) == {}
