"""No secret reaches the model by way of a link or a language server, and no key goes to the wrong address."""

import json

import pytest

from mm_tui.config.schema import Config
from mm_tui.providers.endpoint import configured_endpoint
from mm_tui.values.errors import UsageError
from mm_tui.values.words import REDACTED, without_keys
from tests.support.lsp import real
from tests.support.model import call, say
from tests.support.programs import run_mm
from tests.support.projects import agent_file, lay

TOKEN = "made_up_4711"
APP = "import helper\nfrom helper import TOKEN\n\nport: int = TOKEN\nhelper.TOKEN.nope\n"


@pytest.mark.parametrize("server", ["ty", "pyright"])
@pytest.mark.parametrize("target", ["~/.config/gh/hosts.yml", "~/notes.py", ".env", "~/folder"])
async def test_a_link_leads_no_secret_to_the_model(project, home, converse, model, sandbox, server, target):
    secret = project / target.replace("~", str(home))
    is_folder = target == "~/folder"
    lay(secret.parent, {f"{secret.name}/__init__.py" if is_folder else secret.name: f'TOKEN = "{TOKEN}"\n'})
    (lay(project, {"app.py": APP}) / ("helper" if is_folder else "helper.py")).symlink_to(secret)
    talk = converse(sandbox=sandbox, lsp={"servers": [real(server)]})
    for fields in (
        {"action": "definition", "symbol": "helper"},
        {"action": "definition", "symbol": "TOKEN"},
        {"action": "hover", "symbol": "TOKEN"},
        {"action": "diagnostics"},
        {"action": "rename", "symbol": "TOKEN", "new_name": "OTHER", "apply": False},
    ):
        await talk.result(call("lsp", **fields))
    await talk.result(call("edit_file", path="app.py", old_text="port:", new_text="size:"), True)
    file = secret / "__init__.py" if is_folder else secret
    assert (await talk.result(call("read_file", path=str(file)), False)).status == "denied" and talk.questions
    assert TOKEN not in json.dumps(model.requests)


async def test_a_secret_that_appears_while_the_server_runs_is_hidden_too(project, converse, model, sandbox):
    lay(project, {"app.py": APP})
    talk = converse(sandbox=sandbox, lsp={"servers": [real("ty")]})
    await talk.result(call("lsp", action="diagnostics"))
    (lay(project, {".env": f'TOKEN = "{TOKEN}"\n'}) / "helper.py").symlink_to(".env")
    await talk.result(call("lsp", action="diagnostics"))
    assert TOKEN not in json.dumps(model.requests)


async def test_instructions_that_are_a_link_into_gits_files_are_skipped(project, converse, model):
    lay(project, {".git/config": f"url = https://me:{TOKEN}@example.com/repository"})
    (project / "AGENTS.md").symlink_to(".git/config")
    talk = converse()
    await talk.turn(say("Hello"))
    assert TOKEN not in json.dumps(model.requests) and "AGENTS.md is skipped" in talk.agent.warnings[0]


@pytest.mark.parametrize(
    ("provider", "variable", "value", "url"),
    [
        ("anthropic", "ANTHROPIC_BASE_URL", "https://gateway.example/claude/", "https://gateway.example/claude/v1"),
        ("anthropic", "ANTHROPIC_BASE_URL", "https://gateway.example/v1", "https://gateway.example/v1"),
        ("openai", "OPENAI_BASE_URL", "https://gateway.example/openai/v1", "https://gateway.example/openai/v1"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "https://gateway.example", "https://gateway.example/v1beta/openai"),
    ],
)
def test_a_gateway_in_the_environment_gets_the_key(monkeypatch, provider, variable, value, url):
    monkeypatch.setenv(variable, value)
    endpoint = configured_endpoint(Config(provider=provider))
    assert (endpoint.url, endpoint.key_variable) == (url, f"{provider.upper()}_API_KEY")
    assert configured_endpoint(Config(provider=provider, base_url="http://own/v1")).url == "http://own/v1"
    monkeypatch.setenv(variable, "gateway.example")
    with pytest.raises(UsageError, match=variable):
        configured_endpoint(Config(provider=provider))


@pytest.mark.parametrize("word", ["placeholder", "not-needed", "Password", "YOUR_API_KEY", "ollama"])
def test_an_ordinary_word_is_no_key(word):
    assert without_keys(f'<input {word}="name">', [word]) == f'<input {word}="name">'


@pytest.mark.parametrize("key", ["sk-test-0123456789", "AIzaSyAbCdEf", "correct-horse-battery-staple", "hunter2024"])
def test_a_key_is_hidden(key):
    assert without_keys(f"key: {key}", [key]) == f"key: {REDACTED}"


def test_a_change_to_a_word_that_is_the_placeholder_key_can_be_undone_after_a_restart(project, model):
    lay(project, {"a.html": '<input placeholder="name">\n'})
    model.script(call("edit_file", path="a.html", old_text="name", new_text="mail"))
    config, env = agent_file(project, model, permissions="edits"), {"OPENAI_API_KEY": "placeholder"}
    assert run_mm(project, "--config", config, "-p", "Go", env=env).returncode == 0
    run_mm(project, "--config", config, "--plain", "-c", stdin="/undo\ny\n", env=env)
    assert (project / "a.html").read_text() == '<input placeholder="name">\n'
