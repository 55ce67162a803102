"""Runs the project's tests on a change that has not been made, and tells new failures from old ones."""

import asyncio
import json
import shlex
from collections.abc import Callable
from contextlib import suppress
from copy import replace
from subprocess import DEVNULL, PIPE, STDOUT

from mm_tui.check.test_output import THE_RUN, read_tests
from mm_tui.system.programs import find_program
from mm_tui.values.changes import ChangeSet, Tests
from mm_tui.values.errors import ToolError
from mm_tui.values.words import shorten
from mm_tui.workspace.commands.command_view import CommandView
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.workspace import Workspace

MAX_SECONDS = 1800
_KEPT_BYTES = 16_000_000
_NOT_FOUND = 127
_BY_MARKER = frozendict(
    {
        "go.mod": "go test -v ./...",
        "Cargo.toml": "cargo test --no-fail-fast",
        "pom.xml": "mvn --batch-mode test",
    }
)
_SIGNS_OF_PYTEST = ("pytest.ini", "conftest.py", "pyproject.toml", "setup.py", "setup.cfg", "tox.ini")


def find_test_command(snapshot: Snapshot) -> str:
    """Raises `ToolError` if the project does not show how it is tested."""
    if command := next((command for marker, command in _BY_MARKER.items() if snapshot.exists(marker)), None):
        return command
    with suppress(ValueError, LookupError, TypeError):
        if json.loads((snapshot.read("package.json") or "").removeprefix("\ufeff"))["scripts"]["test"]:
            return "npm test"
    names = snapshot.names_in(".")
    if any(name in _SIGNS_OF_PYTEST or (name.startswith("test_") and name.endswith(".py")) for name in names):
        pythons = (f"{folder}/bin/python" for folder in (".venv", "venv") if f"{folder}/" in names)
        runner = next((f"{shlex.quote(python)} -m pytest" for python in pythons), None)
        return f"{runner or ('pytest' if find_program('pytest') else 'python3 -m pytest')} -q -rfE"
    raise ToolError("mm cannot tell how this project is tested; name the command as test in the agent file")


async def run_tests(
    workspace: Workspace, open_view: Callable[[], CommandView], command: str, before: Snapshot, change: ChangeSet
) -> Tests:
    """They run without the change too, but only if some fail. Raises `ToolError` if they cannot be run."""
    after = before.with_change(change)
    command = command or find_test_command(after)
    view = await asyncio.to_thread(open_view)
    try:
        tests = await _run(workspace, view, after, command)
        known = (await _run(workspace, view, before, command)).failing if tests.failing else ()
    finally:
        await asyncio.to_thread(view.close)
    if THE_RUN in known:
        raise ToolError(f"{command} fails without the change too, and names no test")
    return replace(tests, newly_failing=tuple(name for name in tests.failing if name not in known))


async def _run(workspace: Workspace, view: CommandView, snapshot: Snapshot, command: str) -> Tests:
    await asyncio.to_thread(view.show, snapshot)
    # Python goes by a file's size and whole seconds, so it would take one state's bytecode for the other's.
    env = {"CI": "true", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    process = await view.start(
        ["/bin/sh", "-c", command], env, is_server=True, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
    )
    assert process.stdout
    output = bytearray()
    try:
        async with asyncio.timeout(MAX_SECONDS):
            while chunk := await process.stdout.read(1 << 16):
                output += chunk
                del output[:-_KEPT_BYTES]
            code = await process.wait()
    except TimeoutError:
        raise ToolError(f"{command} did not end within {MAX_SECONDS} s") from None
    finally:
        await workspace.processes.stop(process)
    text = output.decode(errors="replace")
    if code == _NOT_FOUND or "No module named pytest" in text:
        raise ToolError(f"{command} cannot be run: {shorten(text.strip().rpartition(chr(10))[2], 200)}")
    return read_tests(command, text, code) or Tests(command, failing=(THE_RUN,) if code else ())
