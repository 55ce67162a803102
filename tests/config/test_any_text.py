"""Whatever an agent file holds, it gives settings that work or a message that names the file."""

import json

import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mm_tui.agent.rules import RuleSet
from mm_tui.config import trust
from mm_tui.config.loading import load
from mm_tui.config.rule_syntax import parse_rule
from mm_tui.values.errors import UsageError
from mm_tui.workspace.project import Project

SLOTS = """\
provider: § ollama
model: § m
baseUrl: § http://127.0.0.1:1/v1
apiKeyEnv: § KEY
contextWindow: § 9000
yolo: § false
sampling: § {temperature: 0.2}
skillsDir: § skills
rules:
  deny: § [bash]
lsp:
  servers:
    - name: § go
      args: § [serve]
      settings:
        a: § 1
hooks:
  Stop:
    - command: § ./stop.sh
      matcher: § bash
      timeout: § 5
mcpServers:
  docs: § {command: serve}
agents:
  other:
    description: Helps
    config: § agent.yaml
""".splitlines()
PIECES = [
    *"[]{}:,-?*&!|>'\"#%@`~./\\()$ \t\n\0\x85\ufeffé1a",
    *("&a ", "*a", "<<: ", "!!int ", "!!float ", "!!binary ", "!!set ", "!!bool ", "null", ".nan", "0x", "1e999"),
    *("~nobody/", "http://", '"\\0"', "2027-13-01", "1:2", "a" * 300, "9" * 5000),
]
scraps = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
in_one_folder = settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])


@in_one_folder
@given(line=st.integers(0, len(SLOTS) - 1), scrap=scraps, keeps_value=st.booleans())
def test_any_value_anywhere(project, line, scrap, keeps_value):
    lines = [slot.replace("§ ", "") for slot in SLOTS]
    key, _, value = SLOTS[line].partition("§ ")
    lines[line] = key + scrap + value * keeps_value
    (file := project / "agent.yaml").write_text("\n".join(lines))
    try:
        config = load(project, file).config
    except UsageError as error:
        assert trust.fingerprint(project) == ""
        assert ": " in str(error)
    else:
        assert json.dumps(msgspec.to_builtins(config, enc_hook=str), allow_nan=False)
        assert trust.fingerprint(project)
        assert trust.consequences(file)


@in_one_folder
@given(
    tool=st.sampled_from(["bash", "read_file", "edit_file"]),
    pattern=st.lists(st.sampled_from([*"[]{}()!#*?\\/.~-^ '\"\naz", "**", ".."]), max_size=7).map("".join),
    denies=st.booleans(),
)
def test_a_rule_that_is_accepted_can_be_used(project, tool, pattern, denies):
    rule = f"{tool}({pattern})"
    try:
        parse_rule(rule)
    except ValueError as error:
        assert repr(rule) in str(error)
    else:
        rules = RuleSet(Project(project), [rule], denies=denies)
        assert {rules.on_command("a z"), rules.on_path("read", "a/z"), rules.on_path("write", "/a")} <= {None, rule}
