import json

import pytest

from mm_tui.agent.permissions import Decision
from mm_tui.config.folders import state_folder
from mm_tui.values.words import REDACTED
from tests.support.model import call, say
from tests.support.projects import contents, lay

READ, RUN = call("read_file", path="a"), call("bash", command="true")
EDIT = call("edit_file", path="a", old_text="1", new_text="2")
KEY = "sk-test-0123456789abcdef"


async def outcome(talk, step):
    result = await talk.result(step)
    return "asks" if talk.questions else {"done": "runs", "denied": "refused"}.get(result.status, result.text)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ["runs", "asks", "asks"]),
        ({"permissions": "edits"}, ["runs", "runs", "asks"]),
        ({"permissions": "allow"}, ["runs", "runs", "runs"]),
        ({"permissions": "readonly", "rules": {"allow": ["bash", "edit_file"]}}, ["runs", "refused", "refused"]),
    ],
)
async def test_the_four_modes(project, converse, keys, expected):
    lay(project, {"a": "1"})
    talk = converse(**keys)
    assert [await outcome(talk, step) for step in (READ, EDIT, RUN)] == expected
    assert contents(project) == {"a": b"2" if expected[1] == "runs" else b"1"}


@pytest.fixture
def neighbourhood(project):
    lay(project.parent, {"outside/a": "private"})
    lay(project, {".env": "A=private", "keys/id_rsa": "private", ".env.example": "A=", "guard.sh": "", "a": "1"})
    (project / "link").symlink_to("../outside")
    (project / "innocent").symlink_to(".env")


@pytest.mark.parametrize(
    "step",
    [
        *(
            call("read_file", path=p)
            for p in ("../outside/a", "link/a", "link", "~", ".env", "innocent", "keys/id_rsa")
        ),
        *(call("search", pattern="private", path=path) for path in ("..", "link", ".env")),
        call("edit_file", path=".env", old_text="no match, which shows the nearest text", new_text=""),
        *(
            call("write_file", path=path, content="x")
            for path in ("../b", "link/b", ".git/hooks/pre-commit", "x/.GIT/config", "agent.yaml", "guard.sh")
        ),
    ],
    ids=lambda step: " ".join(step.calls[0]),
)
async def test_what_always_asks_except_under_allow(neighbourhood, model, converse, step):
    hooks = {"Stop": [{"command": "sh guard.sh"}]}
    talk = converse(permissions="edits", rules={"allow": ["write_file", "read_file", "write_file(**)"]}, hooks=hooks)
    assert (await talk.result(step)).status == "denied"
    assert talk.questions[0].caution
    assert "private" not in model.requests[-1]["messages"][-1]["content"]
    talk.agent.mode = "allow"
    assert await outcome(talk, step) not in ("asks", "refused")


async def test_allowing_one_cautious_call_for_good_does_not_allow_the_next(neighbourhood, converse):
    talk = converse()
    await talk.result(call("write_file", path="../b", content="x"), Decision(True, "tool"))
    assert await outcome(talk, call("write_file", path="../c", content="x")) == "asks"


@pytest.mark.parametrize("mode", ["ask", "allow"])
async def test_search_skips_secrets_and_links_but_reads_one_that_was_allowed(neighbourhood, converse, mode):
    talk = converse(permissions=mode)
    assert "private" not in (await talk.result(call("search", pattern="private"))).text
    assert "A=private" in (await talk.result(call("search", pattern="private", path=".env"), True)).text


async def test_an_example_of_a_secret_and_an_attached_file_need_no_permission(neighbourhood, project, model, converse):
    talk = converse()
    assert await outcome(talk, call("read_file", path=".env.example")) == "runs"
    await talk.turn(call("read_file", path="../outside/a"), call("read_file", path=".env"), prompt="See @link/a, @.env")
    assert [question.title for question in talk.questions] == [".env"]
    prompt = f"See [attached file: {project.parent}/outside/a], [attached file: .env]"
    assert prompt in [message["content"] for message in model.requests[-1]["messages"]]


