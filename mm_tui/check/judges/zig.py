"""`zig build` as the judge, since zls does not check calls. Like any Zig build, it covers only code that is used."""

import re

from mm_tui.check.judges.base import Compiler, Unsuitable, complaint
from mm_tui.lsp.client.build_tools import build_tools
from mm_tui.lsp.navigate.problems import Findings
from mm_tui.system.locks import taking_turns
from mm_tui.system.programs import find_program
from mm_tui.values.errors import ServerError
from mm_tui.workspace.snapshot import Snapshot

_ERROR = re.compile(r"^(\S.*?\.(?:zig|zon)):(\d+):(\d+): error: (.*)", re.MULTILINE)


class CompilerJudge(Compiler):
    async def find(self, snapshot: Snapshot, paths: list[str]) -> Findings:
        root = self.unit.root
        if not ((zig := find_program("zig")) and snapshot.exists(self.project.path_of_real(str(root / "build.zig")))):
            raise Unsuitable
        host = self.pool.host_for("zig", root)
        host.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        env = {"ZIG_GLOBAL_CACHE_DIR": str(host.cache / "global"), "ZIG_LOCAL_CACHE_DIR": str(host.cache / "local")}
        env["ZIG_DEBUG_CMD"] = "1"  # Zig first compiles its own build system, which takes a minute longer if optimized
        async with taking_turns(host.cache), build_tools(host, snapshot.differences()) as tools:
            done = await tools.run([zig, "build", "--color", "off", "--prefix", str(tools.scratch)], env)
        findings = Findings({path: [] for path in paths})
        for name, line, column, message in dict.fromkeys(_ERROR.findall(done.stdout)):
            if path := self.path_of(root / name):
                findings.problems.setdefault(path, []).append(
                    self.problem(snapshot, (path, int(line), int(column)), message)
                )
        if done.returncode and not findings.errors:
            raise ServerError(f"zig build failed: {complaint(done.stdout)}")
        return findings
