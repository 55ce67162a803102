"""HTTP to a model server or the model hub. No other module knows httpx, and this one is imported on first use."""

import asyncio
import json
import re
import ssl
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from functools import lru_cache
from typing import Any, BinaryIO

lazy import truststore

from mm_tui.providers import failures
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.wire.gathering import Gatherer
from mm_tui.values.version import VERSION

# httpx imports its command line, and click and rich with it, unless that import fails. It takes 30 ms.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402
from httpx_sse import EventSource  # noqa: E402

MAX_EVENT_BYTES = 10_000_000
"""Also for a body that is not streamed."""
MAX_STREAM_BYTES = 250_000_000
_MAX_ERROR_BYTES = 1_000_000
_ANTHROPIC_VERSION = "2026-10-21"
_HEADERS = frozendict(
    {
        "user-agent": f"mm/{VERSION}",
        "content-type": "application/json",
        "accept": "*/*",
        "accept-encoding": "identity",
    }
)
_DOWNLOAD_PIECE = 1 << 20
_QUESTION_SECONDS = 5
_ERROR_SECONDS = 3
# A server on a CPU sends nothing, not even headers, until it has read the prompt.
_SILENCE_SECONDS = 1800
_HOSTED_SILENCE_SECONDS = 600
_HUB_SECONDS = 60

_parsed_url = lru_cache(httpx.URL)


class Transport:
    """One kept-alive connection. Every failure leaves it as a `ModelError`."""

    def __init__(self, endpoint: Endpoint, *, is_hub: bool = False) -> None:
        self._endpoint = endpoint
        silence = _HOSTED_SILENCE_SECONDS if endpoint.preset.hosted else _SILENCE_SECONDS
        self._silence, self._patience = (_HUB_SECONDS, _HUB_SECONDS) if is_hub else (silence, _QUESTION_SECONDS)
        self._credentials = endpoint.credentials()
        if endpoint.preset.protocol == "anthropic":
            self._credentials.setdefault("anthropic-version", _ANTHROPIC_VERSION)
        try:
            self._client = httpx.AsyncClient(
                follow_redirects=is_hub,
                timeout=httpx.Timeout(None, connect=10, read=self._silence),
                limits=httpx.Limits(keepalive_expiry=60),
                # Loading the certificates takes 25 ms, and plain HTTP that follows no redirect never needs them.
                verify=(is_hub or endpoint.url.startswith("https:")) and truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                trust_env=not endpoint.is_loopback,  # what stays on this machine must not go through a proxy
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            cause = f"cannot set up the connection to {endpoint} ({type(error).__name__})"
            raise failures.Failure(cause, "check HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE") from None

    async def aclose(self) -> None:
        await self._client.aclose()

    async def ask(self, url: str, question: object = None, credentials: Mapping[str, str] | None = None) -> Any:
        """The JSON that a GET gives, or a POST of `question`."""
        return (await self.page(url, question, credentials))[0]

    async def page(
        self, url: str, question: object = None, credentials: Mapping[str, str] | None = None
    ) -> tuple[Any, str]:
        """What `ask` gives, and the address of the next page, if any."""
        method, content = ("GET", None) if question is None else ("POST", json.dumps(question).encode())
        headers = credentials or self._credentials
        try:
            async with asyncio.timeout(self._patience), self._open(method, url, content, headers) as response:
                body = await self._body(response)
        except TimeoutError:
            raise failures.unreachable(self._endpoint, f"no answer in {self._patience} s") from None
        try:
            return json.loads(body), response.links.get("next", {}).get("url", "")
        except ValueError, RecursionError:
            raise failures.nonsense(self._endpoint, body) from None

    async def download(self, url: str, file: BinaryIO, size: int, on_progress: Callable[[int], None]) -> None:
        """Goes on from the file's position, and stops once past `size`. Reports how many bytes it holds."""
        headers = self._credentials | {"range": f"bytes={file.tell()}-"}
        async with self._open("GET", url, None, headers) as response:
            if response.status_code != httpx.codes.PARTIAL_CONTENT:
                file.truncate(file.seek(0))
            async for piece in response.aiter_bytes(_DOWNLOAD_PIECE):
                file.write(piece)
                if file.tell() > size:
                    return
                on_progress(file.tell())

    async def stream(
        self, url: str, content: bytes, on_event: Callable[[str], None], on_lull: Callable[[], Awaitable[None]]
    ) -> None:
        """POSTs, and hands over the data of each event. `on_lull` comes when all that has arrived is handed over."""
        async with self._open("POST", url, content, self._credentials) as response:
            if "text/event-stream" not in response.headers.get("content-type", ""):
                on_event(await self._body(response))
                return
            assert isinstance(response.stream, httpx.AsyncByteStream)
            body = response.stream = _Bounded(response.stream, self._endpoint, on_lull)
            response.encoding = "utf-8-sig"  # whatever the header says
            async with aclosing(EventSource(response).aiter_sse()) as events:
                async for event in events:
                    if event.data:
                        body.since_event = 0
                        on_event(event.data)

    async def _body(self, response: httpx.Response) -> str:
        body = bytearray()
        await _read_into(body, response, MAX_EVENT_BYTES)
        if len(body) > MAX_EVENT_BYTES:
            raise failures.flood(self._endpoint, f"{MAX_EVENT_BYTES:,} bytes in one answer")
        return body.decode("utf-8-sig", "replace")

    @asynccontextmanager
    async def _open(
        self, method: str, url: str, content: bytes | None, headers: Mapping[str, str]
    ) -> AsyncIterator[httpx.Response]:
        if self._endpoint.query:
            url += ("&" if "?" in url else "?") + self._endpoint.query
        try:
            # `client.stream` would parse the address and merge defaults anew for each step.
            request = httpx.Request(method, _parsed_url(url), content=content, headers={**_HEADERS, **headers})
            response = await self._client.send(request, stream=True)
            try:
                if re.search("gzip|deflate|br|zstd", response.headers.get("content-encoding", "").lower()):
                    # A few kilobytes would unpack to gigabytes before any limit saw them.
                    raise failures.nonsense(self._endpoint, "compressed data, although mm asked for plain")
                if not response.is_success:
                    body = await _error_body(response)
                    raise failures.refused(self._endpoint, response.status_code, body, response.headers)
                yield response
            finally:
                await response.aclose()
                # Its stream points back at it, which would keep each request's body until the collector runs.
                response.stream = httpx.ByteStream(b"")
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL, UnicodeError) as error:
            raise failures.unreachable(self._endpoint, str(error) or "timed out") from None
        except httpx.TimeoutException:
            raise failures.stalled(self._endpoint, "nothing", self._silence) from None
        except httpx.HTTPError:
            raise failures.cut_off(self._endpoint) from None


