"""`cargo check` as the judge. Its build output lies in mm's cache, so that no rejected code is left in `target`."""

import asyncio
import json
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mm_tui.check.judges.base import Compiler, Unsuitable, complaint
from mm_tui.lsp.client.build_tools import build_tools
from mm_tui.lsp.client.dialects.rust import cargo_variables
from mm_tui.lsp.navigate.problems import Findings
from mm_tui.system.concurrency import each
from mm_tui.system.locks import taking_turns
from mm_tui.system.programs import find_program
from mm_tui.values.code import Diagnostic
from mm_tui.values.content import decode
from mm_tui.values.errors import ServerError
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import read_bytes

_ARGUMENTS = "check --workspace --all-targets --keep-going --offline --quiet --message-format=json".split()
_ENVIRONMENT = frozendict(RUSTUP_AUTO_INSTALL="0", CARGO_TERM_COLOR="never")
_FEATURE_SWITCH = re.compile(r'\bfeature\s*=\s*"')
_NOT_DOWNLOADED = re.compile("no matching package|failed to download|--offline")


class CompilerJudge(Compiler):
    _tries_all_features = False

    @property
    def key(self) -> Hashable:
        return super().key, self._tries_all_features

    def widened(self, snapshot: Snapshot) -> CompilerJudge | None:
        switched = self.unit.paths.intersection(self.pool.sources.containing_in(snapshot, "feature"))
        if not any(_FEATURE_SWITCH.search(snapshot.read(path) or "") for path in switched):
            return None
        judge = CompilerJudge(self.pool, self.unit)
        judge._tries_all_features = True
        return judge

    async def find(self, snapshot: Snapshot, paths: list[str]) -> Findings:
        builds = [(), ("--all-features",)] if self._tries_all_features else [()]
        findings, *others = await each(builds, lambda features: self._check(snapshot, paths, *features))
        for other in others:
            for path, problems in other.problems.items():
                findings.problems[path] = sorted({*problems, *findings.problems.get(path, ())})
                findings.left_out.pop(path, None)
        return findings

    async def _check(self, snapshot: Snapshot, paths: list[str], *features: str) -> Findings:
        manifest = self.project.path_of_real(str(self.unit.root / "Cargo.toml"))
        if not ((cargo := find_program("cargo")) and snapshot.exists(manifest)):
            raise Unsuitable
        host = self.pool.host_for("".join(["cargo", *features]), self.unit.root)
        host.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Cargo goes by the times of files, so one that differed in the last run must look new in this one.
        record, layer = host.cache.with_suffix(".json"), snapshot.differences()
        async with taking_turns(host.cache):
            earlier = _read_paths(record) if not self.pool.workspace.sandbox.why_no_view() else []
            record.write_text(json.dumps([*{*earlier, *layer}]))
            refreshed = {path: node for path in earlier if (node := snapshot.node(path))}
            async with build_tools(host, refreshed | layer) as tools:
                env = cargo_variables(snapshot, host.site, host.cache / "target", tools.scratch) | _ENVIRONMENT
                done = await tools.run([cargo, *_ARGUMENTS, *features], env)
            record.write_text(json.dumps(list(layer)))
            return await asyncio.to_thread(self._read, snapshot, paths, done.stdout, done.returncode)

    def _read(self, snapshot: Snapshot, paths: list[str], output: str, status: int) -> Findings:
        findings, other_lines = Findings(), []
        compiled: set[str] = set()
        for line in output.split("\n"):
            try:
                message = json.loads(line) if line.startswith('{"reason"') else None
                if message and message["reason"] == "compiler-artifact":
                    compiled.update(self._sources_of(snapshot, message))
                elif message and message["reason"] == "compiler-message":
                    for problem in self._problems(snapshot, message):
                        findings.problems.setdefault(problem.location.path, []).append(problem)
            except ValueError, LookupError, TypeError:
                message = None
            other_lines += [] if message else [line]
        findings.problems = {path: sorted(set(problems)) for path, problems in findings.problems.items()}
        if not findings.errors and (status or '{"reason":"build-finished"' not in output):
            self._blame_the_manifest(snapshot, "\n".join(other_lines), findings)
        for path in paths:
            if status or path in compiled:
                findings.problems.setdefault(path, [])
            else:
                findings.left_out[path] = "cargo compiles it into no target"
        return findings

    def _blame_the_manifest(self, snapshot: Snapshot, output: str, findings: Findings) -> None:
        if _NOT_DOWNLOADED.search(output):
            raise ServerError(f"cargo runs offline, and a dependency is missing; run cargo fetch ({complaint(output)})")
        if not re.search("manifest|Cargo.toml|can't find .* at", output):
            raise ServerError(f"cargo check failed: {complaint(output)}")
        manifest = self.project.path_of_real(str(self.unit.root / "Cargo.toml"))
        findings.problems[manifest] = [self.problem(snapshot, (manifest, 1, 1), complaint(output))]

    def _problems(self, snapshot: Snapshot, message: Any) -> Iterator[Diagnostic]:
        said = message["message"]
        if not (level := said["level"]).startswith(("error", "warning")) or not self.path_of(message["manifest_path"]):
            return
        span = next((span for span in said["spans"] if span["is_primary"]), None)
        path = self._find(snapshot, message, span["file_name"]) if span else None
        while span and not path and span["expansion"]:  # inside a library's macro
            span = span["expansion"]["span"]
            path = self._find(snapshot, message, span["file_name"])
        if span and path:
            place = path, span["line_start"], span["column_start"]
        elif level != "warning" and not said["message"].startswith("aborting due to"):
            place = self.path_of(message["target"]["src_path"]) or self.project.path_of(message["manifest_path"]), 1, 1
        else:
            return
        code = (said["code"] or {}).get("code", "")
        yield self.problem(snapshot, place, said["message"], code, "warning" if level == "warning" else "error")

    def _find(self, snapshot: Snapshot, message: Any, name: str) -> str | None:
        """A name counts from the top of the workspace, which is the package's folder or one above it."""
        paths = (self.path_of(folder / name) for folder in Path(message["manifest_path"]).parents)
        return next((path for path in paths if path and snapshot.exists(path)), None)

    def _sources_of(self, snapshot: Snapshot, artifact: Any) -> Iterator[str]:
        """rustc lists them in a `.d` file beside what it makes."""
        if not self.path_of(artifact["manifest_path"]):
            return
        for made in map(Path, artifact["filenames"]):
            own = made.with_name(made.stem.removeprefix("lib") + ".d")
            for listing in [own] if own.exists() else made.parent.glob("build_script*.d"):
                lines = decode(read_bytes(listing, listing.name) or b"").splitlines()
                names = (line[:-1].replace("\\ ", " ") for line in lines if line.endswith(":"))
                yield from filter(None, (self._find(snapshot, artifact, name) for name in names))
        yield from filter(None, [self.path_of(artifact["target"]["src_path"])])


def _read_paths(record: Path) -> list[str]:
    with suppress(OSError, ValueError):
        return list(map(str, json.loads(record.read_text())))
    return []
