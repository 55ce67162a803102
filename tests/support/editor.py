"""An editor at the other end of a real `mm -acp`. It checks every message against the official schema."""

import functools
import itertools
import json
import queue
import shutil
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from jsonschema import Draft202012Validator

from tests.support.programs import MM

PATIENCE = 100
FILES = {"fs": {"readTextFile": True, "writeTextFile": True}}


def node_modules():
    """Those that scripts/install-client-tools.sh installs, or None."""
    acpx = shutil.which("acpx")
    return next(f for f in Path(acpx).resolve().parents if f.name == "node_modules") if acpx else None


@functools.cache
def _definitions():
    folder = node_modules()
    return folder and json.loads((folder / "@agentclientprotocol/sdk/schema/v1/schema.json").read_bytes())["$defs"]


def check(message, answered_method=None):
    """Against the message's own definition: the schema's root lets nearly anything pass."""
    assert message["jsonrpc"] == "2.0"
    if not (definitions := _definitions()):
        return
    if "error" in message:
        name, value = "Error", message["error"]
    else:
        method, value = message.get("method", answered_method), message.get("params", message.get("result"))
        [name] = [
            name
            for name, definition in definitions.items()
            if definition.get("x-method") == method and name.endswith("Response") == ("result" in message)
        ]
    Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": definitions}).validate(value)
    _check_keys(value, definitions[name])


def _check_keys(value, schema):
    """No definition forbids unknown keys, so a misspelt one would pass."""
    variants = list(_variants(schema))
    if isinstance(value, list):
        for item in value:
            _check_keys(item, {"anyOf": [variant["items"] for variant in variants if "items" in variant]})
    elif isinstance(value, dict) and (known := [v["properties"] for v in variants if "properties" in v]):
        for key, item in value.items():
            schemas = [properties[key] for properties in known if key in properties]
            assert schemas, f"unknown key {key}"
            _check_keys(item, {"anyOf": schemas})


def _variants(schema):
    if isinstance(schema, dict):
        yield schema
        if "$ref" in schema:
            yield from _variants(_definitions()[schema["$ref"].rpartition("/")[2]])
        for part in (*schema.get("allOf", ()), *schema.get("anyOf", ()), *schema.get("oneOf", ())):
            yield from _variants(part)


class Refused(Exception):
    """An error response, in either direction."""

    def __init__(self, message, code=-32603):
        super().__init__(message)
        self.code = code


class Editor:
    """Everything happens in the test's thread, while it waits for a message."""

    def __init__(self, folder, config, *arguments):
        self.stderr, self._lines, self._ids, self._methods = [], queue.SimpleQueue(), itertools.count(), {}
        pipe = subprocess.PIPE
        command = [MM, "-acp", "-config", config, *arguments]
        self.process = subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe)
        self._threads = [
            threading.Thread(target=lambda: [*map(self._lines.put, self.process.stdout), self._lines.put(b"")]),
            threading.Thread(target=lambda: self.stderr.extend(line.decode() for line in self.process.stderr)),
        ]
        for thread in self._threads:
            thread.daemon = True
            thread.start()
        self.forget()

    def forget(self):
        self.messages, self.sessions, self.session = [], [], None
        self.buffers = {}
        """The text of open files, by their absolute path."""
        self.handlers = {
            "session/request_permission": lambda request: chosen("allow_once"),
            "fs/read_text_file": self.read,
            "fs/write_text_file": self.write,
        }
        """One that gives None leaves the request open."""

    def read(self, request):
        file = Path(request["path"])
        if file not in self.buffers and not file.exists():
            raise Refused("Resource not found", -32002)
        return {"content": self.buffers[file] if file in self.buffers else file.read_bytes().decode()}

    def write(self, request):
        file = Path(request["path"])
        file.write_bytes(request["content"].encode())
        if file in self.buffers:
            self.buffers[file] = request["content"]
        return {}

    def answer_with(self, option):
        self.handlers["session/request_permission"] = lambda request: option and chosen(option)

    # Sending

    def send_line(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.send_line(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def expect(self, number, method):
        """Tells which definition the answer is checked against."""
        self._methods[number] = method

    def begin(self, method, **params):
        self.expect(number := next(self._ids), method)
        self.send(id=number, method=method, params=params)
        return number

    def request(self, method, **params):
        return self.result(self.begin(method, **params))

    def initialize(self, capabilities=None):
        return self.request("initialize", protocolVersion=1, clientCapabilities=capabilities or {})

    def open(self, project, method="session/new", **params):
        result = self.request(method, **{"cwd": str(project), "mcpServers": []} | params)
        self.session = result.get("sessionId") or params["sessionId"]
        self.sessions.append(self.session)
        return result

    def begin_prompt(self, *blocks):
        prompt = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        return self.begin("session/prompt", sessionId=self.session, prompt=prompt)

    def prompt(self, *blocks):
        return self.result(self.begin_prompt(*blocks))["stopReason"]

    def cancel(self):
        self.send(method="session/cancel", params={"sessionId": self.session})

    # Receiving

    def wait_for(self, fits):
        found = next(filter(fits, self.messages), None)
        while not found:
            line = self._lines.get(timeout=PATIENCE)
            assert line, "mm ended:\n" + "".join(self.stderr)
            self.messages.append(message := json.loads(line))
            check(message, self._methods.get(message.get("id")))
            if "method" in message and "id" in message:
                self._serve(message)
            found = message if fits(message) else None
        return found

    def _serve(self, request):
        try:
            if (result := self.handlers[request["method"]](request["params"])) is not None:
                self.send(id=request["id"], result=result)
        except Refused as error:
            self.send(id=request["id"], error={"code": error.code, "message": str(error)})

    def result(self, number):
        response = self.wait_for(lambda message: "method" not in message and message["id"] == number)
        if "error" in response:
            raise Refused(response["error"]["message"], response["error"]["code"])
        return response["result"]

    def wait_for_update(self, kind, holding=""):
        message = self.wait_for(lambda message: kind_of(message) == kind and holding in json.dumps(message))
        return message["params"].get("update", message)

    def updates(self, kind):
        return [message["params"]["update"] for message in self.messages if kind_of(message) == kind]

    def asked(self, method="session/request_permission"):
        return [message["params"] for message in self.messages if message.get("method") == method]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.updates(kind))

    def statuses(self):
        """The last status of each tool call."""
        updates = self.updates("tool_call") + self.updates("tool_call_update")
        return list({update["toolCallId"]: update["status"] for update in updates if "status" in update}.values())

    def hang_up(self):
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            for thread in self._threads:
                thread.join()
            self.process.stdout.close()
            self.process.stderr.close()


def chosen(option):
    return {"outcome": {"outcome": "selected", "optionId": option}}


def kind_of(message):
    """The kind of an update, else the method, else `response`."""
    return message.get("params", {}).get("update", {}).get("sessionUpdate") or message.get("method", "response")


def words_of(card):
    return "\n".join(item["content"]["text"] for item in card["content"] if item["type"] == "content")
