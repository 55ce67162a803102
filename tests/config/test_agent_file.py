import os

import pytest

from mm_tui.config.folders import config_folder
from mm_tui.config.loading import load
from mm_tui.config.rule_syntax import parse_rule
from mm_tui.config.schema import Config
from mm_tui.values.errors import UsageError
from tests.support.projects import lay

CLEAN = """\
provider: llamacpp
model: café-3.10
contextWindow: 32768
sampling: {temperature: 0.2}
permissions: edits
system: |
  Be brief.
rules:
  deny: ["bash(git push*)"]
hooks:
  PreToolUse:
    - {matcher: bash, command: "true"}
"""


@pytest.fixture
def read(project):
    def read(text, own=None, **overrides):
        if own:
            lay(config_folder(), {"agent.yaml": own})
        return load(project, lay(project, {"my.yaml": text}) / "my.yaml", overrides)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n# mine\n\n{CLEAN}...\n",
        CLEAN.rstrip(),
        CLEAN.replace("provider: llamacpp", "Provider: LlamaCpp").replace("PreToolUse", "pre_tool_use"),
        CLEAN.replace("contextWindow: 32768", 'context_window: "32768"'),
        CLEAN.replace('["bash(git push*)"]', "bash(git push*)"),
        CLEAN.replace("0.2", "2e-1"),
        CLEAN + "theme:\nlsp:\n",
    ],
)
def test_every_ordinary_way_of_saving_reads_the_same(read, saved):
    clean, settings = read(CLEAN), read(saved)
    assert (settings.config, settings.warnings) == (clean.config, ())
    assert (settings.config.model, settings.config.sampling) == ("café-3.10", {"temperature": 0.2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: a\npermissions: alow", "my.yaml:2: permissions: 'alow' is not one of .*did you mean allow"),
        ("lsp:\n\tprewarm: true", "my.yaml:2: not valid YAML .*indent with spaces"),
        ("model:\xa0a\ntheme: b", "replace the no-break spaces"),
        ("```yaml\nmodel: a\n```", "remove the lines of ```"),
        ("maxTurns: 0", "my.yaml:1: maxTurns: expected a whole number above 0"),
        ("lsp: {idleTimeout: inf}", "lsp.idleTimeout: expected a number above 0"),
        ("contextWindow: 32k", "in digits alone, not '32k'"),
        ("yolo: maybe", "yolo: expected true or false"),
        ("model:a", "with a space after the colon"),
        ("rules: {deny:bash}", "'deny:bash' has no value"),
        ("sampling: {temperature: 0,2}", "'2' has no value"),
        ("baseUrl: a\nbase_url: b", "my.yaml:2: base_url: already set on line 1"),
        ("hooks:\n  Stop: [{command: a}]\n  stop: [{command: b}]", "my.yaml:3: hooks.stop: already set on line 2"),
        ("rules:\n  denny: [bash]", "my.yaml:2: rules.denny: unknown key; did you mean deny"),
        ("rules:\n  deny:\n    - bash\n    - git push", "my.yaml:4: rules.deny.2: 'git push' is not a rule"),
        ("rules:\n  deny: [read_fil(a)]", "my.yaml:2: .*did you mean read_file"),
        ("rules:\n  deny: ['read_file(!a)']", "would match no file"),
        ("hooks:\n  PreTool: []", "my.yaml:2: hooks: 'PreTool' is not one of .*did you mean PreToolUse"),
        ("hooks:\n  Stop:\n    - {command: a, matcher: '('}", "my.yaml:3: hooks.Stop.1.matcher: not a valid regex"),
        ("hooks:\n  Stop:\n    - {matcher: a}", "my.yaml:3: hooks.Stop.1: add the key command"),
        ("passEnv: A, B", "passEnv.1: give the bare name of one environment variable"),
        ("lsp:\n  servers:\n    - extensions: .py, .pyi", r"write a list as \[a, b\]"),
        ("agents: {a: {description: b, config: gone.yaml}}", "gone.yaml: No such file"),
        ("model: café".encode("cp1252"), "my.yaml:1: .*save the file as UTF-8"),
        ("a: " + "[" * 100, "nested deeper than the limit of 50"),
        ("#" * 1_000_001, "larger than the limit"),
        ("sampling: &a {b: *a}", "expands past the limit"),
        ("sampling: &a {<<: *a}", "expands past the limit"),
        (f"sampling: {{a: &a {'x' * 400_000}, b: [*a, *a]}}", "my.yaml:1: sampling: .*limit of 1,000,000 characters"),
        ("a: " + "[" * 500_000, "my.yaml:1: nested deeper than the limit of 50"),
        ("theme: a\nmodel:qwen\nmaxTurns: 3", "my.yaml:2: .*put a space after the colon"),
        ('theme: a\nmodel: "qwen\nmaxTurns: 3\n', "my.yaml:2: not valid YAML"),
        ("theme: a\n---\nmodel: b", "my.yaml:2: .*starts a second document"),
        ("<<<<<<< HEAD\nmodel: a\n=======\nmodel: b\n>>>>>>> main", "resolve the merge conflict"),
        ("hooks:\n  Stop:\n  - command: a\n    matcher: *", "my.yaml:4: .*starts with a symbol in quotes"),
        ("hooks:\n  Stop:\n  - command: ! grep TODO", "my.yaml:3: .*starts with ! in quotes"),
        ("hooks:\n  Stop: ./done.sh", r"my.yaml:2: hooks.Stop.1: expected a map, as in \{command"),
        ("hooks: {Stop: [{command: a, matcher: 'a{99999999999}'}]}", "matcher: not a valid regex"),
        ("model: “qwen”", "my.yaml:1: model: replace the curly quotes"),
        ("model: a\nbaseUrl: localhost:8080", "my.yaml:2: baseUrl: not a plain http"),
        ("contextWindow: " + "9" * 400, "contextWindow: .*up to 10"),
        ("sampling: {temperature: .inf}", "sampling.temperature: JSON cannot carry"),
        ("sampling: {temperature: !!int ''}", "sampling.temperature: JSON cannot carry"),
        ("sampling:\n  temperature: 0,2", "my.yaml:2: sampling.temperature: .*decimal point"),
        ("rules:\n  deny: bash(git push*), bash(rm *)", "my.yaml:2: rules.deny.1: .*several rules in one"),
        ("rules:\n  deny:\n    bash(a)\n    bash(b)", "several rules in one"),
        ("rules:\n  deny:\n  - bash(a)\n    - bash(b)", "several rules in one"),
        ("rules:\n  deny:\n    -bash", "'-bash' is not a rule"),
        ("rules:\n  deny: read_file(.env, secrets/**)", "one path pattern a rule"),
        ("rules:\n  deny: read_file(secrets\\**)", "with / between folders"),
        ("rules:\n  deny: read_file([z-a].key)", "would match no file"),
        ("rules:\n  deny: read_file(*.{pem,key})", "one path pattern a rule"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_mistake_names_its_place_and_the_mend(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


@pytest.mark.parametrize("key", ["sk-live-1234", "gsk_Ab3dEf6hIj9kLm2nOp5qRs8tUv1234"])
def test_a_key_written_into_the_file_is_not_repeated(read, key):
    with pytest.raises(UsageError, match="never the key itself") as error:
        read(f"apiKeyEnv: {key}")
    assert "1234" not in str(error.value)


@pytest.mark.parametrize(
    ("rule", "pattern"),
    [('read_file("secrets/**")', "secrets/**"), ("read_file(app/(a)/(b)/**)", "app/(a)/(b)/**"), ("bash(:))", ":)")],
)
def test_quotes_and_brackets_inside_a_rule(rule, pattern):
    assert parse_rule(rule)[1] == pattern


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
        (lambda file: file.symlink_to(os.devnull), "not a regular file"),
        (lambda file: file.symlink_to(file), "symbolic links"),
        (lambda file: file.symlink_to("gone"), "a link to a file that is gone"),
    ],
)
def test_what_is_no_file_is_refused_wherever_it_stands(project, make, message):
    make(project / "agent.yaml")
    assert load(project).ignored_file == project / "agent.yaml"
    with pytest.raises(UsageError, match=message):
        load(project, project / "agent.yaml")
    config_folder().mkdir(parents=True)
    make(config_folder() / "agent.yaml")
    with pytest.raises(UsageError, match=message):
        load(project)


def test_an_unknown_key_is_a_warning(read):
    settings = read("model: a\nmodle: b")
    assert (settings.config.model, settings.warnings) == ("a", ("my.yaml:2: modle: unknown key; did you mean model?",))


def test_no_file_and_an_empty_file_give_the_defaults(read, project):
    assert load(project).config == read("# nothing\n").config == Config()


def test_a_file_named_agent_yml_is_pointed_out(project):
    assert load(lay(project, {"agent.yml": "model: a"})).warnings == ("agent.yml is not read — name it agent.yaml",)


def test_the_users_own_file_under_another_name_is_pointed_out(project):
    lay(config_folder(), {"agent.yaml.txt": "model: a"})
    assert load(project).warnings == (f"{config_folder()}/agent.yaml.txt is not read — name it agent.yaml",)


def test_an_mcp_server_at_a_new_address_inherits_no_header(read):
    own = "mcpServers: {a: &a {url: 'http://a', headers: {Key: mine}}, b: *a}"
    servers = read("mcpServers: {a: {url: 'http://other'}, b: {timeout: 5}}", own).config.mcp_servers
    assert (servers["a"].headers, servers["b"].headers) == ({}, {"Key": "mine"})


def test_anchors_merge(read):
    servers = read("mcpServers:\n  a: &a {command: x, timeout: 5}\n  b: {<<: *a, command: y}").config.mcp_servers
    assert (servers["b"].command, servers["b"].timeout) == ("y", 5)


def test_maps_merge_and_lists_replace_but_rules_and_hooks_add_up(read):
    own = "sampling: {a: 1, b: 1}\npassEnv: [A]\nrules: {deny: [bash]}\nhooks: {Stop: [{command: one}]}"
    above = "sampling: {b: 2}\npassEnv: [B]\nrules: {deny: [lsp]}\nhooks: {Stop: [{command: two}]}"
    config = read(above, own).config
    assert (config.sampling, config.pass_env, config.rules.deny) == ({"a": 1, "b": 2}, ("B",), ("bash", "lsp"))
    assert [hook.command for hook in config.hooks["Stop"]] == ["one", "two"]


def test_a_new_address_inherits_no_key_and_the_old_key_stays_hidden(read):
    settings = read("baseUrl: http://b/v1", "provider: openai\napiKeyEnv: MINE")
    assert (settings.config.api_key_env, settings.key_variables) == ("", {"MINE"})


@pytest.mark.parametrize("provider", ["provider: vllm\n", ""])
def test_another_provider_inherits_neither_address_nor_key(read, provider):
    config = read(f"{provider}baseUrl: http://a/v1\napiKeyEnv: A\nmodel: m", provider="openai").config
    assert (config.base_url, config.api_key_env, config.model) == ("", None, "")


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("yolo: true", "allow"),
        ("yolo: false", "ask"),
        ("yolo: true\npermissions: edits", "edits"),
        ("yolo: false\npermissions: allow", "ask"),
        ("yolo: false\npermissions: readonly", "readonly"),
    ],
)
def test_of_yolo_and_permissions_the_stricter_holds(read, text, mode):
    assert read(text, own="permissions: allow").config.permissions == mode


