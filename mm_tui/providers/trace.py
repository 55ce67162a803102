"""Puts each request, and what came of it, in the project as JSON."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from msgspec import to_builtins

from mm_tui.providers.failures import Failure
from mm_tui.values.events import Emit, Notice
from mm_tui.values.messages import Reply
from mm_tui.values.words import encodable, without_keys
from mm_tui.workspace.text import create

_PRIVATE = 0o600
_serials = count(1)


def trace_folder(project: Path) -> Path:
    return project / ".mm" / "traces"


class Tracer:
    def __init__(self, project: Path, key_variables: Iterable[str]) -> None:
        self._project = project
        # As JSON writes them. A prompt or a tool's output may hold any of them.
        self._keys = [json.dumps(os.environ.get(name, "").strip(), ensure_ascii=False)[1:-1] for name in key_variables]
        self._failed = False

    async def request(self, destination: str, body: bytes, emit: Emit) -> str:
        """Gives the name for `outcome`. Names sort by time, and differ between processes in one project."""
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{next(_serials):04}"
        await self._record(f"{name}-request", {"to": destination, "body": json.loads(body)}, emit)
        return name

    async def outcome(self, name: str, outcome: Reply | BaseException, emit: Emit) -> None:
        if isinstance(outcome, Reply):
            await self._record(f"{name}-reply", to_builtins(outcome), emit)
        else:
            error = {"error": str(outcome) or "cancelled", "body": outcome.body if isinstance(outcome, Failure) else ""}
            await self._record(f"{name}-reply", error, emit)

    async def _record(self, name: str, value: object, emit: Emit) -> None:
        if self._failed:
            return
        text = without_keys(encodable(json.dumps(value, ensure_ascii=False, indent=2)), self._keys)
        try:
            _write(self._project, f"{name}.json", text)
        except OSError as error:
            self._failed = True
            remedy = "it must be a folder that you can write to, reached through no link"
            await emit(Notice(f"no trace in {trace_folder(self._project)}: {error.strerror} — {remedy}", "warning"))


def _write(project: Path, name: str, text: str) -> None:
    """The project may have planted links, so each step is opened from the last and follows none."""
    own, traces = trace_folder(project).relative_to(project).parts
    with ExitStack() as opened:
        root = os.open(project, os.O_RDONLY | os.O_DIRECTORY)
        opened.callback(os.close, root)
        own_folder = _enter(own, root, opened)
        with suppress(FileExistsError):
            create(".gitignore", "*\n", _PRIVATE, own_folder)
        create(name, text + "\n", _PRIVATE, _enter(traces, own_folder, opened))


def _enter(name: str, parent: int, opened: ExitStack) -> int:
    with suppress(FileExistsError):
        os.mkdir(name, 0o700, dir_fd=parent)
    folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    opened.callback(os.close, folder)
    return folder
