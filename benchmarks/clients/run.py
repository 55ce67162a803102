"""Each client's time to start and its overhead for a turn. From the checkout: python -m benchmarks.clients.run

Needs Linux and `make servers`. The model is scripted and answers at once, so a turn is all overhead.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support.clients import SECTIONS, TY, Driver, build
from tests.support.model import ScriptedModel
from tests.support.programs import INSTALLED
from tests.support.projects import agent_file, lay

STARTS, TURNS = 5, 100


def clocks(driver):
    """The CPU seconds of the program and its mm, and the wall clock."""
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2] for pid in (driver.process.pid, *driver.pids)]
    ticks = sum(int(field) for stat in stats for field in stat.split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK"), time.perf_counter()


def measure_once(language, folder, config, project):
    launched = time.perf_counter()
    with Driver(language, folder, folder) as driver:
        assert driver.start(config, project) == {}
        start_cpu, ready = clocks(driver)
        driver.turn()  # the first turn loads the HTTP client
        before = clocks(driver)
        for _ in range(TURNS):
            assert driver.turn()["text"] == "Done"
        turn_cpu, turn_wall = ((now - then) * 1000 / TURNS for now, then in zip(clocks(driver), before, strict=True))
        driver.order("close")
    return start_cpu, ready - launched, turn_cpu, turn_wall


def measure(language, folder):
    build(language, folder, race=False)
    project = lay(folder / "project", {"a.txt": ""})
    with ScriptedModel() as model:
        runs = [measure_once(language, folder, agent_file(project, model, lsp=TY), project) for _ in range(STARTS)]
    return map(median, zip(*runs, strict=True))


def main():
    os.environ["PATH"] = os.pathsep.join([str(INSTALLED / "bin"), os.environ["PATH"]])
    print("| Client | Start, CPU s | Start, wall s | Turn, CPU ms | Turn, wall ms |\n|---|---|---|---|---|")
    for language in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(language, Path(folder).resolve())
        print("| {} | {:.2f} | {:.2f} | {:.1f} | {:.1f} |".format(SECTIONS[language], *figures), flush=True)


if __name__ == "__main__":
    main()
