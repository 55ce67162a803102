"""The real programs that tests run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
INSTALLED = CHECKOUT / ".servers"
"""Where `make servers` puts language servers and toolchains."""
MM = str(Path(sys.executable).with_name("mm"))


def require(*programs):
    """A missing program fails the test in CI, and skips it elsewhere."""
    for program in programs:
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed: run make servers")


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
