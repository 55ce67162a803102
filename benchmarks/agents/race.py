"""Measure terminal coding agents against one scripted model. Linux only.

    PEERS_PREFIX=DIR python race.py [PEER ...] [--out DIR]     measure, print a table
    PEERS_PREFIX=DIR python race.py PEER --play SCRIPTS.json   try a peer in a shell

Peers are entries in peers.toml. Each runs with a scratch HOME and project, a minimal
environment, and a network namespace that has only loopback. RACE_TIMEOUT (seconds, default
300) limits each wait. Wall-clock figures mean something only on an otherwise quiet machine.
"""

import argparse
import ctypes
import json
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles
from string import Template
from typing import Any

import psutil
from scripted_model import Json, Request, ScriptedModel, Scripts, tokens
from terminal import Terminal

READS, SHELLS, STREAM_TOKENS, STREAM_RATE, IDLE_SECONDS = 50, 10, 10_000, 500, 10
# Probes are letters no UI draws by itself, so finding one in the raw output proves it was drawn.
# Each is used once per session: redrawing old text must not pass for a new echo.
FIRST_KEY = "ǂ"
KEYS = {"stream": [*range(0x410, 0x450), *range(0x561, 0x585)], "late_stream": [*range(0x100, 0x164)]}
END = {"stream": "ʘ", "read": "ʬ", "late_stream": "ʭ"}
TIMEOUT = float(os.environ.get("RACE_TIMEOUT", "300"))
# JavaScript because opencode ships that grammar; for Python it tries to download one.
SECTION = """## Step {n}: check the cache

The **loader** reads each `entry` once, and keeps the result until the file changes on disk. When
two callers ask for the same key, the *second* one waits for the first and then uses its answer.

- Keep the list of open files short, and close the oldest one first.
- Report a missing file to the caller with its full path.

```javascript
async function load{n}(path, limit = {n}) {{
  const source = await readFile(path, "utf8");
  return source.split(";").slice(0, limit);
}}
```

| case | result |
| --- | --- |
| hit | the stored value |
| miss | read from disk |

"""


def fill(value: Any, **names: object) -> Any:
    """Substitute $names in every string of a nested value."""
    if isinstance(value, dict):
        return {key: fill(item, **names) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, **names) for item in value]
    return Template(value).safe_substitute(names) if isinstance(value, str) else value


def wait[T](what: str, probe: Callable[[], T | None], timeout: float = TIMEOUT) -> T:
    deadline = time.monotonic() + timeout
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"no {what} within {timeout} s")
        time.sleep(0.05)
    return found


def tree() -> list[psutil.Process]:
    """Every process started from here, daemons included (see `isolate`)."""
    return psutil.Process().children(recursive=True)


def cpu() -> Counter[str]:
    """CPU seconds so far by process name; a finished child counts towards its parent."""
    seconds: Any = Counter({"exited": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])})
    for process in tree():
        with suppress(psutil.Error):
            seconds[process.name()] += sum(process.cpu_times()[:4])
    return Counter(seconds)


def rss_mib() -> float:
    total = 0
    for process in tree():
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 2**20


def idle_cpu_percent() -> float:
    time.sleep(IDLE_SECONDS)  # let start-up work and garbage collection finish
    before = cpu().total()
    time.sleep(IDLE_SECONDS)
    return 100 * (cpu().total() - before) / IDLE_SECONDS


def catch_up(terminal: Terminal, mark: str) -> float | None:
    """Return when `mark` is drawn, or None if the UI goes idle or runs out of time first."""
    deadline = time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        used = cpu().total()
        with suppress(TimeoutError):
            return wait("mark", lambda: terminal.drawn_at(mark), 10)
        if cpu().total() - used < 0.5:
            break
    return None


def stop_tree() -> None:
    while processes := tree():
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(processes, timeout=5)


def spread(name: str, seconds: list[float]) -> Json:
    p95 = quantiles(seconds, n=20, method="inclusive")[-1]
    return {f"{name}_p50_ms": 1000 * median(seconds), f"{name}_p95_ms": 1000 * p95}


