"""Gets verdicts without holding anything up for long. A late one is shown at once, and told with a later result."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from mm_tui.system import log
from mm_tui.tools.base import Context
from mm_tui.values.changes import ChangeSet, FileChange, Verdict
from mm_tui.values.content import decode
from mm_tui.values.errors import ToolError
from mm_tui.values.events import CallChecked, Emit

PATIENCE = 5.0
MAX_FILES_AFTER_A_COMMAND = 300
STILL_RUNNING = Verdict(unchecked=("the check is still running; its outcome comes with a later result",), pending=True)
type Contents = dict[str, bytes | None]


class Checks:
    def __init__(self, context: Context) -> None:
        self._context, self._pool = context, context.pool
        self.patience: float | None = PATIENCE
        """None where no later result will come, as in `mm lsp`."""
        self._running: set[asyncio.Task[Any]] = set()
        self._late: list[tuple[str, ChangeSet, Verdict]] = []

    def start(self, change: ChangeSet) -> asyncio.Task[Verdict]:
        return self._spawn(self.judge(change))

    async def judge(self, change: ChangeSet) -> Verdict:
        """A check that fails must not stop the change."""
        try:
            return await self._context.judge(change)
        except ToolError as error:
            return Verdict(unchecked=(str(error),))
        except Exception as error:  # a server's odd answer
            return Verdict(unchecked=(f"the check failed ({log.fault(error)})",))

    async def in_time(self, check: asyncio.Task[Verdict]) -> Verdict:
        """`STILL_RUNNING` if it is slow."""
        await asyncio.wait([check], timeout=self.patience)
        return check.result() if check.done() else STILL_RUNNING

    def deliver_later(self, check: asyncio.Task[Verdict], call_id: str, change: ChangeSet, emit: Emit) -> None:
        """The change has been written by now."""

        async def deliver() -> None:
            verdict = await check
            verdict = await self.judge(change) if verdict.after_applying else verdict
            self._late.append((call_id, change, verdict))
            await emit(CallChecked(call_id, verdict))

        if check.done() and not check.result().after_applying:
            self._late.append((call_id, change, check.result()))
        else:
            self._spawn(deliver())

    def take_late(self, of_call: str | None = None) -> list[tuple[str, ChangeSet, Verdict]]:
        taken = [late for late in self._late if of_call in (None, late[0])]
        self._late = [late for late in self._late if of_call not in (None, late[0])]
        return taken

    async def before_command(self) -> Contents | None:
        """The sources, if a server is running that could judge what the command does to them."""
        is_running = any(not server.failure for server in self._pool.servers)
        return await asyncio.to_thread(self._pool.sources.contents) if is_running else None

    async def after_command(self, before: Contents, call_id: str, title: str, emit: Emit) -> Verdict | None:
        pool = self._pool
        after = await asyncio.to_thread(pool.sources.contents)
        paths = sorted(p for p in before.keys() | after.keys() if before.get(p, False) != after.get(p, False))
        paths = [path for path in paths if pool.may_read(path) and pool.is_read_by_a_running_server(path)]
        if not paths:
            return None
        is_past_the_cache = any(side.get(path, b"") is None for path in paths for side in (before, after))
        if len(paths) > MAX_FILES_AFTER_A_COMMAND or is_past_the_cache:
            return Verdict(unchecked=(f"the command changed {len(paths)} source file(s); ask lsp for diagnostics",))

        def text(contents: Contents, path: str) -> str | None:
            return None if (content := contents.get(path)) is None else decode(content)

        change = ChangeSet(title, tuple(FileChange(path, text(before, path), text(after, path)) for path in paths))
        check = self.start(change)
        if (verdict := await self.in_time(check)) is STILL_RUNNING:
            self.deliver_later(check, call_id, change, emit)
        return verdict

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _spawn[T](self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task
