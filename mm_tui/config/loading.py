"""Finds the agent files and lays them over each other."""

import os
from pathlib import Path
from typing import Any, get_args

import msgspec

from mm_tui.config import trust
from mm_tui.config.folders import AGENT_FILE, config_folder
from mm_tui.config.reading import FileReader
from mm_tui.config.schema import Config, Mode
from mm_tui.values.errors import UsageError


class Settings(msgspec.Struct, frozen=True):
    """The agent files of one project, read and merged."""

    project: Path
    config: Config
    files: tuple[Path, ...]
    """Those in force, the topmost last."""
    trusted: bool
    """Whether the user trusts the folder."""
    ignored_file: Path | None
    """An agent file that was found in the project and is not trusted."""
    warnings: tuple[str, ...]


def load(project: Path, named_file: Path | None = None, overrides: dict[str, Any] | None = None) -> Settings:
    """`overrides` holds keys of the agent file, as the command line sets them."""
    if not project.is_dir():
        raise UsageError(f"{project} is not a folder")
    project = project.resolve()

    own, found, ignored = config_folder() / AGENT_FILE, project / AGENT_FILE, None
    files = [own] if own.exists() else []
    warnings = []
    if named := named_file or os.environ.get("AGENT_CONFIG"):
        files.append(Path(named).expanduser().absolute())
    elif found.exists() and found != own.resolve():
        if trust.agent_file_is_trusted(project):
            files.append(found)
        else:
            ignored = found
            cause = "changed since it was trusted" if trust.folder_is_trusted(project) else "is not trusted"
            warnings.append(f"{AGENT_FILE} {cause}, so it is ignored — read it, then run mm trust")

    data: dict[str, Any] = {}
    for file in dict.fromkeys(files):
        data = _laid_over(data, _read(file, project, warnings))
    data = _laid_over(data, overrides or {})
    if os.environ.get("AGENT_TRACE", "").lower() in ("true", "1", "yes"):
        data["trace"] = {"enabled": True}
    return Settings(project, _as_config(data), tuple(files), trust.folder_is_trusted(project), ignored, tuple(warnings))


def _read(file: Path, project: Path, warnings: list[str]) -> dict[str, Any]:

    reader = FileReader(file, str(file.relative_to(project) if file.is_relative_to(project) else file))
    data = reader.read(Config)
    warnings += reader.warnings
    if "yolo" in data:
        modes = ["allow" if data.pop("yolo") else "ask", data.get("permissions", "allow")]
        data["permissions"] = min(modes, key=get_args(Mode).index)
    return data


def _laid_over(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    below = dict(below)
    if "provider" in above and below.get("provider", above["provider"]) != above["provider"]:
        for key in ("baseUrl", "apiKeyEnv", "model", "contextWindow"):  # these described the other provider
            below.pop(key, None)
    if "baseUrl" in above and above["baseUrl"] != below.get("baseUrl"):
        below["apiKeyEnv"] = ""  # a key goes only to an address that was named together with it
    return {**below, **{key: _merged(below.get(key), value, key in ("rules", "hooks")) for key, value in above.items()}}


def _merged(below: Any, above: Any, lists_add_up: bool) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _merged(below.get(key), value, lists_add_up) for key, value in above.items()}
    if lists_add_up and isinstance(below, list | tuple):
        return [*below, *above]
    return above


def with_file(settings: Settings, file: Path | None) -> Settings:
    """The settings of another agent: its own file, laid over its caller's."""
    warnings: list[str] = []
    data = msgspec.to_builtins(settings.config, enc_hook=str) | {"agents": {}, "mcpServers": {}, "system": ""}
    data = _laid_over(data, _read(file, settings.project, warnings) if file else {})
    return msgspec.structs.replace(settings, config=_as_config(data), warnings=tuple(warnings))


def _as_config(data: dict[str, Any]) -> Config:
    return msgspec.convert(data, Config, dec_hook=lambda kind, value: kind(value))
