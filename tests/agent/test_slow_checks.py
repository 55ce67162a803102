"""A check that outlasts mm's patience: whenever it ends, the model and the user hear its outcome once."""

import asyncio
import io

import pytest

from mm_tui.agent import checks
from mm_tui.terminal.printing import Printer
from mm_tui.values.events import CallChecked, CallEnded
from tests.support.agents import until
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
    return lambda **keys: converse(lsp=lsp, permissions="allow", **keys)


def told_to(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


async def printed(events):
    printer = Printer(stream := io.StringIO(), stream)
    for event in events:
        await printer.emit(event)
    return stream.getvalue()


async def test_it_says_so_and_comes_with_a_later_result(project, model, start):
    def ask_after_the_gate(request):
        lay(project.parent, {"gate": ""})
        return call("lsp", action="diagnostics", path="lib.py")  # a query waits for a check

    talk = start()
    await talk.turn(BREAK, ask_after_the_gate, call("search"))
    edit, *later = told_to(model)
    assert "not checked: the check is still running" in edit and "no new errors" not in edit
    assert "".join(later).count(f"[the check of edit app.py is done]\nadded 1 error(s):\n{ERROR}") == 1
    assert talk.heard(CallChecked)[-1].call_id == talk.heard(CallEnded)[0].call_id
    lines = await printed(talk.events)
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
    async with talk.agent.parts.pool.access(exclusive=True):  # which waits for the check
        lay(project.parent, {"checked": ""})
    await turn
    assert told_to(model)[-1].endswith(f"added 1 error(s):\n{ERROR}")
    verdict = talk.heard(CallEnded)[-1].result.verdict
    assert (len(verdict.added), verdict.unchecked) == (1, ())
    for words in ("".join(told_to(model)), await printed(talk.events)):
        assert words.count(ERROR) == 1 and "still running" not in words
