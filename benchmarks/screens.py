"""The window's screens at the usual size and at ten times that: python -m benchmarks.screens

A figure is the time in ms from the key, or the answer's arrival, to a frame that shows it: the median of five.
Launching and resuming run the real command on a pseudo-terminal.
"""

import asyncio
import gc
import os
import time
from collections import deque
from statistics import median

import httpx
import psutil

from benchmarks.agents.terminal import Terminal
from benchmarks.common import peak_mebibytes, print_table, scratch_home, wait_for
from mm_tui import Agent
from mm_tui.agent.permissions import Decision
from mm_tui.api import revisions
from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.values.code import Diagnostic, Location, Symbol
from mm_tui.values.events import ignore
from mm_tui.values.results import Outline, Places, Problems, ToolResult
from mm_tui.workspace.diff import hunks
from tests.support.model import ScriptedModel, call, calls, say
from tests.support.programs import MM
from tests.support.projects import agent_file, lay
from tests.support.window import opened

REPEATS = 5


def source(lines, name="value"):
    return "".join(f"{name if n % 10 == 0 else 'other'}_{n} = compute({n}, 'text')\n" for n in range(lines))


async def painted(user, act, text):
    began = time.perf_counter()
    await act()
    while text not in user.screen:
        await asyncio.sleep(0.001)
    return 1000 * (time.perf_counter() - began)


async def screens(project, scale):
    rows = 1000 * scale
    lay(project, {f"m{n}.py": source(100) for n in range(rows // 10)})
    lay(project, {f"package{n % 300}/module_{n}.txt": "" for n in range(10 * rows - rows // 10)})
    places = [Location(f"m{n // 10}.py", n % 10 * 10 + 1, 1, 5, f"value_{n} = compute({n})") for n in range(rows)]
    symbols = [Symbol(f"s{n}", "function", Location("m0.py", n % 100 + 1, 1), 1, 1) for n in range(rows)]
    results = {
        "open results of 1,000 rows": (Places("references", "value", tuple(places)), "references"),
        "open 1,000 problems": (Problems((), tuple(Diagnostic(at, "error", "wrong") for at in places)), "errors"),
        "open an outline of 1,000 symbols": (Outline("m0.py", tuple(symbols)), "symbols"),
    }
    figures = {}
    with ScriptedModel() as model:
        async with opened(project, model) as user:
            session, pane = user.app.session, user.main.pane
            gc.freeze()
            user.main.open_pane()
            await user.sees("Results")
            for row, (data, text) in results.items():

                async def show(data=data):
                    pane.problems = type(pane.problems)(session, pane.redraw)
                    pane.show(ToolResult("", data=data))

                figures[row] = median([await painted(user, show, text) for _ in range(REPEATS)])

            change = ChangeSet("a diff", (FileChange("a.py", source(rows // 2), source(rows // 2, "renamed")),))

            async def review():
                hunks.cache_clear()
                session.spawn(session.show_diff(change))

            for row, act, text in (
                ("open a diff of 500 lines", review, "+ renamed_0"),
                ("help", lambda: user.press("f1"), "/refs NAME [PATH]"),
            ):
                times = []
                for _ in range(REPEATS):
                    times.append(await painted(user, act, text))
                    await user.press("escape")
                    await user.sees("Results")
                figures[row] = median(times)

            await user.type("@")
            await user.sees("▸ m0.py")
            keys = [await painted(user, lambda key=key: user.press(key), "") for key in "pkg17mdl99x/"]
            figures["the slowest key of `@` completion, 10,000 files"] = max(keys)
    return figures


async def conversation(project, scale):
    lay(project, {"a.py": source(100)} | {f"f{n}.txt": "old\n" for n in range(100 * scale)})
    with ScriptedModel() as model:
        config = agent_file(
            project, model, permissions="allow", maxTurns=5000, contextWindow=10**7, lsp={"servers": []}
        )
        for n in range(100 * scale - 1):
            model.script(
                calls(
                    say(f"Step {n} has **some** `text`."),
                    call("read_file", path="a.py", limit=n % 90 + 1, offset=n // 90 + 1),
                )
            )
        model.script(say("The last word: ʘ"))
        async with Agent(config, cwd=project) as agent:
            await agent.complete("Go")
        figures = {}
        for row, arguments, mark in (("launch, to the banner", (), "mm v"), ("resume 200 messages", ("-c",), "ʘ")):
            times = []
            for _ in range(REPEATS):
                terminal = Terminal([MM, "-config", str(config), *arguments], dict(os.environ), project)
                times.append(1000 * (wait_for(lambda t=terminal, m=mark: t.drawn_at(m)) - terminal.started))
                peak = peak_mebibytes(terminal.process.pid)
                terminal.process.terminate()
                terminal.process.wait()
            figures[row] = median(times)
        figures["peak memory after resuming, MiB"] = peak

        async with Agent(config, cwd=project, resume="", on_permission=lambda question: Decision(True)) as agent:
            model.script(
                calls(
                    *(call("edit_file", path=f"f{n}.txt", old_text="old", new_text="new") for n in range(100 * scale))
                )
            )
            for row, work in (
                ("apply edits to 100 files", lambda: agent.complete("Edit")),
                ("undo them", lambda: revisions.undo(agent, ignore)),
                ("compact 200 messages, with a model that answers at once", agent.compact),
            ):
                began = time.perf_counter()
                await work()
                figures[row] = 1000 * (time.perf_counter() - began)
    return figures


async def long_turn(project, scale):
    """CPU time of the real window, since the scripted model's own time grows with the request too."""
    total, used = 200 * scale, []
    lay(project, {f"{n}.txt": f"file {n}\n" + "a line of plain text\n" * 40 for n in range(total)})

    def step(body):
        used.append(sum(psutil.Process(terminal.process.pid).cpu_times()[:2]))
        return call("read_file", path=f"{len(used) - 1}.txt") if len(used) <= total else say("ʘ")

    with ScriptedModel() as model:
        model.bodies, model.requests = deque(maxlen=1), deque(maxlen=1)
        model.script(*[step] * (total + 1))
        config = agent_file(project, model, maxTurns=5000, contextWindow=10**7)
        terminal = Terminal([MM, "-config", str(config)], dict(os.environ), project)
        wait_for(lambda: terminal.drawn_at("mm v"))
        terminal.type("go\r")
        wait_for(lambda: terminal.drawn_at("ʘ"))
        peak = peak_mebibytes(terminal.process.pid)
        terminal.process.terminate()
        terminal.process.wait()
        async with httpx.AsyncClient() as client:
            body, began = bytearray(model.bodies[-1]), time.thread_time()
            for _ in range(100):
                await client.post(f"{model.url}/chat/completions", content=bytes(body))
            floor = time.thread_time() - began
    return {
        "a turn of 200 calls: CPU for each of the first hundred": 10 * (used[105] - used[5]),
        "for each of the last hundred": 10 * (used[-1] - used[-101]),
        "for bare httpx to send the last request": 10 * floor,
        "peak memory after that turn, MiB": peak,
    }


def main():
    columns = {"usual": {}, "ten times that": {}}
    for scale, figures in zip((1, 10), columns.values(), strict=True):
        for measure in (screens, conversation, long_turn):
            with scratch_home() as project:
                figures |= asyncio.run(measure(project, scale))
    print_table("Screens and conversations, ms", columns)


if __name__ == "__main__":
    main()