class Race:
    """One peer, set up in a scratch folder, with its own model server."""

    def __init__(self, peer: Json, root: Path, out: Path) -> None:
        self.prefix = Path(os.environ["PEERS_PREFIX"]).resolve()
        self.out, self.work, home = out, root / "project", root / "home"
        (out / "requests.jsonl").unlink(missing_ok=True)
        self.model = ScriptedModel({}, log=out / "requests.jsonl")
        self.model.start()
        self.peer = fill(peer, prefix=self.prefix, home=home, work=self.work, url=self.model.url)
        self.env = {
            "HOME": str(home),
            "PATH": f"{self.prefix}/runtime/bin:{os.path.dirname(shutil.which('node') or '/')}:{os.defpath}",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "HTTPS_PROXY": self.model.url.removesuffix("/v1"),  # refuses everything
            "NO_PROXY": "127.0.0.1,localhost",
            "DO_NOT_TRACK": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
        } | self.peer.get("env", {})
        files = {home / name: text for name, text in self.peer.get("files", {}).items()}
        for n in range(READS):
            files[self.work / f"data/{n}.txt"] = f"proof-{n}-read\n" + "a line of plain text\n" * 40
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        home.mkdir(exist_ok=True)
        commit = "git init -q && git add . && git -c user.name=r -c user.email=r@r commit -qm start"
        subprocess.run(commit, shell=True, cwd=self.work, env=self.env, check=True)
        self.model.scripts = self.scripts()

    def scripts(self) -> Scripts:
        def call(tool: str, **names: object) -> Json:
            return {"calls": [fill(self.peer[tool], **names)]}

        answer = tokens("".join(SECTION.format(n=n) for n in range(200)))[:STREAM_TOKENS]
        whole_lines = "".join(answer).rpartition("\n")[0]
        reads = [call("read", path=self.work / f"data/{n}.txt") for n in range(READS)]
        shells = [call("shell", command=f"echo proof-{n}-'ran'") for n in range(SHELLS)]
        return {
            "hello": [{"text": "Done"}],
            "read": [*reads, {"text": f"Done {END['read']}\n"}],
            "shell": [*shells, {"text": "Done"}],
        } | {name: [{"text": f"{whole_lines}\n\nDone {END[name]}\n", "rate": STREAM_RATE}] for name in KEYS}

    def played(self, script: str, since: float) -> list[Request]:
        return [r for r in self.model.requests if r.script == script and r.arrived > since]

    def gaps(self, script: str, since: float, proof: str) -> list[float]:
        """Time from the end of each response to the next request, if every tool really ran."""
        requests = self.played(script, since)
        if len(requests) != len(self.model.scripts[script]):
            raise RuntimeError(f"{script}: {len(requests)} requests reached the model")
        for n, request in enumerate(requests[1:]):
            if f"proof-{n}-{proof}" not in str(request.body["messages"]):
                raise RuntimeError(f"{script}: step {n} gave {request.body['messages'][-1]}")
        return [b.arrived - (a.finished or 0) for a, b in pairwise(requests)]

    def count_tokens(self, text: str) -> int:
        """Count with the o200k_base vocabulary."""
        code = "require('gpt-tokenizer/encoding/o200k_base').encode(fs.readFileSync(0,'utf8')).length"
        cwd = self.prefix / "tokenizer"
        return int(subprocess.check_output(["node", "-p", code], input=text.encode(), cwd=cwd, env=self.env))

    def one_shot(self, script: str) -> tuple[float, float, float]:
        """Run headless; return the start time, wall seconds and CPU seconds."""
        command = fill(self.peer["headless"], prompt=f"play:{script}")
        used, start = cpu().total(), time.monotonic()
        with (self.out / "headless.log").open("w") as log:
            pipes: Json = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            subprocess.run(command, env=self.env, cwd=self.work, timeout=TIMEOUT, check=True, **pipes)
        result = start, time.monotonic() - start, cpu().total() - used
        stop_tree()
        return result

    def headless(self, runs: int) -> Iterator[Json]:
        self.one_shot("hello")  # first-run work (databases, caches) is not measured
        shots = [self.one_shot("hello") for _ in range(runs)]
        hello_cpu = median(used for _, _, used in shots)
        body = self.played("hello", shots[0][0])[0].body
        request = json.dumps([body["messages"], body["tools"]], separators=(",", ":"), ensure_ascii=False)
        yield {
            "first_request_s": median(self.played("hello", t)[0].arrived - t for t, _, _ in shots),
            "one_shot_s": median(wall for _, wall, _ in shots),
            "one_shot_cpu_s": hello_cpu,
            "request_bytes": len(request.encode()),
            "request_tokens": self.count_tokens(request),
            "request_tools": len(body["tools"]),
            "side_requests": len(self.played("side", shots[-1][0])),
        }
        start, _, used = self.one_shot("read")
        yield spread("read_step", self.gaps("read", start, "read"))
        yield {"read_step_cpu_ms": 1000 * (used - hello_cpu) / READS}
        yield spread("shell_step", self.gaps("shell", self.one_shot("shell")[0], "ran"))

    @contextmanager
    def launch(self) -> Iterator[tuple[Terminal, float]]:
        """Start the UI and type until it echoes; give the terminal and the seconds that took."""
        terminal = Terminal(self.peer["tui"], self.env, self.work)

        def echoed() -> float | None:
            if not (drawn := terminal.drawn_at(FIRST_KEY)):
                terminal.type(FIRST_KEY)
            return drawn

        try:
            yield terminal, wait("prompt", echoed, 60) - terminal.started
        finally:
            stop_tree()
            (self.out / "screen.txt").write_text(terminal.screen())

    def submit(self, terminal: Terminal, script: str) -> Request:
        """Send a prompt (leftover probe letters go with it) and wait until the model has it."""
        start = terminal.type(f" play:{script}")
        time.sleep(1)  # an Enter that follows at once would be taken for part of a paste
        terminal.type("\r")
        return wait("request", lambda: self.played(script, start), 60)[0]

    def stream(self, terminal: Terminal, name: str) -> Iterator[Json]:
        before, offset = cpu(), len(terminal.output)
        request = self.submit(terminal, name)
        duration = len(tokens(self.model.scripts[name][0]["text"])) / STREAM_RATE
        sent = {}
        for key in map(chr, KEYS[name]):
            sent[key] = terminal.type(key)
            time.sleep(duration / len(KEYS[name]))
        drawn = catch_up(terminal, END[name])
        time.sleep(2)
        used = cpu()
        used.subtract(before)
        echoes = [echo - at for key, at in sent.items() if (echo := terminal.drawn_at(key))]
        yield spread(f"{name}_echo", echoes) | {
            f"{name}_keys_not_seen": len(sent) - len(echoes),
            f"{name}_cpu_s": used.total(),
            f"{name}_cpu_by_process": {key: round(s, 1) for key, s in used.items() if s > 0.05},
            f"{name}_lag_s": drawn - (request.arrived + duration) if drawn else "not drawn",
            f"{name}_output_kib": (len(terminal.output) - offset) / 1024,
        }
        if not drawn and time.monotonic() - request.arrived > duration + TIMEOUT:
            raise TimeoutError(f"{name}: still drawing after {TIMEOUT} s; its CPU figure is a lower bound")

    def tui(self, runs: int) -> Iterator[Json]:
        launches = []
        for _ in range(runs + 1):
            base = cpu().total()
            with self.launch() as (_, seconds):
                launches.append((seconds, cpu().total() - base))
        walls, cpus = zip(*launches[1:], strict=True)  # first-run work is not measured
        yield {"prompt_s": median(walls), "prompt_cpu_s": median(cpus)}
        with self.launch() as (terminal, _):
            yield {"idle_cpu_percent": idle_cpu_percent(), "idle_rss_mib": rss_mib()}
            yield from self.stream(terminal, "stream")
            yield {"stream_rss_mib": rss_mib()}
            used, start = cpu().total(), time.monotonic()
            self.submit(terminal, "read")
            wait("last read step", lambda: len(self.played("read", start)) > READS)
            catch_up(terminal, END["read"])
            time.sleep(1)
            yield spread("ui_read_step", self.gaps("read", start, "read"))
            yield {"ui_read_step_cpu_ms": 1000 * (cpu().total() - used) / READS}
            yield from self.stream(terminal, "late_stream")  # the same answer, now under a long history
            yield {"late_idle_cpu_percent": idle_cpu_percent(), "late_rss_mib": rss_mib()}

    def measure(self, runs: int, parts: list[str]) -> Json:
        results: Json = {"version": self.peer["version"], "load_average": os.getloadavg()[0]}
        for part in (part for part in parts if self.peer.get(part)):
            try:
                for figures in getattr(self, part)(runs):
                    results |= figures
            except (OSError, RuntimeError, subprocess.SubprocessError) as error:
                results[f"{part}_error"] = str(error)[:300]
            finally:
                stop_tree()
        return results | {"hosts_refused": " ".join(sorted(self.model.refused)) or "none"}


