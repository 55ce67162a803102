"""Finds the agent files and lays them over each other."""

import os
from pathlib import Path
from typing import Any

import msgspec

from mm_tui.config import trust
from mm_tui.config.agent_files import Data, read_family, scripts
from mm_tui.config.folders import AGENT_FILE, config_folder
from mm_tui.config.schema import Config
from mm_tui.system.home import has_home, home_folder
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
    contents: dict[Path, Data] = {}
    """Of those files and the other agents', as they stood when trust was checked."""

    @property
    def key_variables(self) -> set[str]:
        """All that any of the files names: one that is overruled still holds a key."""
        return {data["apiKeyEnv"] for data in self.contents.values() if data.get("apiKeyEnv")}

    @property
    def guarded_files(self) -> set[Path]:
        """Whoever can write to one of these decides what mm runs."""
        return set(self.contents).union(*(scripts(data, self.project) for data in self.contents.values()))


def load(project: Path, named_file: Path | None = None, overrides: dict[str, Any] | None = None) -> Settings:
    """`overrides` holds keys of the agent file, as the command line sets them."""
    if not project.is_dir():
        raise UsageError(f"{project} is not a folder")
    project = project.resolve()
    warnings = [] if has_home() else [f"there is no home folder, so mm keeps its files in {home_folder()}; set HOME"]
    files, ignored = _choose_files(project, named_file or os.environ.get("AGENT_CONFIG"), warnings)

    data: Data = {}
    contents: dict[Path, Data] = {}
    for file in files:
        contents |= read_family(file, project, warnings)
        data = _laid_over(data, contents[file])
    data = _laid_over(data, overrides or {})
    for variable, key in (("AGENT_TRACE", "enabled"), ("MM_TRACE_LSP", "lsp")):
        if os.environ.get(variable, "").lower() in ("true", "1", "yes"):
            data["trace"] = data.get("trace", {}) | {key: True}
    trusted = trust.folder_is_trusted(project)
    return Settings(project, _as_config(data), files, trusted, ignored, tuple(dict.fromkeys(warnings)), contents)


def _choose_files(project: Path, named: Path | str | None, warnings: list[str]) -> tuple[tuple[Path, ...], Path | None]:
    """The files in force, and the one that is ignored."""
    own, found = config_folder() / AGENT_FILE, project / AGENT_FILE
    files = (own,) if os.path.lexists(own) else ()  # a broken link must not drop the user's rules unnoticed
    for place in dict.fromkeys([own] if named else [own, found]):
        if not os.path.lexists(place) and (misnamed := _misnamed(place)):
            warnings.append(f"{misnamed if place == own else misnamed.name} is not read — name it {AGENT_FILE}")
    if named:
        file = Path(os.path.expanduser(named)).absolute()
        return (file,) if _is_same(file, own) else (*files, file), None
    if not os.path.lexists(found) or _is_same(found, own):
        return files, None
    if trust.agent_file_is_trusted(project):
        return (*files, found), None
    cause = "changed since it was trusted" if trust.agent_file_was_trusted(project) else "is not trusted"
    warnings.append(f"{AGENT_FILE} {cause}, so it is ignored — read it, then run mm trust")
    return files, found


def _misnamed(file: Path) -> Path | None:
    return next(filter(os.path.lexists, map(file.with_suffix, (".yml", ".yaml.txt"))), None)


def _is_same(file: Path, other: Path) -> bool:
    return os.path.realpath(file) == os.path.realpath(other)  # `resolve` raises on a loop of links


def with_file(settings: Settings, file: Path | None) -> Settings:
    """The settings of another agent: its own file, laid over its caller's."""
    inherited = msgspec.to_builtins(settings.config, enc_hook=str) | {"agents": {}, "mcpServers": {}, "system": ""}
    config = _as_config(_laid_over(inherited, settings.contents[file] if file else {}))
    return msgspec.structs.replace(settings, config=config, warnings=())


def _laid_over(below: Data, above: Data) -> Data:
    below = dict(below)
    if "provider" in above and _provider(below) not in (None, above["provider"]):
        for key in (
            "baseUrl",
            "apiKeyEnv",
            "apiKeyCommand",
            "headers",
            "model",
            "contextWindow",
            "sampling",
        ):  # these described the other provider
            below.pop(key, None)
    if "baseUrl" in above and above["baseUrl"] != below.get("baseUrl"):
        below["apiKeyEnv"] = ""  # a key goes only to an address that was named together with it
        below |= {"apiKeyCommand": "", "headers": {}}
    if above.get("apiKeyEnv"):
        below.pop("apiKeyCommand", None)
    for name, server in above.get("mcpServers", {}).items():
        earlier = below.get("mcpServers", {}).get(name)
        if earlier and "url" in server and server["url"] != earlier.get("url"):  # its headers hold keys too
            below["mcpServers"] = below["mcpServers"] | {name: earlier | {"headers": {}}}
    return below | {key: _merged(below.get(key), value, key in ("rules", "hooks")) for key, value in above.items()}


def _provider(data: Data) -> str | None:
    return data.get("provider") or ("openai-compatible" if data.get("baseUrl") else None)


def _merged(below: Any, above: Any, lists_add_up: bool) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _merged(below.get(key), value, lists_add_up) for key, value in above.items()}
    if lists_add_up and isinstance(below, list | tuple):
        return [*below, *above]
    return above


def _as_config(data: Data) -> Config:
    return msgspec.convert(data, Config, dec_hook=lambda kind, value: kind(value))
