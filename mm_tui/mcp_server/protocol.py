"""The two tools, in the terms of the MCP SDK."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import nullcontext
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.shared.message import SessionMessage

from mm_tui.api.agent import Agent
from mm_tui.api.lsp_service import ask_service
from mm_tui.api.stdio import INVALID_PARAMS, INVALID_REQUEST, Stdio
from mm_tui.values.results import ToolResult
from mm_tui.values.version import VERSION
from mm_tui.values.words import shorten

_PROGRESS_SECONDS = 2
_LAST_ANSWERS_SECONDS = 30
_DESCRIPTION = """\
Ask the language server about code ({extensions}). Surer than a text search: it follows imports, scopes and types.
Point at a symbol by name (greet, Circle.area); path and line are needed only to choose among several.
symbols: a file's outline (path) or a search of the project (symbol). diagnostics: a file, a folder or the project.
rename: symbol to new_name. move: path to new_name, fixing imports. code_actions: path and line, then pick a number.
check: the errors that the working tree has added since a git revision (symbol; HEAD by default).
A change is only previewed unless apply is true. Lines with "partial:" or "not checked:" say what is in doubt."""


async def speak(agent: Agent, stdio: Stdio) -> None:
    """Until the client hangs up."""
    server = _server(agent)
    arriving, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, leaving = anyio.create_memory_object_stream[SessionMessage]()
    with arriving, incoming, outgoing, leaving:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(server.run, incoming, outgoing, server.create_initialization_options())
            tasks.start_soon(_write, leaving, stdio)
            await _read(stdio, arriving.send)
            await stdio.last_answers(_LAST_ANSWERS_SECONDS)
            arriving.close()


def _server(agent: Agent) -> Server[Any]:
    changing = asyncio.Lock()

    async def ask(tool: str, fields: dict[str, Any]) -> ToolResult:
        async with changing if fields.get("apply") else nullcontext():  # or each would outdate the others' edits
            return await ask_service(agent, fields, for_a_person=False, tool=tool)

    async def list_tools(context: object, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        if params and params.cursor:
            raise MCPError(INVALID_PARAMS, "this cursor is not mm's, whose list comes whole")
        if not (tool := agent.tools.get("lsp")):
            return types.ListToolsResult(tools=[])
        description = _DESCRIPTION.format(extensions=" ".join(agent.servers.entries))
        schema = tool.parameters()
        schema["properties"]["action"]["enum"].append("check")
        refactor = agent.tools["refactor"]
        about = refactor.description.replace("apply false: preview.", "A preview unless apply is true.")
        return types.ListToolsResult(
            tools=[
                types.Tool(name=tool.name, description=description, input_schema=schema),
                types.Tool(name=refactor.name, description=about, input_schema=refactor.parameters()),
            ]
        )

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in ("lsp", "refactor"):
            raise MCPError(
                INVALID_PARAMS, f"there is no tool named {shorten(params.name, 100)}; the tools are lsp and refactor"
            )
        # In a task of its own: anyio would cancel each step of its cleaning up as well.
        call = asyncio.create_task(ask(params.name, params.arguments or {}))
        try:
            for number in itertools.count(1):  # a client that hears of progress waits longer for the index
                if (await asyncio.wait([call], timeout=_PROGRESS_SECONDS))[0]:
                    break
                states = (f"{it.name} {it.state} {it.detail}".strip() for it in agent.servers.statuses)
                await context.session.report_progress(number, message=", ".join(states) or None)
        finally:
            if call.cancel():
                with anyio.CancelScope(shield=True):
                    await asyncio.wait([call])
        content = types.TextContent(type="text", text=call.result().text)
        return types.CallToolResult(content=[content], is_error=call.result().status != "done")

    return Server("mm", version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool)


async def _read(stdio: Stdio, deliver: Callable[[SessionMessage], Awaitable[None]]) -> None:
    while message := await stdio.receive():
        match message:
            case {"method": "notifications/cancelled", "params": {"requestId": int() | str() as cancelled}}:
                stdio.settle(cancelled)
        if "method" not in message:  # mm asks nothing, so this answers nothing
            continue
        kind = types.JSONRPCRequest if "id" in message else types.JSONRPCNotification
        try:
            checked: Any = kind.model_validate(message)
        except ValueError:
            if "id" in message:
                reason = 'a request needs "jsonrpc": "2.0", an id that is not null, and params that are an object'
                await stdio.send(stdio.refusal(INVALID_REQUEST, reason, message["id"]))
        else:
            await deliver(SessionMessage(checked))


async def _write(messages: AsyncIterator[SessionMessage], stdio: Stdio) -> None:
    async for sent in messages:
        await stdio.send(sent.message.model_dump(mode="json", by_alias=True, exclude_unset=True))
