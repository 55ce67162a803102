"""References and a rename of random symbols of real projects, each as the very first call of a new `mm lsp`.

The judge is the project's own build. A rename is right if the build has no new fault afterwards. References are right
if they name every line of code that this rename had to change; or, where it took overrides along, every such line
that stops building without the symbol. Prints one JSON line for each symbol, then the counts.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from peers import offline_env, write_json
from samples import SAMPLES, Pick, Sample
from wire import Json

_COMMENT = re.compile(r"\s*(//|/?\*|#\s)")


class Trial:
    """One server on its own copy of a project."""

    def __init__(self, server: str, sample: Sample, source: Path, scratch: Path) -> None:
        self._sample, self._source, self._root, self._home = sample, source, scratch / "p", scratch / "home"
        toolchains = {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}
        self._env = offline_env(self._home) | {
            k: os.environ.get(k, str(Path.home() / v)) for k, v in toolchains.items()
        }
        self._env |= {"CARGO_TARGET_DIR": str(scratch / "target"), "AGENT_CONFIG": str(scratch / "agent.yaml")}
        named = {"name": server} | ({"command": "tsc7"} if server == "typescript" else {})
        write_json(scratch / "agent.yaml", {"lsp": {"servers": [named]}})
        self._reset()
        self._faults_before = len(self._faults())

    def _reset(self) -> None:
        """No index of the project is left from an earlier run."""
        for folder in (self._root, self._home / ".local/state", self._home / ".cache/gopls"):
            shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self._source, self._root, copy_function=shutil.copy)
        if units := sorted(self._root.glob("*/*.cc")):
            commands = [{"directory": str(self._root), "file": str(u), "arguments": ["c++", str(u)]} for u in units]
            write_json(self._root / "compile_commands.json", commands)
        self._run("mm", "trust")

    def _run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self._root, env=self._env, capture_output=True, text=True)

    def _faults(self) -> list[str]:
        done = self._run("sh", "-c", self._sample.build)
        return re.findall(r"^.*(?:\berror\b|^FAILED|^ERROR).*", done.stdout + done.stderr, re.MULTILINE)

    def _ask(self, action: str, pick: Pick, *more: str) -> Json:
        self._reset()
        start = time.perf_counter()
        place = ("--path", pick.path, "--line", str(pick.line), "--symbol", pick.name)
        result = json.loads(self._run("mm", "lsp", action, *place, "--json", *more).stdout)
        return {"status": "done", "partial": [], "s": round(time.perf_counter() - start, 1)} | result

    def _missed(self, pick: Pick, rename: Json, listed: set[tuple[str, int]]) -> set[tuple[str, int]]:
        changed = _changed_lines(rename, pick.name) - listed
        if not changed or pick.kind != "method":
            return changed
        # The rename may have taken other methods along, whose uses are not this one's. Take it away and ask the build.
        self._reset()
        lines = (self._root / pick.path).read_text().split("\n")
        lines[pick.line - 1] = re.sub(rf"\b{pick.name}\b", "takenAway", lines[pick.line - 1])
        (self._root / pick.path).write_text("\n".join(lines))
        faults = "\n".join(self._faults())
        return {(path, line) for path, line in changed if re.search(rf"{re.escape(path)}[:(]{line}\b", faults)}

    def run(self, pick: Pick) -> Json:
        references = self._ask("references", pick)
        rename = self._ask("rename", pick, "--new-name", f"{pick.name}Zq", "--apply")
        applied = rename["status"] == "done"
        faults = self._faults() if applied else []
        broke = len(faults) > self._faults_before
        # A test may spell the name in a string, which the answer lists as a mention left for the user.
        compiles = len([fault for fault in faults if not fault.startswith("FAILED")]) <= self._faults_before
        mention_matters = broke and compiles and "mention(s) left" in rename["text"]
        listed = {(place["path"], place["line"]) for place in references.get("data", {}).get("locations", ())}
        missed = sorted(self._missed(pick, rename, listed)) if applied else []
        return {
            "references": _grade(references, wrong=bool(missed)),
            "rename": "a listed mention matters" if mention_matters else _grade(rename, wrong=broke),
            "seconds": [references["s"], rename["s"]],
            "lines": len(listed),
            "missed": missed[:5],
            "faults": faults[-3:] if broke else [],
            "said": [
                line[:300]
                for result in (references, rename)
                for line in result["text"].split("\n")
                if line.startswith(("error:", "partial:", "not checked:")) or "  error: " in line
            ][:6],
        }


def _changed_lines(rename: Json, name: str) -> set[tuple[str, int]]:
    """Those with the name itself: jdtls also renames a field's getter."""
    return {
        (file["path"], number)
        for file in rename["data"]["change"]["files"]
        for number, (old, new) in enumerate(zip(file["before"].split("\n"), file["after"].split("\n"), strict=False), 1)
        if old != new and re.search(rf"\b{name}\b", old) and not _COMMENT.match(old)
    }


def _grade(result: Json, *, wrong: bool) -> str:
    if result["status"] != "done":
        return "refused"
    if result["partial"]:
        return "partial, and short" if wrong else "partial"
    return "WRONG" if wrong else "right"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the folder given to fetch-samples.sh")
    parser.add_argument("--servers", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--names", nargs="+", help="try only these of the symbols picked")
    args = parser.parse_args()
    for server in args.servers:
        sample, rows = SAMPLES[server], []
        source = args.prefix.resolve() / "samples" / sample.folder
        with tempfile.TemporaryDirectory(prefix="first-ask", ignore_cleanup_errors=True) as scratch:
            trial = Trial(server, sample, source, Path(scratch))
            for pick in sample.picks(source, args.count, args.seed):
                if not args.names or pick.name in args.names:
                    rows.append(trial.run(pick))
                    print(json.dumps({"server": server} | vars(pick) | rows[-1]), flush=True)
        for action in ("references", "rename"):
            print(server, action, dict(Counter(row[action] for row in rows)), file=sys.stderr)


if __name__ == "__main__":
    main()
