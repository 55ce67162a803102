"""Child processes, none of which outlives mm."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

# Remembers the last list of process groups that it was sent, and kills them when its input ends. That happens however
# mm ends, SIGKILL included.
_WARDEN = (
    'trap "" HUP INT TERM; while read -r line; do last=$line; done; for g in $last; do kill -s KILL -- "-$g"; done'
)


class Children:
    """Starts each child in a process group of its own, with an environment that holds no model key."""

    def __init__(self, hidden_variables: frozenset[str] = frozenset()) -> None:
        self.hidden_variables = hidden_variables
        self._groups: set[int] = set()
        self._warden: subprocess.Popen[bytes] | None = None

    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in self.hidden_variables}
        return inherited | dict(extra or {})

    async def start(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None, **streams: Any
    ) -> asyncio.subprocess.Process:
        process = await asyncio.create_subprocess_exec(
            *command, cwd=cwd, env=self.environment(env), start_new_session=True, **streams
        )
        self._groups.add(process.pid)
        self._tell_warden()
        return process

    async def stop(self, process: asyncio.subprocess.Process, grace: float = 0.5) -> None:
        """End the process and all that it started."""
        try:
            if process.returncode is None:
                _signal(process.pid, signal.SIGTERM)
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), grace)
        finally:
            _signal(process.pid, signal.SIGKILL)
            self._groups.discard(process.pid)
            self._tell_warden()
        with suppress(TimeoutError):  # an escaped daemon may hold the pipes open
            await asyncio.wait_for(process.wait(), grace)
        # asyncio has no public way to close pipes that were not read to their end, and complains of them at exit.
        process._transport.close()  # type: ignore[attr-defined]

    def forget_ended(self) -> None:
        """Drop groups that are empty, whose numbers the system may give out again."""
        self._groups = {group for group in self._groups if _signal(group, 0)}
        self._tell_warden()

    def close(self) -> None:
        """End what is still running, such as commands left in the background."""
        if self._warden:
            self.forget_ended()
            self._warden.communicate()
            self._warden = None
            self._groups.clear()

    def _tell_warden(self) -> None:
        if self._warden is None and self._groups:
            self._warden = subprocess.Popen(
                ["/bin/sh", "-c", _WARDEN],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                env={},
                cwd="/",
                start_new_session=True,
            )
        if self._warden and self._warden.stdin:
            with suppress(BrokenPipeError):
                self._warden.stdin.write(" ".join(map(str, self._groups)).encode() + b"\n")


def _signal(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True
