"""Runs coroutines side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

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
