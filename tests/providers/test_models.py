import subprocess
import sys
from typing import get_args

import pytest

from mm_tui.config.folders import bundled
from mm_tui.config.loading import load
from mm_tui.config.schema import Config, ProviderName
from mm_tui.providers.models import key_variables, open_model
from mm_tui.system.processes import ProcessManager
from mm_tui.values.errors import ModelError, UsageError
from tests.providers.kit import ask, done


def test_no_provider_and_no_address_is_no_model(tmp_path):
    assert open_model(Config(model="m"), tmp_path, ProcessManager()) is None


@pytest.mark.parametrize("url", ["", "localhost:8080", "ftp://host/v1", "http://", "http://host:x/v1", "http://[::1"])
def test_an_unusable_address_names_the_key_to_mend(url, tmp_path):
    with pytest.raises(UsageError, match="baseUrl"):
        open_model(Config(provider="openai-compatible", base_url=url), tmp_path, ProcessManager())


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/chat/completions"])
async def test_a_bare_host_or_a_whole_route_serves_as_the_base(path, server, connect):
    await ask(connect("vllm", base_url=server.url.removesuffix("/v1") + path))
    assert server.visits[0][0] == "/v1/chat/completions"


@pytest.mark.parametrize("provider", get_args(ProviderName))
def test_each_provider_has_an_agent_file_that_opens(provider, tmp_path):
    settings = load(tmp_path, bundled("configs") / f"agent.{provider}.yaml")
    assert settings.warnings == ()
    assert open_model(settings.config, tmp_path, ProcessManager()).provider == provider


def test_key_variables_are_the_named_one_and_every_usual_one():
    assert {"MY_KEY", "OPENAI_API_KEY", "LM_API_TOKEN"} <= key_variables(Config(api_key_env="MY_KEY"))
    assert "" not in key_variables(Config(api_key_env=""))


@pytest.mark.parametrize(
    ("provider", "variable", "header", "sent"),
    [
        ("mistral", None, "authorization", "Bearer usual"),
        ("mistral", "MY_KEY", "authorization", "Bearer named"),
        ("mistral", "", "authorization", None),
        ("anthropic", "MY_KEY", "authorization", "Bearer named"),
        ("llamacpp", None, "authorization", None),
    ],
)
async def test_which_key_is_sent(provider, variable, header, sent, server, connect, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "usual")
    monkeypatch.setenv("MY_KEY", " named\n")
    server.script(done(provider))
    await ask(connect(provider, api_key_env=variable))
    assert server.visits[0][1][header] == sent


@pytest.mark.parametrize("key", ["", "“sk-pasted-with-quotes”", "sk-two\nlines"])
async def test_a_missing_or_garbled_key_sends_nothing(key, server, connect, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(ModelError, match="OPENAI_API_KEY") as failure:
        await ask(connect("openai", api_key_env=None))
    assert "sk-" not in str(failure.value)
    assert server.visits == []


async def test_a_proxy_does_not_get_what_is_meant_for_this_machine(server, connect, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    await ask(connect())
    assert server.visits[0][0] == "/v1/chat/completions"  # a proxy is sent the whole URL


def test_httpx_loads_on_first_use_and_without_its_command_line(server):
    program = f"""
import asyncio, pathlib, sys
from mm_tui.config.schema import Config
from mm_tui.providers.models import open_model
model = open_model(Config(base_url="{server.url}"), pathlib.Path(), None)
print("httpx" in sys.modules)
asyncio.run(model.inspect())
print(sorted({{"httpx", "click", "rich"}} & set(sys.modules)))
"""
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["False", "['httpx']"]
