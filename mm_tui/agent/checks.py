"""Gets verdicts without holding anything up for long. A late one is shown at once, and told with a later result."""

import asyncio
from collections.abc import Coroutine
from copy import replace
from typing import Any

from mm_tui.system import log
from mm_tui.tools.base import Context
from mm_tui.values.changes import ChangeSet, Tests, Verdict
from mm_tui.values.errors import ToolError
from mm_tui.values.events import CallChecked, Emit

PATIENCE = 5.0
MAX_FILES_AFTER_A_COMMAND = 300
STILL_RUNNING = Verdict(unchecked=("the check is still running; its outcome comes with a later result",), pending=True)


class Checks:
    def __init__(self, context: Context) -> None:
        self._context, self._pool = context, context.pool
        self.patience: float | None = PATIENCE
        """None where no later result will come, as in `mm lsp`."""
        self.runs_tests = False
        """Each verdict then has them."""
        self._running: set[asyncio.Task[Any]] = set()
        self._late: list[tuple[str, ChangeSet, Verdict]] = []

    def start(self, change: ChangeSet, tests: Tests | None = None) -> asyncio.Task[Verdict]:
        """`tests` have been run on it already."""

        async def judge() -> Verdict:
            verdict = await self.judge(change)
            return replace(verdict, tests=verdict.tests or tests)

        return self._spawn(judge())

    async def judge(self, change: ChangeSet) -> Verdict:
        """A check that fails must not stop the change."""
        try:
            verdict = await self._context.judge(change)
            return await self.with_tests(verdict, change) if self.runs_tests else verdict
        except ToolError as error:
            return Verdict(unchecked=(str(error),))
        except Exception as error:  # a server's odd answer
            return Verdict(unchecked=(f"the check failed ({log.fault(error)})",))

    async def with_tests(self, verdict: Verdict, change: ChangeSet) -> Verdict:
        try:
            return replace(verdict, tests=await self._context.test(change))
        except ToolError as error:
            return replace(verdict, unchecked=(*verdict.unchecked, f"the tests were not run: {error}"))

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

    async def after_command(self, change: ChangeSet, call_id: str, emit: Emit) -> Verdict | None:
        """None if it has changed no code."""
        pool = self._pool
        settings = [entry.is_setting for entry in pool.entries.values()]
        paths = [path for path in change.paths if pool.serves(path) or any(sets_up(path) for sets_up in settings)]
        if len(paths) > MAX_FILES_AFTER_A_COMMAND:
            return Verdict(unchecked=(f"the command changed {len(paths)} source file(s); ask lsp for diagnostics",))
        if not paths:
            return None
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
