"""Every tool and lsp action through every interface, on two real projects: python -m benchmarks.interfaces

A cell is the median of three rounds, in ms, after one round to warm up. Each round edits the file that it asks about.
With a model, a call is timed from one request to the next. `mm lsp` starts afresh for each call.
"""

import os
import subprocess
import sys
import time
import zipfile
from collections import defaultdict
from itertools import pairwise
from statistics import median

from benchmarks.agents.terminal import Terminal
from benchmarks.common import peak_mebibytes, print_table, scratch_home, wait_for
from benchmarks.lsp.wire import Wire
from tests.support.model import ScriptedModel, call, say
from tests.support.programs import CHECKOUT, MM
from tests.support.projects import agent_file

ROUNDS = 4
DOWNLOADS = CHECKOUT / ".servers/benchmark-projects"
# A release, a function with its file, and a class that others derive from.
PROJECTS = {
    "Werkzeug": ("werkzeug==3.1.9", "parse_options_header", "werkzeug/http.py", "BaseConverter"),
    "Django": ("django==5.2.20", "force_str", "django/utils/encoding.py", "BaseCache"),
}
IN_PYTHON = """
import asyncio
from mm_tui import Agent
async def main():
    async with Agent() as agent:
        await agent.complete("go")
asyncio.run(main())
"""


def download(release):
    folder = DOWNLOADS / release
    if not any(folder.glob("*.whl")):
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, release], check=True)
    return next(folder.glob("*.whl"))


def calls_of(number, function, path, base):
    """One round, as (row, tool, arguments)."""
    old, new = f"def {function}({' ' * number}", f"def {function}({' ' * (number + 1)}"
    queries = ("definition", "references", "hover", "callers", "callees")
    lsp = [
        *({"action": action, "symbol": function} for action in queries),
        {"action": "implementation", "symbol": base},
        {"action": "symbols", "path": path},
        {"action": "diagnostics", "path": path},
        {"action": "code_actions", "path": path, "line": 3},
        {"action": "rename", "symbol": function, "new_name": "renamed", "apply": False},
        {"action": "move", "path": path, "new_name": path.replace(".py", "2.py"), "apply": False},
    ]
    return [
        ("edit_file, with its verdict", "edit_file", {"path": path, "old_text": old, "new_text": new}),
        *((f"lsp {fields['action']}", "lsp", fields) for fields in lsp),
        ("read_file", "read_file", {"path": path}),
        ("read_skill", "read_skill", {"name": "debugging"}),
        ("search", "search", {"pattern": function}),
        ("write_file, with its verdict", "write_file", {"path": f"new{number}.py", "content": "x = 1\n"}),
        ("bash, with its check", "bash", {"command": "true"}),
    ]


def on_a_terminal(*arguments):
    def start(project):
        terminal = Terminal([MM, *arguments], dict(os.environ), project)
        wait_for(lambda: b"mm v" in terminal.output)
        terminal.type("go\r")
        return terminal.process.pid, lambda: (terminal.process.terminate(), terminal.process.wait())

    return start


def as_a_process(*command):
    def start(project):
        process = subprocess.Popen(
            command, cwd=project, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        )
        return process.pid, process.wait

    return start


def over_acp(project):
    wire = Wire([MM, "-acp"], project, dict(os.environ), headers=False)
    wire.request("initialize", {"protocolVersion": 1})
    session = wire.request("session/new", {"cwd": str(project), "mcpServers": []})["sessionId"]
    wire.request("session/prompt", {"sessionId": session, "prompt": [{"type": "text", "text": "go"}]})
    return wire.pid, wire.close


def with_a_model(start):
    def measure(project, calls):
        arrivals, peak, pid = [], [], []

        def timed(step):
            def play(body):
                arrivals.append(time.perf_counter())
                if (said := body["messages"][-1]["content"]).startswith(("error:", "denied:")):
                    print(f"a call failed: {said[:300]}", file=sys.stderr)
                if pid:
                    peak.append(peak_mebibytes(pid[0]))
                return step

            return play

        with ScriptedModel() as model:
            model.script(*(timed(call(tool, **arguments)) for _, tool, arguments in calls), timed(say("Done")))
            os.environ["AGENT_CONFIG"] = str(agent_file(project, model, permissions="allow", contextWindow=10**7))
            began = time.perf_counter()
            process, stop = start(project)
            pid.append(process)
            wait_for(lambda: len(arrivals) > len(calls))
            peak = peak or [peak_mebibytes(pid[0])]
            stop()
        gaps = [later - earlier for earlier, later in pairwise(arrivals)]
        return gaps, arrivals[0] - began, max(peak)

    return measure


def over_mcp(project, calls):
    began = time.perf_counter()
    wire = Wire([MM, "mcp"], project, dict(os.environ), headers=False)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    wire.request("initialize", hello)
    wire.notify("notifications/initialized", {})
    start_up, seconds = time.perf_counter() - began, []
    for _, tool, arguments in calls:
        if tool == "edit_file":
            file = project / arguments["path"]
            file.write_text(file.read_text().replace(arguments["old_text"], arguments["new_text"]))
        began = time.perf_counter()
        reply = wire.request("tools/call", {"name": tool, "arguments": arguments}) if tool == "lsp" else None
        seconds.append(reply and time.perf_counter() - began)
    peak = peak_mebibytes(wire.pid)
    wire.close()
    return seconds, start_up, peak


def by_command(project, calls):
    seconds, peak = [], 0
    for _, tool, arguments in calls:
        if tool != "lsp":
            seconds.append(None)
            continue
        flags = [
            f"--{name.replace('_', '-')}={value}"
            for name, value in arguments.items()
            if name not in ("action", "apply")
        ]
        began = time.perf_counter()
        process = subprocess.Popen([MM, "lsp", arguments["action"], *flags], cwd=project, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, peak_mebibytes(process.pid))
            time.sleep(0.005)
        seconds.append(time.perf_counter() - began)
    return seconds, None, peak


INTERFACES = {
    "window": with_a_model(on_a_terminal()),
    "--plain": with_a_model(on_a_terminal("--plain")),
    "-p": with_a_model(as_a_process(MM, "-p", "go")),
    "ACP": with_a_model(over_acp),
    "Python": with_a_model(as_a_process(sys.executable, "-c", IN_PYTHON)),
    "MCP": over_mcp,
    "mm lsp": by_command,
}


def main():
    for title, (release, *names) in PROJECTS.items():
        wheel, columns = download(release), {}
        calls = [one for number in range(ROUNDS) for one in calls_of(number, *names)]
        for interface, measure in INTERFACES.items():
            with scratch_home() as project:
                zipfile.ZipFile(wheel).extractall(project)
                lines = sum(file.read_bytes().count(b"\n") for file in project.rglob("*.py"))
                seconds, start_up, peak = measure(project, calls)
            by_row = defaultdict(list)
            for (row, _, _), spent in zip(calls, seconds, strict=True):
                by_row[row] += [1000 * spent] if spent else []
            columns[interface] = {"start-up": start_up and 1000 * start_up}
            columns[interface] |= {row: median(times[1:]) for row, times in by_row.items() if times}
            columns[interface]["peak memory, MiB"] = peak
        print_table(f"{title}, {lines:,} lines", columns)


if __name__ == "__main__":
    main()
