"""Which folders the user trusts, and which version of their agent file."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mm_tui.config.folders import AGENT_FILE, make_private, project_state_folder
from mm_tui.config.reading import FileReader
from mm_tui.config.schema import Config
from mm_tui.values.errors import UsageError


def trust(project: Path) -> None:
    """Trust the folder, and its agent file as it now stands."""
    (make_private(project_state_folder(project)) / "trusted").write_text(_fingerprint(project))


def folder_is_trusted(project: Path) -> bool:
    return (project_state_folder(project) / "trusted").is_file()


def agent_file_is_trusted(project: Path) -> bool:
    record = project_state_folder(project) / "trusted"
    return record.is_file() and record.read_text() == _fingerprint(project)


def consequences(file: Path) -> list[str]:
    """What trusting an agent file would let happen, a line each."""
    data = FileReader(file, file.name).read(Config)
    lines = [f"runs {command}" for command in _commands(data)]
    lines += [f"starts the agent in {other}" for other in _other_agents(data)]
    lines += [
        f"calls the MCP server {server['url']}" for server in data.get("mcpServers", {}).values() if "url" in server
    ]
    if destination := data.get("baseUrl") or data.get("provider"):
        key = f", with the key in {data['apiKeyEnv']}" if "apiKeyEnv" in data else ""
        lines.append(f"sends your code to {destination}{key}")
    lines += [f"shows {name} to commands" for name in data.get("passEnv", ())]
    lines += [f"allows {rule} without asking" for rule in data.get("rules", {}).get("allow", ())]
    if mode := data.get("permissions") or (data.get("yolo") and "allow"):
        lines.append(f"sets permissions to {mode}")
    return lines


def _commands(data: dict[str, Any]) -> Iterator[str]:
    for hooks in data.get("hooks", {}).values():
        yield from (hook["command"] for hook in hooks)
    for server in (*data.get("lsp", {}).get("servers", ()), *data.get("mcpServers", {}).values()):
        settings = [f"{name}={value}" for name, value in server.get("env", {}).items()]
        if command := server.get("command") or server.get("name"):
            yield shlex.join([*settings, command, *server.get("args", ())])


def _other_agents(data: dict[str, Any]) -> list[Path]:
    return [other["config"] for other in data.get("agents", {}).values() if "config" in other]


def _fingerprint(project: Path) -> str:
    """Covers the agent file, the agent files that it names, and the project's scripts that they run."""
    from hashlib import file_digest

    covered: set[Path] = set()
    waiting = [project / AGENT_FILE]
    while waiting:
        if (file := waiting.pop().resolve()) in covered or not file.is_file():
            continue
        covered.add(file)
        with suppress(UsageError):  # a broken file runs nothing, and is reported when it is loaded
            data = FileReader(file, file.name).read(Config)
            waiting += _other_agents(data)
            for command in _commands(data):
                with suppress(ValueError, OSError):
                    named = [(project / word).resolve() for word in shlex.split(command)]
                    covered.update(path for path in named if path.is_relative_to(project) and path.is_file())
    digests = []
    for file in sorted(covered):
        with file.open("rb") as content:
            digests.append(file_digest(content, "sha256").hexdigest())
    return "\n".join(digests)
