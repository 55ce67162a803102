"""Random shell commands, on a plain copy and through mm."""

import random
import shutil
import subprocess

import pytest

from mm_tui.api import revisions
from mm_tui.values.events import ignore
from tests.support.model import call
from tests.support.programs import require_sandbox
from tests.support.projects import lay

FILES = {"a": "one\r\n", "b": b"\0\xff\xc3\xa9", "d/a": "two\n", "d/e/b": "", "f/g": "one\r\n"}
NAMES = ["a", "b", "c", "d", "d/a", "d/c", "d/e", "d/e/b", "f", "f/g", "'n ew/é'"]
COMMANDS = """echo {n} > {0}|echo {n} >> {0}|printf '\\0\\377{n}' > {0}|rm -rf {0}|mv {0} {1}|cp -r {0} {1}|touch {0}
mkdir -p {0} && echo {n} > {0}/x|test -f {0} && chmod 755 {0}|test -f {0} && chmod 600 {0}|ln -s a {0}|ln -s ../f {0}
rm -rf {0} && echo {n} > {0}|rm -rf {0} && mkdir {0} && echo > {0}/a|sed -i s/o/{n}/ {0}""".replace("\n", "|").split(
    "|"
)


@pytest.mark.parametrize("mode", ["draft", "allow"])
@pytest.mark.parametrize("seed", range(12))
async def test_the_result_is_that_of_a_plain_copy_and_can_be_undone(project, model, open_agent, tree, seed, mode):
    if mode == "draft":
        require_sandbox()
    chance = random.Random(seed)
    before, copy = tree(lay(project, FILES)), shutil.copytree(project, project.parent / "box/copy")
    for _ in range(5):
        steps = (chance.choice(COMMANDS).format(*chance.sample(NAMES, 2), n=chance.randrange(99)) for _ in range(3))
        # As in git, a folder without files does not count.
        command = "; ".join(steps).replace("../f", "f") + "; find . -mindepth 1 -type d -empty -delete"
        subprocess.run(["bash", "-c", command], cwd=copy, capture_output=True)
        model.script(call("bash", command=command))
    async with open_agent(permissions=mode, lsp={"servers": []}) as agent:
        await agent.complete("Go")
        assert tree(project) == tree(copy)
        assert len(agent.questions) == (mode == "draft")
        assert (await revisions.undo(agent, ignore, whole_turn=True)).status == "done"
    assert tree(project) == before
