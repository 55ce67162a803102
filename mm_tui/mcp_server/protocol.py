"""The one tool, in the terms of the MCP SDK."""

import asyncio
import sys
from typing import Any

from mcp import stdio_server, types
from mcp.server import Server

from mm_tui.api.agent import Agent
from mm_tui.api.lsp_service import ask_service
from mm_tui.values.errors import UsageError
from mm_tui.values.results import failure
from mm_tui.values.version import VERSION

MAX_MESSAGE_BYTES = 10_000_000
_DESCRIPTION = """\
Ask the language server about code ({extensions}). Surer than a text search: it follows imports, scopes and types.
Point at a symbol by name (greet, Circle.area); path and line are needed only to choose among several.
symbols: a file's outline (path) or a search of the project (symbol). diagnostics: a file, a folder or the project.
rename: symbol to new_name. move: path to new_name, mending imports. code_actions: path and line, then pick a number.
A change is only previewed unless apply is true. Lines with "partial:" or "not checked:" say what is in doubt."""


class _Pipes:
    """Stdio on the event loop. The SDK's own reads in a thread, which no signal can stop."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader = reader

    def __aiter__(self) -> "_Pipes":
        return self

    async def __anext__(self) -> str:
        return (await anext(self._reader)).decode(errors="replace")

    async def write(self, text: str) -> None:
        sys.stdout.buffer.write(text.encode())

    async def flush(self) -> None:
        sys.stdout.buffer.flush()


async def speak(agent: Agent) -> None:
    """Until the client closes stdin."""

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        if not (tool := agent.parts.tools.get("lsp")):
            return types.ListToolsResult(tools=[])
        description = _DESCRIPTION.format(extensions=" ".join(agent.parts.pool.entries))
        return types.ListToolsResult(
            tools=[types.Tool(name=tool.name, description=description, input_schema=tool.parameters())]
        )

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name == "lsp":
            result = await ask_service(agent, params.arguments or {}, for_a_person=False)
        else:
            result = failure(f"there is no tool named {params.name}; the one tool is lsp")
        content = types.TextContent(type="text", text=result.text)
        return types.CallToolResult(content=[content], is_error=result.status != "done")

    server = Server("mm", version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool)
    reader = asyncio.StreamReader(MAX_MESSAGE_BYTES)
    try:
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    except ValueError:
        raise UsageError("mm mcp is for an MCP client to start: its stdin must be a pipe") from None
    pipes: Any = _Pipes(reader)
    async with stdio_server(pipes, pipes) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
