"""javac as the judge, with the source sets that the project's Maven or Gradle gives."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from hashlib import sha256
from pathlib import Path
from weakref import WeakKeyDictionary

from mm_tui.check.judges.base import Compiler, Unsuitable, complaint
from mm_tui.lsp.client.build_tools import BuildTools, build_tools
from mm_tui.lsp.client.host import Host
from mm_tui.lsp.client.java import builds
from mm_tui.lsp.client.java.layout import Layout, find_layout
from mm_tui.lsp.client.java.source_sets import SourceSet
from mm_tui.lsp.client.pool import Pool
from mm_tui.lsp.navigate.problems import Findings
from mm_tui.system.locks import taking_turns
from mm_tui.system.programs import find_program
from mm_tui.values.code import Diagnostic
from mm_tui.values.content import encode
from mm_tui.values.errors import ServerError
from mm_tui.workspace.snapshot import Snapshot

_OPTIONS = """-J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -J-Duser.language=en -nowarn -g:none -implicit:none
    -Xmaxerrs 5000 -XDshould-stop.ifError=FLOW""".split()
_ERROR = re.compile(r"^(.+\.java):(\d+): error: (.*)\n(?:.*\n(\s*)\^\n((?:  .*\n)*))?", re.MULTILINE)
_MODULE = "module-info.java"
_OLDEST_RELEASE = 8
_KEPT_OUTPUTS = 4  # for each source set
_layouts: WeakKeyDictionary[Pool, dict[tuple[Path, str], Layout]] = WeakKeyDictionary()


class CompilerJudge(Compiler):
    async def find(self, snapshot: Snapshot, paths: list[str]) -> Findings:
        is_eclipse_project = (self.unit.root / ".classpath").is_file() and not builds.tool_of(self.unit.root)
        if is_eclipse_project or not (javac := find_program(builds.javac())):
            raise Unsuitable
        host = self.pool.host_for("javac", self.unit.root)
        host.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        layout = await self._layout(host, snapshot, paths)
        if layout.weakness:
            raise ServerError(layout.weakness)
        findings = Findings(left_out=dict.fromkeys(paths, "it lies in none of the project's source sets"))
        outputs: dict[Path, Path | None] = {}
        async with taking_turns(host.cache), build_tools(host, snapshot.differences()) as tools:
            for source_set in _in_order(layout.sets):
                classes = await self._compile(tools, javac, snapshot, source_set, outputs, findings)
                outputs |= dict.fromkeys(source_set.outputs, classes)
        await asyncio.to_thread(_sweep, host.cache, _KEPT_OUTPUTS * len(layout.sets))
        for path in paths:
            if path.endswith(_MODULE):
                findings.left_out[path] = "mm compiles on the class path, without modules"
        return findings

    async def _layout(self, host: Host, snapshot: Snapshot, paths: list[str]) -> Layout:
        """The build tool takes seconds, so it is asked again only when its files have changed."""
        files = list(map(self.project.file, paths))
        if not builds.tool_of(self.unit.root):
            return await find_layout(host, files, snapshot)
        settings = sorted(p for p in snapshot.among(self.pool.sources.stamps) if self.unit.entry.is_setting(p))
        key = (
            self.unit.root,
            _digest(repr(self.pool.generation(self.unit.root)), *(f"{p}\0{snapshot.read(p)}" for p in settings)),
        )
        known = _layouts.setdefault(self.pool, {})
        if key not in known or known[key].weakness:
            known[key] = await find_layout(host, files, snapshot)
        return known[key]

    async def _compile(
        self,
        tools: BuildTools,
        javac: str,
        snapshot: Snapshot,
        source_set: SourceSet,
        outputs: dict[Path, Path | None],
        findings: Findings,
    ) -> Path | None:
        """Gives the folder of its classes, which is named by all that went into them; or None if it has errors."""
        paths = await asyncio.to_thread(lambda: sorted(self._files_of(snapshot, source_set)))
        for path in paths:
            findings.left_out.pop(path, None)
            findings.problems.setdefault(path, [])
        libraries = [*([outputs[it]] if it in outputs else []) + _foreign(it, outputs) for it in source_set.libraries]
        if None in libraries:  # as in a real build, what depends on a broken set is not compiled
            return None
        options = [
            *_options(source_set),
            "-cp",
            os.pathsep.join(map(str, libraries)) or str(tools.host.cache / "empty"),
        ]
        texts = await asyncio.to_thread(lambda: [f"{path}\0{snapshot.read(path)}" for path in paths])
        classes = tools.host.cache / _digest(javac, *options, *texts)
        if not paths:
            return classes
        if (done := classes.with_suffix(".done")).exists():
            os.utime(done, follow_symlinks=False)
            return classes
        words = [*options, "-d", str(classes), *(str(self.project.file(path)) for path in paths)]
        result = await tools.run([javac, *_OPTIONS, "@/dev/stdin"], stdin="\n".join(map(_quoted, words)))
        if result.returncode == 0:
            os.close(os.open(done, os.O_CREAT | os.O_NOFOLLOW, 0o600))
            return classes
        if not (errors := list(self._errors(snapshot, result.stdout))):
            raise ServerError(f"javac failed: {complaint(result.stdout)}")
        for error in errors:
            findings.problems.setdefault(error.location.path, []).append(error)
        return None

    def _files_of(self, snapshot: Snapshot, source_set: SourceSet) -> set[str]:
        found = set()
        for folder in source_set.sources:
            for path in snapshot.files_in(self.project.path_of_real(str(folder))):
                inner = self.project.file(path).relative_to(folder)
                is_excluded = any(inner.full_match(f"{it}**" if it.endswith("/") else it) for it in source_set.excludes)
                if path.endswith(".java") and inner.name != _MODULE and not is_excluded and self.path_of(path):
                    found.add(path)
        return found

    def _errors(self, snapshot: Snapshot, output: str) -> Iterator[Diagnostic]:
        for name, line, message, indent, details in _ERROR.findall(output):
            if path := self.path_of(name):
                yield self.problem(
                    snapshot,
                    (path, int(line), len(indent) + 1),
                    "; ".join([message.removesuffix(";"), *details.splitlines()[:2]]),
                )


def _foreign(library: Path, outputs: dict[Path, Path | None]) -> list[Path | None]:
    """A jar, or classes that Kotlin or Groovy made beside those of a Java set."""
    return [library] if library not in outputs or library.parent.name in builds.OTHER_LANGUAGES else []


def _in_order(sets: list[SourceSet]) -> list[SourceSet]:
    makers = {output: number for number, source_set in enumerate(sets) for output in source_set.outputs}
    needs = {n: {makers[it] for it in each.libraries if it in makers} - {n} for n, each in enumerate(sets)}
    try:
        return [sets[number] for number in TopologicalSorter(needs).static_order()]
    except CycleError:
        raise ServerError("the project's source sets depend on each other in a circle") from None


def _options(source_set: SourceSet) -> list[str]:
    """What annotation processors generated is among the sources already, but Lombok works in memory."""
    options = ["-encoding", source_set.encoding]
    lombok = [str(library) for library in source_set.libraries if library.name.startswith("lombok-")]
    options += ["-proc:full", "-processorpath", os.pathsep.join(lombok)] if lombok else ["-proc:none"]
    if (release := source_set.release.removeprefix("1.")).isdecimal():
        level = str(max(int(release), _OLDEST_RELEASE))
        options += ["--release", level] if source_set.limits_api else ["-source", level, "-target", level]
    return options + (["--enable-preview"] if source_set.has_previews else [])


def _digest(*texts: str) -> str:
    return sha256(encode("\0".join(texts))).hexdigest()[:24]


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _sweep(cache: Path, kept: int) -> None:
    marks = sorted(cache.glob("*.done"), key=lambda mark: mark.lstat().st_mtime, reverse=True)
    for mark in marks[kept:]:
        mark.unlink()
    for folder in cache.iterdir():
        if folder.is_dir(follow_symlinks=False) and not folder.with_suffix(".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
