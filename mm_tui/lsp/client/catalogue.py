"""Which language servers there are, and what is known of each."""

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml
from msgspec import Struct, field
from msgspec.structs import replace

from mm_tui.config.folders import data_folder
from mm_tui.config.schema import ServerConfig
from mm_tui.system.home import home_folder
from mm_tui.system.programs import find_program, search_path
from mm_tui.values.errors import UsageError
from mm_tui.values.paths import extension

_INSTALLERS_FOLDERS = ("go/bin", ".cargo/bin", ".local/bin", ".dotnet/tools", ".local/share/nvim/mason/bin")
_DATA = frozenset({"*.json", ".gitignore", ".ignore"})


class Options(Struct, frozen=True, rename="camel", kw_only=True, forbid_unknown_fields=True):
    env: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    initialization_options: dict[str, Any] = field(default_factory=dict)


class Package(Struct, frozen=True):
    """What `mm servers install` installs."""

    manager: Literal["npm", "go", "pip", "conda", "rustup"]
    names: tuple[str, ...]


class Entry(Options, frozen=True, kw_only=True):
    name: str
    title: str = ""
    """Its language, as people call it."""
    command: str
    aliases: tuple[str, ...] = ()
    """Other commands that start the same server."""
    args: tuple[str, ...] = ()
    extra_args: tuple[str, ...] = ()
    """Added to the user's arguments too, since whole answers depend on them."""
    languages: dict[str, str] = field(default_factory=dict)
    """Language id by extension."""
    root_markers: tuple[str, ...] = ()
    """The nearest folder with one of these is the root ..."""
    workspace_markers: tuple[str, ...] = ()
    """... unless a folder further up has one of these."""
    config_files: tuple[str, ...] = ()
    """Globs. A change to one of these files, or to a root marker, restarts the server."""
    also_reads: tuple[str, ...] = ()
    """Globs of the other files whose changes it must hear of. With none, it hears of those that it asks for."""
    install: str = ""
    package: Package | None = None
    only_with: dict[str, str] = field(default_factory=dict)
    """Unless the user names it, it is chosen only if one of these files holds its text."""
    plugin: str = ""
    """The npm package through which TypeScript's server reads this language."""
    stand_in: str = ""
    """The entry that is used if the user names this one and it cannot work."""
    needs: tuple[str, ...] = ()
    """Programs without which it starts, but answers nothing."""
    dialect: str = ""
    """The module in `dialects` that holds what data cannot say."""
    runs_nothing: bool = False
    """As mm sets it up, it runs none of a project's code and writes nothing, so it needs no sandbox and no trust."""
    set_up_by: tuple[str, ...] = ()
    """Globs of the files, besides its markers and `config_files`, that can make it run or write something."""
    weakness: str = ""
    """Why its answers may be incomplete as it is set up here."""
    trust_helps: bool = False
    """That weakness ends with `mm trust`."""
    ready_log: str = ""
    """A pattern: it is ready once it has logged this."""
    ready_status: bool = False
    """It is ready whenever `experimental/serverStatus` says that it is quiescent."""
    status_hints: dict[str, str] = field(default_factory=dict)
    """By a pattern, what to say in place of that status's message."""
    builds_late: bool = False
    """Other files and the index see a changed file as it was, until its own diagnostics have been had."""
    ready_after_diagnostics: bool = False
    busy_progress: str = ".*"
    """A pattern: it is not ready while progress with such a title runs. Empty for a server that blocks by itself."""
    crash_log: str = r"(?i)\b(child|server|process|worker)\b.*\b(exited|crashed)\b|out of memory"
    """A pattern: an error message that means that its back end has died."""
    diagnostics: Literal["offered", "pull", "push", "dialect"] = "offered"
    """`push` is for a server whose every publish has a version."""
    is_silent_when_clean: bool = False
    """It publishes nothing for a file without problems, so it must have a `blind_spot`."""
    blind_spot: str = ""
    """Why its diagnostics are not the whole truth, where its `compiler` cannot run."""
    checks_unsaved_files: bool = True
    """Whether it checks a file that is open but not yet on disk as a part of the project."""
    imports_only_from_disk: bool = False
    """Other files do not see an unsaved change, so each verdict needs a server in a view."""
    python_overrides: bool = False
    """A rename must follow the bases of Python classes itself."""
    imports_folders: bool = False
    """Imports name folders, so a file that stays in its folder moves freely."""
    announce_moves: bool = True
    idle_commands: tuple[str, ...] = ()
    """Commands of code actions that change no file: they open a browser, or install packages."""
    helper: str = ""
    """The entry that is asked what this one cannot answer."""
    neighbours: tuple[str, ...] = ()
    """Extensions of files that it does not read, though their code may use its symbols."""
    headers: tuple[str, ...] = ()
    """Extensions of the files that it reads as part of others."""
    unseen: str = ""
    """A pattern: the diagnostic or the error by which it says that it does not check a file."""
    unresolved_codes: tuple[str, ...] = ()
    """The codes of its diagnostics for an import that cannot be found."""
    checks_closed_files: bool = False
    reach: Literal["root", "importers"] = "root"
    """Which files a change can affect: all under the root, or only those that name its module, and so on."""
    skipped_folders: tuple[str, ...] = ()
    """Globs of the folders that are no part of a build."""
    compiler: str = ""
    """The module in `check/judges` that runs the project's compiler, which judges changes in its place."""
    declared: bool = False
    """The user named this server."""

    def with_options(self, options: Options | ServerConfig) -> Entry:
        return replace(
            self,
            env=self.env | options.env,
            settings=_merged(self.settings, options.settings),
            initialization_options=_merged(self.initialization_options, options.initialization_options),
        )

    @property
    def is_bundled(self) -> bool:
        """It is installed with mm, whose environment may lie in the project."""
        return self.command == "ty"

    def serves(self, path: str) -> bool:
        return extension(path) in self.languages

    def is_setting(self, path: str) -> bool:
        """Whether the file can change the errors in code that does not name it."""
        globs = {*self.root_markers, *self.workspace_markers, *self.config_files, *self.also_reads} - _DATA
        return any(fnmatch(os.path.basename(path), glob) for glob in globs)

    def find_command(self, names: Iterable[str] = ()) -> str | None:
        names = names or ([self.command] if self.declared else [self.command, *self.aliases])
        path = os.pathsep.join([*filter(None, [self.env.get("PATH")]), *server_folders(self.name)])
        return next(filter(None, (find_program(name, path) for name in names)), None)