class _Bounded(httpx.AsyncByteStream):
    """The events' decoder keeps all that has not yet made an event, so the limits are held beneath it."""

    def __init__(self, body: httpx.AsyncByteStream, endpoint: Endpoint, on_lull: Callable[[], Awaitable[None]]) -> None:
        self.since_event = 0
        self._body, self._endpoint, self._on_lull = body, endpoint, on_lull
        self._gatherer = Gatherer(body)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        total = 0
        async for batch in self._gatherer.batches():
            total, self.since_event = total + len(batch), self.since_event + len(batch)
            if self.since_event > MAX_EVENT_BYTES:
                raise failures.flood(self._endpoint, f"{MAX_EVENT_BYTES:,} bytes without an event")
            if total > MAX_STREAM_BYTES:
                raise failures.flood(self._endpoint, f"{MAX_STREAM_BYTES:,} bytes in one stream")
            yield batch
            await self._on_lull()

    async def aclose(self) -> None:
        try:
            await self._gatherer.aclose()
        finally:
            await self._body.aclose()


async def _error_body(response: httpx.Response) -> str:
    """As much as comes soon. The status says enough without the rest."""
    body = bytearray()
    with suppress(TimeoutError, httpx.HTTPError):
        async with asyncio.timeout(_ERROR_SECONDS):
            await _read_into(body, response, _MAX_ERROR_BYTES)
    return body.decode(errors="replace")


async def _read_into(body: bytearray, response: httpx.Response, limit: int) -> None:
    """Stops once past the limit."""
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > limit:
            return
