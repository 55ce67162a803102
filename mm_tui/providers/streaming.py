"""One request: reads its events into a draft, and shows the draft as it grows."""

import asyncio

from mm_tui.providers import failures
from mm_tui.providers.draft import Draft
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.wire import Abandoned, StreamedError, Wire
from mm_tui.values.events import Emit, Notice, TextDelta, ThoughtDelta
lazy from mm_tui.providers.transport import Transport

MAX_CHARACTERS = 8_000_000
MAX_CALLS = 1000
_IDLE_SECONDS = 3600  # keep-alive events hold a connection open, however stuck the model is
# The usage comes after the stop reason, and only a response that was read to its end leaves a connection to reuse.
_LINGER_SECONDS = 2


async def stream(transport: Transport, endpoint: Endpoint, wire: Wire, body: bytes, draft: Draft, emit: Emit) -> None:
    """Returns only if the server said that the reply is over."""
    reader, last_event, size = wire.Reader(draft), "", 0
    clock, is_lingering = asyncio.get_running_loop().time, False
    last_news: list[TextDelta | ThoughtDelta] = []

    def read(event: str) -> None:
        nonlocal last_event
        last_event = event
        try:
            reader.read(event)
        except StreamedError:
            raise failures.refused(endpoint, 200, event, {}) from None
        except Abandoned as stop:
            raise failures.abandoned(endpoint, str(stop)) from None
        except ValueError, RecursionError:
            raise failures.nonsense(endpoint, event) from None

    async def show() -> None:
        nonlocal size, is_lingering
        if not draft.stop_reason:
            news = draft.news()
            check_size()
            if draft.size > size:
                size = draft.size
                deadline.reschedule(clock() + _IDLE_SECONDS)
            for delta in news:
                await emit(delta)
        elif is_lingering:
            last_news.extend(draft.news())
            check_size()
        else:
            is_lingering = True
            deadline.reschedule(clock() + _LINGER_SECONDS)

    def check_size() -> None:
        if draft.size > MAX_CHARACTERS:
            raise failures.flood(endpoint, f"{MAX_CHARACTERS:,} characters in one reply")
        if len(draft.calls) > MAX_CALLS:
            raise failures.flood(endpoint, f"{MAX_CALLS:,} calls in one reply")

    try:
        async with asyncio.timeout(_IDLE_SECONDS) as deadline:
            await transport.stream(endpoint.url + wire.ROUTE, body, read, show)
    except TimeoutError:
        if not draft.stop_reason:
            raise failures.stalled(endpoint, "only signs of life", _IDLE_SECONDS) from None
    except failures.Failure:
        if not draft.stop_reason:  # after it, a server that stalls or hangs up does no harm
            raise
    if not draft.stop_reason:
        raise failures.nonsense(endpoint, last_event) if last_event and not draft.begun else failures.cut_off(endpoint)
    last_news += draft.news(last=True)
    check_size()
    for delta in last_news:
        await emit(delta)
    if draft.stop_reason == "refusal":
        why = failures.excerpt(endpoint, draft.explanation)
        await emit(Notice(f"the model or its provider refused to go on{f' ({why})' if why else ''}", "warning"))
