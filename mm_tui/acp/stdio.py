"""The SDK's transport, on stdin and stdout.

Its own ends the connection at a deeply nested message, has no limit of size, and cannot read from a regular file.
"""

import asyncio
import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from acp import RequestError

from mm_tui.values.words import encodable, printable, shorten

Json = dict[str, Any]
MAX_MESSAGE_BYTES = 50_000_000
_FLUSH_SECONDS = 2


def log(line: str) -> None:
    with suppress(OSError):
        print(printable(line), file=sys.stderr, flush=True)


class Followed(dict[str, Any]):
    """A result, and what to do once it is sent."""

    def __init__(self, result: Json, then: Callable[[], None]) -> None:
        super().__init__(result)
        self.then = then


class Stdio:
    """A thread reads and another writes, so that a client that is slow to listen never holds up a turn."""

    def __init__(self) -> None:
        self.ended = asyncio.Event()
        self.all_answered = asyncio.Event()
        self.all_answered.set()
        self._unanswered = 0
        self._loop = asyncio.get_running_loop()
        self._incoming: asyncio.Queue[bytes] = asyncio.Queue()
        self._outgoing: SimpleQueue[bytes] = SimpleQueue()
        source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        # From here on, nothing that mm or a child prints or reads can touch the protocol.
        os.dup2(2, 1)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=self._read, args=(source,), daemon=True).start()
        self._writer = threading.Thread(target=self._write, args=(sink,), daemon=True)
        self._writer.start()

    async def receive(self) -> Json | None:
        while line := await self._incoming.get():
            if line.isspace():
                continue
            try:
                message = _decoded(line)
            except RequestError as error:
                log(f"[acp] {error}")
                self._post({"jsonrpc": "2.0", "id": None, "error": error.to_error_obj()})
                continue
            if "method" in message:
                log(f"[acp] {shorten(message['method'], 100)}")
                self._count(+("id" in message))
            return message
        self.ended.set()
        return None

    async def send(self, message: Json) -> None:
        self._post(message)
        if "method" not in message:
            self._count(-1)
            if isinstance(result := message.get("result"), Followed):
                result.then()

    async def close(self) -> None:
        self._outgoing.put(b"")
        await asyncio.to_thread(self._writer.join, _FLUSH_SECONDS)

    def _count(self, requests: int) -> None:
        self._unanswered += requests
        (self.all_answered.clear if self._unanswered else self.all_answered.set)()

    def _post(self, message: Json) -> None:
        self._outgoing.put(encodable(json.dumps(message, ensure_ascii=False, separators=(",", ":"))).encode() + b"\n")

    def _read(self, source: IO[bytes]) -> None:
        with suppress(OSError):
            while line := source.readline(MAX_MESSAGE_BYTES + 1):
                self._hand_over(line)
                while line and not line.endswith(b"\n"):  # the rest of a message that is too long
                    line = source.readline(1 << 20)
        self._hand_over(b"")

    def _write(self, sink: IO[bytes]) -> None:
        with suppress(OSError), sink:
            while line := self._outgoing.get():
                sink.write(line)
                if self._outgoing.empty():
                    sink.flush()
        self._hand_over(b"")

    def _hand_over(self, line: bytes) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._incoming.put_nowait, line)


def _decoded(line: bytes) -> Json:
    if len(line) > MAX_MESSAGE_BYTES:
        raise RequestError(-32600, f"a message is past the limit of {MAX_MESSAGE_BYTES:,} bytes")
    try:
        message = json.loads(line)
    except RecursionError:
        raise RequestError(-32700, "a message is nested too deeply") from None
    except ValueError as error:
        raise RequestError(-32700, f"a line is not JSON: {error}") from None
    if not isinstance(message, dict) or not isinstance(message.get("id"), int | str | None):
        raise RequestError(-32600, "a message must be one JSON-RPC object, whose id is a number or a string")
    is_response = "id" in message and ("result" in message or isinstance(message.get("error"), dict))
    if not (isinstance(message["method"], str) if "method" in message else is_response):
        raise RequestError(-32600, "a message needs a method, a result or an error")
    return message