def installed_folder(name: str) -> Path:
    return data_folder() / "servers" / name


def server_folders(name: str = "") -> list[str]:
    """Where `mm servers install` has put that server, the PATH, and where other installers put programs."""
    own = installed_folder(name)
    go = [os.environ.get("GOBIN", ""), *(f"{it}/bin" for it in os.environ.get("GOPATH", "").split(os.pathsep) if it)]
    home = home_folder()
    usual = [*search_path(), *filter(os.path.isabs, go), *(f"{home}/{folder}" for folder in _INSTALLERS_FOLDERS)]
    return [f"{own}/bin", f"{own}/node_modules/.bin", *usual] if name else usual


def _merged(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _merged(below.get(key), value) for key, value in above.items()}
    return above


@cache
def built_in() -> tuple[Entry, ...]:
    data = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader)
    return msgspec.convert(data, tuple[Entry, ...])


def declared(servers: Sequence[ServerConfig]) -> list[Entry]:
    """The user's servers, each with what the catalogue knows of it."""
    return [_declare(server) for server in servers]


def _declare(server: ServerConfig) -> Entry:
    program = os.path.basename(server.command)
    # Behind a launcher, as in `uv run ty server`, the program is one of the arguments.
    words = [program, *(server.args or ())] if program else []
    by_command = (entry for word in words for entry in built_in() if word in (entry.command, *entry.aliases))
    by_name = (entry for entry in built_in() if entry.name == server.name and not (program and server.extensions))
    # Several entries share a program, so the name decides between those.
    fitting = list(by_command)
    known = (
        next((it for it in fitting if it.name == server.name), None) or next(iter(fitting), None) or next(by_name, None)
    )
    if not known and not (server.command and server.extensions):
        missing = "extensions" if server.command else "command"
        raise UsageError(
            f"lsp.servers: {server.name or program or 'an entry'} is not in the catalogue; add its {missing}"
        )
    entry = known or Entry(name=program, command=server.command)
    language_ids = {suffix: language for e in built_in() for suffix, language in e.languages.items()}
    suffixes = ["." + suffix.lower().lstrip("*.") for suffix in server.extensions] or list(entry.languages)
    return replace(
        entry.with_options(server),
        name=server.name or entry.name,
        command=server.command or entry.command,
        args=entry.args if server.args is None else server.args,
        languages={suffix: server.language_id or language_ids.get(suffix, suffix[1:]) for suffix in suffixes},
        root_markers=server.root_markers or entry.root_markers,
        workspace_markers=() if server.root_markers else entry.workspace_markers,
        runs_nothing=entry.runs_nothing and _is_as_catalogued(server, entry),
        declared=True,
    )


def _is_as_catalogued(server: ServerConfig, entry: Entry) -> bool:
    """A launcher, an argument or a setting may name one of the project's programs."""
    is_same_program = os.path.basename(server.command) in ("", entry.command, *entry.aliases)
    has_options = server.env or server.settings or server.initialization_options
    return is_same_program and server.args in (None, entry.args) and not has_options
