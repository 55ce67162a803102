import asyncio

import pytest

from mm_tui.api import revisions
from mm_tui.values.events import CallOutput, CallStarted
from tests.support.agents import is_alive, until
from tests.support.model import call, say, status
from tests.support.projects import contents, lay

DELEGATE = call("agent", name="helper", task="Do it")
WRITE = call("write_file", path="a", content="1")


@pytest.fixture
def team(project, converse):
    def start(helper="", **keys):
        lay(project.parent, {"helper.yaml": helper})
        return converse(agents={"helper": {"description": "Helps", "config": "helper.yaml"}}, **keys)

    return start


async def test_it_has_its_own_context_and_only_its_last_words_come_back(team, project, model):
    talk = team("system: You help.")
    ending = await talk.turn(DELEGATE, WRITE, say("I wrote a."), say("Good."), prompt="Private", answers=[True])
    assert (ending.text, ending.recap.files_changed) == ("Good.", 1)
    system, task = model.requests[1]["messages"]
    assert (system["content"][:9], task["content"]) == ("You help.", "Do it")
    assert [message["content"] for message in model.requests[3]["messages"][3:]] == ["I wrote a."]
    assert [(event.call.name, event.depth) for event in talk.heard(CallStarted)] == [("agent", 0), ("write_file", 1)]
    talk.answers.append(True)
    await revisions.undo(talk.agent, talk.emit)
    assert contents(project) == {}


@pytest.mark.parametrize(
    ("helper", "caller"),
    [
        ("permissions: allow", {}),
        ("rules: {allow: [write_file]}", {}),
        ("permissions: allow", {"permissions": "readonly"}),
        ("", {"permissions": "allow", "rules": {"deny": ["write_file(a)"]}}),
        ("", {"permissions": "allow", "hooks": {"PreToolUse": [{"matcher": "write_file", "command": "exit 2"}]}}),
        ("permissions: readonly", {"permissions": "allow"}),
    ],
)
async def test_it_has_no_right_that_its_caller_or_its_own_file_lacks(team, project, model, helper, caller):
    await team(helper, **caller).turn(DELEGATE, WRITE)
    assert model.requests[2]["messages"][-1]["content"].startswith("denied")
    assert contents(project) == {}


async def test_a_task_cannot_attach_a_file_from_outside(team, project):
    lay(project.parent, {"private": ""})
    talk = team()
    await talk.turn(call("agent", name="helper", task="Read @../private"), call("read_file", path="../private"))
    assert "outside the project" in talk.questions[0].caution


async def test_its_key_is_hidden_from_the_callers_commands(team, monkeypatch):
    monkeypatch.setenv("HELPER_KEY", "sk-test-0123456789")
    result = await team("apiKeyEnv: HELPER_KEY", permissions="allow").result(
        call("bash", command="echo ${#HELPER_KEY}")
    )
    assert result.text.startswith("0\n")


async def test_agents_that_call_each_other_stop_at_a_depth_of_two(team, model):
    talk = team("agents: {helper: {description: Helps, config: helper.yaml}}")
    assert (await talk.turn(DELEGATE, DELEGATE, DELEGATE)).stop_reason == "end_turn"
    assert "there is no tool agent" in model.requests[3]["messages"][-1]["content"]


async def test_its_failure_is_a_result_for_the_caller(team, model):
    assert (await team().turn(DELEGATE, status(400, "no such model"), say("Sorry"))).text == "Sorry"
    assert "no such model" in model.requests[-1]["messages"][-1]["content"]


async def test_a_cancel_reaches_its_command(team):
    talk = team(permissions="allow")
    turn = asyncio.create_task(talk.turn(DELEGATE, call("bash", command="echo $$; sleep 1000")))
    await until(lambda: talk.heard(CallOutput))
    talk.agent.cancel()
    ending = await turn
    assert (ending.stop_reason, ending.handed_back) == ("cancelled", False)
    await until(lambda: not is_alive(int(talk.heard(CallOutput)[0].text)))
