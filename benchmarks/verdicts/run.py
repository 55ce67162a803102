"""Seeded edits of real projects, each judged by mm before it is made and by the project's compiler afterwards.

mm and the compiler each work on a copy of their own, and mm's is untrusted. It prints a line of JSON for each edit.
"""

import argparse
import asyncio
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.verdicts.edits import KINDS, File
from benchmarks.verdicts.projects import EDITS_BY_LANGUAGE, PROJECTS
from mm_tui import Agent
from mm_tui.values.changes import ChangeSet, FileChange

_ERROR = re.compile(
    r"""^(?:\[ERROR\]\ |\s*)(?P<path>[\w./-]+\.\w+)
    (?: :\d+:\d+:?\ (?:-\ )?(?:fatal\ )?error(?P<code>\[[\w-]+\])?  # ty, pyright, cargo, gcc
      | \(\d+,\d+\):\ error\ (?P<ts>TS\d+)
      | (?<=\.go):\d+:\d+:
      | (?<=\.java):(?:\[\d+,\d+\]|\d+:\ error))(?P<message>.*)""",
    re.MULTILINE | re.VERBOSE,
)
THE_BUILD = "(the build)"


class Oracle:
    def __init__(self, project, root):
        self._project, self._root = project, root
        self._build()
        self._status, self._errors = self._build()

    def _build(self):
        done = subprocess.run(self._project.build, shell=True, cwd=self._root, capture_output=True, text=True)
        return done.returncode, [
            (os.path.relpath(self._root / match["path"], self._root), match["code"] or match["ts"], match["message"])
            for match in _ERROR.finditer(done.stdout + done.stderr)
        ]

    def has_new_errors(self):
        """Of the files as they stand. An old error may have moved, or name another symbol now."""
        status, errors = self._build()
        return bool(status and not self._status) or len(errors) > len(self._errors)

    def judge(self, file):
        """The files that have more errors of some kind after that change, and whether any error is another."""
        _write(self._root, file)
        if not file.new and file.path.endswith(".java"):  # Maven would go on using its class file
            for stale in self._root.glob(f"**/target/classes/**/{Path(file.path).stem}.class"):
                stale.unlink()
        started = time.perf_counter()
        status, errors = self._build()
        seconds = time.perf_counter() - started
        _write(self._root, file.inverse())
        old = [(file.final_path if path == file.path else path, *rest) for path, *rest in self._errors]
        broken = {path for path, _ in Counter(e[:2] for e in errors) - Counter(e[:2] for e in old)}
        broken = {path for path in broken if not path.startswith("..")}
        if status and not (self._status or broken):
            broken = {THE_BUILD}
        return sorted(broken), bool(broken or Counter(errors) - Counter(old)), seconds


def _write(root, file):
    (root / file.path).unlink(missing_ok=True)
    if file.after is not None:
        (root / file.final_path).write_bytes(file.after.encode())


def seeded_edits(project, root, count, seed):
    chance = random.Random(seed)
    files = sorted(file for file in root.glob(project.sources) if "/_" not in str(file.parent.relative_to(root.parent)))
    if project.settings:
        path, old, new = project.settings
        text = (root / path).read_bytes().decode()
        yield "change_settings", FileChange(path, text, text.replace(old, new, 1))
        count -= 1
    while count:
        file, kind = chance.choice(files), chance.choice(KINDS)
        change = kind(File(str(file.relative_to(root)), file.read_bytes().decode(), chance))
        if change and change.has_effect:
            count -= 1
            yield kind.__name__, change


def grade(verdict, broken, has_other_errors):
    found = {error.location.path for error in verdict.added}
    if found and not has_other_errors:
        return "false alarm"
    if broken and not (found or verdict.unchecked or verdict.cautions):
        return "false clean"
    missed = set(broken) - found - {THE_BUILD}
    if not verdict.unchecked and any(path not in " ".join(verdict.cautions) for path in missed):
        return "missed file"
    return "not checked" if verdict.unchecked and (missed or not found) else "right"


async def judge_project(name, project, source, scratch, count, seed):
    """Gives a row for each edit."""
    own, other = (Path(shutil.copytree(source, scratch / side / name, symlinks=True)) for side in ("mm", "oracle"))
    for root in (own, other):
        (root / ".gitignore").write_text("build/\ntarget/\n.venv/\n")
        subprocess.run(project.set_up, shell=True, cwd=root, check=True, capture_output=True)
    server = {"name": project.server} | ({"command": "tsc7"} if project.server == "typescript" else {})
    (scratch / "agent.yaml").write_text(json.dumps({"lsp": {"servers": [server]}, "sessions": {"enabled": False}}))
    oracle = Oracle(project, other)
    async with Agent(scratch / "agent.yaml", cwd=own) as agent:
        for kind, file in seeded_edits(project, own, count, seed):
            started = time.perf_counter()
            verdict = await agent.components.runner.checks.judge(ChangeSet(kind, (file,)))
            seconds = time.perf_counter() - started
            broken, has_other_errors, oracle_seconds = oracle.judge(file)
            yield {
                "project": name,
                "kind": kind,
                "path": file.path,
                "grade": grade(verdict, broken, has_other_errors),
                "broken": broken,
                "found": sorted({error.location.path for error in verdict.added}),
                "said": [*(f"{e.location} {e.message}" for e in verdict.added[:2]), verdict.headline()],
                "edit": _changed_line(file),
                "seconds": [round(seconds, 3), round(oracle_seconds, 3)],
            }


def _changed_line(file):
    pairs = zip((file.before or "").split("\n"), (file.after or "").split("\n"), strict=False)
    return next((f"{number}: {old} => {new}"[:240] for number, (old, new) in enumerate(pairs, 1) if old != new), "")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the folder given to fetch.sh")
    parser.add_argument("projects", nargs="*", choices=PROJECTS, default=list(PROJECTS))
    parser.add_argument("--count", type=int, help="of edits in each project")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for name in options.projects:
        with tempfile.TemporaryDirectory(prefix="mm-verdicts-") as folder:
            scratch = Path(folder).resolve()
            os.environ["XDG_STATE_HOME"] = str(scratch / "state")
            count = options.count or EDITS_BY_LANGUAGE[PROJECTS[name].language]
            rows = judge_project(name, PROJECTS[name], options.prefix / name, scratch, count, options.seed)
            async for row in rows:
                print(json.dumps(row), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
