"""How the agent's own costs grow with the work: python -m benchmarks.growth [steps] [resume] [search] [output]"""

import asyncio
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from itertools import pairwise
from pathlib import Path
from statistics import median

from mm_tui import Agent
from mm_tui.api.replay import replay
from tests.support.model import ScriptedModel, call
from tests.support.projects import agent_file, lay

SOURCE = "".join(f"def function_{n}(argument):\n    return argument + {n}\n\n" for n in range(100))


def start(project, model, **options):
    config = agent_file(project, model, permissions="allow", maxTurns=5000, contextWindow=10**8, lsp={"servers": []})
    return Agent(config, cwd=project, **options)


async def steps(project, model):
    """CPU time of the agent's thread from one request to the next."""
    lay(project, {f"{n}.txt": f"line {n}\n" for n in range(2000)})
    model.script(*(call("read_file", path=f"{n}.txt") for n in range(2000)))
    async with start(project, model) as agent:
        times = [time.thread_time() async for event in agent.stream("Go") if event.type == "reply_end"]
    gaps = [1000 * (later - earlier) for earlier, later in pairwise(times)]
    return f"{median(gaps[:200]):.2f} ms for each of the first 200 calls, {median(gaps[-200:]):.2f} ms of the last 200"


async def resume(project, model):
    """2,000 messages: reads, commands and edits of a 5 KB file in turn."""
    lay(project, {"a.py": f"version = 0\n{SOURCE}"})
    for n in range(333):
        edit = call("edit_file", path="a.py", old_text=f"version = {n}", new_text=f"version = {n + 1}")
        model.script(call("read_file", path="a.py"), call("bash", command=f"seq {n}"), edit)
    async with start(project, model) as agent:
        await agent.complete("Go")
    began = time.process_time()
    async with start(project, model, resume="") as agent:
        events = len(list(replay(agent)))
        spent, history = time.process_time() - began, agent.history
    size = history.store.file.stat().st_size / 1e6
    return f"{1000 * spent:.0f} ms to open {len(history.messages)} messages ({size:.1f} MB) and replay {events} events"


async def search(project, model):
    """100,000 files of 1 KB in 2,000 folders; the best of five, by the clock."""
    lay(project, {f"part{n % 2000}/file{n}.py": f"{SOURCE[:1000]}\nname_{n} = 1\n" for n in range(100_000)})
    lay(project, {".gitignore": "*.log\nbuild/\n", ".git/HEAD": ""})

    async def seconds(work):
        began = time.perf_counter()
        await work
        return time.perf_counter() - began

    async with start(project, model) as agent:
        own = [await seconds(agent.call("search", {"pattern": r"name_4711\b"})) for _ in range(6)]
    report = f"{own[0]:.2f} s at first, then {min(own[1:]):.2f} s"
    if not shutil.which("rg"):
        return f"{report}, without ripgrep"
    options = {"cwd": project, "stdout": subprocess.DEVNULL}
    bare = [await seconds(asyncio.to_thread(subprocess.run, ["rg", r"name_4711\b", "."], **options)) for _ in range(5)]
    return f"{report}; ripgrep alone takes {min(bare):.2f} s"


async def output(project, model):
    async with start(project, model) as agent:
        began, memory = time.process_time(), peak_megabytes()
        result = await agent.call("bash", {"command": "yes | head -c 2000000000"})
        spent = time.process_time() - began
    grown = peak_megabytes() - memory
    return f"2 GB cost {spent:.1f} s of CPU and {grown:.0f} MB, for a result of {len(result.text)} bytes"


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["output", "steps", "resume", "search"]:
        with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
            os.environ.update(HOME=scratch, XDG_STATE_HOME=scratch, XDG_CONFIG_HOME=scratch)
            model.bodies, model.requests = deque(maxlen=1), deque(maxlen=1)
            (project := Path(scratch).resolve() / "project").mkdir()
            print(f"{name}: {asyncio.run(globals()[name](project, model))}", flush=True)
