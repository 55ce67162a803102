"""What a command did to the files on the disk, with or without a sandbox."""

import asyncio

from mm_tui.api import revisions
from mm_tui.values.events import CallOutput, ignore
from tests.support.lsp import PY
from tests.support.model import call
from tests.support.programs import run_mm


async def test_it_gets_a_verdict_and_mm_undo_covers_it(project, open_agent):
    async with open_agent(PY, sandbox={"enabled": False}, lsp={"servers": [{"name": "ty"}]}) as agent:
        result = await agent.call("bash", {"command": "sed -i s/greet/hello/ lib.py"})
        assert revisions.all_changes(agent).paths == ["lib.py"]
    assert "[it changed 1 file(s): lib.py]" in result.text and "added 1 error(s)" in result.text
    assert "ignored files" in run_mm(project, "undo", "--apply").stdout
    assert (project / "lib.py").read_text() == PY["lib.py"]


async def test_secrets_and_ignored_files_are_not_kept(project, open_agent):
    async with open_agent({".env": "A=made-up-1", ".gitignore": "*.log\n"}) as agent:
        result = await agent.call("bash", {"command": "sed -i s/1/2/ .env; echo > a.log"})
        stored = agent.history.store.file.read_text()
    assert result.effects.uncovered == (".env",) and not result.effects.change.files
    assert "made-up" not in stored


async def test_a_file_that_is_only_no_longer_ignored_is_not_deleted_by_the_undo(project, open_agent):
    async with open_agent({".gitignore": "old\nout/\n", "old": "1", "out/a": "2", "now": "3"}) as agent:
        result = await agent.call("bash", {"command": "echo now > .gitignore"})
        assert result.change.paths == [".gitignore"]


async def test_a_command_that_was_stopped_can_be_undone(project, model, open_agent):
    model.script(call("bash", command="echo new > a; echo go; sleep 60"))
    async with open_agent({"a": "old"}) as agent:

        async def stop(event):
            if isinstance(event, CallOutput):
                asyncio.get_running_loop().call_soon(agent.cancel)

        await agent.complete("Go", on_event=stop)
        await revisions.undo(agent, ignore)
    assert (project / "a").read_text() == "old"
