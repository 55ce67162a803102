"""Clients that others wrote: each takes a turn with a permission, cancels one, and reloads."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.editor import PATIENCE, node_modules
from tests.support.model import call, hang, say
from tests.support.programs import MM, require
from tests.support.projects import agent_file


@pytest.fixture
def mm(project, model):
    require("node", "acpx")
    model.script(call("write_file", path="a.txt", content="A\n"), say("Written"), hang(say("Stalling")), say("Back"))
    yield [MM, "-acp", "-config", str(agent_file(project, model, lsp={"servers": []}))]
    assert (project / "a.txt").read_text() == "A\n"
    assert [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "user"] == ["First", "Third"]


def test_the_official_typescript_sdk(mm, project):
    script = shutil.copy(Path(__file__).with_name("official_sdk_client.mjs"), project.parent)
    (project.parent / "node_modules").symlink_to(node_modules())
    seen = json.loads(subprocess.check_output(["node", script, *mm], cwd=project, timeout=PATIENCE))
    assert seen["asked"] == ["write_file: a.txt — not checked: no language server for .txt files"]
    assert seen["stopReasons"] == ["end_turn", "cancelled", "end_turn"]
    assert seen["replayed"][:4] == ["user_message_chunk", "tool_call", "tool_call_update", "agent_message_chunk"]


def test_acpx(mm, project):
    acpx = ["acpx", "--agent", shlex.join(mm), "--approve-all", "--format", "json", "--ttl", "1"]

    def run(*arguments):
        return subprocess.check_output([*acpx, *arguments], cwd=project, text=True, timeout=PATIENCE)

    def until_its_mm_is_gone():
        """acpx ends an idle one after a second, and loses a prompt that comes just then."""
        while json.loads(run("status"))["status"] == "alive":
            pass

    run("sessions", "new")
    try:
        first = run("prompt", "First")
        assert "session/request_permission" in first and "fs/write_text_file" in first and "end_turn" in first
        until_its_mm_is_gone()
        with subprocess.Popen([*acpx, "prompt", "Second"], cwd=project, text=True, stdout=subprocess.PIPE) as second:
            assert any("Stalling" in line for line in second.stdout)
            run("cancel")
            assert '"stopReason":"cancelled"' in second.stdout.read()
        until_its_mm_is_gone()
        third = run("prompt", "Third")
        assert ("session/resume" in third or "session/load" in third) and "Back" in third
    finally:
        run("sessions", "close")
