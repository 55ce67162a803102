"""HTTP to a model server or the model hub. No other module knows httpx, and this one is imported on first use."""

import asyncio
import json
import sys
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import lru_cache
from typing import Any, BinaryIO

from mm_tui.providers import failures
from mm_tui.providers.endpoint import Endpoint
from mm_tui.values.version import VERSION

# httpx imports its command line, and click and rich with it, unless that import fails. It takes 30 ms.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402
from httpx_sse import EventSource  # noqa: E402

_ANTHROPIC_VERSION = "2023-06-01"
_HEADERS = {"user-agent": f"mm/{VERSION}", "content-type": "application/json", "accept": "*/*"}
_MAX_BODY = 20_000_000
_DOWNLOAD_PIECE = 1 << 20
_QUESTION_SECONDS = 5
# A server on a CPU sends nothing, not even headers, until it has read the prompt.
_SILENCE_SECONDS = 1800
_HOSTED_SILENCE_SECONDS = 600

# Waking for each event of a fast stream costs several times what the event does.
_PAUSE_SECONDS = 0.03
_SHORT_REPLY_PIECES = 100
_FULL_READ_PIECES = 100  # a read that takes this many gains nothing from a pause
_SAMPLE_PIECES = 20

_parsed_url = lru_cache(httpx.URL)


class Transport:
    """One kept-alive connection. Every failure leaves it as a `ModelError`."""

    def __init__(self, endpoint: Endpoint, *, follow_redirects: bool = False) -> None:
        self._endpoint = endpoint
        self._silence = _HOSTED_SILENCE_SECONDS if endpoint.preset.hosted else _SILENCE_SECONDS
        key = endpoint.key()
        if endpoint.preset.protocol == "anthropic":
            self._credentials = {"anthropic-version": _ANTHROPIC_VERSION} | ({"x-api-key": key} if key else {})
        else:
            self._credentials = {"authorization": f"Bearer {key}"} if key else {}
        try:
            self._client = httpx.AsyncClient(
                follow_redirects=follow_redirects,
                timeout=httpx.Timeout(None, connect=10, read=self._silence),
                limits=httpx.Limits(keepalive_expiry=60),
                # Loading the certificates takes 25 ms, and plain HTTP that follows no redirect never needs them.
                verify=follow_redirects or endpoint.url.startswith("https:"),
                trust_env=not endpoint.is_loopback,  # what stays on this machine must not go through a proxy
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            cause = f"cannot set up the connection to {endpoint} ({type(error).__name__})"
            raise failures.Failure(cause, "check HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE") from None

    async def aclose(self) -> None:
        await self._client.aclose()

    async def ask(self, url: str, question: object = None, credentials: Mapping[str, str] | None = None) -> Any:
        """The JSON that a GET gives, or a POST of `question`."""
        method, content = ("GET", None) if question is None else ("POST", json.dumps(question).encode())
        headers = credentials or self._credentials
        try:
            async with asyncio.timeout(_QUESTION_SECONDS), self._open(method, url, content, headers) as response:
                body = await _body(response)
        except TimeoutError:
            raise failures.unreachable(self._endpoint, f"no answer in {_QUESTION_SECONDS} s") from None
        try:
            return json.loads(body)
        except (ValueError, RecursionError):
            raise failures.nonsense(self._endpoint, body) from None

    async def download(self, url: str, file: BinaryIO, on_progress: Callable[[int], None]) -> None:
        """Goes on from the file's position. Reports how many bytes it holds."""
        headers = self._credentials | {"range": f"bytes={file.tell()}-"}
        async with self._open("GET", url, None, headers) as response:
            if response.status_code != httpx.codes.PARTIAL_CONTENT:
                file.truncate(file.seek(0))
            async for piece in response.aiter_bytes(_DOWNLOAD_PIECE):
                file.write(piece)
                on_progress(file.tell())

    async def stream(
        self, url: str, content: bytes, on_event: Callable[[str], None], on_lull: Callable[[], Awaitable[None]]
    ) -> None:
        """POSTs, and hands over the data of each event. `on_lull` comes when all that has arrived is handed over."""
        async with self._open("POST", url, content, self._credentials) as response:
            if "text/event-stream" not in response.headers.get("content-type", ""):
                on_event(await _body(response))
                return
            assert isinstance(response.stream, httpx.AsyncByteStream)
            response.stream = _Gathered(response.stream, on_lull)
            async with aclosing(EventSource(response).aiter_sse()) as events:
                async for event in events:
                    if event.data:
                        on_event(event.data)

    @asynccontextmanager
    async def _open(
        self, method: str, url: str, content: bytes | None, headers: Mapping[str, str]
    ) -> AsyncIterator[httpx.Response]:
        try:
            # `client.stream` would parse the address and merge defaults anew for each step.
            request = httpx.Request(method, _parsed_url(url), content=content, headers={**_HEADERS, **headers})
            response = await self._client.send(request, stream=True)
            try:
                if not response.is_success:
                    body = await _body(response)
                    raise failures.refused(self._endpoint, response.status_code, body, response.headers)
                yield response
            finally:
                await response.aclose()
                # Its stream points back at it, which would keep each request's body until the collector runs.
                response.stream = httpx.ByteStream(b"")
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL) as error:
            raise failures.unreachable(self._endpoint, str(error) or "timed out") from None
        except httpx.TimeoutException:
            cause = f"{self._endpoint} sent nothing for {self._silence // 60} minutes"
            raise failures.Failure(cause, "check that it is not stuck, and try again") from None
        except httpx.HTTPError:
            raise failures.cut_off(self._endpoint) from None


class _Gathered(httpx.AsyncByteStream):
    """A body in as few pieces as possible, so that the layers above run once for many events."""

    def __init__(self, body: httpx.AsyncByteStream, on_lull: Callable[[], Awaitable[None]]) -> None:
        self._body, self._on_lull = body, on_lull
        self._pieces: list[bytes] = []
        self._news = asyncio.Event()
        self._should_pause = False
        self._reader = asyncio.create_task(self._read())

    async def _read(self) -> None:
        try:
            async for piece in self._body:
                if self._should_pause:
                    await asyncio.sleep(_PAUSE_SECONDS)
                    self._should_pause = False
                self._pieces.append(piece)
                self._news.set()
        finally:
            self._news.set()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Runs only when the reader waits for the network, and so finds all that one read has brought."""
        total, arrivals = 0, deque[float](maxlen=_SAMPLE_PIECES)
        while self._pieces or not self._reader.done():
            await self._news.wait()
            self._news.clear()
            if pieces := self._pieces:
                self._pieces, now = [], time.monotonic()
                total += len(pieces)
                arrivals.extend([now] * len(pieces))
                is_fast = now - arrivals[0] < _SAMPLE_PIECES * _PAUSE_SECONDS / 2
                self._should_pause = is_fast and total > _SHORT_REPLY_PIECES and len(pieces) < _FULL_READ_PIECES
                yield b"".join(pieces)
                await self._on_lull()
        self._reader.result()

    async def aclose(self) -> None:
        try:
            if self._reader.cancel():
                await asyncio.wait([self._reader])
            if not self._reader.cancelled():
                self._reader.exception()  # or asyncio logs it as unheard, when the reply failed for another reason
        finally:
            await self._body.aclose()


async def _body(response: httpx.Response) -> str:
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > _MAX_BODY:
            break
    return body.decode(errors="replace")
