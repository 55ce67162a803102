"""The two ways to an MCP server, in the form that the SDK's client takes."""

import asyncio
import json
import os
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from subprocess import PIPE
from typing import Any

import anyio
import httpx2
from mcp import types
from mcp.client.oauth import BrowserAuth, FileOAuthStore
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from mm_tui.config.folders import make_private, state_folder
from mm_tui.config.schema import McpServerConfig
from mm_tui.system.pipes import OutputPipe
from mm_tui.values.errors import ToolError
from mm_tui.values.words import encodable
from mm_tui.workspace.workspace import Workspace

MAX_MESSAGE_BYTES = 20_000_000
_TOO_LONG = f"it sent a message past the limit of {MAX_MESSAGE_BYTES:,} bytes"
_LAST_WORDS_BYTES = 400
_SECONDS_TO_EXIT = 1


class OverStdio:
    """In place of the SDK's own, whose child would outlive an mm that is killed."""

    has_lost_session = False
    sign_in_page = ""

    def __init__(self, config: McpServerConfig, workspace: Workspace) -> None:
        self._config, self._workspace = config, workspace
        self._last_words = b""
        self._has_spoken = False

    def remark(self, *, has_ended: bool) -> str:
        """What is known here about a failure."""
        said = " ".join(self._last_words.decode(errors="replace").split())
        return f"; its last words: {said}" if said and has_ended else ""

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        config, processes = self._config, self._workspace.processes
        if not config.command:
            raise ToolError("it has neither command nor url in the agent file")
        self._last_words = b""
        with OutputPipe(self._remember) as stderr:
            process = await processes.start(
                [config.command, *config.args],
                self._workspace.project.root,
                config.env,
                is_server=True,
                stdin=PIPE,
                stdout=PIPE,
                stderr=stderr.writing,
                limit=MAX_MESSAGE_BYTES,
            )
            assert process.stdin and process.stdout
            arriving, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
            outgoing, leaving = anyio.create_memory_object_stream[SessionMessage]()
            try:
                with arriving, incoming, outgoing, leaving:
                    async with anyio.create_task_group() as pumps:
                        pumps.start_soon(self._read, process.stdout, process.stdin, arriving.send)
                        pumps.start_soon(_write, leaving, process.stdin)
                        yield incoming, outgoing
                        pumps.cancel_scope.cancel()
            finally:
                process.stdin.close()  # the protocol's sign to put its things away
                with anyio.move_on_after(_SECONDS_TO_EXIT * self._has_spoken, shield=True):
                    await process.wait()
                with anyio.CancelScope(shield=True):
                    await processes.stop(process)

    async def _read(
        self,
        stdout: asyncio.StreamReader,
        stdin: asyncio.StreamWriter,
        deliver: Callable[[SessionMessage], Awaitable[None]],
    ) -> None:
        try:
            async for line in stdout:
                if not (message := _message(line)):
                    await asyncio.sleep(0)
                    continue
                self._has_spoken = True
                if isinstance(message, types.JSONRPCRequest):  # or the answers that it does not read would pile up
                    with suppress(ConnectionError):
                        await stdin.drain()
                await deliver(SessionMessage(message))
        except ValueError:
            raise ToolError(_TOO_LONG) from None
        raise ToolError("it exited")

    def _remember(self, chunk: bytes) -> None:
        self._last_words = (self._last_words + chunk)[-_LAST_WORDS_BYTES:]


async def _write(messages: AsyncIterator[SessionMessage], stdin: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):  # the reader says that it exited
        async for message in messages:
            stdin.write(message.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
            await stdin.drain()


def _message(line: bytes) -> types.JSONRPCMessage | None:
    """None for the banners and logs that servers print here too."""
    with suppress(ValueError):
        return types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    decoded = None
    with suppress(ValueError, RecursionError):  # half an emoji, as JavaScript leaves where it cuts a text
        decoded = json.loads(line.decode("utf-8-sig", "replace"))
        whole = encodable(json.dumps(decoded, ensure_ascii=False))
        return types.jsonrpc_message_adapter.validate_json(whole, by_name=False)
    match decoded:
        case {"jsonrpc": _, "id": int(number), **rest} if "method" not in rest:
            error = types.ErrorData(code=types.PARSE_ERROR, message=f"its answer is malformed: {line[:200]!r}")
            return types.JSONRPCError(jsonrpc="2.0", id=int(number), error=error)
    return None


class OverHttp:
    """It watches the responses, since the SDK neither bounds one nor says which status it had."""

    def __init__(self, config: McpServerConfig) -> None:
        self._config = config
        self._status = self.sign_in_page = ""
        self.has_lost_session = False
        """The last request was turned away unread."""

    def remark(self, *, has_ended: bool) -> str:
        return self._status

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        headers = {name: value.strip() for name, value in self._config.headers.items()}
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):  # the client's own error would show the token
                raise ToolError(f"the header {name} holds a line break, or a character that is not ASCII")
        headers["Accept-Encoding"] = "identity"  # so that the bytes that arrive are the bytes that are kept
        auth = None
        if "authorization" not in map(str.lower, headers):
            store = FileOAuthStore(make_private(state_folder() / "oauth"), encryption_key=None)
            auth = BrowserAuth("mm", store=store, open_url=self._open_browser).for_server(self._config.url)
        async with (
            httpx2.AsyncClient(
                headers=headers, auth=auth, timeout=None, event_hooks={"response": [self._watch]}
            ) as http,
            streamable_http_client(self._config.url, http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES) as streams,
        ):
            yield streams

    async def _open_browser(self, url: str) -> None:
        """Without a desktop, Python would start a text browser on the terminal that mm draws on."""
        self.sign_in_page = url
        if sys.platform == "darwin" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    async def _watch(self, response: httpx2.Response) -> None:
        request, status = response.request, response.status_code
        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Bounded(response.stream)
        if (
            request.method == "POST"
            and request.url == self._config.url
            and json.loads(await request.aread()).keys() >= {"id", "method"}
        ):
            hint = "; sign in, or put a valid token under headers" if status == 401 else ""
            self._status = f" (HTTP {status} {response.reason_phrase}){hint}" if response.is_error else ""
            # The protocol says 404; servers that follow the TypeScript examples say 400.
            self.has_lost_session = status in (400, 404) and "mcp-session-id" in request.headers


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                raise ToolError(_TOO_LONG)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
