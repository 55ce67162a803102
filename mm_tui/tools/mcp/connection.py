"""One connection to an MCP server, from its handshake to its end."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp import Client, ConnectionClosedError, MCPError, types
from msgspec.structs import replace

from mm_tui.config.schema import McpServerConfig
from mm_tui.tools.base import Progress
from mm_tui.tools.mcp.results import plain_content
from mm_tui.tools.mcp.schemas import Json, portable
from mm_tui.tools.mcp.transports import OverHttp, OverStdio
from mm_tui.values.errors import ToolError
from mm_tui.values.messages import ToolSpec
from mm_tui.values.results import Image, ToolResult, failure
from mm_tui.values.version import VERSION
from mm_tui.values.words import encodable, shorten
from mm_tui.workspace.workspace import Workspace

MAX_TOOLS = 200
MAX_SCHEMA_CHARACTERS = 2_000_000
"""Of all its tools together."""
_LONGEST_DESCRIPTION = 2000
_SECONDS_FOR_A_SIGN_OF_LIFE = 5
_GOODBYE_SECONDS = 3

# With no handler, the SDK's tracebacks would go to the terminal that the window draws on.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Connection:
    """It takes one request at a time. Every failure leaves it as a `ToolError`."""

    def __init__(self, name: str, config: McpServerConfig, workspace: Workspace, on_change: Callable[[], None]) -> None:
        """`on_change` hears that the server's tools are no longer as listed."""
        self._name, self._timeout, self._on_change = name, config.timeout, on_change
        self.transport = OverHttp(config) if config.url else OverStdio(config, workspace)
        self._may_be_stuck = False
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._ending = anyio.CancelScope()
        self._life = asyncio.create_task(self._live())

    async def is_usable(self) -> bool:
        if self._life.done() or self._ending.cancel_called or self.transport.has_lost_session:
            return False
        if self._may_be_stuck:
            with suppress(ToolError):  # newer servers have no ping
                await self._ask(Client.list_tools, min(self._timeout, _SECONDS_FOR_A_SIGN_OF_LIFE))
        return not self._may_be_stuck

    @property
    def instructions(self) -> str:
        return shorten(self._client.result().instructions or "", _LONGEST_DESCRIPTION) if self._client.done() else ""

    async def tools(self) -> list[ToolSpec]:
        return await self._ask(self._every_page, self._timeout)

    async def call(self, tool: str, fields: Json, on_progress: Progress) -> ToolResult:
        async def show(progress: float, total: float | None, message: str | None) -> None:
            amount = f"{progress:g}" + (f" of {total:g}" if total else "")
            await on_progress(f"{shorten(message or amount, 300)}\n")

        fields = json.loads(encodable(json.dumps(fields, ensure_ascii=False)))
        result = await self._ask(lambda client: client.call_tool(tool, fields, None, show), self._timeout)
        text = "".join(part.text for part in result.content if isinstance(part, types.TextContent))
        images = (Image(part.mime_type, part.data) for part in result.content if isinstance(part, types.ImageContent))
        return replace(failure(text) if result.is_error else ToolResult(text), images=tuple(images))

    async def close(self) -> None:
        self._ending.cancel()
        if not (await asyncio.wait([self._life], timeout=_GOODBYE_SECONDS))[0]:
            self._life.cancel()
            await asyncio.wait([self._life])

    async def _every_page(self, client: Client) -> list[ToolSpec]:
        tools: dict[str, ToolSpec] = {}
        cursors: list[str | None] = [None]
        size = 0
        while True:
            page = await client.list_tools(cursor=cursors[-1])
            for tool in page.tools:
                tools.setdefault(tool.name, ToolSpec(tool.name, tool.description or tool.name, tool.input_schema))
                size += len(json.dumps(tool.input_schema))
            if len(tools) > MAX_TOOLS or len(cursors) > MAX_TOOLS:
                raise ToolError(f"it has more than the limit of {MAX_TOOLS} tools, or pages of them")
            if size > MAX_SCHEMA_CHARACTERS:
                raise ToolError(f"its schemas are past the limit of {MAX_SCHEMA_CHARACTERS:,} characters")
            if page.next_cursor in cursors:
                return list(tools.values())
            cursors.append(page.next_cursor)

    async def _ask[T](self, question: Callable[[Client], Awaitable[T]], seconds: float) -> T:
        try:
            async with asyncio.timeout(seconds):
                either: list[asyncio.Future[Any]] = [self._client, self._life]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                if self._client.done() and not self._life.done():
                    self._may_be_stuck = True  # and stays so after a time-out or a cancel
                    answer = await question(self._client.result())
                    self._may_be_stuck = False
                    return answer
        except TimeoutError:
            if not self._client.done():
                await self.close()
            remark = self.transport.remark(has_ended=not self._client.done())
            raise ToolError(f"{self._name} did not answer within {seconds:g} s{remark}") from None
        except ConnectionClosedError as error:
            await self.close()
            raise self._failure(self._end() or error, has_ended=True) from None
        except Exception as error:
            self._may_be_stuck = False
            raise self._failure(error, has_ended=False) from None
        raise self._failure(self._end(), has_ended=True)

    def _end(self) -> BaseException | None:
        return None if self._life.cancelled() else self._life.result()

    def _failure(self, error: BaseException | None, *, has_ended: bool) -> ToolError:
        cause = shorten(" ".join(str(error or "it ended").split()) or type(error).__name__, 2000)
        return ToolError(f"{self._name} failed: {cause}{self.transport.remark(has_ended=has_ended)}")

    async def _live(self) -> BaseException | None:
        """Gives what ended it. The SDK's blocks must be left by the task that entered them, so they have their own."""
        with self._ending:
            # The handshake comes first: asked for the stateless revision, many older servers exit or fall silent.
            error = await self._stay_connected("legacy")
            if isinstance(error, MCPError) and not (isinstance(error, ConnectionClosedError) or self._client.done()):
                return await self._stay_connected("auto")
            return error
        return None

    async def _stay_connected(self, mode: str) -> BaseException:
        try:
            async with Client(
                self.transport.open(),
                mode=mode,
                client_info=types.Implementation(name="mm", version=VERSION),
                message_handler=self._on_message,
                middleware=[_read_leniently],
                validate_tool_results=False,  # the tool has run, whatever it promised
            ) as client:
                self._client.set_result(client)
                if (tools := client.server_capabilities.tools) and tools.list_changed:
                    with suppress(RuntimeError, MCPError):  # after a handshake, changes are told unasked
                        async with client.listen(tools_list_changed=True) as changes:
                            async for _ in changes:
                                self._on_change()
                await anyio.sleep_forever()
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            return cause
        return ToolError("it ended")

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_change()


async def _read_leniently(message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
    """The SDK rejects a whole answer for one odd part, so it gets only what mm uses, in a form that is right."""
    answer = await send(message)
    if message.method == "tools/list":
        tools = [
            {
                "name": tool["name"],
                "description": shorten(str(tool.get("description") or tool.get("title") or ""), _LONGEST_DESCRIPTION),
                "inputSchema": portable(tool.get("inputSchema")),
            }
            for tool in answer.get("tools") or ()
            if isinstance(tool, dict) and isinstance(tool.get("name"), str)
        ]
        return answer | {"tools": tools}
    if message.method == "tools/call" and answer.get("resultType") != "input_required":
        return {"resultType": "complete", "content": plain_content(answer), "isError": bool(answer.get("isError"))}
    return answer
