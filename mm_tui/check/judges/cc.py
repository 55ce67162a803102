"""The C or C++ compiler as the judge, with the commands of the compilation database or of CMake."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mm_tui.check.judges import run_all
from mm_tui.check.judges.base import Compiler, Unsuitable, complaint
from mm_tui.lsp.client.build_tools import BuildTools, build_tools
from mm_tui.lsp.client.dialects.clangd import DATABASE, find_database
from mm_tui.lsp.navigate.problems import Findings
from mm_tui.system.locks import taking_turns
from mm_tui.system.programs import find_program
from mm_tui.values.code import Diagnostic
from mm_tui.values.errors import ServerError
from mm_tui.values.paths import extension
from mm_tui.workspace.snapshot import Snapshot

_CMAKE_LISTS = "CMakeLists.txt"
_ERROR = re.compile(r"^(.+?):(\d+):(?:(\d+):)? (?:fatal )?error: (.*)", re.MULTILINE)
_PLACE = re.compile(r"(?:^|from )([^\s:][^:\n]*):(\d+)[:,]", re.MULTILINE)
_EXPANDED = re.compile(r"^(.+?):(\d+):(\d+): note: in expansion of macro", re.MULTILINE)
_INCLUDED = re.compile(r"^\.+ (.+)\n", re.MULTILINE)
_WRITE_FILES = frozenset("-c -MD -MMD -MP".split())
_NAME_FILES = frozenset("-o -MF -MT -MQ -MJ".split())
_LAUNCHERS = frozenset("ccache sccache distcc".split())
# -H lists the headers that were read, so that one which no build uses is not called checked.
_ONLY_CHECK = ("-fsyntax-only", "-H", "-fdiagnostics-color=never", "-fmessage-length=0")


class _Job(NamedTuple):
    path: str
    folder: str
    words: list[str]


class CompilerJudge(Compiler):
    async def find(self, snapshot: Snapshot, paths: list[str]) -> Findings:
        host = self.pool.host_for("cc", self.unit.root)
        database, lists = find_database(host.site), self._cmake_lists(snapshot, host.site.folders)
        if not (database or lists):
            raise Unsuitable
        host.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with taking_turns(host.cache), build_tools(host, snapshot.differences()) as tools:
            if lists and (not database or self._is_outdated(snapshot, database)):
                text = await self._configure(tools, lists, database)
            else:
                text = snapshot.read(self.project.path_of(database or "")) or ""
            if isinstance(text, Diagnostic):
                problems: dict[str, list[Diagnostic]] = {path: [] for path in paths} | {text.location.path: [text]}
                return Findings(problems, doubts=["CMake stops at an error, so no source file was compiled"])
            jobs = self._needed(list(self._jobs(text)), set(paths))
            outcomes = await _run(tools, jobs)
        return self._read(snapshot, paths, jobs, outcomes)

    def _cmake_lists(self, snapshot: Snapshot, folders: list[Path]) -> Path | None:
        files = (folder / _CMAKE_LISTS for folder in reversed(folders))
        found = next((file for file in files if snapshot.exists(self.project.path_of_real(str(file)))), None)
        return found if find_program("cmake") else None

    def _is_outdated(self, snapshot: Snapshot, database: Path) -> bool:
        """Whether CMake would now write another, because its files have changed, or sources came or went."""
        if not (database.resolve().parent / "CMakeCache.txt").is_file() or self.pool.workspace.sandbox.why_no_view():
            return False
        for path, node in snapshot.differences().items():
            if _is_cmakes(path) or not node or not self.project.file(path).exists():
                return True
        written = database.stat().st_mtime_ns
        return any(_is_cmakes(path) and changed > written for path, (changed, _, _) in self.pool.sources.stamps.items())

    async def _configure(self, tools: BuildTools, lists: Path, database: Path | None) -> str | Diagnostic:
        """In the project's own build folder if there is one, which has its options. The view takes the writes."""
        build = database.resolve().parent if database else tools.host.cache / "cmake"
        options = ["-S", str(lists.parent), "-B", str(build), "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
        done = await tools.run([find_program("cmake") or "cmake", *options, "-DCMAKE_CXX_SCAN_FOR_MODULES=OFF"])
        if done.returncode == 0:
            return (await tools.run(["/bin/cat", str(build / DATABASE)])).stdout
        if not (error := re.search(r"CMake Error at ([^:\n]+):(\d+).*\n((?:.*\n){0,4})", done.stdout)):
            raise ServerError(f"cmake failed: {complaint(done.stdout)}")
        place = self.path_of(lists.parent / error[1]) or self.project.path_of(lists), int(error[2]), 1
        return self.problem(Snapshot(self.project), place, error[3])

    def _jobs(self, database: str) -> Iterator[_Job]:
        try:
            for entry in json.loads(database.removeprefix("\ufeff")):
                folder, words = str(entry["directory"]), entry.get("arguments") or shlex.split(entry["command"])
                file = os.path.join(folder, entry["file"])
                if extension(file) in self.unit.entry.languages:
                    yield _Job(self.project.path_of(file), folder, [*_without_outputs(words), *_ONLY_CHECK])
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ServerError(f"{DATABASE} cannot be read ({error}); configure the build again") from None

    def _needed(self, jobs: list[_Job], paths: set[str]) -> list[_Job]:
        """Also those whose source the build makes, or whose command names a header."""
        names = {os.path.basename(path) for path in paths if extension(path) in self.unit.entry.headers}
        return [
            job
            for job in jobs
            if job.path in paths
            or (names and job.path not in self.pool.sources.stamps and self.project.file(job.path).exists())
            or any(word.endswith(tuple(names)) for word in job.words)
            or job.path in self.unit.inputs
        ]

    def _read(
        self, snapshot: Snapshot, paths: list[str], jobs: list[_Job], outcomes: list[tuple[int, str]]
    ) -> Findings:
        findings, seen = Findings(), set()
        for job, (status, output) in zip(jobs, outcomes, strict=True):
            seen |= {job.path, *(os.path.join(job.folder, name) for name in _INCLUDED.findall(output))}
            output = _INCLUDED.sub("", output).partition("Multiple include guards may be useful for")[0]
            if not snapshot.exists(job.path):
                findings.doubts.append(f"the build still lists {job.path}, which is gone; change its build files too")
            elif status and not (errors := list(self._errors(snapshot, job, output))):
                findings.failed[job.path] = f"{job.words[0]} failed on {job.path}: {complaint(output)}"
                findings.doubts.append(findings.failed[job.path])
            elif status:
                for error in errors:
                    findings.problems.setdefault(error.location.path, []).append(error)
        findings.problems = {path: sorted(set(errors)) for path, errors in findings.problems.items()}
        compiled = set(map(self.project.path_of, seen))
        for path in paths:
            if path in compiled:
                findings.problems.setdefault(path, [])
            else:
                findings.left_out[path] = "no command of the build compiles it"
        return findings

    def _errors(self, snapshot: Snapshot, job: _Job, output: str) -> Iterator[Diagnostic]:
        """One inside a macro, or a library's template, is put where the project's code led to it."""
        for error in _ERROR.finditer(output):
            place = self.path_of(os.path.join(job.folder, error[1])), int(error[2]), int(error[3] or 1)
            following = _ERROR.search(output, error.end())
            for name, line, column in _EXPANDED.findall(
                output, error.end(), following.start() if following else len(output)
            ):
                place = self.path_of(os.path.join(job.folder, name)), int(line), int(column)
            if not place[0]:
                around = [*_PLACE.findall(output, 0, error.start())[::-1], *_PLACE.findall(output, error.end())]
                own = ((self.path_of(os.path.join(job.folder, name)), int(line), 1) for name, line in around)
                place = next((found for found in own if found[0] and snapshot.exists(found[0])), (job.path, 1, 1))
            yield self.problem(snapshot, (place[0] or job.path, place[1], place[2]), error[4])


def _is_cmakes(path: str) -> bool:
    return path.endswith((_CMAKE_LISTS, ".cmake", ".in"))


def _without_outputs(words: list[str]) -> Iterator[str]:
    rest = iter(words[1:] if os.path.basename(words[0]) in _LAUNCHERS else words)
    for word in map(str, rest):
        if word in _NAME_FILES:
            next(rest, None)
        elif word not in _WRITE_FILES and not word.startswith(("-Wp,-M", "-MF", "-MJ", "-fdiagnostics-format")):
            yield word


async def _run(tools: BuildTools, jobs: list[_Job]) -> list[tuple[int, str]]:
    if not jobs:
        return []
    tools.programs.extend(filter(None, (find_program(name) for name in {job.words[0] for job in jobs})))
    script = Path(run_all.__file__).read_text()
    done = await tools.run(
        [sys.executable, "-I", "-S", "-c", script], {"LC_ALL": "C"}, json.dumps([job[1:] for job in jobs])
    )
    try:
        outcomes = [(int(status), str(output)) for status, output in map(json.loads, done.stdout.splitlines())]
    except ValueError, TypeError:
        outcomes = []
    if len(outcomes) != len(jobs):
        raise ServerError(f"the compiler could not be run: {complaint(done.stdout)}")
    return outcomes
