import json
import subprocess

import pytest

from mm_tui import Agent
from mm_tui.config.folders import config_folder
from mm_tui.config.schema import Trace
from mm_tui.providers.trace import trace_folder
from mm_tui.values.messages import UserMessage
from tests.providers.kit import AT_ONCE, ask
from tests.support.model import status
from tests.support.projects import agent_file, lay

ON = Trace(enabled=True)


async def test_off_by_default(connect, tmp_path):
    await ask(connect())
    assert list(tmp_path.iterdir()) == []


async def test_each_request_and_reply_without_keys_and_unseen_by_git(server, connect, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-the-one-in-use")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-another-one")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    server.script(status(500, "bad sk-the-one-in-use", AT_ONCE))
    await ask(connect(trace=ON, api_key_env="MY_KEY"), UserMessage("env says sk-another-one"))
    texts = [file.read_text() for file in sorted(trace_folder(tmp_path).iterdir())]
    failure, _, reply, request = map(json.loads, texts)
    assert (failure["body"], reply["text"]) == ("bad [redacted key]", "Done")
    assert request["body"]["messages"][-1]["content"] == "env says [redacted key]"
    assert "sk-" not in "".join(texts)
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""


@pytest.mark.parametrize(("link", "warnings"), [(".mm", 1), (".mm/traces", 1), (".mm/.gitignore", 0)])
async def test_planted_link(link, warnings, connect, heard, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to(outside if warnings else outside / "victim")
    assert (await ask(connect(trace=ON), emit=heard)).text == "Done"
    assert (list(outside.iterdir()), len(heard.notices)) == ([], warnings)


async def test_key_of_an_agent_file_that_was_overruled(server, project, monkeypatch):
    monkeypatch.setenv("OWN_KEY", 'overruled"secret')
    monkeypatch.setenv("AGENT_TRACE", "true")
    lay(config_folder(), {"agent.yaml": "provider: openai\napiKeyEnv: OWN_KEY"})
    async with Agent(agent_file(project, server), cwd=project) as agent:
        await agent.complete('Is overruled"secret valid?')
    (request,) = trace_folder(project).glob("*-request.json")
    assert json.loads(request.read_text())["body"]["messages"][-1]["content"] == "Is [redacted key] valid?"
