"""JSON-RPC with a language server, lenient in what it reads."""

import asyncio
import itertools
import json
import re
from collections import deque
from collections.abc import Callable
from typing import Any

import msgspec

from mm_tui.values.errors import ServerError

Json = Any
MAX_MESSAGE_BYTES = 200_000_000
METHOD_NOT_FOUND = -32601
_LENGTH = re.compile(rb"content-length:\s*(\d{1,18})", re.IGNORECASE)


class Refusal(ServerError):
    """The server answered with an error."""

    def __init__(self, message: str, code: object) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    """`on_message` handles the server's notifications and requests; it raises LookupError for an unknown request."""

    def __init__(
        self,
        name: str,
        process: asyncio.subprocess.Process,
        log: deque[str],
        on_message: Callable[[str, Json], Json],
        on_end: Callable[[str], None],
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._name, self._process, self._stdin = name, process, process.stdin
        self._log, self._on_message, self._on_end = log, on_message, on_end
        self._outbox: list[bytes] = []
        self._ids = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Json]] = {}
        self._failure: ServerError | None = None
        self._last_words = ""
        self._draining = asyncio.create_task(self._drain(process.stderr))
        self._reading = asyncio.create_task(self._read(process.stdout))

    async def request(self, method: str, params: Json, timeout: float) -> Json:
        if self._failure:
            raise self._failure
        number = next(self._ids)
        answer = self._pending[number] = asyncio.get_running_loop().create_future()
        self._send({"id": number, "method": method, "params": params})
        try:
            async with asyncio.timeout(timeout):
                reply = await answer
        except TimeoutError:
            raise ServerError(f"{self._name} did not answer {method} within {timeout:g} s") from None
        finally:
            if self._pending.pop(number, None):
                self.notify("$/cancelRequest", {"id": number})
        if isinstance(reply, ServerError):
            raise reply
        if error := reply.get("error"):
            error = error if isinstance(error, dict) else {"message": error}
            without_stack = str(error.get("message")).split("\n    at ")[0]
            raise Refusal(f"{self._name}: {' '.join(without_stack.split())[:600]}", error.get("code"))
        return reply.get("result")

    def notify(self, method: str, params: Json) -> None:
        self._send({"method": method, "params": params})

    def fail(self, error: ServerError) -> None:
        """End every request, now and from now on, with this error."""
        self._failure = self._failure or error
        pending, self._pending = self._pending, {}
        for answer in pending.values():
            if not answer.done():
                answer.set_result(error)

    def close(self) -> None:
        self._flush()
        self._stdin.close()
        self._reading.cancel()
        self._draining.cancel()

    def _send(self, message: dict[str, Json]) -> None:
        if message.get("params", "") is None:
            del message["params"]
        if not self._outbox:  # each write wakes the server, which costs more than the message
            asyncio.get_running_loop().call_soon(self._flush)
        body = msgspec.json.encode({"jsonrpc": "2.0", **message})
        self._outbox.append(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def _flush(self) -> None:
        messages, self._outbox = self._outbox, []
        if not self._stdin.is_closing():
            self._stdin.write(b"".join(messages))

    async def _read(self, stdout: asyncio.StreamReader) -> None:
        try:
            while True:
                if not (header := _LENGTH.search(await stdout.readuntil(b"\r\n\r\n"))):
                    continue  # a banner, say
                if int(header[1]) > MAX_MESSAGE_BYTES:
                    return self._on_end(f"sent a message past the limit of {MAX_MESSAGE_BYTES:,} bytes")
                self._dispatch(_decode(await stdout.readexactly(int(header[1]))))
        except asyncio.IncompleteReadError:
            await asyncio.wait([self._draining, asyncio.ensure_future(self._process.wait())], timeout=0.5)
            code = "" if self._process.returncode is None else f" with code {self._process.returncode}"
            self._on_end(f"exited{code}" + (f": {self._last_words}" if self._last_words else ""))
        except (asyncio.LimitOverrunError, ValueError, TypeError, RecursionError):
            self._on_end("sent something that is not the language server protocol")

    def _dispatch(self, message: dict[str, Json]) -> None:
        if "method" not in message:
            number = message.get("id")
            answer = self._pending.pop(int(float(number)), None) if number is not None else None
            if answer and not answer.done():
                answer.set_result(message)
            return
        try:
            reply = {"result": self._on_message(message["method"], message.get("params") or {})}
        except (LookupError, TypeError, AttributeError):
            reply = {"error": {"code": METHOD_NOT_FOUND, "message": f"{message['method']} is not supported"}}
        if "id" in message:
            self._send({"id": message["id"], **reply})

    async def _drain(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(65536):
            if lines := [line[:500] for line in chunk.decode(errors="replace").splitlines() if line.strip()]:
                self._log.extend(lines)
                self._last_words = " ".join(line.strip() for line in lines[-3:])[:400]


def _decode(body: bytes) -> dict[str, Json]:
    try:
        return msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):  # msgspec refuses half a surrogate pair
        return dict(json.loads(body.decode(errors="replace")))
