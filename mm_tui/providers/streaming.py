"""One request: reads its events into a draft, and shows the draft as it grows."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from mm_tui.providers import failures
from mm_tui.providers.draft import Draft
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.wire import EventReader, StreamedError
from mm_tui.values.events import Emit

# The usage comes after the stop reason, and only a response that was read to its end leaves a connection to reuse.
_LINGER_SECONDS = 2


async def stream(
    batches: AsyncGenerator[list[str], None], reader: EventReader, draft: Draft, endpoint: Endpoint, emit: Emit
) -> None:
    """Returns only if the server said that the reply is over."""
    last_event, deadline = "", None
    async with aclosing(batches):
        while (batch := await _next(batches, deadline)) is not None:
            for last_event in batch:
                try:
                    reader.read(last_event)
                except StreamedError:
                    raise failures.refused(endpoint, 200, last_event, {}) from None
                except (ValueError, RecursionError):
                    raise failures.nonsense(endpoint, last_event) from None
            for delta in draft.news():
                await emit(delta)
            if draft.stop_reason and deadline is None:
                deadline = asyncio.get_running_loop().time() + _LINGER_SECONDS
    if not draft.stop_reason:
        raise failures.nonsense(endpoint, last_event) if last_event and not draft.begun else failures.cut_off(endpoint)
    for delta in draft.news(last=True):
        await emit(delta)


async def _next(batches: AsyncGenerator[list[str], None], deadline: float | None) -> list[str] | None:
    """With a deadline the reply is already whole, so a server that then stalls or hangs up has done no harm."""
    if deadline is None:
        return await anext(batches, None)
    try:
        async with asyncio.timeout_at(deadline):
            return await anext(batches, None)
    except (TimeoutError, failures.Failure):
        return None
