import pytest

from mm_tui.agent.permissions import Decision
from mm_tui.api import commands
from mm_tui.api.revisions import COMMANDS_STAY, all_changes
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import MmError
from tests.support.model import call, calls
from tests.support.projects import contents, lay

FIRST = {"a": b"\xef\xbb\xbf1\r\n\xff\r\n\r\nend", "b": b"1\n"}


def edit(path, old, new):
    return call("edit_file", path=path, old_text=old, new_text=new)


class Person:
    """Types slash commands."""

    def __init__(self, talk):
        self.talk, self.emit, self.draft = talk, talk.emit, None

    async def types(self, line, answer=True):
        self.talk.answers.append(answer)
        command, argument = commands.parse(self.talk.agent, line)
        await command.run(self.talk.agent, self, argument)

    async def show_conversation(self, draft=""):
        self.draft = draft


@pytest.fixture
async def person(project, converse):
    """After two turns, of which the second made two changes and ran a command."""
    lay(project, FIRST)
    talk = converse(permissions="allow")
    await talk.turn(edit("a", "1", "2"), prompt="One")
    both = calls(edit("b", "1", "2"), call("write_file", path="new/c", content="c"))
    await talk.turn(edit("a", "2", "3"), call("bash", command="true"), both, prompt="Two")
    return Person(talk)


async def test_undo_and_redo_step_by_step(person, project):
    last = contents(project)
    for _ in range(3):
        await person.types("/undo")
    assert (contents(project), (project / "new").exists(), all_changes(person.talk.agent).files) == (FIRST, False, ())
    with pytest.raises(MmError, match="nothing to undo"):
        await person.types("/undo")
    for _ in range(3):
        await person.types("/redo")
    assert contents(project) == last


async def test_a_whole_turn_shows_its_files_first_and_says_that_commands_stay(person, project, model):
    last = contents(project)
    await person.types("/undo turn", False)
    question = person.talk.questions[-1]
    assert (sorted(question.change.paths), question.remarks) == (["a", "b", "new/c"], (COMMANDS_STAY,))
    assert contents(project) == last
    await person.types("/undo turn")
    assert contents(project) == FIRST | {"a": FIRST["a"].replace(b"1", b"2")}
    await person.talk.turn()
    assert model.requests[-1]["messages"][-1]["content"].startswith("[The user changed files: undo 2 changes]")
    await person.types("/redo turn")
    assert contents(project) == last


async def test_later_work_elsewhere_in_a_file_stays(person, project):
    lay(project, {"a": (project / "a").read_bytes().replace(b"end", b"mine")})
    await person.types("/rewind 2 files")
    assert contents(project) == FIRST | {"a": FIRST["a"].replace(b"end", b"mine")}


@pytest.mark.parametrize("path", ["b", "new/c"])
async def test_later_work_in_the_same_place_is_never_overwritten(person, project, path):
    before = contents(lay(project, {path: "mine\n"}))
    with pytest.raises(MmError, match=f"{path} was changed since"):
        await person.types("/undo")
    assert contents(project) == before


async def test_work_done_while_the_question_is_open_is_never_overwritten(person, project):
    async def meanwhile(question):
        lay(project, {"b": "mine"})
        return True

    before = contents(project)
    await person.types("/undo", meanwhile)
    assert contents(project) == before | {"b": b"mine"}


async def test_what_was_left_out_of_an_undo_can_still_be_undone(person, project):
    async def just_b(question):
        return Decision(True, change=ChangeSet("part", tuple(f for f in question.change.files if f.path == "b")))

    await person.types("/undo", just_b)
    assert (contents(project)["b"], "new/c" in contents(project)) == (b"1\n", True)
    await person.types("/undo")
    assert "new/c" not in contents(project)


@pytest.mark.parametrize(
    ("way", "digit", "messages"), [("both", b"2", 6), ("conversation", b"3", 6), ("files", b"2", 15)]
)
async def test_rewinding_survives_a_restart(person, project, model, converse, way, digit, messages):
    await person.types(f"/rewind 1 {way}")
    assert (contents(project)["a"][3:4], person.draft) == (digit, None if way == "files" else "Two")
    await person.talk.agent.close()
    again = converse(resume="")
    await again.turn()
    assert len(model.requests[-1]["messages"]) == messages
    await Person(again).types("/rewind 2 files" if way != "files" else "/undo")
    assert contents(project) == FIRST
