"""One request: reads its events into a draft, and shows the draft as it grows."""

import asyncio
from typing import TYPE_CHECKING

from mm_tui.providers import failures
from mm_tui.providers.draft import Draft
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.wire import StreamedError, Wire
from mm_tui.values.events import Emit

if TYPE_CHECKING:
    from mm_tui.providers.transport import Transport

# The usage comes after the stop reason, and only a response that was read to its end leaves a connection to reuse.
_LINGER_SECONDS = 2


async def stream(transport: "Transport", endpoint: Endpoint, wire: Wire, body: bytes, draft: Draft, emit: Emit) -> None:
    """Returns only if the server said that the reply is over."""
    reader, last_event = wire.Reader(draft), ""

    def read(event: str) -> None:
        nonlocal last_event
        last_event = event
        try:
            reader.read(event)
        except StreamedError:
            raise failures.refused(endpoint, 200, event, {}) from None
        except (ValueError, RecursionError):
            raise failures.nonsense(endpoint, event) from None

    async def show() -> None:
        if not draft.stop_reason:
            for delta in draft.news():
                await emit(delta)
        elif linger.when() is None:
            linger.reschedule(asyncio.get_running_loop().time() + _LINGER_SECONDS)

    try:
        async with asyncio.timeout(None) as linger:
            await transport.stream(endpoint.url + wire.ROUTE, body, read, show)
    except (TimeoutError, failures.Failure):
        if not draft.stop_reason:  # after it, a server that stalls or hangs up does no harm
            raise
    if not draft.stop_reason:
        raise failures.nonsense(endpoint, last_event) if last_event and not draft.begun else failures.cut_off(endpoint)
    for delta in draft.news(last=True):
        await emit(delta)
