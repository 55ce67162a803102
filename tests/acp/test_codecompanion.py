"""CodeCompanion reads the disk but writes over the buffer, and shows little of a tool call."""

import pytest

from tests.support.editor import FILES
from tests.support.model import call
from tests.support.projects import GREET, lay


@pytest.fixture(params=["named", "unnamed"])
def neovim(request, launch, project, monkeypatch):
    monkeypatch.setenv("NVIM", "/made/up")
    editor = launch(FILES)
    if request.param == "named":
        client = {"name": "CodeCompanion.nvim", "version": "1.0.0"}
        editor.request("initialize", protocolVersion=1, clientCapabilities=FILES, clientInfo=client)
    editor.open(lay(project, GREET["python"]))
    return editor


def test_no_buffer_is_written_and_the_question_shows_the_diff_and_the_verdict(neovim, model, project):
    model.script(call("edit_file", path="main.py", old_text="name: str", new_text="name: str, n: int"))
    neovim.prompt("Go")
    (question,) = neovim.asked()
    assert question["toolCall"]["content"][0]["type"] == "diff"
    assert question["toolCall"]["title"] == "edit_file: main.py — would add 2 error(s)"
    assert "would add 2 error(s):\nmain.py:7" in neovim.text()
    assert not neovim.asked("fs/write_text_file") and "n: int" in (project / "main.py").read_text()


def test_a_command_shows_its_results_and_every_file_of_its_change(neovim):
    neovim.prompt("/refs greet")
    assert "4 reference(s):\nmain.py:1:5" in neovim.text()
    neovim.prompt("/rename greet hello")
    assert "+from main import hello" in neovim.text()
