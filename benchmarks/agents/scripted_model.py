"""An OpenAI-compatible model server that plays scripts. Standard library only; loopback only.

A user message containing ``play:NAME`` starts the script NAME. A script is a list of steps, one
per model response:

    {"text": "...", "rate": 500, "calls": [{"name": "read", "args": {"path": "a.py"}}]}

Every key is optional; ``rate`` is in tokens a second (absent: no pauses). The step to play is
worked out from the request itself, so retries and parallel sessions need no state here.
Requests that offer no tools (titles, summaries) get a fixed answer and are logged as "side".
"""

import argparse
import json
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Scripts = dict[str, list[Json]]
MODEL = "scripted"


def tokens(text: str) -> list[str]:
    """Split text into token-sized pieces; each is streamed as one event."""
    return re.findall(r" ?\w+| ?[^\w\s]{1,3}|\s+", text)


@dataclass
class Request:
    script: str
    step: int
    body: Json
    arrived: float  # time.monotonic() once the whole request was read
    finished: float | None = None  # ... and just before the response's last bytes were written


def locate(body: Json) -> tuple[str, int]:
    """Return the script a request belongs to, and how many of its steps were already played."""
    if not body.get("tools"):
        return "side", 0
    played = 0
    for message in reversed(body["messages"]):
        played += message["role"] == "assistant"
        if message["role"] == "user" and (names := re.findall(r"play:(\w+)", str(message))):
            return names[-1], played
    return "none", 0


def deltas(step: Json, call_prefix: str) -> Iterator[Json]:
    start = time.monotonic()
    for n, token in enumerate(tokens(step.get("text", ""))):
        if rate := step.get("rate"):
            time.sleep(max(0, start + n / rate - time.monotonic()))
        yield {"content": token}
    for n, call in enumerate(step.get("calls", [])):
        function = {"name": call["name"], "arguments": json.dumps(call["args"])}
        entry = {"index": n, "id": f"{call_prefix}{n}", "type": "function", "function": function}
        yield {"tool_calls": [entry]}


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, scripts: Scripts, port: int = 0, log: Path | None = None) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.scripts, self.log = scripts, log
        self.requests: list[Request] = []
        self.refused: set[str] = set()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # the agent cancelled its turn or quit
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_CONNECT(self) -> None:
        """As an agent's HTTPS_PROXY: note the host it wanted, and refuse."""
        self.server.refused.add(self.path)
        self.send_error(403)

    def do_GET(self) -> None:
        if self.path.endswith("/models"):
            self.reply({"object": "list", "data": [{"id": MODEL, "object": "model"}]})
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        arrived = time.monotonic()
        if not self.path.endswith("/chat/completions"):
            self.send_error(404)
            return
        body = json.loads(raw)
        request = Request(*locate(body), body, arrived)
        self.server.requests.append(request)
        try:
            self.play(request, prompt_tokens=len(raw) // 4)
        finally:
            if self.server.log:
                with self.server.log.open("a") as log:
                    log.write(json.dumps(asdict(request)) + "\n")

    def play(self, request: Request, prompt_tokens: int) -> None:
        steps = self.server.scripts.get(request.script, [])
        step = steps[request.step] if request.step < len(steps) else {"text": "Scripted answer"}
        serial = f"c{len(self.server.requests):07}"
        head = {"id": serial, "created": int(time.time()), "model": MODEL}
        end = {"index": 0, "finish_reason": "tool_calls" if step.get("calls") else "stop"}
        written = len(tokens(step.get("text", "")))
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": written}
        usage["total_tokens"] = prompt_tokens + written

        if not request.body.get("stream"):
            calls = [c for d in deltas(step, serial) for c in d.get("tool_calls", [])]
            message = {"role": "assistant", "content": step.get("text", ""), "tool_calls": calls}
            choices = [end | {"message": message}]
            request.finished = time.monotonic()
            self.reply(head | {"object": "chat.completion", "choices": choices, "usage": usage})
            return

        def event(choice: Json, **more: Json) -> str:
            chunk = head | {"object": "chat.completion.chunk", "choices": [choice]} | more
            return f"data: {json.dumps(chunk)}\n\n"

        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.chunk(event({"index": 0, "delta": {"role": "assistant", "content": ""}}))
        for delta in deltas(step, serial):
            self.chunk(event({"index": 0, "delta": delta}))
        request.finished = time.monotonic()
        self.chunk(event(end | {"delta": {}}, usage=usage) + "data: [DONE]\n\n", last=True)

    def chunk(self, text: str, last: bool = False) -> None:
        data = text.encode()
        self.wfile.write(b"%x\r\n%b\r\n%b" % (len(data), data, b"0\r\n\r\n" if last else b""))

    def reply(self, payload: Json) -> None:
        data = json.dumps(payload).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", type=Path, help="JSON file: script name -> list of steps")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--log", type=Path, help="append one JSON line per request here")
    args = parser.parse_args()
    model = ScriptedModel(json.loads(args.scripts.read_text()), args.port, args.log)
    print(model.url, flush=True)
    model.serve_forever()
