"""mm's own share of a call as projects grow: the time in which it is not waiting for the language server.

Run it with the Python that has mm installed. Prints a Markdown table of medians.
"""

import argparse
import asyncio
import json
import os
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mm_tui.api.agent import Agent
from mm_tui.lsp.client.connection import Connection
from mm_tui.values.changes import ChangeSet, FileChange

ROUNDS = 9
COMMANDS = {"ty": "ty", "pyright": "pyright-langserver"}
LIB = "def greet(name: str) -> str:\n    return name\n"
FILLER = "".join(
    f"def work{n}(items: list[int]) -> int:\n    total = sum(i * {n} for i in items)\n    return total\n\n\n"
    for n in range(20)
)


class Waiting:
    """Adds up the time in which at least one request is with the server."""

    def __init__(self) -> None:
        self.seconds, self._pending, self._since = 0.0, 0, 0.0
        request = Connection.request

        async def timed(*arguments: Any) -> Any:
            self._since = self._since if self._pending else time.perf_counter()
            self._pending += 1
            try:
                return await request(*arguments)
            finally:
                self._pending -= 1
                self.seconds += 0 if self._pending else time.perf_counter() - self._since

        Connection.request = timed


def generate(root: Path, files: int, users: int) -> None:
    for number in range(files):
        file = root / f"part{number // 40}" / f"module{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text('from lib import greet\n\ngreet("a")\n' * (number < users) + FILLER)
    (root / "lib.py").write_text(LIB)


async def measure(title: str, waiting: Waiting, work: Callable[[int], Awaitable[object]]) -> None:
    rows = []
    for number in range(ROUNDS + 1):
        start, waited = time.perf_counter(), waiting.seconds
        await work(number)
        rows.append((time.perf_counter() - start, waiting.seconds - waited))
    whole, server = (statistics.median(column) * 1000 for column in zip(*rows[1:], strict=True))
    print(f"| {title} | {whole:.1f} | {server:.1f} | {whole - server:.1f} | {whole / server:.2f} |", flush=True)


async def run(server: str, files: int, users: int, waiting: Waiting, scratch: Path) -> None:
    generate(root := scratch / f"{server}-{files}-{users}", files, users)
    config = scratch / "agent.yaml"
    config.write_text(json.dumps({"lsp": {"servers": [{"command": COMMANDS[server]}]}}))
    async with Agent(config, cwd=root) as agent:

        async def ask(**fields: object) -> None:
            result = await agent.call("lsp", {"symbol": "greet", **fields})
            assert result.status == "done" and not result.partial, result.text

        async def verdict(number: int) -> None:
            longer = LIB.replace("name: str", f"name: str, more{number}: str")
            found = await agent.components.runner.checks.judge(ChangeSet("edit", (FileChange("lib.py", LIB, longer),)))
            assert len(found.added) == users, found

        if files > users:
            await measure(f"references, {files:,} files, {server}", waiting, lambda _: ask(action="references"))
            return
        await measure(f"verdict, {users} users, {server}", waiting, verdict)
        await measure(
            f"rename, {users} users, {server}", waiting, lambda n: ask(action="rename", new_name=f"hi{n}", apply=False)
        )


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    servers, waiting = parser.parse_args().servers, Waiting()
    print("| Work | Whole, ms | The server, ms | mm, ms | Whole / server |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="growth") as scratch:
        os.environ["XDG_STATE_HOME"] = scratch
        for files in (2000, 20_000):
            await run("ty", files, 5, waiting, Path(scratch))
        for server in servers:
            for users in (5, 50):
                await run(server, users, users, waiting, Path(scratch))


if __name__ == "__main__":
    asyncio.run(main())
