"""Gets verdicts without holding anything up for long. One that is late is delivered with a later result."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from mm_tui.lsp.pool import Pool
from mm_tui.values.changes import ChangeSet, FileChange, Verdict
from mm_tui.values.errors import ToolError
from mm_tui.workspace.text import decode

if TYPE_CHECKING:
    from mm_tui.lsp.checking import Baseline

PATIENCE = 5.0
MAX_FILES_AFTER_A_COMMAND = 30
STILL_RUNNING = Verdict(unchecked=("the check is still running; its outcome comes with a later result",))
Snapshot = dict[str, bytes | None]
T = TypeVar("T")


class Checks:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._running: set[asyncio.Task[Any]] = set()
        self._late: list[tuple[str, ChangeSet, asyncio.Task[Verdict]]] = []

    def start(self, change: ChangeSet) -> "asyncio.Task[Verdict]":
        return self._spawn(self.judge(change))

    async def judge(self, change: ChangeSet) -> Verdict:
        from mm_tui.lsp import checking

        try:
            if not any(map(self._pool.serves, change.paths)):  # spares the look at the disk
                self._pool.entry_for(next(iter(change.paths), ""))
            return await self._alone(lambda inquiry: checking.judge(inquiry, change))
        except ToolError as error:
            return Verdict(unchecked=(str(error),)) if change.paths else Verdict()

    async def before_applying(self, change: ChangeSet) -> Callable[[], "asyncio.Task[Verdict]"]:
        """For a change that can be judged only on disk. Call what this gives once the change is written."""
        from mm_tui.lsp import checking

        try:
            baseline: Baseline = await self._alone(lambda inquiry: checking.baseline(inquiry, change))
        except ToolError as error:
            baseline = checking.Baseline([], {}, [str(error)])

        async def compare() -> Verdict:
            try:
                return await self._alone(lambda inquiry: checking.compare(inquiry, change, baseline))
            except ToolError as error:
                return Verdict(unchecked=(str(error),))

        return lambda: self._spawn(compare())

    async def in_time(self, check: "asyncio.Task[Verdict]", call_id: str, change: ChangeSet) -> Verdict:
        await asyncio.wait([check], timeout=PATIENCE)
        if check.done():
            return check.result()
        self._late.append((call_id, change, check))
        return STILL_RUNNING

    def take_late(self) -> list[tuple[str, ChangeSet, Verdict]]:
        arrived = [late for late in self._late if late[2].done()]
        self._late = [late for late in self._late if late not in arrived]
        return [(call_id, change, check.result()) for call_id, change, check in arrived if not check.cancelled()]

    async def snapshot(self) -> Snapshot | None:
        """The sources before a command, if a server is running that could judge what it does to them."""
        running = any(not server.failure for server in self._pool.servers)
        return await asyncio.to_thread(self._pool.sources.snapshot) if running else None

    async def after_command(self, before: Snapshot, call_id: str) -> Verdict | None:
        after = await asyncio.to_thread(self._pool.sources.snapshot)
        pool = self._pool
        paths = sorted(p for p in before.keys() | after.keys() if before.get(p, False) != after.get(p, False))
        paths = [p for p in paths if pool.serves(p) and pool.is_running(pool.entry_for(p)) and pool.may_read(p)]
        if not paths:
            return None
        if len(paths) > MAX_FILES_AFTER_A_COMMAND or any(
            side.get(p, b"") is None for p in paths for side in (before, after)
        ):
            return Verdict(unchecked=(f"the command changed {len(paths)} source file(s); ask lsp for diagnostics",))

        def text(snapshot: Snapshot, path: str) -> str | None:
            return None if (content := snapshot.get(path)) is None else decode(content)

        change = ChangeSet("the command", tuple(FileChange(p, text(before, p), text(after, p)) for p in paths))
        return await self.in_time(self.start(change), call_id, change)

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _alone(self, question: Callable[[Any], Awaitable[T]]) -> Awaitable[T]:
        from mm_tui.lsp.inquiry import inquire

        return inquire(self._pool, question, exclusive=True)

    def _spawn(self, check: Coroutine[None, None, Verdict]) -> "asyncio.Task[Verdict]":
        task = asyncio.create_task(check)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task
