"""Finds and signals all that a child started. As a script, kills the sessions that its arguments name or mark.

A process group is not enough: `timeout`, a shell with job control and many test runners begin groups of their own.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Set
from contextlib import suppress

MARK = "MM_CHILD"


def still_running(sessions: Set[int]) -> set[int]:
    led = {leader for leader in sessions if _signal_group(leader, 0)}  # unlike a list, this misses no fork
    return led | set(_groups_in(sessions - led).values())


def signal_all(sessions: Set[int], number: int) -> None:
    for leader in sessions:  # first, so that it starts nothing after the others were listed
        _signal_group(leader, number)
    with suppress(OSError):  # with no file handle to spare, there is no list
        for group in _groups_in(sessions).keys() - sessions:
            _signal_group(group, number)


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except ProcessLookupError, PermissionError:
        return False
    return True


def _groups_in(sessions: Set[int]) -> dict[int, int]:
    """Each process group of those sessions, with its session."""
    groups = {}
    for process in _processes() if sessions else ():
        try:
            if (session := os.getsid(process)) in sessions:
                groups[os.getpgid(process)] = session
        except OSError:  # it has ended meanwhile
            continue
    return groups


def _processes() -> list[int]:
    if sys.platform == "linux":
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return [int(word) for word in subprocess.check_output(["/bin/ps", "-A", "-o", "pid="]).split()]


def _marked(marks: Set[bytes]) -> set[int]:
    """The sessions of the processes with one of these in their environment, which only Linux shows."""
    sessions = set()
    for process in _processes() if marks else ():
        with suppress(OSError), open(f"/proc/{process}/environ", "rb") as environment:
            if marks & set(environment.read().split(b"\0")):
                sessions.add(os.getsid(process))
    return sessions


if __name__ == "__main__":
    known = {int(word) for word in sys.argv[1:] if word.isdigit()}
    signal_all(known | _marked({word.encode() for word in sys.argv[1:] if word.startswith(MARK)}), signal.SIGKILL)
