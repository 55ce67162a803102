"""A turn that is struck at a random moment loses no finished message, half makes no change and leaves no process.

The runs are seeded. MM_MISHAP_RUNS=200 makes it the long test.
"""

import os
import random
import resource
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from mm_tui.config.folders import cache_folder
from tests.support.model import call, calls, cut, hang, raw, say, status
from tests.support.programs import MM, require_sandbox, run_mm
from tests.support.projects import agent_file, lay

FILES = 40
SIGNALS = {"SIGKILL": signal.SIGKILL, "SIGTERM": signal.SIGTERM, "SIGHUP": signal.SIGHUP, "SIGINT": signal.SIGINT}
WINDOW, LINE_MODE, ONE_TURN = [], ["--plain"], ["-p", "go"]
MISHAPS = [*SIGNALS, "closed terminal", "server dies", "server hangs", "model fails", "full disk", "few handles"]


def user_of_greet(number):
    return f"from lib import greet\n\nVERSION = 0\nprint(greet({number}))\n" + "# padding\n" * 20 * number


def turn():
    def bump(old):
        edit = {"old_text": f"VERSION = {old}", "new_text": f"VERSION = {old + 1}"}
        return calls(*(call("edit_file", path=f"user{n}.py", **edit) for n in range(FILES)))

    return [
        call("bash", command="timeout 300 sleep 300 & sleep 0.05"),
        call("bash", command="echo up; sleep 300", background=True),
        bump(0),
        call("lsp", action="rename", symbol="greet", new_name="say_hello"),
        call("bash", command="(sleep 300 &) ; seq 20000"),
        bump(1),
        say("All done."),
    ]


def marked_processes(mark):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("MM_MISHAP") == mark and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def strike(mishap, process, terminal, mark):
    if mishap in SIGNALS:
        process.send_signal(SIGNALS[mishap])
    elif mishap == "closed terminal":
        terminal.close()
    elif mishap.startswith("server"):
        for server in marked_processes(mark):
            with suppress(psutil.Error):
                if server.name() == "ty":
                    server.kill() if mishap == "server dies" else server.suspend()


def drain(terminal, output):
    with suppress(OSError, ValueError):
        while not terminal.closed:
            output += terminal.read(65536) or b""
            time.sleep(0.005)


@pytest.mark.skipif(not psutil.LINUX, reason="it reads the environment of other processes")
@pytest.mark.parametrize("seed", range(int(os.environ.get("MM_MISHAP_RUNS", len(MISHAPS)))))
def test_a_turn_survives(project, model, seed):
    chance, mishap, mark = random.Random(seed), MISHAPS[seed % len(MISHAPS)], str(project)
    lay(project, {"lib.py": "def greet(n):\n    return n\n"} | {f"user{n}.py": user_of_greet(n) for n in range(FILES)})
    mode = "draft" if (seed + seed // len(MISHAPS)) % 2 else "allow"
    if mode == "draft":
        require_sandbox()
    lsp = {"requestTimeout": 1, "startTimeout": 2}
    config = agent_file(project, model, permissions=mode, lsp=lsp, sandbox={"env": ["MM_MISHAP"]})
    steps, reached = turn(), threading.Event()
    moment = chance.randrange(len(steps) - 1)
    if mishap == "model fails":
        faults = [cut(steps[moment]), status(500, "oops", {"retry-after": "0"}), raw(b"data: {" + b"x" * 3_000_000)]
        steps[moment:] = [chance.choice(faults)] * 10
    fronts = {"closed terminal": [WINDOW, LINE_MODE], "SIGINT": [WINDOW, ONE_TURN]}
    front = chance.choice(fronts.get(mishap, [WINDOW, LINE_MODE, ONE_TURN] if mishap in SIGNALS else [ONE_TURN]))
    steps[-1] = steps[-1] if front == ONE_TURN else hang()
    model.script(*steps[:moment], lambda body: (reached.set(), steps[moment])[1], *steps[moment + 1 :])

    limits = {
        "full disk": (resource.RLIMIT_FSIZE, chance.choice([3000, 7000, 50_000, 400_000])),
        "few handles": (resource.RLIMIT_NOFILE, chance.randrange(9, 24)),
    }
    master, slave = os.openpty()
    os.set_blocking(master, False)
    output = bytearray()
    with open(master, "r+b", buffering=0) as terminal:
        command = ["setsid", "--ctty", MM, "-config", config, *front]
        env = os.environ | {"MM_MISHAP": mark, "TERM": "xterm", "PYTHONDONTWRITEBYTECODE": "1"}
        process = subprocess.Popen(command, cwd=project, env=env, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        threading.Thread(target=drain, args=(terminal, output), daemon=True).start()
        try:
            if front != ONE_TURN:
                while b"mm v" not in output and process.poll() is None:
                    time.sleep(0.02)
                terminal.write(b"go\r")
            assert reached.wait(100), output.decode(errors="replace")
            if mishap in limits:
                resource.prlimit(process.pid, limits[mishap][0], (limits[mishap][1],) * 2)
            time.sleep(chance.random() ** 2 * 0.4)
            strike(mishap, process, terminal, mark)
            process.wait(150)
            for _ in range(200):
                if not marked_processes(mark):
                    break
                time.sleep(0.05)
            assert [left.cmdline() for left in marked_processes(mark)] == []
        finally:
            for left in marked_processes(mark):
                left.kill()
    assert b"Traceback" not in output, output.decode(errors="replace")[-3000:]

    finished = model.requests[-1]["messages"]
    model.steps.clear()
    has_history = len(finished) > 2
    resumed = run_mm(project, "-config", config, *(["-c"] if has_history else []), "-p", "and now?")
    assert resumed.returncode == 0, resumed.stderr
    if mishap == "full disk" and b"cannot be stored" in output:
        assert model.requests[-1]["messages"][:2] == finished[:2] or not has_history
    elif has_history:
        assert model.requests[-1]["messages"][: len(finished)] == finished

    if mode == "draft":
        assert (project / "user0.py").read_text() == user_of_greet(0)
        assert "Traceback" not in run_mm(project, "draft", "apply", "-config", config).stderr
        model.script(call("bash", command="true"))
        run_mm(project, "-config", config, "-p", "once more")  # which sweeps away the layers of a killed mm
        assert not list(cache_folder().glob("sandbox/**/upper"))
        assert str(project) not in Path("/proc/mounts").read_text()

    now = [(project / f"user{n}.py").read_text() for n in range(FILES)]
    name = "say_hello" if "say_hello" in (project / "lib.py").read_text() else "greet"
    assert now in [
        [user_of_greet(n).replace("greet", name).replace("VERSION = 0", f"VERSION = {v}") for n in range(FILES)]
        for v in range(3)
    ]


def test_two_processes_that_change_the_same_files_lose_nothing(project):
    lay(project, {"lib.py": "def a():\n    pass\n\n\ndef b():\n    pass\n"})
    lay(project, {f"user{n}.py": "import lib\n\nlib.a()\nlib.b()\n" for n in range(FILES)})
    config = agent_file(project, lsp={"servers": [{"name": "ty"}]})
    words = [[MM, "lsp", "rename", name, f"{name}2", "--apply", "-config", config] for name in "ab"]
    runs = [subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) for command in words]
    said = [run.communicate()[0] for run in runs]
    a, b = (name + "2" * (f"def {name}2" in (project / "lib.py").read_text()) for name in "ab")
    assert {file.read_text() for file in project.glob("user*.py")} == {f"import lib\n\nlib.{a}()\nlib.{b}()\n"}
    assert [text.startswith("renamed") for text in said] == [a == "a2", b == "b2"], said
