"""The tools of MCP servers. Each server starts in the background, and again when it is needed after a crash."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from typing import Any

from msgspec.structs import replace

from mm_tui.config.schema import McpServerConfig
from mm_tui.tools.base import Action, Context, Progress, Tool
from mm_tui.tools.mcp.schemas import field_names, fitting_name
from mm_tui.values.errors import ToolError
from mm_tui.values.messages import ToolSpec
from mm_tui.values.results import ToolKind, ToolResult
from mm_tui.workspace.snapshot import Snapshot
lazy from mm_tui.tools.mcp.connection import Connection

FIRST_WAIT = 10.0
LATER_WAIT = 2.0
_VARIABLE = re.compile(r"(\$?)\$\{(\w+)\}")


def literally(value: str) -> str:
    """For `env` and `headers`: the value, with nothing in it taken for a variable."""
    return _VARIABLE.sub(r"\1$${\2}", value)


class McpServer:
    def __init__(self, name: str, config: McpServerConfig, context: Context) -> None:
        self.name, self.title = name, f"the MCP server {name}"
        self._config, self._workspace = config, context.workspace
        self._connection: Connection | None = None
        self._one_at_a_time = asyncio.Lock()
        self.tools: dict[str, ToolSpec] = {}
        self._is_outdated, self._may_come_up = True, False
        self.listing: asyncio.Task[None] | None = None
        """Until its outcome is taken."""
        self.list_if_outdated()

    def list_if_outdated(self, *, retry: bool = False) -> asyncio.Task[None] | None:
        if self.listing or not (self._is_outdated or (retry and self._may_come_up)):
            return None
        self._is_outdated = self._may_come_up = False
        self.listing = asyncio.create_task(self._list())
        return self.listing

    @property
    def instructions(self) -> str:
        return self._connection.instructions if self._connection and self.tools else ""

    @property
    def sign_in_page(self) -> str:
        return self._connection.transport.sign_in_page if self._connection else ""

    async def call(self, tool: str, fields: dict[str, Any], progress: Progress) -> ToolResult:
        return await self._ask(lambda connection: connection.call(tool, fields, progress))

    async def close(self) -> None:
        if self.listing:
            self.listing.cancel()
            await asyncio.gather(self.listing, return_exceptions=True)
        await self._disconnect()

    async def _list(self) -> None:
        try:
            self.tools = {tool.name: tool for tool in await self._ask(lambda connection: connection.tools())}
        except ToolError:
            self._is_outdated, self._may_come_up = False, bool(self._config.url)  # someone may yet start it
            if not self.tools:
                await self._disconnect()
            raise

    async def _ask[T](self, question: Callable[[Connection], Awaitable[T]]) -> T:
        async with self._one_at_a_time:
            connection = await self._connected()
            try:
                return await question(connection)
            except ToolError:
                if not connection.transport.has_lost_session:
                    raise
            return await question(await self._connected())

    async def _connected(self) -> Connection:
        if self._connection and await self._connection.is_usable():
            return self._connection
        # The SDK takes half a second to load, and typing must not wait for that.
        await asyncio.to_thread(import_module, "mm_tui.tools.mcp.connection")
        await self._disconnect()
        config = self._config
        config = replace(config, env=self._expanded(config.env), headers=self._expanded(config.headers))
        connection = Connection(self.title, config, self._workspace, self._note_change)
        self._connection = connection
        if self.tools:  # it may be another version of the server
            self._note_change()
        return connection

    async def _disconnect(self) -> None:
        if self._connection:
            await self._connection.close()

    def _note_change(self) -> None:
        self._is_outdated = True

    def _expanded(self, values: Mapping[str, str]) -> dict[str, str]:
        """`${NAME}` is that variable, so that no token has to stand in a file. Model keys are not among them."""
        processes = self._workspace.processes
        variables = processes.environment()

        def value_of(named: re.Match[str]) -> str:
            escape, name = named.groups()
            if escape or name in variables:
                return named[0][1:] if escape else variables[name]
            lack = "is a model key; list it under passEnv" if name in processes.hidden_variables else "is not set"
            raise ToolError(f"{self.title} needs the variable {name}, which {lack}")

        return {key: _VARIABLE.sub(value_of, value) for key, value in values.items()}


class McpTool(Tool[Any]):
    arguments = dict

    def __init__(self, context: Context, server: McpServer, offered: ToolSpec, name: str) -> None:
        super().__init__(context)
        self.name, self.description = name, offered.description
        self._server, self._offered = server, offered
        self._field_names = field_names(offered.parameters)

    def parameters(self) -> dict[str, Any]:
        schema, names = self._offered.parameters, self._field_names
        required = {"required": [names[key] for key in schema["required"]]} if "required" in schema else {}
        return schema | {"properties": {names[key]: form for key, form in schema["properties"].items()}} | required

    def kind(self, arguments: dict[str, Any]) -> ToolKind:
        return "execute"

    def title(self, arguments: dict[str, Any]) -> str:
        return " ".join(f"{key}={value}" for key, value in arguments.items())

    async def prepare(self, arguments: dict[str, Any], snapshot: Snapshot) -> Action:
        keys = {name: key for key, name in self._field_names.items()}
        fields = {keys.get(name, name): value for name, value in arguments.items()}
        return Action("execute", lambda progress: self._server.call(self._offered.name, fields, progress))


class McpServers:
    """Making this starts them."""

    def __init__(self, configs: Mapping[str, McpServerConfig], context: Context) -> None:
        self._context = context
        self._servers = [McpServer(name, config, context) for name, config in configs.items()]
        self._has_waited = False
        self._names: dict[tuple[str, str], str] = {}
        self._complaints: dict[str, str] = {}

    async def arrivals(self, warnings: list[str], *, retry: bool) -> list[McpTool]:
        """The tools that were listed since the last time. No server is waited for twice over one listing."""
        listings = [it.list_if_outdated(retry=retry) if self._has_waited else it.listing for it in self._servers]
        if any(listings):
            await asyncio.wait(filter(None, listings), timeout=LATER_WAIT if self._has_waited else FIRST_WAIT)
        tools = []
        for server in self._servers:
            if server.listing and server.listing.done():
                listing, server.listing, complaint = server.listing, None, ""
                try:
                    listing.result()
                    tools += self._tools_of(server)
                except ToolError as error:
                    complaint = str(error) if server.tools else f"{error} — its tools are not offered"
                if complaint and complaint != self._complaints.get(server.name):
                    warnings.append(complaint)
                self._complaints[server.name] = complaint
            elif page := server.sign_in_page:
                if self._complaints.get(server.name) != page:
                    warnings.append(f"{server.title} waits for you to sign in at {page} — its tools join after that")
                self._complaints[server.name] = page
            elif not self._has_waited:
                warnings.append(f"{server.title} is still starting — its tools join a later turn")
        self._has_waited = True
        return tools

    def instructions(self) -> list[str]:
        return [f"What {it.title} says of its tools:\n{it.instructions}" for it in self._servers if it.instructions]

    def withdrawn(self) -> list[str]:
        """The names of the tools that their servers no longer have."""
        offered = {(server.name, tool) for server in self._servers for tool in server.tools}
        return [name for tool, name in self._names.items() if tool not in offered]

    def _tools_of(self, server: McpServer) -> list[McpTool]:
        # Of `a.b` and `a_b`, the second keeps its name.
        for tool in sorted(server.tools, key=lambda tool: (tool != fitting_name(tool, ()), tool)):
            name = fitting_name(f"mcp__{server.name}__{tool}", self._names.values())
            self._names.setdefault((server.name, tool), name)
        return [McpTool(self._context, server, it, self._names[server.name, it.name]) for it in server.tools.values()]

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))
