"""A model server on loopback that plays a script, one step a request. Standard library only.

with ScriptedModel() as model:
    model.script(call("read_file", path="a.py"), say("It prints a greeting."))
    ...  # point baseUrl at model.url
    assert model.requests[1]["messages"][-1]["role"] == "tool"
"""

import json
import re
import select
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "scripted"
_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Answer:
    """A reply in chat completions."""

    text: str = ""
    thought: str = ""
    calls: tuple = ()
    """Pairs of a name and its arguments as JSON text."""
    rate: float | None = None
    finish: str | None = None
    prompt_tokens: int | None = None
    gate: threading.Event | None = None
    after_gate: str = ""
    ending: str = "whole"


@dataclass(frozen=True)
class Raw:
    pieces: tuple
    status: int = 200
    headers: dict = field(default_factory=dict)
    ending: str = "whole"


def say(text, rate=None, *, thought="", finish=None, prompt_tokens=None):
    """`rate` is in tokens a second, and `finish` a finish reason such as "length"."""
    return Answer(text, thought, rate=rate, finish=finish, prompt_tokens=prompt_tokens)


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, arguments):
    """A call whose arguments are this very text, JSON or not."""
    return Answer(calls=((name, arguments),))


def calls(*steps):
    """One reply with the calls of all the steps, after the text of any `say` among them."""
    return Answer("".join(step.text for step in steps), calls=tuple(one for step in steps for one in step.calls))


def gated(before, gate, after=""):
    """Says `before`, waits for the `threading.Event`, then says `after` or plays that step."""
    step = say(after) if isinstance(after, str) else after
    return replace(step, text=before, gate=gate, after_gate=step.text)


def cut(step):
    """The connection drops before the step ends: in the middle of its last call, if it has one."""
    return replace(step, ending="cut")


def hang(step=None):
    """Plays the step but for its end, or sends nothing at all, until the client hangs up."""
    return replace(step, ending="hang") if step else Raw((), status=0, ending="hang")


def status(code, body="", headers=None):
    """An HTTP error. A body that is not text is sent as JSON. `{"retry-after": "0"}` spares a test the waits."""
    text = body if isinstance(body, str) else json.dumps(body)
    return Raw((text.encode(),), code, {"content-type": "application/json"} | (headers or {}))


def raw(*pieces, content_type="text/event-stream"):
    """These bytes with status 200, each piece in an HTTP chunk of its own."""
    return Raw(pieces, headers={"content-type": content_type})


def recorded(path):
    return raw(path.read_bytes(), content_type="text/event-stream" if path.suffix == ".sse" else "application/json")


def events(*payloads):
    """A stream of these events, in any protocol."""
    return raw(*map(_event, payloads))


def _event(payload):
    return f"data: {payload if isinstance(payload, str) else json.dumps(payload)}\n\n".encode()


def _delta(**delta):
    return _event({"object": "chat.completion.chunk", "model": MODEL, "choices": [{"index": 0, "delta": delta}]})


def _tokens(text):
    return re.findall(r" ?\w+| ?[^\w\s]{1,3}|\s+", text)


class ScriptedModel(ThreadingHTTPServer):
    """A step may also be a function from the request's body to a step. With no step left, the answer is "Done"."""

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        """The decoded body of each request for a reply; `bodies` has their bytes."""
        self.bodies = []
        self.visits = []
        """The path and headers of every request, those for `pages` too."""
        self.pages = {"/v1/models": {"object": "list", "data": [{"id": MODEL, "object": "model"}]}}
        """What other paths answer: JSON, a step, or a function from the request's headers to either."""
        self.hung_up = threading.Event()
        """Set when a client leaves in the middle of a reply."""
        self.connections = []
        self.steps = deque()
        self.closing = threading.Event()

    def script(self, *steps):
        self.steps.extend(steps)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format, *args):
        pass

    def handle(self):
        self.server.connections.append(self.connection)
        try:
            super().handle()
        except ConnectionError:
            self.server.hung_up.set()

    def do_GET(self):
        self.server.visits.append((self.path, self.headers))
        page = self.server.pages.get(self.path.partition("?")[0], status(404, "no such page"))
        page = page(self.headers) if callable(page) else page
        self._play(page if isinstance(page, Raw) else status(200, page))

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        if not self.path.partition("?")[0].endswith(("/chat/completions", "/responses", "/messages")):
            return self.do_GET()
        server, body = self.server, json.loads(content)
        step = server.steps.popleft() if server.steps else say("Done")
        server.visits.append((self.path, self.headers))
        server.bodies.append(content)
        server.requests.append(body)
        step = step(body) if callable(step) else step
        if isinstance(step, Answer):
            pieces = self._pieces(step, len(server.requests), step.prompt_tokens or len(content) // 4)
            step = Raw(pieces, headers={"content-type": "text/event-stream"}, ending=step.ending)
        return self._play(step)

    def _pieces(self, answer, serial, prompt_tokens):
        yield _delta(role="assistant", content="")
        yield from (_delta(reasoning_content=token) for token in _tokens(answer.thought))
        start, tokens = time.monotonic(), _tokens(answer.text)
        for number, token in enumerate(tokens):
            if answer.rate:
                time.sleep(max(0, start + number / answer.rate - time.monotonic()))
            yield _delta(content=token)
        if answer.gate:
            self._wait(answer.gate)
        yield from (_delta(content=token) for token in _tokens(answer.after_gate))
        for index, (name, arguments) in enumerate(answer.calls):
            half = len(arguments) // 2
            function = {"name": name, "arguments": arguments[:half]}
            yield _delta(tool_calls=[{"index": index, "id": f"call_{serial}_{index}", "function": function}])
            if answer.ending == "whole" or index < len(answer.calls) - 1:
                yield _delta(tool_calls=[{"index": index, "function": {"arguments": arguments[half:]}}])
        if answer.ending == "whole":
            end = {
                "index": 0,
                "delta": {},
                "finish_reason": answer.finish or ("tool_calls" if answer.calls else "stop"),
            }
            usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len(tokens) + len(answer.calls)}
            yield _event({"choices": [end]}) + _event({"choices": [], "usage": usage}) + _event("[DONE]")

    def _play(self, step):
        if step.status:
            self.send_response(step.status)
            for name, value in (step.headers | {"transfer-encoding": "chunked"}).items():
                self.send_header(name, value)
            self.end_headers()
        for piece in filter(None, step.pieces):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        if step.ending == "whole":
            self.wfile.write(b"0\r\n\r\n")
        elif step.ending == "hang":
            self._wait(threading.Event())
        else:
            self.close_connection = True

    def _wait(self, gate):
        while not gate.wait(_POLL_SECONDS):
            if self.server.closing.is_set() or select.select([self.connection], [], [], 0)[0]:
                raise ConnectionAbortedError
