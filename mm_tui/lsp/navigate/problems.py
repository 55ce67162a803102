"""The errors and warnings of many files, and why some of them could not be had."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from mm_tui.lsp.client.connection import LeftOut, Refusal
from mm_tui.lsp.client.diagnostics import diagnostics_of, located
from mm_tui.lsp.client.server import Server
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.doubts import raise_if_restarted
from mm_tui.system.concurrency import each
from mm_tui.values.code import Diagnostic
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.paths import is_outside

_BATCH = 100
_WORTH_ASKING_FOR_ALL = 20  # files


@dataclass
class Findings:
    """Each file that was asked about stands in one of the three tables."""

    problems: dict[str, list[Diagnostic]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """The files that the project does not have checked, and why."""
    failed: dict[str, str] = field(default_factory=dict)
    """The files that should have been checked, and why they were not."""
    doubts: list[str] = field(default_factory=list)
    """Why the problems may not be all."""

    @property
    def errors(self) -> list[Diagnostic]:
        return [problem for problems in self.problems.values() for problem in problems if problem.severity == "error"]


async def diagnose(analysis: Analysis, paths: list[str]) -> Findings:
    findings, by_root = Findings(), defaultdict(list)
    for path in paths:
        try:
            entry = analysis.pool.entry_for(path)
            if is_outside(path) and not analysis.project.file(path).is_relative_to(analysis.pool.sources.index.top):
                raise Refusal(f"{path} lies outside the project")  # where some servers call everything clean
            by_root[entry.name, analysis.pool.root_for(entry, path)].append(path)
        except ServerError as error:
            findings.failed[path] = str(error)
    for own in by_root.values():
        try:
            await _diagnose(analysis, await analysis.server(min(own, key=len)), own, findings)
        except ServerError as error:  # one timeout is enough to wait for
            raise_if_restarted(error)
            settled = findings.problems.keys() | findings.left_out.keys()
            findings.failed |= {path: str(error) for path in own if path not in settled}
    return findings


async def leave_out_strays(analysis: Analysis, findings: Findings) -> None:
    """Drops the problems of files that no tsconfig covers, in a project that has one."""
    for path in [path for path, problems in findings.problems.items() if problems]:
        entry = analysis.pool.entry_for(path)
        if "tsconfig.json" in entry.root_markers and (analysis.pool.root_for(entry, path) / "tsconfig.json").is_file():
            server = await analysis.server(path)
            with suppress(Refusal):
                if not await server.dialect.is_in_build(server, path):
                    del findings.problems[path]
                    findings.left_out[path] = "the project's tsconfig leaves it out"


async def _diagnose(analysis: Analysis, server: Server, paths: list[str], findings: Findings) -> None:
    everything = await server.dialect.all_diagnostics(server) if len(paths) >= _WORTH_ASKING_FOR_ALL else None
    listing = analysis.files.listing
    ignored = {*listing.ignored, *listing.tracked_but_ignored} if listing else set()

    async def check(path: str) -> None:
        try:
            await analysis.server(path)
            if everything is None or path in ignored:
                items = await diagnostics_of(server, path)
            else:
                items = everything.get(path, [])
            if not items and server.leaves_out(path):
                raise LeftOut(f"{server.name} is set up to leave it out")
            findings.problems[path] = located(analysis.source(path), items) if items else []
        except LeftOut as reason:
            findings.left_out[path] = str(reason)
        except ToolError as error:
            if isinstance(error, ServerError) and not isinstance(error, Refusal):
                raise
            findings.failed[path] = f"{path}: {error}"

    for start in range(0, len(paths), _BATCH):
        await each(paths[start : start + _BATCH], check)
        if start:
            server.documents.close_surplus()
    if server.entry.blind_spot:
        findings.doubts.append(server.entry.blind_spot)
