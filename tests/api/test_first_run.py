import pytest

from mm_tui import Agent, ModelError
from mm_tui.api.choice import Choice
from mm_tui.api.commands import download_to_offer
from mm_tui.config.loading import load
from mm_tui.config.schema import Config
from mm_tui.providers import discovery


@pytest.fixture
def local(model, monkeypatch):
    monkeypatch.setitem(discovery.USUAL_ADDRESSES, "vllm", model.url)


async def test_with_no_file_a_local_server_is_preferred(project, local, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    async with Agent(cwd=project) as agent:
        assert ((await agent.complete("Hi")).text, agent.model.provider) == ("Done", "vllm")


@pytest.mark.parametrize(("key", "message"), [("", "no model yet"), ("sk-test", "to send your code to openai, choose")])
async def test_a_hosted_model_is_not_used_unasked(project, monkeypatch, key, message):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    async with Agent(cwd=project) as agent:
        with pytest.raises(ModelError, match=message):
            await agent.complete("Hi")


async def test_a_model_that_no_server_has_is_answered_with_those_that_there_are(project, local):
    async with Agent(load(project, None, {"model": "other"})) as agent:
        with pytest.raises(ModelError, match="they have scripted"):
            await agent.complete("Hi")


def test_no_download_is_offered_of_a_model_that_could_not_be_run(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ModelError, match="llama-server is not on the PATH"):
        download_to_offer(Config(provider="local"))


async def test_a_choice_is_remembered_but_an_agent_file_outranks_it(project, model):
    async with Agent(cwd=project) as agent:
        await agent.use_model(Choice("vllm", "scripted", model.url))
    async with Agent(load(project, None, {"contextWindow": 5000})) as agent:
        assert ((await agent.complete("Hi")).text, agent.model.context_window) == ("Done", 5000)
    async with Agent(load(project, None, {"provider": "ollama"})) as agent:
        assert agent.model.provider == "ollama"
