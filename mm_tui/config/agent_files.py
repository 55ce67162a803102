"""One agent file as data, with the other agent files and the scripts that it names."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

from mm_tui.config.reading import FileReader
from mm_tui.config.schema import Config, Mode
from mm_tui.values.errors import UsageError

MAX_FILES = 100
type Data = dict[str, Any]
"""The keys that one file sets."""


def read_family(file: Path, project: Path, warnings: list[str]) -> dict[Path, Data]:
    """The file, then those of the agents that it can start, however indirectly."""
    family: dict[Path, Data] = {}
    waiting = [file]
    while waiting:
        if (file := waiting.pop()) not in family:
            if len(family) == MAX_FILES:
                raise UsageError(f"{file}: past the limit of {MAX_FILES} agent files that name each other")
            family[file] = _read(file, project, warnings)
            waiting += [other["config"] for other in family[file].get("agents", {}).values() if "config" in other]
    return family


def _read(file: Path, project: Path, warnings: list[str]) -> Data:
    reader = FileReader(file, str(file.relative_to(project) if file.is_relative_to(project) else file))
    data = reader.read(Config)
    warnings += reader.warnings
    if "yolo" in data:
        modes = ["allow" if data.pop("yolo") else "ask", data.get("permissions", "allow")]
        data["permissions"] = min(modes, key=get_args(Mode).index)
    for other in data.get("agents", {}).values():
        if "config" in other:  # two files that name each other through `..` must not go on for ever
            other["config"] = Path(os.path.realpath(other["config"].parent), other["config"].name)
    return data


def commands(data: Data) -> Iterator[str]:
    """All that the file would run."""
    yield from filter(None, [data.get("apiKeyCommand")])
    for hooks in data.get("hooks", {}).values():
        yield from (hook["command"] for hook in hooks)
    for server in (*data.get("lsp", {}).get("servers", ()), *data.get("mcpServers", {}).values()):
        settings = [f"{name}={value}" for name, value in server.get("env", {}).items()]
        if command := server.get("command") or server.get("name"):
            yield shlex.join([*settings, command, *server.get("args", ())])


def scripts(data: Data, project: Path) -> set[Path]:
    """The project's files that those commands name."""
    named = {Path(os.path.realpath(project / word)) for command in commands(data) for word in _words(command)}
    return {file for file in named if file.is_relative_to(project) and os.path.isfile(file)}


def _words(command: str) -> Iterator[str]:
    """Those that may name a file to run: also inside `sh -c "..."` and `--option=...`, but no log that it writes."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()
    for before, word in pairwise(["", *words]):
        if before not in (">", ">>", "&>", "&>>", ">|", "tee") and (before != "-a" or "tee" not in words):
            for part in {word, *re.split(r"""[\s=;&|()'"]+""", re.sub(r">+\s*\S+", "", word))}:
                yield re.sub(r"^\$\{?\w+\}?/", "", part)