def isolate() -> None:
    """Move into a loopback-only network namespace, and adopt processes that daemonise."""
    if os.environ.get("RACE_ISOLATED") != str(os.getpid()):
        os.environ["RACE_ISOLATED"] = str(os.getpid())
        flags = "-n" if os.geteuid() == 0 else "-rn"
        os.execvp("unshare", ["unshare", flags, sys.executable, *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER


def table(results: dict[str, Json]) -> str:
    def cell(value: object) -> str:
        return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}" if isinstance(value, float) else str(value)

    rows = [["", *results], ["---"] * (len(results) + 1)]
    for key in dict.fromkeys(key for figures in results.values() for key in figures):
        rows.append([key, *(cell(figures.get(key, "-")) for figures in results.values())])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> int:
    peers = tomllib.loads(Path(__file__).with_name("peers.toml").read_text())
    for name, peer in peers.items():
        base = peers[peer["like"]] if "like" in peer else {}
        peers[name] = base | peer | {key: base.get(key, {}) | peer.get(key, {}) for key in ("env", "files")}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peers", nargs="*", default=list(peers), help=" ".join(peers))
    parser.add_argument("--out", type=Path, default=Path("race-results"))
    parser.add_argument("--runs", type=int, default=5, help="launches behind each median")
    parser.add_argument("--only", choices=["headless", "tui"])
    parser.add_argument("--play", type=Path, help="open a shell set up for the peer, with these scripts")
    args = parser.parse_args()
    if "PEERS_PREFIX" not in os.environ:
        parser.error("set PEERS_PREFIX to the folder given to install-peers.sh")
    if unknown := set(args.peers) - set(peers):
        parser.error(f"not in peers.toml: {', '.join(unknown)}")
    isolate()
    results = {}
    for name in args.peers:
        out = args.out.resolve() / name
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="race-") as root:
            race = Race(peers[name], Path(root), out)
            if args.play:
                race.model.scripts |= fill(json.loads(args.play.read_text()), work=race.work)
                launcher = Path(root, "agent")
                launcher.write_text(f'#!/bin/sh\nexec {shlex.join(race.peer["tui"])} "$@"\n')
                launcher.chmod(0o755)
                print("Start the peer with ../agent; leave this shell to finish.")
                subprocess.run(["bash", "--norc"], env=race.env, cwd=race.work, check=False)
                stop_tree()
                return 0
            results[name] = race.measure(args.runs, [args.only] if args.only else ["headless", "tui"])
        (out / "result.json").write_text(json.dumps(results[name], indent=1))
    print(table(results))
    return int(any(key.endswith("_error") for figures in results.values() for key in figures))


if __name__ == "__main__":
    sys.exit(main())
