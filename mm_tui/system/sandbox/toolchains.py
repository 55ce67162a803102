"""Where compilers, interpreters and their packages are installed, and the variables that set them up.

These lists are all of the user's files and environment that an untrusted project's programs get to see, so they name no
folder that holds credentials.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
lazy import tomllib

from mm_tui.system.home import home_folder, java_user_folder
from mm_tui.system.programs import find_program, search_path

SYSTEM = tuple(map(Path, "/usr /bin /sbin /lib /lib32 /lib64 /opt /snap /nix/store /gnu/store".split()))
_SYSTEM_SETTINGS = """/etc/alternatives /etc/ld.so.* /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/localtime
    /etc/timezone /etc/os-release /etc/ssl/certs /etc/ca-certificates /etc/pki/ca-trust /etc/crypto-policies /etc/java*
    /etc/maven/m2.conf /etc/maven/logging /etc/python* /etc/clang /etc/profiles /etc/static/profiles
    /run/current-system/sw /home/linuxbrew/.linuxbrew /sys/devices/system/cpu /sys/fs/cgroup""".split()
_IN_THE_HOME_FOLDER = """.local/bin .local/lib .local/share/uv/python .local/share/uv/tools .local/share/pipx
    .local/pipx .local/share/virtualenvs .local/share/hatch/env .local/share/mise/installs .local/share/mise/shims
    .local/share/fnm .local/share/pnpm .local/share/nvim/mason .cache/pypoetry/virtualenvs .cache/ty .virtualenvs .asdf
    .tool-versions .volta .bun/bin .bun/install/global .sdkman/candidates .jdks sdk .ghcup .opam .rbenv .rvm/gems
    .rvm/rubies .gem/ruby .pub-cache/hosted .dotnet/tools .nuget/packages .conan2/p .nix-profile""".split()
# By the variable that moves it: where a tool's folder is in the home folder, and the parts of it that can be seen.
_TOOL_FOLDERS = frozendict(
    CARGO_HOME=(".cargo", "bin registry git"),
    RUSTUP_HOME=(".rustup", "toolchains settings.toml"),
    GOPATH=("go", "bin pkg/mod"),
    PYENV_ROOT=(".pyenv", "bin libexec plugins pyenv.d shims version versions"),
    NVM_DIR=(".nvm", "versions"),
)
_GRADLE_PARTS = ("caches", "wrapper", "jdks", "native")
_MAVEN_PARTS = ("repository", "wrapper")
_FOLDER_VARIABLES = """JAVA_HOME MAVEN_HOME M2_HOME GOROOT GOMODCACHE RUST_SRC_PATH VIRTUAL_ENV CONDA_PREFIX PYTHONPATH
    CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH
    ASDF_DIR ASDF_DATA_DIR VOLTA_HOME ANDROID_HOME""".split()
_OTHER_VARIABLES = """PATH USER LOGNAME LANG LC_ALL LC_CTYPE TZ GRADLE_USER_HOME GOFLAGS GOOS GOARCH GOWORK GOEXPERIMENT
    GO111MODULE CGO_ENABLED CGO_CFLAGS CGO_LDFLAGS CC CXX CFLAGS CXXFLAGS RUSTFLAGS RUSTUP_TOOLCHAIN PYENV_VERSION
    CONDA_DEFAULT_ENV""".split()
VARIABLES = frozenset({*_TOOL_FOLDERS, *_FOLDER_VARIABLES, *_OTHER_VARIABLES})


def variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Those of the environment that set up a toolchain, with the ones that `go env -w` has stored."""
    stored = Path(environment.get("XDG_CONFIG_HOME") or home_folder() / ".config", "go/env")
    lines = stored.read_text(errors="replace").splitlines() if os.access(stored, os.R_OK) else []
    merged = dict(line.split("=", 1) for line in lines if "=" in line) | dict(environment)
    return {name: value for name, value in merged.items() if name in VARIABLES}


def system_settings() -> Iterator[Path]:
    for pattern in map(Path, _SYSTEM_SETTINGS):
        yield from pattern.parent.glob(pattern.name)


