"""An MCP server on the Python SDK: on stdio, or over HTTP on the listening socket whose descriptor is its argument."""

import os
import socket
import sys

import anyio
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
async def hang() -> None:
    await anyio.sleep_forever()


@app.tool(structured_output=False)
def flood(size: int) -> str:
    return "x" * size


if sys.argv[1:]:
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(app.streamable_http_app(), log_level="critical"))
    server.run([socket.socket(fileno=int(sys.argv[1]))])
else:
    print("a banner that is no message", flush=True)
    app.run()
