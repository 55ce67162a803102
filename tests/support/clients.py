"""Builds a new project for each client by following docs/programs.md, and drives the client in it.

A driver, one for each language in tests/clients/drivers, takes one order a line and reports on one line:

    start  config, cwd, asks      `asks` is whether there is a permission callback
    turn   prompt, how, answer    gives text, stopReason, events and asked
    reset, close                  `close` gives stderr
    crowd  config, cwd, prompts   one agent for each prompt, side by side; gives texts

`how` is complete or stream, or what to do at the first text: cancel, abandon, or overlap (begin a second turn).
`answer` is what the callback does: allow, reject, throw, or cancel the turn. The client's own errors give `error`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.model import ScriptedModel, call, say
from tests.support.programs import CHECKOUT, INSTALLED, MM
from tests.support.projects import GREET, agent_file, lay

SECTIONS = {
    "python": "Python",
    "nodejs": "Node.js",
    "nodejs-sdk": "Node.js on the official SDK",
    "go": "Go",
    "kotlin": "Kotlin",
}
PROGRAMS = {"python": [], "nodejs": ["npm"], "nodejs-sdk": ["npm"], "go": ["go", "gcc"], "kotlin": ["gradle"]}
DRIVERS = CHECKOUT / "tests/clients/drivers"
TY = {"prewarm": False, "servers": [{"name": "ty"}]}
_USERS_HOME = Path.home()
# No daemon outlives a test, and a JVM that lives for a minute is done sooner without its optimising compiler.
# Leaving that out cuts the code cache from 240 to 48 MB, less than this build compiles, so the size is put back.
_GRADLE_OPTIONS = (
    "-Dorg.gradle.daemon=false -Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process "
    "'-Dorg.gradle.jvmargs=-Xmx1g -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:+UseSerialGC'"
)


def environment(folder):
    """With a home of its own, but the user's settings and cache for npm."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "AGENT_", "MM_BIN"))}
    return kept | {
        "GRADLE_USER_HOME": str(INSTALLED / "gradle-home"),
        "HOME": str(folder / "home"),
        "MM": str(folder / "mm"),
        "PATH": os.pathsep.join([os.path.dirname(MM), kept["PATH"]]),
        "GRADLE_OPTS": _GRADLE_OPTIONS,
        "npm_config_userconfig": str(_USERS_HOME / ".npmrc"),
        "npm_config_cache": str(_USERS_HOME / ".npm"),
        "npm_config_prefer_offline": "true",
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
    }


def run(command, folder, place="demo"):
    done = subprocess.run(
        ["sh", "-ec", command], cwd=folder / place, env=environment(folder), capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def build(language, folder, *, race=True):
    """Leaves the example's project in `demo`, and what it printed in `printed`."""
    shutil.copytree(CHECKOUT / "clients", folder / "mm/clients", ignore=shutil.ignore_patterns("build", "node_modules"))
    lay(folder, {"home/.config/go/telemetry/mode": "off"})
    section = (CHECKOUT / "docs/programs.md").read_text().split(f"\n## {SECTIONS[language]}\n")[1].split("\n## ")[0]
    files = dict(re.findall(r"^```\w+ ?(.*?)\n(.*?)^```", section, re.MULTILINE | re.DOTALL))
    commands = files.pop("")
    demo = lay(folder / "demo", files | {"package.json": "{}", "greeting.py": GREET["python"]["main.py"]})
    script = (DRIVERS / "driver.mjs").read_text()
    lay(demo, {"driver.mjs": script.replace('"minime"', '"minime-sdk"') if language == "nodejs-sdk" else script})
    if language == "kotlin":
        shutil.copy(DRIVERS / "Driver.kt", demo / "src/main/kotlin")
    with ScriptedModel() as model:
        rename = call("lsp", action="rename", symbol="greet", path="greeting.py", new_name="hello")
        model.script(rename, say("Renamed."), say("One name."))
        agent_file(demo, model, lsp=TY).rename(demo / "agent.yaml")
        printed = run(commands, folder)
    if language == "go":
        lay(demo, {"driver/driver.go": (DRIVERS / "driver.go").read_text()})
        run(f"CGO_ENABLED=1 CC=gcc go build {'-race' * race} -o driver/driver ./driver", folder)
    (folder / "printed").write_text(printed)


class Driver:
    """Its mm is started by a script that notes the process id, through MM_BIN."""

    def __init__(self, language, built, scratch):
        self.launcher, self._pids = scratch / "mm-launcher", scratch / "pids"
        lay(scratch, {"pids": "", "mm-launcher": f"#!/bin/sh\necho $$ >>'{self._pids}'\nexec '{MM}' \"$@\"\n"})
        self.launcher.chmod(0o755)
        env = environment(built) | {"MM_BIN": str(self.launcher), "GORACE": "halt_on_error=1"}
        command = {
            "python": [sys.executable, DRIVERS / "driver.py"],
            "go": ["driver/driver"],
            "kotlin": ["java", "-cp", "build/install/demo/lib/*", "driver.DriverKt"],
        }.get(language, ["node", "driver.mjs"])
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, cwd=built / "demo", env=env, stdin=pipe, stdout=pipe)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.communicate()

    @property
    def pids(self):
        return [int(pid) for pid in self._pids.read_text().split()]

    def order(self, do, **fields):
        self.process.stdin.write(json.dumps({"do": do, **fields}, default=str).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def start(self, config, cwd, asks=True):
        return self.order("start", config=config, cwd=cwd, asks=asks)

    def turn(self, prompt="Go", how="complete", answer="allow"):
        return self.order("turn", prompt=prompt, how=how, answer=answer)
