"""The texts of changed files are stored once, and a lost one costs only its own change."""

import json
import random
import shutil
from pathlib import Path

import pytest

from mm_tui.api import revisions
from mm_tui.config.folders import project_state_folder
from mm_tui.values.errors import MmError
from tests.support.model import call
from tests.support.projects import contents, lay

RECORDED = Path(__file__).with_name("format-1-recorded.jsonl")


def long_text(lines, seed=1):
    chance = random.Random(seed)
    return "".join(f"line {number} {chance.getrandbits(128):x}\n" for number in range(lines))


async def undo(talk):
    talk.answers.append(True)
    return await revisions.undo(talk.agent, talk.emit)


async def test_an_edit_of_a_large_file_costs_about_what_it_changed(project, converse):
    lay(project, {"big.txt": (text := long_text(5000))})
    talk = converse(permissions="allow")
    for number in range(30):
        await talk.result(call("edit_file", path="big.txt", old_text=f"line {number} ", new_text=f"row {number} "))
    await talk.agent.close()
    assert sum(map(len, contents(project_state_folder(project)).values())) < 1.5 * len(text)
    again = converse(resume="")
    for _ in range(30):
        await undo(again)
    assert (project / "big.txt").read_text() == text


@pytest.mark.parametrize(
    ("harm", "word"), [(Path.unlink, "missing"), (lambda file: file.write_text("x" * 99), "damaged")]
)
async def test_a_lost_text_is_named_and_costs_nothing_else(project, converse, harm, word):
    lay(project, {"a.txt": long_text(100), "b.txt": (other := long_text(100, seed=2))})
    talk = converse(permissions="allow")
    await talk.result(call("edit_file", path="a.txt", old_text="line 1 ", new_text="row "))
    of_the_first = [file for file in (project_state_folder(project) / "contents").iterdir() if file.is_file()]
    await talk.result(call("edit_file", path="b.txt", old_text="line 1 ", new_text="row "))
    await talk.agent.close()
    for file in of_the_first:
        harm(file)
    edited, again = (project / "a.txt").read_text(), converse(resume="")
    (warning,) = again.agent.warnings
    assert "the stored text of a.txt is lost" in warning and word in warning
    await undo(again)
    with pytest.raises(MmError):
        await undo(again)
    assert contents(project) == {"a.txt": edited.encode(), "b.txt": other.encode()}


async def test_a_conversation_that_the_first_release_stored_goes_on_and_is_undone(project, converse):
    folder = project_state_folder(project) / "conversations"
    folder.mkdir(parents=True)
    stored = Path(shutil.copy(RECORDED, folder / "sample.jsonl"))
    records = [json.loads(line) for line in stored.read_text().splitlines()]
    changes = [record["result"]["data"]["change"] for record in records if record.get("role") == "tool"]
    files = [*change["files"] for change in changes]
    lay(project, {file["path"]: file["after"] for file in files})
    talk = converse(resume="sample")
    await talk.turn()
    await talk.agent.close()
    assert stored.read_bytes().startswith(RECORDED.read_bytes().replace(b'"format":1', b'"format":2', 1))
    again = converse(resume="sample")
    for _ in changes:
        await undo(again)
    assert contents(project) == {f["path"]: f["before"].encode() for f in reversed(files)} and not again.agent.warnings
