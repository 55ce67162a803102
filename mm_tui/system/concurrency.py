"""Runs coroutines side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from mm_tui.values.errors import MmError

_AT_ONCE = 8


async def each[T, R](items: Iterable[T], ask: Callable[[T], Awaitable[R]]) -> list[R]:
    """A few at a time, so that no request times out in a server's queue. The first error ends the others."""
    waiting = list(enumerate(items))[::-1]
    results: dict[int, R] = {}

    async def work() -> None:
        while waiting:
            number, item = waiting.pop()
            results[number] = await ask(item)

    workers = [asyncio.create_task(work()) for _ in range(min(_AT_ONCE, len(waiting)))]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    return [results[number] for number in range(len(results))]


async def uninterrupted[T](task: asyncio.Task[T]) -> T:
    """A cancel takes effect only once the task is done."""
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])
        with suppress(MmError):
            task.result()
        raise
    return task.result()
