"""Seeded refactorings of random symbols in real projects, each judged by the compiler and the project's own tests.

The projects are those of benchmarks/verdicts. It prints a line of JSON for each refactoring.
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
from pathlib import Path

from benchmarks.refactorings.requests import REQUESTS
from benchmarks.verdicts.projects import PROJECTS
from benchmarks.verdicts.run import Oracle
from mm_tui import Agent
from mm_tui.lsp.client.source import Source
from mm_tui.values.results import Changed

# The TypeScript and Java projects are published without their tests.
_TESTS = {
    "Python": "PYTHONPATH=src:. .venv/bin/python -B -m pytest -q -p no:cacheprovider --tb=no -rfE tests",
    "Go": "go test -vet=off -short -skip Performance ./...",
    "Rust": "cargo test --offline --quiet --lib --tests --no-fail-fast",
    "C": "ctest --test-dir build --timeout 20",
    "C++": "ctest --test-dir build --timeout 20",
}
_LACKING = ("typescript", "clangd")
"""These servers can extract and inline nothing, or next to nothing."""
_FAILED = re.compile(r"^(?:FAILED|ERROR|--- FAIL:|\s+\d+ -) (\S+)", re.MULTILINE)


def run_tests(project, root):
    if not (command := _TESTS.get(project.language)):
        return None
    done = subprocess.run(command, shell=True, cwd=root, capture_output=True, text=True, timeout=600)
    return done.returncode, sorted(set(_FAILED.findall(done.stdout)))


def _is_a_failure(result):
    """As opposed to a refusal that names what in the code stands in the way."""
    reasons = [line for line in result.text.split("\n") if line.startswith("error: ")]
    return all(
        re.search(r"would add \d+ error|cannot (extract|inline|be extracted)|could not|not a definition", it)
        for it in reasons
    )


def write(root, change):
    for file in change.changed:
        (root / file.path).unlink(missing_ok=True)
        if file.after is not None:
            (root / file.final_path).parent.mkdir(parents=True, exist_ok=True)
            (root / file.final_path).write_bytes(file.after.encode())


def seeded_requests(project, root, kind, count, seed):
    chance, made = random.Random(f"{kind} {seed}"), []
    files = sorted(file for file in root.glob(project.sources) if "/_" not in str(file.parent.relative_to(root.parent)))
    sources = [Source(str(file.relative_to(root)), file.read_bytes().decode()) for file in files]
    for source in chance.choices(sources, [len(source.content) for source in sources], k=100 * count):
        if len(made) < count and (request := REQUESTS[kind](source, sources, chance)) and request not in made:
            made.append(request)
    return made


async def refactor_project(name, source, scratch, options):
    project = PROJECTS[name]
    own, other = (Path(shutil.copytree(source, scratch / side / name, symlinks=True)) for side in ("mm", "oracle"))
    for root in (own, other):
        (root / ".gitignore").write_text("build/\ntarget/\n.venv/\n")
        subprocess.run(project.set_up, shell=True, cwd=root, check=True, capture_output=True)
    server = {"name": project.server} | ({"command": "tsc7"} if project.server == "typescript" else {})
    (scratch / "agent.yaml").write_text(json.dumps({"lsp": {"servers": [server]}, "sessions": {"enabled": False}}))
    oracle = Oracle(project, other)
    tests_before = run_tests(project, other)
    async with Agent(scratch / "agent.yaml", cwd=own) as agent:
        for kind in options.kinds:
            for request in seeded_requests(project, own, kind, options.count, options.seed):
                started = time.perf_counter()
                result = await agent.call("lsp" if kind == "rename" else "refactor", request | {"apply": False})
                seconds, grade = time.perf_counter() - started, "refused"
                if result.status == "done" and isinstance(result.data, Changed):
                    write(other, result.data.change)
                    is_broken = oracle.has_new_errors() or run_tests(project, other) != tests_before
                    write(other, result.data.change.inverse(""))
                    is_clean = result.verdict.clean and not result.partial
                    grade = ("broken" if is_broken else "right") if is_clean else "doubted"
                elif result.status == "done" or (
                    re.search(r"^error: [\w-]+ cannot (extract|inline)", result.text) and project.server in _LACKING
                ):
                    grade = "nothing to do"
                elif _is_a_failure(result):
                    grade = "failed"
                said = [
                    line
                    for line in result.text.split("\n")
                    if re.match(r"error|partial|not ch|caution|\S+  error", line)
                ]
                yield {
                    "project": name,
                    "kind": kind,
                    "grade": grade,
                    "request": request,
                    "said": said[:4],
                    "seconds": seconds,
                }


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the folder given to benchmarks/verdicts/fetch.sh")
    parser.add_argument("projects", nargs="+", choices=PROJECTS)
    parser.add_argument("--kinds", nargs="+", choices=REQUESTS, default=list(REQUESTS))
    parser.add_argument("--count", type=int, default=25, help="of each kind in each project")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for name in options.projects:
        with tempfile.TemporaryDirectory(prefix="mm-refactorings-") as folder:
            scratch = Path(folder).resolve()
            os.environ["XDG_STATE_HOME"] = str(scratch / "state")
            async for row in refactor_project(name, options.prefix / name, scratch, options):
                print(json.dumps(row), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
