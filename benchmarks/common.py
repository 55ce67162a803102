"""What the benchmarks share: a home of their own, peak memory, and tables."""

import os
import re
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_home():
    """Gives an empty project folder. Nothing of the user's is read or written meanwhile."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="mm-bench-") as home:
        os.environ.update(HOME=home, XDG_STATE_HOME=home, XDG_CONFIG_HOME=home, TERM="xterm-256color")
        os.environ.pop("AGENT_CONFIG", None)
        (project := Path(home).resolve() / "project").mkdir()
        try:
            yield project
        finally:
            os.environ.clear()
            os.environ.update(before)


def peak_mebibytes(pid):
    """Of that process alone, without its language servers. Linux only; 0 once it has ended."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) / 1024 if peak else 0


def wait_for(holds, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.02)
    return found


def print_table(title, columns):
    """`columns` maps each heading to its figures by row."""
    rows = dict.fromkeys(row for figures in columns.values() for row in figures)
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row in rows:
        cells = (figures.get(row) for figures in columns.values())
        print(f"| {row} | {' | '.join('' if c is None else f'{c:.1f}' if c < 10 else f'{c:,.0f}' for c in cells)} |")
    print(end="", flush=True)
