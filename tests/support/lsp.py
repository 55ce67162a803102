"""An agent on one chosen language server, asked as a user would."""

import json
import sys
from pathlib import Path

import pytest

from mm_tui.api.agent import Agent
from mm_tui.config.trust import trust
from tests.support.programs import require
from tests.support.projects import agent_file, lay

COMMANDS = {
    "ty": "ty",
    "pyright": "pyright-langserver",
    "gopls": "gopls",
    "tsls": "typescript-language-server",
    "ts7": "tsc7",
    "rust-analyzer": "rust-analyzer",
    "clangd": "clangd",
    "jdtls": "jdtls",
}
PY = {"lib.py": "def greet():\n    return 1\n", "app.py": "from lib import greet\nprint(greet())\n"}
TS = {
    "tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true, "lib": ["es5"]}, "include": ["src"]}',
    "src/lib.ts": "export function greet() { return 1; }\n",
    "src/app.ts": 'import { greet } from "./lib";\ngreet();\n',
}


def cases(table):
    """Parameters from a table whose rows begin with the names of the servers to try."""
    return [pytest.param(s, *row[1:], id=f"{title}, {s}") for title, row in table.items() for s in row[0].split()]


def real(server):
    if server != "ty":
        require(COMMANDS[server])
    return {"name": server, "command": COMMANDS[server]}


def scripted(project, **habits):
    """The entry of tests/support/language_server.py, which keeps its record beside the project."""
    script = Path(__file__).with_name("language_server.py")
    arguments = [str(script), str(project.parent / "heard.jsonl"), json.dumps(habits)]
    return {"name": "scripted", "command": sys.executable, "args": arguments, "extensions": [".py"]}


def span(line, start, end):
    """A range of the protocol, on one line."""
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def edit(line, start, end, text="hello"):
    return {"range": span(line, start, end), "newText": text}


def heard(project, method=None):
    """The messages that the scripted servers of this project were sent."""
    record = project.parent / "heard.jsonl"
    messages = map(json.loads, record.read_text().splitlines()) if record.exists() else ()
    return [message for message in messages if method in (None, message.get("method"))]


class Asker(Agent):
    """Every change is allowed. `server` is a key of COMMANDS, an entry, or None for mm's own choice."""

    def __init__(self, project, files, server="ty", *, model=None, trusted=False, lsp=None, **keys):
        lay(project, files)
        if trusted:
            trust(project)
        servers = {"servers": [real(server) if isinstance(server, str) else server]} if server else {}
        config = agent_file(project, model, lsp=servers | (lsp or {}), **keys)
        super().__init__(config, cwd=project, on_permission=lambda question: True)
        self.pool = self.servers

    async def lsp(self, action, symbol="", **fields):
        return await self.call("lsp", {"action": action, "symbol": symbol, **fields})

    async def text(self, action, symbol="", **fields):
        return (await self.lsp(action, symbol, **fields)).text

    async def places(self, action, symbol="", **fields):
        """Of a whole answer, as `path:line`."""
        result = await self.lsp(action, symbol, **fields)
        assert result.status == "done" and not result.partial, result.text
        return [f"{place.path}:{place.line}" for place in result.data.locations]

    async def edit(self, path, old_text, new_text):
        return await self.call("edit_file", {"path": path, "old_text": old_text, "new_text": new_text})
