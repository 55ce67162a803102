"""The tools of MCP servers. Each server starts in the background, and again when it is needed after a crash."""

import asyncio
import re
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mm_tui.config.schema import McpServerConfig
from mm_tui.tools.base import Action, Context, Staged, Tool
from mm_tui.values.errors import ToolError
from mm_tui.values.messages import ToolSpec
from mm_tui.values.results import ToolKind, ToolResult
from mm_tui.values.words import shorten

if TYPE_CHECKING:
    from mm_tui.tools.mcp_connection import Connection

FIRST_WAIT = 10.0
_LONGEST_NAME = 64  # that every provider takes
_LONGEST_DESCRIPTION = 2000


class McpServer:
    def __init__(self, name: str, config: McpServerConfig, context: Context) -> None:
        self.name, self._config, self._context = name, config, context
        self._connection: Connection | None = None
        self.listing = asyncio.create_task(self._list())

    async def _list(self) -> list[ToolSpec]:
        return await (await self._connected()).tools()

    async def _connected(self) -> "Connection":
        if not (self._connection and self._connection.is_open):
            # The SDK takes half a second to load, and typing must not wait for that.
            module = await asyncio.to_thread(import_module, "mm_tui.tools.mcp_connection")
            if self._connection:
                await self._connection.close()
            self._connection = module.Connection(self.name, self._config, self._context.workspace)
        assert self._connection
        return self._connection

    async def call(self, tool: str, fields: dict[str, Any]) -> ToolResult:
        return await (await self._connected()).call(tool, fields)

    async def close(self) -> None:
        self.listing.cancel()
        await asyncio.gather(self.listing, return_exceptions=True)
        if self._connection:
            await self._connection.close()


class McpTool(Tool[Any]):
    arguments = dict

    def __init__(self, context: Context, server: McpServer, offered: ToolSpec, name: str) -> None:
        super().__init__(context)
        self.name, self.description = name, shorten(offered.description, _LONGEST_DESCRIPTION)
        self._server, self._offered = server, offered

    def parameters(self) -> dict[str, Any]:
        schema = {key: value for key, value in self._offered.parameters.items() if key != "$schema"}
        return {"type": "object", "properties": {}} | schema

    def kind(self, arguments: dict[str, Any]) -> ToolKind:
        return "execute"

    def title(self, arguments: dict[str, Any]) -> str:
        return " ".join(f"{key}={value}" for key, value in arguments.items())

    async def prepare(self, arguments: dict[str, Any], staged: Staged) -> Action:
        return Action("execute", lambda progress: self._server.call(self._offered.name, arguments))


class McpServers:
    """Making this starts them."""

    def __init__(self, configs: Mapping[str, McpServerConfig], context: Context) -> None:
        self._context = context
        self._servers = [McpServer(name, config, context) for name, config in configs.items()]
        self._awaited = list(self._servers)
        self._has_waited = False
        self._names: set[str] = set()

    async def arrivals(self, warnings: list[str]) -> list[McpTool]:
        """The tools that are new since the last time. Only the first time waits for servers that are slow."""
        if not self._has_waited:
            await asyncio.wait([server.listing for server in self._servers], timeout=FIRST_WAIT)
        tools = []
        for server in list(self._awaited):
            if server.listing.done():
                self._awaited.remove(server)
                try:
                    tools += [self._tool(server, offered) for offered in server.listing.result()]
                except ToolError as error:
                    warnings.append(f"{error} — its tools are not offered")
            elif not self._has_waited:
                warnings.append(f"the MCP server {server.name} is still starting — its tools join a later turn")
        self._has_waited = True
        return tools

    def _tool(self, server: McpServer, offered: ToolSpec) -> McpTool:
        name = wanted = re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{server.name}__{offered.name}")[:_LONGEST_NAME]
        if name in self._names:
            suffix = f"_{len(self._names)}"
            name = wanted[: _LONGEST_NAME - len(suffix)] + suffix
        self._names.add(name)
        return McpTool(self._context, server, offered, name)

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))
