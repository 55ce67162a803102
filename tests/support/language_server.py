"""A language server that misbehaves to order: `language_server.py RECORD HABITS`.

It knows a toy Python in which a name means the same everywhere, `def NAME` declares it, and `nope` is an error.
Each message that it hears is appended to RECORD. HABITS is a JSON object:

    lacks            capabilities that it leaves out
    announces        capabilities that it adds or replaces
    says             by method, the messages that it sends before it first handles that
    floods           [message, count]: ahead of its first references it sends these, each with another long $N
    replies          by method, the `result` or `error` to answer with; $ROOT stands for the root's URI
    live             each message is handled with the habits that the file `habits.json` adds just then
    first_replies    the same, for the first request of each method only
    ignores          methods that it never answers
    exits_on         by method, how many of its starts end when that is asked, leaving a child behind
    push             publish diagnostics instead of answering pulls: {"after": seconds, "gate": file, "versioned": bool,
                     "repeats": bool}
    sees             "open": only open documents; "one": only the file asked about
    demands          it asks the client for things, and answers nothing until all succeeded
    loses_back_end   in its first run, its child dies while it indexes
    reloads          after its first references it loads again, and answers by half until the file `gate` exists
    stubborn         it starts a child, and both ignore every polite request to end
    junk             bytes to write ahead of each message
    strict           it checks what it hears against lsprotocol, which takes a second to load
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

lazy from lsprotocol import converters, types

RECORD, HABITS = Path(sys.argv[1]), json.loads(sys.argv[2])
PROVIDERS = "definition references hover documentSymbol rename codeAction diagnostic workspaceSymbol"


def record(message):
    with RECORD.open("a") as file:
        file.write(json.dumps(message) + "\n")


def breach_of_protocol(message):
    try:
        converters.get_converter().structure(message, types.METHOD_TO_TYPES[message["method"]][0])
    except Exception as error:
        return f"{message['method']}: {error!r}"
    return None


def later(gate, seconds, action):
    def wait():
        time.sleep(seconds)
        while gate and not RECORD.with_name(gate).exists():
            time.sleep(0.01)
        action()

    threading.Thread(target=wait, daemon=True).start()


def matches(pattern, text):
    """The range of the pattern's last group, at each match."""
    return [
        {end: {"line": number, "character": at} for end, at in zip(("start", "end"), m.span(m.lastindex or 0))}  # noqa: B905
        for number, line in enumerate(text.split("\n"))
        for m in re.finditer(pattern, line.partition("#")[0])
    ]