async def test_with_nobody_to_ask_the_model_is_told(converse):
    talk = converse()
    talk.agent.ask = None
    assert (await talk.result(RUN)).text == "denied: this needs the user's permission, and nobody can be asked here"


async def test_the_reason_for_a_denial_reaches_the_model(converse):
    result = await converse().result(RUN, Decision(False, reason="use make"))
    assert result.text == "denied: the user did not allow this: use make"


@pytest.mark.parametrize(
    ("decision", "same", "other", "next_conversation"),
    [
        (Decision(True), "asks", "asks", "asks"),
        (Decision(True, "command"), "runs", "asks", "asks"),
        (Decision(True, "saved"), "runs", "asks", "runs"),
        (Decision(True, "tool"), "runs", "runs", "asks"),
        (Decision(False, "tool"), "refused", "refused", "asks"),
        (Decision(False, "saved"), "asks", "asks", "asks"),
    ],
)
async def test_how_far_an_answer_holds(converse, decision, same, other, next_conversation):
    talk = converse()
    await talk.result(RUN, decision)
    assert [await outcome(talk, step) for step in (RUN, call("bash", command="true\ntrue"))] == [same, other]
    await talk.agent.reset()
    assert await outcome(talk, RUN) == next_conversation


async def test_an_edit_does_not_ride_on_the_permission_of_the_write_after_it(project, converse):
    lay(project, {"a": "1"})
    talk = converse(rules={"allow": ["write_file"]})
    await talk.results(EDIT, call("write_file", path="b", content=""))
    assert (len(talk.questions), contents(project)) == (1, {"a": b"1"})


async def test_going_readonly_while_the_question_is_open_holds(project, converse):
    lay(project, {"a": "1"})
    talk = converse()

    async def switch(question):
        talk.agent.mode = "readonly"
        return True

    assert (await talk.result(EDIT, switch)).text == "denied: permissions are readonly"


async def test_the_key_reaches_no_command_hook_result_trace_or_stored_line(project, model, converse, monkeypatch):
    for name in ("MY_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, KEY)
    lay(project, {"settings": f"key = {KEY}\n"})
    hook = [{"command": "(env; cat) >> ../hook.log"}]
    hooks = {"UserPromptSubmit": hook, "PostToolUse": hook}
    talk = converse(apiKeyEnv="MY_KEY", permissions="allow", hooks=hooks, trace={"enabled": True})
    await talk.turn(
        call("bash", command="env | grep -c sk-test; cat settings"),
        call("search", pattern="key"),
        call("edit_file", path="settings", old_text="key =", new_text="token ="),
        say("Done"),
    )
    assert model.requests[1]["messages"][-1]["content"] == f"0\nkey = {REDACTED}\n[exit code 0]"
    assert model.visits[-1][1]["authorization"] == f"Bearer {KEY}"
    kept = [
        *contents(state_folder()).values(),
        *contents(project / ".mm").values(),
        json.dumps(model.requests).encode(),
    ]
    assert len(kept) > 8
    assert not any(KEY.encode() in content for content in [*kept, (project.parent / "hook.log").read_bytes()])
    assert (project / "settings").read_text() == f"token = {KEY}\n"


async def test_the_mark_for_a_key_is_not_written_over_the_key(project, converse, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    lay(project, {"settings": f"key = {KEY}\n"})
    talk = converse(permissions="allow")
    seen = (await talk.result(call("read_file", path="settings"))).text
    assert (await talk.result(call("write_file", path="settings", content=f"{seen}\nmore\n"))).status == "failed"
    assert (project / "settings").read_text() == f"key = {KEY}\n"


async def test_pass_env_shows_a_key_to_commands(converse, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    talk = converse(permissions="allow", passEnv=["OPENAI_API_KEY"])
    assert (await talk.result(call("bash", command="echo ${#OPENAI_API_KEY}"))).text.startswith(f"{len(KEY)}\n")
