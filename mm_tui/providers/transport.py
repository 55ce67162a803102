"""HTTP to a model server or the model hub. No other module knows httpx, and this one is imported on first use."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any, BinaryIO

from mm_tui.providers import failures
from mm_tui.providers.endpoint import Endpoint
from mm_tui.values.version import VERSION

# httpx imports its command line, and click and rich with it, unless that import fails. It takes 30 ms.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402
from httpx_sse import EventSource  # noqa: E402

_ANTHROPIC_VERSION = "2023-06-01"
_MAX_BODY = 20_000_000
_DOWNLOAD_PIECE = 1 << 20
_QUESTION_SECONDS = 5
# A server on a CPU sends nothing, not even headers, until it has read the prompt.
_SILENCE_SECONDS = 1800
_HOSTED_SILENCE_SECONDS = 600

# Waking for each event of a fast stream costs several times what the event does.
_PAUSE_SECONDS = 0.025
_SHORT_REPLY_EVENTS = 100
_FULL_READ_EVENTS = 100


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
                headers={"user-agent": f"mm/{VERSION}", "content-type": "application/json"},
                follow_redirects=follow_redirects,
                timeout=httpx.Timeout(self._silence, connect=10),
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
        headers = self._credentials | {"range": f"bytes={file.tell()}-", "accept-encoding": "identity"}
        async with self._open("GET", url, None, headers) as response:
            if response.status_code != httpx.codes.PARTIAL_CONTENT:
                file.truncate(file.seek(0))
            async for piece in response.aiter_bytes(_DOWNLOAD_PIECE):
                file.write(piece)
                on_progress(file.tell())

    async def events(self, url: str, content: bytes) -> AsyncGenerator[list[str], None]:
        """The data of each event in the answer to a POST, in batches of all that has arrived. Close it when done."""
        arrived: list[str] = []
        news = asyncio.Event()
        hurried = False

        async def read() -> None:
            nonlocal hurried
            async with self._open("POST", url, content, self._credentials) as response:
                if "text/event-stream" not in response.headers.get("content-type", ""):
                    arrived.append(await _body(response))
                    return
                async with aclosing(EventSource(response).aiter_sse()) as stream:
                    async for event in stream:
                        if hurried:
                            await asyncio.sleep(_PAUSE_SECONDS)
                            hurried = False
                        if event.data:
                            arrived.append(event.data)
                            news.set()

        # This side runs only when the reader waits for the network, which is what makes a batch.
        reader = asyncio.create_task(read())
        reader.add_done_callback(lambda _: news.set())
        total, last_batch = 0, time.monotonic()
        try:
            while arrived or not reader.done():
                await news.wait()
                news.clear()
                batch, now = arrived.copy(), time.monotonic()
                arrived.clear()
                total += len(batch)
                fast = now - last_batch < len(batch) * _PAUSE_SECONDS / 2
                hurried = fast and total > _SHORT_REPLY_EVENTS and len(batch) < _FULL_READ_EVENTS
                last_batch = now
                yield batch
            reader.result()
        finally:
            if reader.cancel() or not reader.cancelled():
                await asyncio.gather(reader, return_exceptions=True)

    @asynccontextmanager
    async def _open(
        self, method: str, url: str, content: bytes | None, headers: Mapping[str, str]
    ) -> AsyncIterator[httpx.Response]:
        try:
            async with self._client.stream(method, url, content=content, headers=headers) as response:
                if not response.is_success:
                    body = await _body(response)
                    raise failures.refused(self._endpoint, response.status_code, body, response.headers)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL) as error:
            raise failures.unreachable(self._endpoint, str(error) or "timed out") from None
        except httpx.TimeoutException:
            cause = f"{self._endpoint} sent nothing for {self._silence // 60} minutes"
            raise failures.Failure(cause, "check that it is not stuck, and try again") from None
        except httpx.HTTPError:
            raise failures.cut_off(self._endpoint) from None


async def _body(response: httpx.Response) -> str:
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > _MAX_BODY:
            break
    return body.decode(errors="replace")
