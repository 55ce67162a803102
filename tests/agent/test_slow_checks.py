"""A check that outlasts mm's patience: whenever it ends, the model and the user hear its outcome once."""

import asyncio

import pytest

from mm_tui.agent import checks
from mm_tui.values.events import CallChecked, CallEnded
from tests.support.agents import TY, until
from tests.support.lsp import PY, scripted
from tests.support.model import call, calls
from tests.support.projects import lay

BREAK = call("edit_file", path="app.py", old_text="greet()", new_text="nope")
BREAK_BY_COMMAND = call("bash", command="printf 'x = 1\\nprint(nope)' >app.py")
ERROR = "app.py:2:7  error: nope is unknown"


@pytest.fixture
def start(project, converse, monkeypatch):
    """A conversation whose server publishes nothing until the file `gate` exists."""
    monkeypatch.setattr(checks, "PATIENCE", 0)
    lay(project, PY)
    lsp = {"servers": [scripted(project, push={"gate": "gate"})]}
    return lambda **keys: converse(**{"lsp": lsp, "permissions": "allow"} | keys)


def told_to(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


async def test_it_says_so_and_comes_with_a_later_result(project, model, start):
    talk = start()
    wait = call("bash", command="touch ../gate; until [ -e ../checked ]; do sleep 0.01; done")
    turn = asyncio.create_task(talk.turn(BREAK, wait, call("search")))
    await until(lambda: talk.heard(CallChecked))  # the user need not wait for a later result
    lay(project.parent, {"checked": ""})
    await turn
    edit, *later = told_to(model)
    assert "not checked: the check is still running" in edit and "no new errors" not in edit
    assert "".join(later).count(f"[the check of edit app.py is done]\nadded 1 error(s):\n{ERROR}") == 1
    assert talk.heard(CallChecked)[-1].call_id == talk.heard(CallEnded)[0].call_id
    lines = await talk.printed()
    assert f"[the check of edit app.py is done]\n   added 1 error(s):\n   {ERROR}\n" in lines
    assert lines.count(ERROR) == 1


@pytest.mark.parametrize(
    "steps",
    [
        [BREAK],
        [call("edit_file", path="lib.py", old_text="1", new_text="2"), BREAK],
        [
            call("lsp", action="references", symbol="greet"),
            BREAK_BY_COMMAND,
        ],
    ],
    ids=["an edit", "two edits", "a command"],
)
async def test_one_that_ends_before_its_call_does_is_in_that_result(project, model, start, steps):
    slow = {"matcher": "edit_file|bash", "command": "touch ../hooked; until [ -e ../checked ]; do sleep 0.01; done"}
    talk = start(hooks={"PostToolUse": [slow]})
    turn = asyncio.create_task(talk.turn(calls(*steps)))
    await until((project.parent / "hooked").exists)
    lay(project.parent, {"gate": ""})
    await until(lambda: talk.heard(CallChecked))
    lay(project.parent, {"checked": ""})
    await turn
    assert told_to(model)[-1].endswith(f"added 1 error(s):\n{ERROR}")
    verdict = talk.heard(CallEnded)[-1].result.verdict
    assert (len(verdict.added), verdict.unchecked) == (1, ())
    for words in ("".join(told_to(model)), await talk.printed()):
        assert words.count(ERROR) == 1 and "still running" not in words


@pytest.fixture
def slow_disk(start, monkeypatch):
    """A conversation on ty, in which a change is written only when its check has ended."""
    talk = start(lsp=TY, sandbox={"enabled": False})
    parts = talk.agent.components
    apply = parts.workspace.files.apply

    async def apply_after_the_check(change):
        await until(lambda: talk.heard(CallChecked))
        await apply(change)

    monkeypatch.setattr(parts.workspace.files, "apply", apply_after_the_check)
    return talk


async def test_one_that_ends_while_the_files_are_written_is_in_that_result(slow_disk):
    result = await slow_disk.result(BREAK)
    assert result.text.startswith("edited app.py\nadded 1 error(s):\napp.py:2:7") and not result.verdict.unchecked


async def test_one_that_needs_the_disk_is_made_again_once_the_files_are_there(project, model, slow_disk):
    new = call("write_file", path="fresh.py", content="def fresh(n): ...\n")
    use = call("edit_file", path="app.py", old_text="print(greet())", new_text="from fresh import fresh\nfresh()")
    wait = call("bash", command="until [ -e ../checked ]; do sleep 0.01; done")
    turn = asyncio.create_task(slow_disk.turn(calls(new, use), wait, call("search")))
    await until(lambda: any(event.verdict.added for event in slow_disk.heard(CallChecked)))
    lay(project.parent, {"checked": ""})
    await turn
    told = "".join(told_to(model))
    assert told.count("added 1 error(s):\napp.py:3:1") == 1 and "after applying" not in told
