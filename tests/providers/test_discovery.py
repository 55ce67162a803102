import socket
from urllib.parse import urlsplit

from mm_tui.providers.discovery import Offer, discover
from mm_tui.providers.presets import PRESETS
from tests.support.model import ScriptedModel, hang, raw


async def test_local_models_come_first_and_the_loaded_one_leads(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant")
    monkeypatch.setenv("OPENAI_API_KEY", " ")
    server.pages["/v1/models"] = {"data": [{"id": name} for name in ("big:cloud", "nomic-embed", "idle", "loaded")]}
    server.pages["/api/ps"] = {"models": [{"name": "loaded"}]}
    first, *others, last = await discover({"ollama": server.url})
    assert first == Offer("ollama", "loaded", server.url, hosted=False)
    assert first.settings == {"provider": "ollama", "model": "loaded", "baseUrl": server.url}
    assert [(offer.model, offer.hosted) for offer in others] == [("idle", False), ("big:cloud", True)]
    assert (last.provider, last.hosted, list(last.settings)) == ("anthropic", True, ["provider", "model"])
    assert "sk-ant" not in "".join(str(headers) for _, headers in server.visits)


async def test_ports_that_are_closed_stuck_or_something_else(server):
    server.pages["/v1/models"] = raw(b"<html>", content_type="text/html")
    with socket.socket() as closed, ScriptedModel() as stuck:
        closed.bind(("127.0.0.1", 0))
        stuck.pages["/v1/models"] = hang()
        addresses = {"llamacpp": server.url, "vllm": stuck.url, "dmr": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        assert await discover(addresses) == []


def test_every_usual_address_that_is_searched_is_on_this_machine():
    searched = [preset.base_url for preset in PRESETS.values() if preset.base_url and not preset.hosted]
    assert {urlsplit(url).hostname for url in searched} == {"127.0.0.1"}
