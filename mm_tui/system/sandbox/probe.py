"""Finds out whether this system has a sandbox, by starting one. Each function blocks."""

import os
import subprocess
import sys
from pathlib import Path

from mm_tui.system.programs import find_program
from mm_tui.system.sandbox import seccomp
from mm_tui.system.sandbox.bubblewrap import AS_ROOT, AS_USER, Bubblewrap, has_mounts_inside
from mm_tui.system.sandbox.policy import Policy
from mm_tui.system.sandbox.view import View
from mm_tui.values.errors import NoSandbox

_SECONDS = 20
_INSTALL = "install it with apt install bubblewrap, or with your system's package manager"
_ALLOW = "allow unprivileged user namespaces, which Ubuntu 24.04 and most containers restrict"
_ONLY_THE_SYSTEM = Policy(readable=(), environment=frozendict(HOME="/tmp"))


def find_bubblewrap(project: Path, cache: Path) -> Bubblewrap:
    """Raises `NoSandbox` with the cause and the fix."""
    if sys.platform != "linux" or not seccomp.is_supported():
        raise NoSandbox("the sandbox needs Linux on x86-64 or ARM64")
    if not (program := find_program("bwrap", outside=project)):
        raise NoSandbox(f"bubblewrap is not installed; {_INSTALL}")
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        (cache / "empty").touch()
    except OSError as error:
        raise NoSandbox(f"the sandbox cannot write to {cache}: {error.strerror}") from None
    for identity in (AS_ROOT, AS_USER) if os.geteuid() == 0 else (AS_USER,):
        bubblewrap = Bubblewrap(program, identity, cache / "empty")
        if not (complaint := _complaint(bubblewrap)):
            return bubblewrap
    if "Unknown option" in complaint:
        raise NoSandbox(f"bubblewrap is too old ({complaint}); install version 0.11 or newer")
    raise NoSandbox(f"the system refuses bubblewrap ({complaint}); {_ALLOW}")


def find_place_for_views(bubblewrap: Bubblewrap, project: Path, cache: Path) -> Path:
    """A folder that can hold upper layers, which one that is itself on an overlay cannot. Raises `NoSandbox`."""
    if has_mounts_inside(project):
        raise NoSandbox("another file system is mounted inside the project; unmount it, or open a folder without it")
    for place in (cache / "views", Path(f"/dev/shm/mm-views-{os.getuid()}")):
        try:
            place.mkdir(mode=0o700, exist_ok=True)
            if place.lstat().st_uid != os.getuid():
                raise PermissionError(0, f"{place} belongs to another user")
            with View(project, place) as view:
                if not (complaint := _complaint(bubblewrap, view)):
                    return place
        except OSError as error:
            complaint = str(error.strerror)
    if "Unknown option" in complaint:
        raise NoSandbox("this bubblewrap has no overlays; install version 0.11 or newer")
    raise NoSandbox(f"the system refuses an overlay on the project ({complaint}); move it to a local disk")


def _complaint(bubblewrap: Bubblewrap, view: View | None = None) -> str:
    """Empty if a program ran."""
    try:
        with bubblewrap.command(_ONLY_THE_SYSTEM, Path("/"), view) as (words, descriptor):
            done = subprocess.run(
                [*words, "/bin/sh", "-c", "echo ran"],
                cwd="/",
                env={},
                pass_fds=[descriptor],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.stdout == b"ran\n":
        return ""
    return " ".join(done.stderr.decode(errors="replace").split())[:200].rstrip(".") or "it ran nothing"
