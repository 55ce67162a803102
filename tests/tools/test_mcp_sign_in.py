"""An MCP server that wants OAuth, with a browser that agrees at once."""

import json
import stat
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

from mm_tui.config.folders import state_folder
from tests.support.programs import run_mm
from tests.support.projects import agent_file, lay

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "guarded", "version": "1"},
        "instructions": "Call ping first.",
    },
    "tools/list": {"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]},
}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, format, *args):
        pass

    def answer(self, status, body=None, **headers):
        self.send_response(status)
        for name, value in ({"content_type": "application/json"} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body else b"")

    def do_GET(self):
        base, address = self.server.base, urlsplit(self.path)
        if "oauth-protected-resource" in address.path:
            self.answer(200, {"resource": f"{base}/mcp", "authorization_servers": [base]})
        elif "oauth-authorization-server" in address.path:
            endpoints = {f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token", "registration")}
            supported = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self.answer(200, {"issuer": base} | endpoints | supported)
        elif address.path == "/authorization":
            self.server.sign_ins += 1
            query = parse_qs(address.query)
            self.answer(
                302, location=f"{query['redirect_uri'][0]}?{urlencode({'code': 'c', 'state': query['state'][0]})}"
            )
        else:
            self.answer(405)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/registration":
            self.answer(201, json.loads(body) | {"client_id": "mm"})
        elif self.path == "/token":
            self.answer(200, {"access_token": "token-1", "token_type": "Bearer", "expires_in": 3600})
        elif self.headers.get("authorization") != "Bearer token-1":
            self.answer(401, www_authenticate="Bearer")
        elif "id" in (message := json.loads(body)):
            self.answer(200, {"jsonrpc": "2.0", "id": message["id"], "result": RESULTS[message["method"]]})
        else:
            self.answer(202)


def test_it_signs_in_once_and_keeps_the_token_private(project, model):
    script = f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n"
    browser = lay(project.parent, {"browser": script}) / "browser"
    browser.chmod(0o755)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.base, server.sign_ins = f"http://127.0.0.1:{server.server_port}", 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        config = agent_file(project, model, mcpServers={"guarded": {"url": f"{server.base}/mcp"}})
        runs = [run_mm(project, "-config", config, "-p", "go", env={"BROWSER": str(browser)}) for _ in range(2)]
        server.shutdown()
    assert all("mcp__guarded__ping" in run.stderr for run in runs), runs
    assert server.sign_ins == 1
    assert "Call ping first." in model.requests[-1]["messages"][0]["content"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in (state_folder() / "oauth").iterdir()} == {0o600}
