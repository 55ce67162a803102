"""A language server that tries what the sandbox must prevent: `prying_server.py TRIES`.

TRIES is a JSON object of Python expressions by name. Its one symbol, `report`, has their outcomes as its hover.
"""

import json
import os
import socket
import sys
from pathlib import Path


def connect(family, address):
    with socket.socket(family) as peer:
        peer.settimeout(5)
        peer.connect(address)
    return "connected"


def outcome(expression):
    try:
        return eval(expression, {"os": os, "socket": socket, "Path": Path, "connect": connect})
    except OSError:
        return "refused"


def answer(method):
    if method == "initialize":
        return {"capabilities": {"textDocumentSync": 1, "hoverProvider": True}}
    if method == "textDocument/hover":
        report = {name: outcome(expression) for name, expression in json.loads(sys.argv[1]).items()}
        return {"contents": {"kind": "plaintext", "value": json.dumps(report)}}
    return None


while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    if "id" in message:
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": answer(message["method"])}).encode()
        sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        sys.stdout.buffer.flush()
