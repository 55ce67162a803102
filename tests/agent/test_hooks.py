import json

import pytest

from mm_tui.values.errors import MmError
from tests.support.agents import is_alive, until
from tests.support.model import call, say
from tests.support.projects import contents

TOUCH = call("bash", command="touch made")


def hooked(converse, event, command, **more):
    return converse(permissions="allow", hooks={event: [{"command": command, **more}]})


async def test_each_event_comes_with_its_json(project, converse):
    events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"]
    talk = converse(permissions="allow", hooks={event: [{"command": "cat >> ../log"}] for event in events})
    await talk.turn(call("bash", command="echo é"))
    await talk.agent.close()
    heard = [json.loads(line) for line in (project.parent / "log").read_text().splitlines()]
    assert [message["hook_event_name"] for message in heard] == events
    assert {(message["cwd"], message["session_id"]) for message in heard} == {(str(project), talk.agent.history.id)}
    assert (heard[1]["prompt"], heard[2]["tool_input"]["command"]) == ("Go", "echo é")
    assert heard[3]["tool_response"] == "é\n[exit code 0]"


async def test_exit_2_blocks_a_call_that_matches(project, converse):
    talk = hooked(converse, "PreToolUse", "echo not today >&2; exit 2", matcher="Bash|write_file")
    blocked, other = await talk.results(TOUCH, call("search"))
    assert (blocked.text, other.status, contents(project)) == ("denied: a hook blocked this: not today", "done", {})


async def test_exit_2_after_a_call_is_passed_on(converse):
    result = await hooked(converse, "PostToolUse", "echo lint failed >&2; exit 2").result(TOUCH)
    assert result.text == "[exit code 0]\n[it changed 1 file(s): made]\na hook says: lint failed"


async def test_exit_2_blocks_a_prompt(model, converse):
    with pytest.raises(MmError, match="a hook blocked the prompt: no"):
        await hooked(converse, "UserPromptSubmit", "echo no >&2; exit 2").turn()
    assert model.requests == []


async def test_exit_2_at_the_end_keeps_the_model_going(model, converse):
    talk = hooked(converse, "Stop", """grep -q 'active": true' || { echo run the tests >&2; exit 2; }""")
    assert (await talk.turn(say("Done"), say("Tested"))).text == "Done\n\nTested"
    assert model.requests[1]["messages"][-1]["content"] == "[A hook says: run the tests]"


async def test_what_the_opening_hooks_print_goes_with_the_prompt(model, converse):
    talk = converse(hooks={"SessionStart": [{"command": "echo once"}], "UserPromptSubmit": [{"command": "echo each"}]})
    await talk.turn()
    await talk.turn()
    assert [m["content"] for m in model.requests[1]["messages"][1::2]] == ["once\neach\n\nGo", "each\n\nGo"]


async def test_a_hook_that_crashes_is_reported_and_blocks_nothing(converse):
    talk = hooked(converse, "PreToolUse", "exit 1")
    assert (await talk.result(TOUCH)).status == "done"
    assert "failed with exit code 1" in talk.notices


async def test_a_guard_that_hangs_or_floods_is_ended_and_blocks(project, converse):
    talk = hooked(converse, "PreToolUse", "yes >&2 & echo $! > ../pid; wait", timeout=1)
    assert "did not end within 1 s" in (await talk.result(TOUCH)).text
    assert (contents(project), len(talk.notices) < 500) == ({}, True)
    await until(lambda: not is_alive(int((project.parent / "pid").read_text())))


async def test_a_hook_that_reads_nothing_and_leaves_a_process_behind_holds_nothing_up(converse):
    talk = hooked(converse, "PreToolUse", "sleep 1000 &", timeout=1000)
    assert (await talk.result(call("write_file", path="a", content="x" * 500_000))).status == "done"


@pytest.mark.parametrize(
    "decision",
    [
        {"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "no"}, "log": "x" * 20_000},
        {"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "no"}},
        {"decision": "block", "reason": "no"},
    ],
    ids=["deny", "ask", "block"],
)
async def test_a_guard_that_objects_in_json_blocks(project, converse, decision):
    result = await hooked(converse, "PreToolUse", f"echo '{json.dumps(decision)}'").result(TOUCH)
    assert (result.text, contents(project)) == ("denied: a hook blocked this: no", {})


async def test_context_in_json_goes_with_the_prompt_and_a_flood_is_cut(model, converse):
    commands = ["""echo '{"hookSpecificOutput": {"additionalContext": "on main"}}'""", "yes | head -c 5000000"]
    await converse(hooks={"UserPromptSubmit": [{"command": command} for command in commands]}).turn()
    heard = model.requests[0]["messages"][-1]["content"]
    assert heard.startswith("on main\ny\n") and heard.endswith("…\n\nGo") and len(heard) < 10_100


async def test_exit_2_skips_no_other_hook_where_it_prevents_nothing(model, converse):
    three = [{"command": command} for command in ("echo one", "echo two >&2; exit 2", "echo three")]
    after = [three[1], {"command": "echo four >&2; exit 2"}]
    talk = converse(permissions="allow", hooks={"SessionStart": three, "PostToolUse": after})
    assert (await talk.result(TOUCH)).text.endswith("a hook says: two\nfour")
    assert model.requests[0]["messages"][-1]["content"] == "one\nthree\n\nGo"
    assert "failed with exit code 2: two" in talk.notices


async def test_a_hook_that_cannot_be_started_is_reported(project, converse):
    talk = converse(permissions="allow", hooks={event: [{"command": "true"}] for event in ("PostToolUse", "Stop")})
    assert (await talk.turn(call("bash", command=f"rmdir {project}"))).text == "Done"
    assert talk.notices.count("could not be started") == 2
