"""Gets verdicts without holding anything up for long. One that is late is delivered with a later result."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from msgspec.structs import replace

from mm_tui.lsp.pool import Pool
from mm_tui.values.changes import ChangeSet, FileChange, Verdict
from mm_tui.values.content import decode
from mm_tui.values.errors import ToolError
lazy from mm_tui.lsp import checking
lazy from mm_tui.lsp.inquiry import inquire

PATIENCE = 5.0
MAX_FILES_AFTER_A_COMMAND = 30
COMMAND_TITLE = "the command"
STILL_RUNNING = Verdict(unchecked=("the check is still running; its outcome comes with a later result",))
type Snapshot = dict[str, bytes | None]


class Checks:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.patience: float | None = PATIENCE
        """None where no later result will come, as in `mm lsp`."""
        self._running: set[asyncio.Task[Any]] = set()
        self._late: dict[asyncio.Task[Verdict], tuple[str, ChangeSet]] = {}

    def start(self, change: ChangeSet) -> asyncio.Task[Verdict]:
        return self._spawn(self.judge(change))

    async def judge(self, change: ChangeSet) -> Verdict:
        if not change.paths:
            return Verdict()
        return await _verdict_of(self._judge(change), change)

    async def _judge(self, change: ChangeSet) -> Verdict:
        if not any(map(self._pool.serves, change.paths)):
            self._pool.entry_for(change.paths[0])  # raises why not, and spares the look at the disk
        return await self._alone(lambda inquiry: checking.judge(inquiry, change))

    async def before_applying(self, change: ChangeSet) -> Callable[[], asyncio.Task[Verdict]]:
        """For a change that can be judged only on disk. Call what this gives once the change is written."""
        try:
            baseline = await self._alone(lambda inquiry: checking.baseline(inquiry, change))
        except ToolError as error:
            baseline = checking.Baseline([], {}, [str(error)])

        def compare() -> asyncio.Task[Verdict]:
            return self._spawn(_verdict_of(self._alone(lambda it: checking.compare(it, change, baseline)), change))

        return compare

    async def in_time(self, check: asyncio.Task[Verdict]) -> Verdict:
        """`STILL_RUNNING` if it is slow."""
        await asyncio.wait([check], timeout=self.patience)
        return check.result() if check.done() else STILL_RUNNING

    def deliver_later(self, check: asyncio.Task[Verdict], call_id: str, change: ChangeSet) -> None:
        """The change has been written by now."""

        async def outcome() -> Verdict:
            verdict = await check
            return await self.judge(change) if verdict.after_applying else verdict

        has_arrived = check.done() and not check.result().after_applying
        self._late[check if has_arrived else self._spawn(outcome())] = call_id, change

    def take_late(self, of_call: str | None = None) -> list[tuple[str, ChangeSet, Verdict]]:
        arrived = [check for check, (call_id, _) in self._late.items() if check.done() and of_call in (None, call_id)]
        return [(*self._late.pop(check), check.result()) for check in arrived if not check.cancelled()]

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
        is_past_the_cache = any(side.get(path, b"") is None for path in paths for side in (before, after))
        if len(paths) > MAX_FILES_AFTER_A_COMMAND or is_past_the_cache:
            return Verdict(unchecked=(f"the command changed {len(paths)} source file(s); ask lsp for diagnostics",))

        def text(snapshot: Snapshot, path: str) -> str | None:
            return None if (content := snapshot.get(path)) is None else decode(content)

        change = ChangeSet(COMMAND_TITLE, tuple(FileChange(p, text(before, p), text(after, p)) for p in paths))
        check = self.start(change)
        if (verdict := await self.in_time(check)) is STILL_RUNNING:
            self.deliver_later(check, call_id, change)
        return verdict

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _alone[T](self, question: Callable[[Any], Awaitable[T]]) -> Awaitable[T]:
        return inquire(self._pool, question, exclusive=True)

    def _spawn(self, check: Coroutine[None, None, Verdict]) -> asyncio.Task[Verdict]:
        task = asyncio.create_task(check)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task


async def _verdict_of(judging: Awaitable[Verdict], change: ChangeSet) -> Verdict:
    """A check that fails must not stop the change. Errors in the changed files come first."""
    try:
        verdict = await judging
    except ToolError as error:
        return Verdict(unchecked=(str(error),))
    except Exception as error:  # a server's odd answer
        return Verdict(unchecked=(f"the check failed ({type(error).__name__}: {error})",))
    changed = set(change.paths)
    added = sorted(verdict.added, key=lambda error: (error.location.path not in changed, error.location))
    return replace(verdict, added=tuple(added))
