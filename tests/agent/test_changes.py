import pytest

from mm_tui.agent import checks
from mm_tui.agent.permissions import Decision
from mm_tui.values.changes import ChangeSet
from mm_tui.workspace.diff import hunks, narrowed
from tests.support.agents import TY
from tests.support.model import call
from tests.support.projects import contents, lay

PY = {"lib.py": "def greet():\n    return 1\n", "app.py": "from lib import greet\nprint(greet())\n"}
IN_LIB = call("edit_file", path="lib.py", old_text="greet", new_text="hello")
IN_APP = call("edit_file", path="app.py", old_text="greet", new_text="hello", replace_all=True)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a loaded machine a check may take longer than mm waits."""
    monkeypatch.setattr(checks, "PATIENCE", 120)


async def test_a_half_finished_change_raises_no_false_alarm(project, converse):
    lay(project, PY)
    talk = converse(lsp=TY)
    first, second = await talk.results(IN_LIB, IN_APP, answers=[True])
    (question,) = talk.questions
    assert (question.change.paths, question.verdict.headline()) == (["lib.py", "app.py"], "no new errors")
    assert (first.text, second.text) == ("edited lib.py", "edited app.py in 2 places\nno new errors")


async def test_edits_of_one_file_build_on_each_other(project, converse):
    steps = [call("edit_file", path="a", old_text=old, new_text=new) for old, new in ("12", "23")]
    await converse().results(call("write_file", path="a", content="1"), *steps, answers=[True])
    assert contents(project) == {"a": b"3"}


@pytest.mark.parametrize("broken", [call("edit_file", path="app.py", old_text="?", new_text=""), call("edit_file")])
async def test_if_one_edit_fails_none_is_made(project, converse, broken):
    before = contents(lay(project, PY))
    first, middle, last = await converse(permissions="allow").results(IN_LIB, broken, IN_APP)
    assert [it.text.split()[0] for it in (first, middle, last)] == ["staged,", "error:", "staged,"]
    assert contents(project) == before


async def test_after_a_denial_every_answer_is_as_before(project, converse):
    lay(project, PY)
    talk = converse(lsp=TY)
    assert (await talk.result(IN_LIB, False)).verdict.headline() == "would add 1 error(s)"
    assert (await talk.result(call("lsp", action="diagnostics", path="app.py"))).text.startswith("no diagnostics")


async def test_a_selection_is_judged_applied_and_reported_as_it_is(project, converse):
    lay(project, PY)

    async def only_the_import(question):
        lib, app = question.change.files
        part = ChangeSet("part", (narrowed(lib, []), narrowed(app, hunks(app))))
        assert (await question.judge(part)).added
        return Decision(True, change=part)

    first, last = await converse(lsp=TY).results(IN_LIB, IN_APP, answers=[only_the_import])
    assert first.text == "see the result of the last edit"
    assert last.text.startswith("the user applied a different selection: 1 edit(s) in 1 file(s)\napp.py: 1\n")
    assert "added 1 error(s)" in last.text
    assert (project / "lib.py").read_text() == PY["lib.py"]


async def test_a_file_that_changes_while_the_question_is_open_is_asked_about_again(project, converse):
    lay(project, PY)

    async def meanwhile(question):
        lay(project, {"lib.py": "# mine\n" + PY["lib.py"]})
        return True

    talk = converse()
    await talk.result(IN_LIB, meanwhile, True)
    assert [question.changed_on_disk for question in talk.questions] == [False, True]
    assert (project / "lib.py").read_text() == "# mine\ndef hello():\n    return 1\n"


@pytest.mark.parametrize("step", [IN_LIB, call("write_file", path="new.py", content="x")])
async def test_a_change_that_no_longer_fits_is_refused(project, converse, step):
    lay(project, PY)

    async def meanwhile(question):
        lay(project, {question.change.paths[0]: "mine"})
        return True

    assert (await converse().result(step, meanwhile, True)).status == "failed"
    assert b"mine" in contents(project).values()


async def test_what_a_command_changed_is_checked_by_a_running_server(project, converse):
    lay(project, PY | {"old.py": "nope\n"})
    talk = converse(lsp=TY, permissions="allow")
    await talk.result(call("lsp", action="diagnostics", path="app.py"))
    quiet, breaking, many = await talk.results(
        call("bash", command="touch notes.txt"),
        call("bash", command="echo 'def hello(): ...' > lib.py; echo >> old.py"),
        call("bash", command="for n in $(seq 301); do touch m$n.py; done"),
    )
    assert quiet.text == "[exit code 0]\n[it changed 1 file(s): notes.txt]"
    assert breaking.text.startswith(
        "[exit code 0]\n[it changed 2 file(s): lib.py, old.py]\nadded 1 error(s):\napp.py:1:17"
    )
    assert "[it changed 301 file(s)" in many.text
    assert "not checked: the command changed 301 source file(s)" in many.text


async def test_line_mode_tells_what_happened_from_what_would(project, converse):
    lay(project, PY | {"user.py": "greet(1)\n"})  # once it is imported, the argument is one too many
    talk = converse(lsp=TY, permissions="allow")
    await talk.turn(call("lsp", action="code_actions", path="user.py", line=1, pick=1, apply=False))
    assert "would add 1 error(s)" in await talk.printed()
    await talk.turn(call("bash", command="echo nope >> app.py; false"))
    assert "added 1 error(s):\n   app.py:3:1" in await talk.printed()
