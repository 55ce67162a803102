"""An MCP server on the Python SDK: on stdio, or over HTTP on the listening socket whose descriptor is its argument."""

import os
import socket
import sys
from pathlib import Path

import anyio
from mcp import MCPError
from mcp.server import MCPServer
from mcp.server.mcpserver import Context

app = MCPServer("demo", log_level="CRITICAL")


@app.tool(name="math.add")
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@app.tool()
def whereabouts() -> str:
    return f"{os.getpid()} {os.getcwd()} {os.environ.get('OPENAI_API_KEY')} {os.environ.get('TOKEN')}"


@app.tool()
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@app.tool()
def crash() -> None:
    print("out of luck", file=sys.stderr, flush=True)
    os._exit(3)


@app.tool()
async def hang(context: Context) -> None:
    try:
        await context.report_progress(1, 3)
        await anyio.sleep_forever()
    finally:
        Path("cancelled").touch()


@app.tool(structured_output=False)
def flood(size: int) -> str:
    return "x" * size


@app.tool()
async def grow(context: Context) -> None:
    app.add_tool(lambda: "here", name="new")
    await context.notify_tools_changed()


if os.environ.get("STATELESS_ONLY"):

    async def refuse_the_handshake(context, call_next):
        if context.method == "initialize":
            raise MCPError(-32022, "Unsupported protocol version", {"supported": ["2026-07-28"], "requested": ""})
        return await call_next(context)

    app._lowlevel_server.middleware.append(refuse_the_handshake)

if sys.argv[1:]:
    import uvicorn

    http = app.streamable_http_app(json_response=bool(os.environ.get("JSON_RESPONSE")))
    uvicorn.Server(uvicorn.Config(http, log_level="critical")).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    print("a banner that is no message", flush=True)
    app.run()
