"""One request: reads its events into a builder, and shows the builder as it grows."""

import asyncio

from mm_tui.providers import failures
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.wire.protocol import Abandoned, StreamedError, Wire
from mm_tui.providers.wire.reply_builder import ReplyBuilder
from mm_tui.values.events import Emit, Notice, TextDelta, ThoughtDelta
lazy from mm_tui.providers.transport import Transport

MAX_CHARACTERS = 8_000_000
MAX_CALLS = 1000
_IDLE_SECONDS = 3600  # keep-alive events hold a connection open, however stuck the model is
# The usage comes after the stop reason, and only a response that was read to its end leaves a connection to reuse.
_LINGER_SECONDS = 2


async def stream(
    transport: Transport, endpoint: Endpoint, wire: Wire, body: bytes, builder: ReplyBuilder, emit: Emit
) -> None:
    """Returns only if the server said that the reply is over."""
    parser, last_event, size = wire.StreamParser(builder), "", 0
    clock, is_lingering = asyncio.get_running_loop().time, False
    last_news: list[TextDelta | ThoughtDelta] = []

    def read(event: str) -> None:
        nonlocal last_event
        last_event = event
        try:
            parser.read(event)
        except StreamedError:
            raise failures.refused(endpoint, 200, event, {}) from None
        except Abandoned as stop:
            raise failures.abandoned(endpoint, str(stop)) from None
        except ValueError, RecursionError:
            raise failures.nonsense(endpoint, event) from None

    async def show() -> None:
        nonlocal size, is_lingering
        if not builder.stop_reason:
            news = builder.news()
            check_size()
            if builder.size > size:
                size = builder.size
                deadline.reschedule(clock() + _IDLE_SECONDS)
            for delta in news:
                await emit(delta)
        elif is_lingering:
            last_news.extend(builder.news())
            check_size()
        else:
            is_lingering = True
            deadline.reschedule(clock() + _LINGER_SECONDS)

    def check_size() -> None:
        if builder.size > MAX_CHARACTERS:
            raise failures.flood(endpoint, f"{MAX_CHARACTERS:,} characters in one reply")
        if len(builder.calls) > MAX_CALLS:
            raise failures.flood(endpoint, f"{MAX_CALLS:,} calls in one reply")

    try:
        async with asyncio.timeout(_IDLE_SECONDS) as deadline:
            await transport.stream(endpoint.url + wire.ROUTE, body, read, show)
    except TimeoutError:
        if not builder.stop_reason:
            raise failures.stalled(endpoint, "only keep-alive events", _IDLE_SECONDS) from None
    except failures.Failure:
        if not builder.stop_reason:  # after it, a server that stalls or hangs up does no harm
            raise
    if not builder.stop_reason:
        raise (
            failures.nonsense(endpoint, last_event) if last_event and not builder.begun else failures.cut_off(endpoint)
        )
    last_news += builder.news(last=True)
    check_size()
    for delta in last_news:
        await emit(delta)
    if builder.stop_reason == "refusal":
        why = failures.excerpt(endpoint, builder.explanation)
        await emit(Notice(f"the model or its provider refused to go on{f' ({why})' if why else ''}", "warning"))
