"""JSON-RPC with a language server, lenient in what it reads."""

import asyncio
import itertools
import json
import re
from collections import deque
from collections.abc import Callable
from typing import Any

import msgspec

from mm_tui.lsp.client.protocol import Json
from mm_tui.system import log
from mm_tui.values.errors import ServerError

MAX_MESSAGE_BYTES = 64_000_000
MAX_UNREAD_REPLY_BYTES = 8_000_000
_METHOD_NOT_FOUND, _INVALID_PARAMS = -32601, -32602
_LENGTH = re.compile(rb"content-length:\s*(\d{1,18})", re.IGNORECASE)
_DECODER = msgspec.json.Decoder(dict[str, Any])


class Refusal(ServerError):
    """The server answered with an error."""

    def __init__(self, message: str, code: object = None, data: Json = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data


class LeftOut(Refusal):
    """The file is in no part of the project that the server checks."""


class UnknownMethod(Exception):
    pass


class Connection:
    """`on_message` handles the server's notifications and requests; it may raise UnknownMethod."""

    def __init__(
        self,
        name: str,
        process: asyncio.subprocess.Process,
        output: deque[str],
        on_message: Callable[[str, Json], Json],
        on_end: Callable[[str], None],
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._name, self._process, self._stdin = name, process, process.stdin
        self._log, self._on_message, self._on_end = output, on_message, on_end
        self._outbox: list[bytes] = []
        self._unread_reply_bytes = 0
        self._ids = itertools.count(1)
        self._pending: dict[float, asyncio.Future[Json]] = {}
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
            if self._pending.pop(number, None) and method not in ("initialize", "shutdown"):  # nothing may follow
                self.notify("$/cancelRequest", {"id": number})
        if isinstance(reply, ServerError):
            raise reply
        if (error := reply.get("error")) is not None:
            error = error if isinstance(error, dict) else {"message": error}
            without_stack = str(error.get("message")).split("\n    at ")[0]
            raise Refusal(
                f"{self._name}: {' '.join(without_stack.split())[:600]}", error.get("code"), error.get("data")
            )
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
        log.trace(self._name, "<-", message)
        body = _encode({"jsonrpc": "2.0", **message})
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
                if self._unread_reply_bytes > MAX_UNREAD_REPLY_BYTES:
                    return self._on_end("keeps asking, and does not read the answers")
        except asyncio.IncompleteReadError:
            await asyncio.wait([self._draining, asyncio.ensure_future(self._process.wait())], timeout=0.5)
            code = "" if self._process.returncode is None else f" with code {self._process.returncode}"
            self._on_end(f"exited{code}" + (f": {self._last_words}" if self._last_words else ""))
        except asyncio.LimitOverrunError, ValueError, RecursionError:
            self._on_end("sent something that is not the language server protocol")

    def _dispatch(self, message: dict[str, Json]) -> None:
        log.trace(self._name, "->", message)
        if "method" not in message:
            number = message.get("id")
            if isinstance(number, str) and re.fullmatch(r"[0-9]{1,18}", number):
                number = int(number)
            answer = self._pending.pop(number, None) if isinstance(number, int | float) else None
            if answer and not answer.done():
                answer.set_result(message)
            return
        try:
            reply = {"result": self._on_message(message["method"], message.get("params") or {})}
        except UnknownMethod:
            reply = {"error": {"code": _METHOD_NOT_FOUND, "message": "mm does not have this method"}}
        except LookupError, TypeError, ValueError, AttributeError:
            reply = {"error": {"code": _INVALID_PARAMS, "message": "mm cannot read these parameters"}}
        if "id" in message:
            self._send({"id": message["id"], **reply})
            is_reading = not self._stdin.transport.get_write_buffer_size()
            self._unread_reply_bytes = 0 if is_reading else self._unread_reply_bytes + len(self._outbox[-1])

    async def _drain(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(65536):
            if lines := [line[:500] for line in chunk.decode(errors="replace").splitlines() if line.strip()]:
                self._log.extend(lines)
                log.trace(self._name, "stderr", lines)
                self._last_words = " ".join(line.strip() for line in lines[-3:])[:400]


def _encode(message: dict[str, Json]) -> bytes:
    try:
        return msgspec.json.encode(message)
    except UnicodeEncodeError:  # a name that is not UTF-8
        return json.dumps(message).encode()


def _decode(body: bytes) -> dict[str, Json]:
    """Raises ValueError for what is no JSON object."""
    try:
        return _DECODER.decode(body)
    except msgspec.DecodeError, UnicodeDecodeError:
        # Servers that count in UTF-16 cut texts in the middle of a character, which could then be written nowhere.
        text = json.dumps(json.loads(body.decode(errors="replace")), ensure_ascii=False)
        message = json.loads(re.sub("[\ud800-\udfff]", "\ufffd", text))
    if not isinstance(message, dict):
        raise ValueError("not an object")
    return message
