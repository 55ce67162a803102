"""The waits that people notice, each beside the tool that sets its floor: python -m benchmarks.waits

A figure is the median of five rounds in ms, on Django, through the Python interface. Each round edits a file first.
"""

import asyncio
import resource
import shutil
import subprocess
import sys
import time
import zipfile
from statistics import median

from benchmarks.common import scratch_home
from benchmarks.interfaces import download
from mm_tui import Agent
from mm_tui.config.folders import state_folder
from mm_tui.values.events import CallProposed
from tests.support.projects import agent_file, lay

ROUNDS = 5
FILE = "django/utils/encoding.py"
TY = {"servers": [{"name": "ty"}]}


def timed(*command, cwd):
    started = time.perf_counter()
    subprocess.run(command, cwd=cwd, capture_output=True)
    return 1000 * (time.perf_counter() - started)


async def timed_call(agent, tool, **fields):
    started = time.perf_counter()
    await agent.call(tool, fields)
    return 1000 * (time.perf_counter() - started)


def open_agent(project, **keys):
    return Agent(agent_file(project, **{"lsp": TY} | keys), cwd=project, on_permission=lambda question: True)


def report(work, own, floor, tool):
    own, floor = median(own), median(floor)
    print(f"| {work} | {own:,.0f} | {tool}: {floor:,.0f} | {own / floor:.2f} |", flush=True)


async def analysis(project):
    zipfile.ZipFile(download("django==5.2.20")).extractall(project)
    lay(project, {"pyproject.toml": '[project]\nname = "django"\nversion = "1"\n'})
    await asyncio.sleep(2.5)  # mm does not trust the time of a file that is younger
    checker = [timed(sys.executable, "-m", "ty", "check", cwd=project) for _ in range(ROUNDS)]
    cold = []
    for _ in range(ROUNDS):
        async with open_agent(project) as agent:
            cold.append(await timed_call(agent, "lsp", action="diagnostics"))
    report("All problems, cold", cold, checker, "`ty check`")
    verdicts, problems, diffs, renames = [], [], [], []
    async with open_agent(project) as agent:
        agent.reviews = True
        await agent.call("lsp", {"action": "diagnostics"})
        for number in range(ROUNDS):
            old = "def force_str(s, encoding="
            new = f"{old}'{number}' and "
            verdicts.append(await timed_call(agent, "edit_file", path=FILE, old_text=old, new_text=new))
            problems.append(await timed_call(agent, "lsp", action="diagnostics"))
            started = time.perf_counter()

            async def note_diff(event, started=started):
                if isinstance(event, CallProposed):
                    diffs.append(1000 * (time.perf_counter() - started))

            names = [("smart_str", "clever_str")[(number + step) % 2] for step in (0, 1)]
            await agent.call("lsp", {"action": "rename", "symbol": names[0], "new_name": names[1]}, note_diff)
            renames.append(1000 * (time.perf_counter() - started))
    report("An edit of a widely used function, with its verdict", verdicts, checker, "`ty check`")
    report("All problems after that", problems, checker, "`ty check`")
    report("A rename's diff", diffs, checker, "`ty check`")
    report("The rename, with its verdict", renames, checker, "`ty check`")


async def commands(project):
    lay(project, {f"d{n % 200}/f{n}.txt": f"line {n}\n" for n in range(20_000)})
    lay(project, {"test_it.py": "def test_it():\n    assert sum(range(50_000_000))\n", "a.txt": "0"})
    await asyncio.sleep(2.5)
    bare = [timed("bash", "-c", "true", cwd=project) for _ in range(ROUNDS)]
    for mode, work in (
        ("allow", "A command with its changes recorded, 20,000 files"),
        ("draft", "A command in a draft"),
    ):
        async with open_agent(project, permissions=mode, lsp={"servers": []}) as agent:
            await agent.call("write_file", {"path": f"{mode}.txt", "content": "x"})
            times = [await timed_call(agent, "bash", command="true") for _ in range(ROUNDS + 1)]
            report(work, times[1:], bare, "bash")
    test = f"{sys.executable} -m pytest -q -p no:cacheprovider test_it.py"
    async with open_agent(project, test=test, lsp={"servers": []}, sandbox={"read": [sys.prefix]}) as agent:
        change = (await agent.preview("edit_file", {"path": "a.txt", "old_text": "0", "new_text": "1"})).change
        times = []
        for _ in range(ROUNDS):
            started = time.perf_counter()
            assert (await agent.components.context.test(change)).passed
            times.append(1000 * (time.perf_counter() - started))
    report("Tests on a proposed change", times, [timed(*test.split(), cwd=project) for _ in times], "on disk")


async def search(project):
    lay(project, {f"d{n % 1000}/f{n}.txt": f"line {n}\n" * 20 for n in range(100_000)})
    times = []
    for _ in range(ROUNDS):
        async with open_agent(project, lsp={"servers": []}) as agent:
            times.append(await timed_call(agent, "search", pattern="line 77777"))
    report(
        "The first `search`, 100,000 files", times, [timed("rg", "line 77777", ".", cwd=project) for _ in times], "rg"
    )


async def many_edits(project):
    lay(project, {"big.txt": "".join(f"line {n:06} {'x' * 38}\n" for n in range(20_000))})
    async with open_agent(project, lsp={"servers": []}) as agent:
        for n in range(300):
            await agent.call("edit_file", {"path": "big.txt", "old_text": f"line {n:06} ", "new_text": f"LINE {n} "})
    stored = sum(file.stat().st_size for file in state_folder().rglob("*") if file.is_file())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"300 one-line edits of a 1 MB file: {peak:.0f} MB of memory at most, {stored / 1e6:.1f} MB stored\n")
    print("| Work | mm, ms | Its floor, ms | mm / floor |\n|---|--:|--:|--:|")


async def main():
    assert shutil.which("rg"), "ripgrep is not on the PATH"
    for measure in (many_edits, analysis, commands, search):  # the peak of memory is known only for the first
        if len(sys.argv) == 1 or measure.__name__ in sys.argv:
            with scratch_home() as project:
                await measure(project)


if __name__ == "__main__":
    asyncio.run(main())
