"""An MCP server on stdio that does what it is told. `pages.json` in its folder has each page of tools by its cursor.

A call's arguments are its orders: `run` is Python to execute, and `answer` the fields of the response. Without that it
answers with the tool's name and its arguments.
"""

import json
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words):
    return {"result": {"content": [{"type": "text", "text": words}]}}


def ask(method, params):
    send(id="mine", method=method, params=params)
    return json.loads(sys.stdin.readline())


has_shaken_hands = False
for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    if method == "initialize":
        has_shaken_hands = True
        version, info = [*sys.argv[1:], "2025-06-18"][0], {"name": "odd", "version": "1"}
        answer = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}}
    elif not has_shaken_hands:
        sys.exit("expected initialize")  # as servers on the older Rust SDK do
    elif method == "tools/list":
        answer = {"result": json.loads(Path("pages.json").read_text())[params.get("cursor", "first")]}
    elif method == "tools/call":
        orders = params["arguments"]
        answer = orders.get("answer") or text(f"{params['name']} {json.dumps(orders, ensure_ascii=False)}")
        exec(orders.get("run", ""))
    else:
        continue
    send(id=request["id"], **answer)
Path("goodbye").touch()
