import pytest

from mm_tui.config.schema import Config
from mm_tui.providers.models import key_variables, open_model
from mm_tui.system.processes import ProcessManager
from tests.providers.kit import Listener
from tests.support.model import ScriptedModel


@pytest.fixture(autouse=True)
def no_real_keys_or_folders(monkeypatch, tmp_path_factory):
    for name in (*key_variables(Config()), "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def server():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def heard():
    return Listener()


@pytest.fixture
async def opened(tmp_path):
    """Opens a model from keys of the agent file, and closes it after the test."""
    models, processes = [], ProcessManager()

    def open_with(**keys):
        models.append(open_model(Config(**keys), tmp_path, processes))
        return models[-1]

    yield open_with
    for model in models:
        await model.close()
    processes.close()


@pytest.fixture
def connect(server, opened):
    """Opens a model on the scripted server, by default one about which nothing has to be asked."""

    def open_on_server(provider="openai-compatible", **keys):
        usual = {"base_url": server.url, "api_key_env": "", "model": "m", "context_window": 32_000}
        return opened(provider=provider, **usual | keys)

    return open_on_server
