import subprocess
import sys

import pytest

from tests.support.agents import is_alive, until

KILLED_WHILE_STARTING = """
import asyncio, os, pathlib, subprocess
from mm_tui.system.processes import ProcessManager

class Popen(subprocess.Popen):
    def __init__(self, command, **options):
        super().__init__(command, **options)
        if command[0] == "sleep":
            print(self.pid, flush=True)
            os.kill(os.getpid(), 9)

subprocess.Popen = Popen
asyncio.run(ProcessManager().start(["sleep", "1000"], pathlib.Path("/"), stdout=subprocess.DEVNULL))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows the environment of other processes")
async def test_a_child_ends_although_mm_is_killed_before_it_knows_its_number():
    child = int(subprocess.run([sys.executable, "-c", KILLED_WHILE_STARTING], stdout=subprocess.PIPE).stdout)
    await until(lambda: not is_alive(child))
