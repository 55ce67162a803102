"""Child processes, none of which outlives mm."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from mm_tui.system import descendants

# Remembers the last list of sessions that it was sent, and has them killed when its input ends. That happens however
# mm ends, SIGKILL included. It is a shell because a second Python would hold ten times the memory all along.
_WARDEN = 'trap "" HUP INT TERM; while read -r line; do last=$line; done; [ -z "$last" ] || exec "$@" $last'


class _Streams(asyncio.subprocess.SubprocessStreamProtocol):
    """Acts on the exit itself. The pipes cannot tell of it: a child of the process may hold them open."""

    def __init__(self, limit: int, is_server: bool) -> None:
        super().__init__(limit, asyncio.get_running_loop())
        self._is_server, self._pid = is_server, 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._pid = cast(asyncio.SubprocessTransport, transport).get_pid()

    def process_exited(self) -> None:
        super().process_exited()
        if self._is_server:
            _kill_session(self._pid)


def _kill_session(leader: int) -> None:
    descendants.signal_all({leader}, signal.SIGKILL)


class ProcessManager:
    """Starts each child in a session of its own, with an environment that holds no model key."""

    def __init__(self, hidden_variables: frozenset[str] = frozenset()) -> None:
        self.hidden_variables = hidden_variables
        self._sessions: set[int] = set()
        self._starting: set[str] = set()
        self._warden: subprocess.Popen[bytes] | None = None

    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in self.hidden_variables}
        return inherited | dict(extra or {})

    async def start(
        self,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str] | None = None,
        *,
        inherits: bool = True,
        is_server: bool = False,
        limit: int = 1 << 16,
        **streams: Any,
    ) -> asyncio.subprocess.Process:
        """What a server started ends when it does, and so its output ends too. `limit` is the bytes of a line.

        Unless it `inherits` mm's environment, `env` is all that it has.
        """
        loop = asyncio.get_running_loop()
        # The child runs before its number is known. Until then, the warden can find it by a mark in its environment.
        self._starting.add(mark := os.urandom(8).hex())
        try:
            self._tell_warden()
            environment = (self.environment(env) if inherits else dict(env or {})) | {descendants.MARK: mark}
            transport, protocol = await loop.subprocess_exec(
                lambda: _Streams(limit, is_server),
                *command,
                cwd=cwd,
                env=environment,
                start_new_session=True,
                **streams,
            )
        except OSError, ValueError:  # not for a cancel, which may come when the child has children already
            self._starting.discard(mark)
            raise
        self._starting.discard(mark)
        process = asyncio.subprocess.Process(transport, protocol, loop)
        self._sessions.add(process.pid)
        self._tell_warden()
        return process

    async def stop(self, process: asyncio.subprocess.Process, grace: float = 0.5) -> None:
        """End the process and all that it started."""
        try:
            if process.returncode is None:
                descendants.signal_all({process.pid}, signal.SIGTERM)
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), grace)
        finally:
            _kill_session(process.pid)
            self._sessions.discard(process.pid)
            self._tell_warden()
        with suppress(TimeoutError):  # an escaped daemon may hold the pipes open
            await asyncio.wait_for(process.wait(), grace)
        # asyncio has no public way to close pipes that were not read to their end, and complains of them at exit.
        process._transport.close()  # type: ignore[attr-defined]

    def forget_ended(self) -> None:
        """Drop sessions that are empty, whose numbers the system may give out again."""
        with suppress(OSError):
            self._sessions = descendants.still_running(self._sessions)
        self._tell_warden()

    def close(self) -> None:
        """End what is still running, such as commands left in the background."""
        if self._warden:
            self.forget_ended()
            self._warden.communicate()
            self._warden = None
            self._sessions.clear()
            self._starting.clear()

    def _tell_warden(self) -> None:
        if self._warden is None and self._starting:
            self._warden = subprocess.Popen(
                ["/bin/sh", "-c", _WARDEN, "mm-warden", sys.executable, "-I", "-S", descendants.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                env=self.environment(),
                cwd="/",
                start_new_session=True,
            )
        if self._warden and self._warden.stdin:
            with suppress(BrokenPipeError):
                words = *map(str, self._sessions), *(f"{descendants.MARK}={mark}" for mark in self._starting)
                self._warden.stdin.write(" ".join(words).encode() + b"\n")
