"""One connection to an MCP server. No other module of the agent knows the SDK."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from subprocess import PIPE
from typing import Any, TypeVar

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from mm_tui.config.schema import McpServerConfig
from mm_tui.values.errors import ToolError
from mm_tui.values.messages import ToolSpec
from mm_tui.values.results import ToolResult
from mm_tui.values.version import VERSION
from mm_tui.values.words import shorten
from mm_tui.workspace.pipes import OutputPipe
from mm_tui.workspace.workspace import Workspace

MAX_MESSAGE_BYTES = 20_000_000
MAX_TOOLS = 200
_LAST_WORDS_BYTES = 400
_GOODBYE_SECONDS = 2
T = TypeVar("T")

# With no handler, the SDK's tracebacks would go to the terminal that the window draws on.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Connection:
    """Every failure leaves it as a `ToolError`."""

    def __init__(self, name: str, config: McpServerConfig, workspace: Workspace) -> None:
        self._name, self._config, self._workspace = f"the MCP server {name}", config, workspace
        self._last_words = b""
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._ending = anyio.CancelScope()
        self._life = asyncio.create_task(self._live())

    @property
    def is_open(self) -> bool:
        return not (self._life.done() or self._ending.cancel_called)

    async def tools(self) -> list[ToolSpec]:
        async def every_page(client: Client) -> list[types.Tool]:
            page = await client.list_tools()
            tools = list(page.tools)
            while page.next_cursor and len(tools) <= MAX_TOOLS:
                page = await client.list_tools(cursor=page.next_cursor)
                tools += page.tools
            return tools

        if len(tools := await self._ask(every_page)) > MAX_TOOLS:
            raise ToolError(f"{self._name} has more than the limit of {MAX_TOOLS} tools")
        return [ToolSpec(tool.name, tool.description or tool.name, tool.input_schema) for tool in tools]

    async def call(self, tool: str, fields: dict[str, Any]) -> ToolResult:
        result = await self._ask(lambda client: client.call_tool(tool, fields))
        text = "\n".join(map(_as_text, result.content))
        if not text:
            text = "[no output]" if result.structured_content is None else json.dumps(result.structured_content)
        return ToolResult(f"error: {text}", "failed") if result.is_error else ToolResult(text)

    async def close(self) -> None:
        self._ending.cancel()
        if not (await asyncio.wait([self._life], timeout=_GOODBYE_SECONDS))[0]:
            self._life.cancel()
            await asyncio.wait([self._life])

    async def _ask(self, question: Callable[[Client], Awaitable[T]]) -> T:
        try:
            async with asyncio.timeout(self._config.timeout):
                either: list[asyncio.Future[Any]] = [self._client, self._life]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                if self._client.done():
                    return await question(self._client.result())
        except TimeoutError:
            raise ToolError(f"{self._name} did not answer within {self._config.timeout:g} s") from None
        except Exception as error:
            if isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED:
                raise ToolError(f"{self._name} refused: {error.message}") from None
            await self.close()
            raise self._failure(self._life.result() or error) from None
        raise self._failure(self._life.result())

    def _failure(self, error: BaseException | None) -> ToolError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        said = " ".join(self._last_words.decode(errors="replace").split())
        cause = shorten(str(error or "it ended") or type(error).__name__, 300)
        return ToolError(f"{self._name} failed: {cause}" + (f"; its last words: {said}" if said else ""))

    async def _live(self) -> Exception | None:
        """Gives what ended it. The SDK's blocks must be left by the task that entered them, so they have their own."""
        try:
            with self._ending:
                transport = self._over_http() if self._config.url else self._over_stdio()
                async with Client(transport, client_info=types.Implementation(name="mm", version=VERSION)) as client:
                    self._client.set_result(client)
                    await anyio.sleep_forever()
        except Exception as error:
            return error
        return None

    @asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Any]:
        async with (
            httpx2.AsyncClient(headers=self._expanded(self._config.headers), timeout=None) as http,
            streamable_http_client(self._config.url, http_client=http) as streams,
        ):
            yield streams

    @asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[Any]:
        """In place of the SDK's own, whose child would outlive an mm that is killed."""
        config, children = self._config, self._workspace.children
        if not config.command:
            raise ToolError("it has neither command nor url in the agent file")
        with OutputPipe(self._remember) as stderr:
            process = await children.start(
                [config.command, *config.args],
                self._workspace.project.root,
                self._expanded(config.env),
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
                        pumps.start_soon(self._read, process.stdout, arriving.send)
                        pumps.start_soon(_write, leaving, process.stdin)
                        yield incoming, outgoing
                        pumps.cancel_scope.cancel()
            finally:
                with anyio.CancelScope(shield=True):
                    process.stdin.close()
                    await children.stop(process)

    async def _read(self, stdout: asyncio.StreamReader, deliver: Callable[[SessionMessage], Awaitable[None]]) -> None:
        try:
            async for line in stdout:
                try:
                    message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                except ValueError:  # servers print banners and logs here too
                    await asyncio.sleep(0)
                else:
                    await deliver(SessionMessage(message))
        except ValueError:
            raise ToolError(f"it sent a message past the limit of {MAX_MESSAGE_BYTES:,} bytes") from None
        raise ToolError("it exited")

    def _remember(self, chunk: bytes) -> None:
        self._last_words = (self._last_words + chunk)[-_LAST_WORDS_BYTES:]

    def _expanded(self, values: Mapping[str, str]) -> dict[str, str]:
        """`${NAME}` is that variable, so that no token has to stand in a file. Model keys are not among them."""
        variables = self._workspace.children.environment()
        return {
            key: re.sub(r"\$\{(\w+)\}", lambda named: variables.get(named[1], named[0]), value)
            for key, value in values.items()
        }


async def _write(messages: AsyncIterator[SessionMessage], stdin: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):  # the reader says that it exited
        async for message in messages:
            stdin.write(message.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
            await stdin.drain()


def _as_text(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[{part.name}: {part.uri}]"
    return f"[{part.type} left out: mm passes on only text]"
