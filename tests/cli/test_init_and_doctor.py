import subprocess

import pytest

from mm_tui.cli import init
from mm_tui.config.loading import load
from mm_tui.providers import discovery
from mm_tui.values.errors import MmError
from tests.support.agents import TY
from tests.support.model import call, status
from tests.support.programs import MM, require_sandbox, run_mm
from tests.support.projects import GREET, agent_file, lay


async def test_init_writes_a_trusted_file_for_what_it_finds(project, model, monkeypatch):
    model.pages["/v1/models"] = {"data": [{"id": "odd: name\nyolo: true"}, {"id": "second"}]}
    monkeypatch.setitem(discovery.USUAL_ADDRESSES, "vllm", model.url)
    assert await init.run(lay(project, GREET["python"]), {}) == 0
    settings = load(project)
    config = settings.config
    assert (config.provider, config.base_url, config.model) == ("vllm", model.url, "odd: name\nyolo: true")
    assert (config.lsp.servers, config.permissions) == (None, "ask")
    assert "bash(git status *)" in config.rules.allow
    assert (settings.warnings, settings.trusted) == ((), False)


async def test_init_chooses_no_hosted_model_and_names_a_missing_server(project, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    monkeypatch.setenv("PATH", str(tmp_path))
    await init.run(lay(project, GREET["go"]), {})
    assert (load(project).config.provider, load(project).config.lsp.servers) == (None, None)
    assert "# Also at hand: provider openai" in (project / "agent.yaml").read_text()
    assert "gopls" in capsys.readouterr().out


async def test_init_never_overwrites(project):
    with pytest.raises(MmError, match="exists already"):
        await init.run(lay(project, {"agent.yaml": "# mine"}), {})
    assert (project / "agent.yaml").read_text() == "# mine"


def test_doctor_tries_everything(project, model):
    require_sandbox()
    model.script(call("echo", text="hello"))
    done = run_mm(lay(project, GREET["python"]), "doctor", "-config", agent_file(project, model, lsp=TY))
    assert (done.returncode, [line.split()[:2] for line in done.stdout.splitlines()]) == (
        0,
        [["ok", "agent"], ["ok", "model:"], ["ok", "sandbox:"], ["ok", "lsp"]],
    )


def test_doctor_names_each_failure_and_goes_on(project, model):
    model.script(status(401, "who?"))
    servers = [{"name": "broken", "command": "false", "extensions": [".py"]}]
    config = agent_file(project, model, lsp={"servers": servers}, mcpServers={"docs": {"command": "no-such-server"}})
    done = run_mm(lay(project, GREET["python"]), "doctor", "-config", config)
    failures = [line[9:] for line in done.stdout.splitlines() if line.startswith("failed")]
    assert (done.returncode, [line.split(":")[0] for line in failures]) == (
        1,
        ["model", "lsp broken", "the MCP server docs failed"],
    )
    assert "apiKeyEnv" in failures[0]


def test_init_leaves_no_cut_file_on_a_full_disk(project):
    command = ["sh", "-c", 'ulimit -f 0; "$0" init --provider openai', MM]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert (done.returncode, "agent.yaml" in done.stderr, list(project.iterdir())) == (1, True, [])
