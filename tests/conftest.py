import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from mm_tui.config.schema import Config
from mm_tui.providers import discovery
from mm_tui.providers.models import key_variables
from mm_tui.providers.presets import PRESETS
from tests.support.model import ScriptedModel
from tests.support.programs import INSTALLED, MM

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

os.environ["PATH"] = os.pathsep.join([str(INSTALLED / "bin"), os.environ["PATH"], str(Path(MM).parent)])
# Toolchains keep their caches and installations although each test gets a home of its own.
_CACHE = Path(tempfile.gettempdir(), f"mm-test-cache-{os.getuid()}")
for variable, folder in {
    "GOCACHE": _CACHE / "go",
    "GOPLSCACHE": _CACHE / "gopls",
    "RUSTUP_HOME": Path.home() / ".rustup",
}.items():
    os.environ.setdefault(variable, str(folder))
_ADDRESS_VARIABLES = [preset.address_variable for preset in PRESETS.values() if preset.address_variable]


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the user's files, keys or model servers."""
    home = tmp_path_factory.mktemp("home")
    (home / ".config/go/telemetry").mkdir(parents=True)
    (home / ".config/go/telemetry/mode").write_text("off")
    monkeypatch.setenv("HOME", str(home))
    for name in ("CONFIG_HOME", "STATE_HOME", "CACHE_HOME", "DATA_HOME"):
        monkeypatch.delenv(f"XDG_{name}", raising=False)
    for name in (
        "AGENT_CONFIG",
        "AGENT_TRACE",
        "NO_COLOR",
        "VIRTUAL_ENV",
        "NVIM",
        *key_variables(Config()),
        *_ADDRESS_VARIABLES,
    ):
        monkeypatch.delenv(name, raising=False)
    for provider in list(discovery.USUAL_ADDRESSES):
        monkeypatch.delitem(discovery.USUAL_ADDRESSES, provider)
    return home


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def project(tmp_path):
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder
