"""Where mm keeps its own files."""

import os
from pathlib import Path
lazy from hashlib import sha256

import platformdirs

from mm_tui.system.home import has_home, home_folder

AGENT_FILE = "agent.yaml"


def config_folder() -> Path:
    return _user_folder("config")


def state_folder() -> Path:
    return _user_folder("state")


def cache_folder() -> Path:
    return _user_folder("cache")


def data_folder() -> Path:
    return _user_folder("data")


def _user_folder(kind: str) -> Path:
    if not (has_home() or os.environ.get(f"XDG_{kind.upper()}_HOME")):
        return home_folder() / kind
    folder: Path = getattr(platformdirs, f"user_{kind}_path")("mm", appauthor=False)
    return folder


def project_state_folder(project: Path) -> Path:
    """What mm stores about one project. It may not exist yet: see `make_private`."""
    return state_folder() / "projects" / sha256(bytes(project)).hexdigest()[:20]


def make_private(folder: Path) -> Path:
    """Make a folder under the state folder, which only the user can enter."""
    state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def bundled(name: str) -> Path:
    """The shipped `themes`, `configs` or `skills`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parent.parent
    installed = package / "bundled" / name
    return installed if installed.is_dir() else package.parent / name