class Server:
    def __init__(self):
        self.earlier_starts = RECORD.read_text().count('"method": "initialize"') if RECORD.exists() else 0
        self.root, self.open, self.asked = None, {}, set()
        self.demands, self.held, self.loading = set(), [], False
        self.writing = threading.Lock()

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).replace("$ROOT", self.root.as_uri()).encode()
        with self.writing:
            os.write(1, HABITS.get("junk", "").encode() + b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def progress(self, **value):
        self.loading = value["kind"] == "begin"
        self.send(method="$/progress", params={"token": "load", "value": value})

    def run(self):
        while header := sys.stdin.buffer.readline():
            sys.stdin.buffer.readline()
            message = json.loads(sys.stdin.buffer.read(int(header.partition(b":")[2])))
            breach = HABITS.get("strict") and "method" in message and breach_of_protocol(message)
            record(message | {"pid": os.getpid()} | ({"breach": breach} if breach else {}))
            if "method" in message:
                self.held.append(message)
            elif "error" not in message:
                self.demands.discard(message["id"])
            while self.held and not self.demands:
                self.handle(self.held.pop(0))
        if HABITS.get("stubborn"):
            time.sleep(300)

    def handle(self, message):
        method = message["method"]
        if HABITS.get("live"):
            HABITS.update(json.loads(RECORD.with_name("habits.json").read_text()))
            self.asked.clear()
        if method == "initialize":
            self.root = Path(unquote(urlsplit(message["params"]["rootUri"]).path))
        if self.earlier_starts < HABITS.get("exits_on", {}).get(method, 0):
            subprocess.Popen(["sleep", "300"])  # which holds the pipes open
            sys.exit("panic: the scripted server gave up")
        if method in HABITS.get("ignores", ()) or (HABITS.get("stubborn") and method in ("shutdown", "exit")):
            return
        replies = HABITS.get("replies", {}) | ({} if method in self.asked else HABITS.get("first_replies", {}))
        for news in () if method in self.asked else HABITS.get("says", {}).get(method, ()):
            self.send(**news)
        if method.endswith("/references") and "floods" in HABITS:
            self.flood(*HABITS.pop("floods"))
        self.asked.add(method)
        handler = getattr(self, "on_" + method.rpartition("/")[2], lambda params: None)
        reply = replies.get(method) or {"result": handler(message.get("params"))}
        if "id" in message:
            self.send(**{"id": message["id"], **reply})
        if method.endswith("/references") and HABITS.pop("reloads", None):
            self.progress(kind="begin", title="Loading more projects")
            later("gate", 0, lambda: self.progress(kind="end"))

    def flood(self, message, count):
        for number in range(count):
            os.write(2, b"x" * 20_000)
            self.send(**json.loads(json.dumps(message).replace("$N", f"{number}{'x' * 20_000}")))

    def on_initialize(self, params):
        if HABITS.get("stubborn"):
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            record({"method": "child", "pid": subprocess.Popen(["sleep", "300"]).pid})
        lacks = [*HABITS.get("lacks", ()), *(["diagnostic"] if "push" in HABITS else [])]
        capabilities = {f"{name}Provider": True for name in PROVIDERS.split() if name not in lacks}
        moves = {"fileOperations": {"willRename": {"filters": [{"pattern": {"glob": "**"}}]}}}
        others = {"textDocumentSync": 1, "executeCommandProvider": {"commands": ["tidy"]}, "workspace": moves}
        return {"capabilities": capabilities | others | HABITS.get("announces", {})}

    def on_initialized(self, params):
        if HABITS.get("demands"):
            self.demands = {"a", "b", "c"}
            self.send(
                id="a", method="client/registerCapability", params={"registrations": [{"id": "1", "method": "x"}]}
            )
            self.send(
                id="b", method="workspace/configuration", params={"items": [{"section": "toy"}, {"section": "no"}]}
            )
            self.send(id="c", method="window/workDoneProgress/create", params={"token": "load"})
            self.progress(kind="end")

    def on_exit(self, params):
        sys.exit()

    def on_didOpen(self, params):
        self.note(params["textDocument"], params["textDocument"]["text"])

    def on_didChange(self, params):
        self.note(params["textDocument"], params["contentChanges"][0]["text"])

    def on_didClose(self, params):
        del self.open[params["textDocument"]["uri"]]

    def note(self, document, text):
        self.open[document["uri"]] = text
        if (push := HABITS.get("push")) is None:
            return
        params = {"uri": document["uri"], "diagnostics": self.on_diagnostic({"textDocument": document})["items"]}
        if push.get("versioned", True):
            params["version"] = document["version"]
        else:
            self.send(method="textDocument/publishDiagnostics", params=params | {"diagnostics": []})

        def publish():
            self.send(method="textDocument/publishDiagnostics", params=params)
            if push.get("repeats"):
                later(None, 0.05, publish)

        later(push.get("gate"), push.get("after", 0), publish)

    def text(self, uri):
        return self.open[uri] if uri in self.open else Path(unquote(urlsplit(uri).path)).read_text()

    def on_diagnostic(self, params):
        errors = matches(r"\bnope\b", self.text(params["textDocument"]["uri"]))
        return {"kind": "full", "items": [{"range": at, "severity": 1, "message": "nope is unknown"} for at in errors]}

    def on_documentSymbol(self, params):
        text = self.text(params["textDocument"]["uri"])
        pairs = zip(re.findall(r"^def (\w+)", text, re.MULTILINE), matches(r"^def (\w+)", text), strict=True)
        return [{"name": name, "kind": 12, "range": at, "selectionRange": at} for name, at in pairs]

    def find(self, params, pattern):
        uri, position = params["textDocument"]["uri"], params["position"]
        words = re.finditer(r"\w+", self.text(uri).split("\n")[position["line"]])
        word = next(m[0] for m in words if m.start() <= position["character"] <= m.end())
        if HABITS.get("sees") == "one" or self.loading:
            texts = {uri: self.open[uri]}
        else:
            on_disk = () if HABITS.get("sees") == "open" else self.root.rglob("*.py")
            texts = {file.as_uri(): file.read_text() for file in on_disk} | self.open
        return [{"uri": uri, "range": at} for uri, text in texts.items() for at in matches(pattern % word, text)]

    def on_definition(self, params):
        return self.find(params, r"^def (%s)\b")

    def on_references(self, params):
        if HABITS.get("loses_back_end") and not self.earlier_starts:
            self.progress(kind="begin", title="Indexing")
            self.send(
                method="window/logMessage", params={"type": 1, "message": "the child process exited: out of heap"}
            )
            self.progress(kind="end")
            return []
        return self.find(params, r"\b%s\b")

    def on_rename(self, params):
        changes = {}
        for place in self.find(params, r"\b%s\b"):
            changes.setdefault(place["uri"], []).append({"range": place["range"], "newText": params["newName"]})
        return {"changes": changes}

    def on_executeCommand(self, params):
        self.send(id="edit", method="workspace/applyEdit", params={"edit": params["arguments"][0]})


Server().run()
