"""Which folders the user trusts, and which version of their agent file."""

import json
from collections.abc import Iterator
from pathlib import Path
lazy from hashlib import file_digest

from mm_tui.config.agent_files import Data, commands, read_family, scripts
from mm_tui.config.folders import AGENT_FILE
from mm_tui.config.grants import read_grant, write_grant
from mm_tui.values.errors import UsageError

SERVERS_MAY = "language servers may read all your files and, where there is no sandbox, run the project's code"


def trust(project: Path) -> None:
    """Trust the folder, and its agent file as it now stands."""
    trust_agent_file(project)
    write_grant(project, "trusted")


def trust_agent_file(project: Path) -> None:
    write_grant(project, "trusted-agent-file", fingerprint(project))


def folder_is_trusted(project: Path) -> bool:
    return read_grant(project, "trusted") is not None


def agent_file_is_trusted(project: Path) -> bool:
    return agent_file_was_trusted(project) and read_grant(project, "trusted-agent-file") == fingerprint(project)


def agent_file_was_trusted(project: Path) -> bool:
    """In some version."""
    return bool(read_grant(project, "trusted-agent-file"))


def consequences(file: Path) -> list[str]:
    """What trusting an agent file would let happen, a line each."""
    lines = []
    for member, data in read_family(file, file.parent, []).items():
        lines += [f"{line}{'' if member == file else f' (in {member.name})'}" for line in _consequences(data)]
    return lines


def _consequences(data: Data) -> Iterator[str]:
    yield from (f"runs {command}" for command in commands(data))
    for server in data.get("lsp", {}).get("servers", ()):
        for key in ("settings", "initializationOptions"):  # many servers take commands to run from these
            if server.get(key):
                yield f"gives {server.get('name') or server.get('command')} the {key} {json.dumps(server[key])}"
    if data.get("lsp", {}).get("nvim"):
        yield "runs Neovim, and the language servers of your set-up"
    for server in data.get("mcpServers", {}).values():
        if "url" in server:
            variables = [value for value in server.get("headers", {}).values() if "${" in value]
            yield f"calls the MCP server {server['url']}" + "".join(f", with {value}" for value in variables)
    if "skillsDir" in data:
        yield f"shows the model the skills in {data['skillsDir']}"
    if destination := data.get("baseUrl") or data.get("provider"):
        yield f"sends your code to {destination}"
    if variable := data.get("apiKeyEnv"):
        yield f"sends the key in {variable} to the model server"
    for value in data.get("headers", {}).values():
        if "${" in value:
            yield f"sends {value} to the model server"
    yield from (f"shows {name} to commands" for name in data.get("passEnv", ()))
    sandbox = data.get("sandbox", {})
    if sandbox.get("enabled") is False:
        yield "switches the sandbox off"
    yield from (
        f"shows {name} to programs in the sandbox" for name in (*sandbox.get("read", ()), *sandbox.get("env", ()))
    )
    yield from (f"allows {rule} without asking" for rule in data.get("rules", {}).get("allow", ()))
    if mode := data.get("permissions"):
        yield f"sets permissions to {mode}"


def fingerprint(project: Path) -> str:
    """Covers the agent file, the agent files that it names, and the project's scripts that they run."""
    try:
        family = read_family(project / AGENT_FILE, project, [])
    except UsageError:  # no such file, or a broken one, which is never trusted
        return ""
    return "\n".join(map(_digest, sorted(set(family).union(*(scripts(data, project) for data in family.values())))))


def _digest(file: Path) -> str:
    try:
        with file.open("rb") as content:
            return file_digest(content, "sha256").hexdigest()
    except OSError as error:
        return str(error.strerror)
