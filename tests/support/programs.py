"""The real programs that tests run."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from mm_tui.lsp.client.dialects.rust import is_rustup_stub
from mm_tui.system.processes import ProcessManager
from mm_tui.system.sandbox.sandbox import Sandbox

CHECKOUT = Path(__file__).parents[2]
INSTALLED = CHECKOUT / ".servers"
"""Where `make servers` puts language servers and toolchains."""
MM = str(Path(sys.executable).with_name("mm"))


def require(*programs):
    """A missing program fails the test in CI, and skips it elsewhere."""
    for program in programs:
        if not (found := shutil.which(program)) or (program == "rust-analyzer" and is_rustup_stub(found)):
            lacking(f"{program} is not installed: run make servers")


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_sandbox():
    if problem := _sandbox_problem():
        lacking(f"there is no sandbox: {problem}")


@functools.cache
def _sandbox_problem():
    with tempfile.TemporaryDirectory() as folder:
        return Sandbox(Path(folder), ProcessManager(), Path(folder, "cache")).problem


def run_mm(project, *arguments, stdin="", env=None):
    """A run that needs a model must name one, or mm would look for one on this machine."""
    return subprocess.run(
        [MM, *map(str, arguments)],
        cwd=project,
        input=stdin,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=200,
    )
