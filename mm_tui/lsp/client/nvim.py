"""Takes language servers from the user's Neovim set-up."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from mm_tui.config.schema import ServerConfig
from mm_tui.lsp.client import catalogue
from mm_tui.lsp.client.catalogue import Entry
from mm_tui.values.errors import UsageError
from mm_tui.workspace.workspace import Workspace

TIMEOUT = 10
_MARK = "\nMM:"
# These serve the same files as the servers that can navigate, and would take their place.
_NOT_FOR_NAVIGATION = re.compile(
    "ruff|lint|biome|efm|null.ls|ltex|typos|harper|spell|copilot|tailwind|emmet|grep|dprint|stylua|rubocop|standardrb"
)


def servers_of_neovim(workspace: Workspace, warnings: list[str]) -> list[Entry]:
    """What goes wrong is added to `warnings`, and leaves the other servers as they are."""
    suffixes = " ".join({*entry.languages for entry in catalogue.built_in()})
    script = Path(__file__).with_suffix(".lua")
    try:
        # Started away from the project, whose own editor settings could run code.
        output = subprocess.run(
            ["nvim", "--headless", "-i", "NONE", "-n", "-c", "lua dofile(vim.env.MM_SCRIPT)", "-c", "qa!"],
            env=workspace.processes.environment({"MM_SCRIPT": str(script), "MM_SUFFIXES": suffixes}),
            cwd=script.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
            check=False,
        ).stdout.decode(errors="replace")
        configs = json.loads(output.rpartition(_MARK)[2].partition("\n")[0]) or {}
    except (OSError, subprocess.TimeoutExpired, ValueError) as error:
        cause = {FileNotFoundError: "nvim is not on the PATH", subprocess.TimeoutExpired: f"no answer in {TIMEOUT} s"}
        warnings.append(f"lsp.nvim: {cause.get(type(error), 'Neovim listed no servers; 0.11 or newer is needed')}")
        return []
    entries = []
    for name, config in sorted(configs.items()):
        if _NOT_FOR_NAVIGATION.search(name):
            continue
        try:
            entries += catalogue.declared([_server(name, config)])
        except UsageError, LookupError, TypeError, ValueError:
            warnings.append(f"lsp.nvim: {name} has no plain command or no known file type — skipped")
    # Of several for one language, a server that the catalogue knows is the safer choice.
    return sorted(entries, key=lambda entry: not entry.install)


def _server(name: str, config: dict[str, Any]) -> ServerConfig:
    command, *args = config["cmd"]
    markers = [m for group in config.get("root_markers") or () for m in (group if isinstance(group, list) else [group])]
    return ServerConfig(
        name=name,
        command=command,
        args=tuple(args),
        extensions=tuple(config["suffixes"]),
        root_markers=tuple(marker for marker in markers if marker != ".git"),
        env={key: str(value) for key, value in (config.get("cmd_env") or {}).items()},
        settings=config.get("settings") or {},
        initialization_options=config.get("init_options") or {},
    )
