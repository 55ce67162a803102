"""Finds the lines that match a pattern, with ripgrep where it is installed."""

import os
import sys
from collections.abc import AsyncGenerator, Iterator
from contextlib import ExitStack, aclosing
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory

from mm_tui.system.programs import find_program
from mm_tui.values.content import decode
from mm_tui.values.errors import ToolError
from mm_tui.values.files import File
from mm_tui.workspace import grep
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.workspace import Workspace

_RIPGREP_OPTIONS = """--no-config --no-messages --crlf --null --line-number --with-filename --no-heading
    --max-columns=300 --max-columns-preview""".split()
_STAND_IN = [sys.executable, "-I", "-S", "-Wignore", grep.__file__]
_UNREADABLE = "some files could not be read"
_POINTER_AND_NULL = 9


async def matching_lines(
    workspace: Workspace, snapshot: Snapshot, pattern: str, files: list[str], partial: list[str]
) -> AsyncGenerator[tuple[str, int, str]]:
    """Each line with its path and number."""
    with ExitStack() as temporary:
        copies: dict[str, str] = {}
        if layered := [(path, node) for path in files if isinstance(node := snapshot.layer.get(path), File)]:
            folder = temporary.enter_context(TemporaryDirectory(prefix="mm-search-"))
            for number, (path, node) in enumerate(layered):
                Path(folder, str(number)).write_bytes(node.content)
                copies[os.path.join(folder, str(number))] = path
        on_disk = [path for path in files if path not in snapshot.layer]
        async with aclosing(_search(workspace, pattern, [*copies, *on_disk], partial)) as lines:
            async for file, number, text in lines:
                yield copies.get(file, file), number, text


async def _search(
    workspace: Workspace, pattern: str, files: list[str], partial: list[str]
) -> AsyncGenerator[tuple[str, int, str]]:
    """The files are named one by one, so that mm alone decides what is ignored."""
    stand_in = [*_STAND_IN, pattern]
    ripgrep = find_program("rg", outside=workspace.project.root)
    command = [ripgrep, *_RIPGREP_OPTIONS, "--regexp", pattern, "--"] if ripgrep else stand_in
    waiting = list(_batches(files))
    while waiting:
        words, root = [*command, *waiting[0]], workspace.project.root
        process = await workspace.processes.start(words, root, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
        assert process.stdout and process.stderr
        try:
            async for line in process.stdout:
                path, _, rest = decode(line).rstrip("\r\n").partition("\0")
                number, _, text = rest.partition(":")
                if number.isdigit():
                    yield path, int(number), text
            complaint = await process.stderr.read()
            status = await process.wait()
        finally:
            await workspace.processes.stop(process)
        if not complaint:
            del waiting[0]
            if status not in (0, 1) and _UNREADABLE not in partial:  # 1 is ripgrep's word for no match
                partial.append(_UNREADABLE)
        elif command is stand_in:
            raise ToolError(f"the search failed: {decode(complaint).splitlines()[-1]}")
        else:
            command = stand_in  # ripgrep has no look-around and no back-references


def _batches(files: list[str]) -> Iterator[list[str]]:
    """As many as one command line holds, even if every character takes four bytes."""
    room = os.sysconf("SC_ARG_MAX") // 5
    start = used = 0
    for end, file in enumerate(files):
        if (used := used + len(file) + _POINTER_AND_NULL) > room:
            yield files[start:end]
            start, used = end, len(file)
    if files:
        yield files[start:]
