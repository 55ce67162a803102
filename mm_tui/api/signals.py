"""How a front end ends on a signal."""

import asyncio
import signal

from mm_tui.values.statuses import status_after

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stoppable:
    """Work that a signal cancels, so that it cleans up after itself."""

    def __init__(self, task: asyncio.Task[int]) -> None:
        self.task, self._first_signal = task, 0

    def stop(self, number: int) -> None:
        """May be called from any thread."""
        self._first_signal = self._first_signal or number
        self.task.get_loop().call_soon_threadsafe(self.task.cancel)

    @property
    def status(self) -> int:
        return status_after(self._first_signal) if self._first_signal and self.task.cancelled() else self.task.result()
