"""JSON-RPC on stdin and stdout, for `mm -acp` and `mm mcp`.

The SDKs' own transports have no limit of size, and leave some malformed lines unanswered. One ends the connection at a
deeply nested message and cannot read from a regular file; the other reads in a thread that no signal can stop.
"""

import asyncio
import json
import os
import re
import select
import sys
import threading
from collections import Counter
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from mm_tui.values.errors import UsageError
from mm_tui.values.words import encodable, printable

type Json = dict[str, Any]
PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32602, -32603
MAX_MESSAGE_BYTES = 50_000_000
_LINES_READ_AHEAD = 4
_FLUSH_SECONDS = 2
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")


def log(line: str) -> None:
    """A client need not read stderr, so what does not fit into a full pipe is dropped."""
    content = printable(line).encode() + b"\n"
    with suppress(OSError):
        while sys.stderr and content and select.select([], [2], [], 0)[1]:
            content = content[os.write(2, content[: select.PIPE_BUF]) :]


class _Malformed(Exception):
    """Its arguments are a code, a message and, if there is one, the id of the request."""


class Stdio:
    """A thread reads and another writes, so that a client that is slow to listen never holds up the work."""

    def __init__(self, protocol: str) -> None:
        if not (sys.stdin and sys.stdout):
            raise UsageError(f"mm speaks {protocol.upper()} on stdin and stdout, and one of them is closed")
        self._protocol = protocol
        self.ended = asyncio.Event()
        self._unanswered: Counter[object] = Counter()
        self._all_answered = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._incoming: asyncio.Queue[bytes] = asyncio.Queue()
        self._room = threading.Semaphore(_LINES_READ_AHEAD)
        self._outgoing: SimpleQueue[bytes] = SimpleQueue()
        source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        for stream in (source, sink):  # otherwise a pause would read as the end
            os.set_blocking(stream.fileno(), True)
        # From here on, nothing that mm or a child prints or reads can touch the protocol.
        with open(os.devnull, "r+") as nothing:
            os.dup2(nothing.fileno(), 0)
            os.dup2(2 if sys.stderr else nothing.fileno(), 1)
        threading.Thread(target=self._read, args=(source,), daemon=True).start()
        self._writer = threading.Thread(target=self._write, args=(sink,), daemon=True)
        self._writer.start()

    async def receive(self) -> Json | None:
        """None once the client has hung up. What is no message is answered here."""
        while line := await self._incoming.get():
            self._room.release()
            if line.isspace():
                continue
            try:
                message = _decoded(line)
            except _Malformed as error:
                self._post(self.refusal(*error.args))
                continue
            if "method" in message and "id" in message:
                self._unanswered[message["id"]] += 1
            return message
        self.ended.set()
        return None

    async def send(self, message: Json) -> None:
        self._post(message)
        if "method" not in message:
            self.settle(message["id"])

    def refusal(self, code: int, reason: str, request_id: object = None) -> Json:
        log(f"[{self._protocol}] {reason}")
        return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": reason}}

    def settle(self, request_id: object) -> None:
        """The request needs no answer any more."""
        self._unanswered[request_id] -= 1
        if self._unanswered[request_id] <= 0:
            del self._unanswered[request_id]
        if not self._unanswered:
            self._all_answered.set()

    async def last_answers(self, seconds: float) -> None:
        """A script may close stdin right behind its last request."""
        if self._unanswered and self._writer.is_alive():
            self._all_answered.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._all_answered.wait(), seconds)

    async def close(self) -> None:
        self._outgoing.put(b"")
        await asyncio.to_thread(self._writer.join, _FLUSH_SECONDS)

    def _post(self, message: Json) -> None:
        self._outgoing.put(_encoded(message) + b"\n")

    def _read(self, source: IO[bytes]) -> None:
        with suppress(OSError):
            while self._room.acquire() and (line := source.readline(MAX_MESSAGE_BYTES + 1)):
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
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._all_answered.set)

    def _hand_over(self, line: bytes) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._incoming.put_nowait, line)


def _encoded(value: object) -> bytes:
    return encodable(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()


def _decoded(line: bytes) -> Json:
    if len(line) > MAX_MESSAGE_BYTES:
        raise _Malformed(INVALID_REQUEST, f"a message is past the limit of {MAX_MESSAGE_BYTES:,} bytes")
    try:
        message = json.loads(line.decode("utf-8-sig"))
        if _SURROGATE.search(line):  # half an emoji, which the SDKs cannot take
            message = json.loads(_encoded(message))
    except RecursionError:
        raise _Malformed(PARSE_ERROR, "a message is nested too deeply") from None
    except ValueError as error:
        raise _Malformed(PARSE_ERROR, f"a line is not JSON: {error}") from None
    if not isinstance(message, dict) or type(message.get("id")) not in (int, str, type(None)):
        raise _Malformed(INVALID_REQUEST, "a message must be one JSON-RPC object, whose id is an integer or a string")
    is_response = "id" in message and ("result" in message or isinstance(message.get("error"), dict))
    if not (isinstance(message["method"], str) if "method" in message else is_response):
        request_id = None if "error" in message else message.get("id")  # a response has an id of mm's own
        raise _Malformed(INVALID_REQUEST, "a message needs a method, a result or an error", request_id)
    return message