def installed(environment: Mapping[str, str]) -> Iterator[Path]:
    """The toolchains and package caches outside the system's folders. Some do not exist."""
    homes = {home_folder(), java_user_folder()}
    yield from (home / name for home in homes for name in _IN_THE_HOME_FOLDER)
    for variable, (name, parts) in _TOOL_FOLDERS.items():
        for folder in {_tool_folder(variable, environment), *(home / name for home in homes)}:
            yield from map(folder.joinpath, parts.split())
    for variable in _FOLDER_VARIABLES:
        yield from (Path(folder) for folder in environment.get(variable, "").split(os.pathsep) if os.path.isabs(folder))
    yield from filter(_holds_no_token, _tool_folder("CARGO_HOME", environment).glob("config*"))  # it names mirrors
    yield from package_caches(environment, whole=False)


def package_caches(environment: Mapping[str, str], *, whole: bool) -> list[Path]:
    """With `whole`, the tools' folders as they are, credentials included."""
    cargo, maven = _tool_folder("CARGO_HOME", environment), java_user_folder() / ".m2"
    gradle = Path(environment.get("GRADLE_USER_HOME") or java_user_folder() / ".gradle")
    if whole:
        return [cargo, maven, gradle]
    return [cargo / "registry", cargo / "git", *map(maven.joinpath, _MAVEN_PARTS), *map(gradle.joinpath, _GRADLE_PARTS)]


def go_build_cache(environment: Mapping[str, str]) -> Path:
    usual = Path(environment.get("XDG_CACHE_HOME") or home_folder() / ".cache", "go-build")
    return Path(environment["GOCACHE"]) if os.path.isabs(environment.get("GOCACHE", "")) else usual


def go_variables_for(manifest: Path | None) -> dict[str, str]:
    """They put an installed Go first that is as new as the go.mod asks, if the one on the PATH is not.

    Go would switch by itself, but only by asking the network whether its copy is genuine.
    """

    def version(file: Path, pattern: str) -> tuple[int, ...]:
        found = re.search(pattern + r"(\d+(?:\.\d+)*)", file.read_text(errors="replace")) if file.is_file() else None
        return tuple(map(int, found[1].split("."))) if found else ()

    wanted, usual = version(manifest, r"(?m)^go +") if manifest else (), find_program("go")
    if not wanted or (usual and version(Path(usual).resolve().parent.parent / "VERSION", "^go") >= wanted):
        return {}
    modules = Path(os.environ.get("GOMODCACHE") or _tool_folder("GOPATH", os.environ) / "pkg/mod")
    roots = [*modules.glob("golang.org/toolchain@*"), *home_folder().glob("sdk/go*")]
    fitting = sorted((found, root) for root in roots if (found := version(root / "VERSION", "^go")) >= wanted)
    if not fitting:
        return {}
    return {"GOROOT": str(fitting[0][1]), "PATH": os.pathsep.join([f"{fitting[0][1]}/bin", *search_path()])}


def installations(programs: Iterable[str]) -> Iterator[Path]:
    """What these programs need to run: the prefix or the npm folder that each was installed to."""
    for program in programs:
        for file in {Path(program), Path(os.path.realpath(program))}:
            packages = [folder for folder in file.parents if folder.name == "node_modules"]
            prefix = packages[-1] if packages else file.parent.parent if file.parent.name == "bin" else file.parent
            yield next(place for place in (prefix, file.parent, file) if place == file or not is_shared(place))


def is_shared(folder: Path) -> bool:
    """Whether the folder holds more than one installation's files, as the home folder and `~/.local` do."""
    for home in {home_folder(), java_user_folder()}:
        for spelling in {home, Path(os.path.realpath(home))}:
            if spelling.is_relative_to(folder) or (folder.parent == spelling and folder.name.startswith(".")):
                return True
    moved = [Path(os.environ[variable]) for variable in _TOOL_FOLDERS if os.environ.get(variable)]
    return len(folder.parts) <= 2 or folder in moved or folder == home_folder() / ".local/share"


def _tool_folder(variable: str, environment: Mapping[str, str]) -> Path:
    moved = environment.get(variable, "").partition(os.pathsep)[0]
    return Path(moved) if os.path.isabs(moved) else home_folder() / _TOOL_FOLDERS[variable][0]


def _holds_no_token(cargo_settings: Path) -> bool:
    try:
        settings = repr(tomllib.loads(cargo_settings.read_text()))
    except OSError, ValueError:
        return False
    return not re.search(r"token|secret|password|://[^/']*@", settings, re.IGNORECASE)