def test_paths_are_relative_to_their_file(project, home):
    text = """
skillsDir: skills
hooks: {Stop: [{command: ./a.sh ./src}, {command: sh tools/b.sh}]}
mcpServers: {a: {command: bin/serve, args: [./tools/b.sh, ./data]}, b: {command: ~/serve}, c: {command: npx}}
"""
    folder = lay(project / "my settings", {"agent.yaml": text, "tools/b.sh": ""})
    config = load(project, folder / "agent.yaml").config
    assert config.skills_dir == folder / "skills"
    assert [hook.command for hook in config.hooks["Stop"]] == [f"'{folder}/'a.sh ./src", f"sh '{folder}/'tools/b.sh"]
    assert [server.command for server in config.mcp_servers.values()] == [f"{folder}/bin/serve", f"{home}/serve", "npx"]
    assert config.mcp_servers["a"].args == (f"{folder}/tools/b.sh", "./data")


def test_the_option_outranks_the_variable_which_outranks_the_folder(project, monkeypatch):
    lay(project, {"agent.yaml": "model: found", "a.yaml": "model: variable", "b.yaml": "model: option"})
    monkeypatch.setenv("AGENT_CONFIG", str(project / "a.yaml"))
    assert (load(project).config.model, load(project, project / "b.yaml").config.model) == ("variable", "option")
