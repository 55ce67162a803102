import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mm_tui.agent.permissions import Permissions
from mm_tui.config.loading import load
from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.workspace.project import Project
from tests.support.model import call
from tests.support.programs import require
from tests.support.projects import contents, lay


def permissions(project, mode="ask", **rules):
    return Permissions(load(project, None, {"permissions": mode, "rules": rules}), Project(project), set(), None)


@pytest.mark.parametrize(
    "command",
    ["git status", "git  status -s", "pytest", "pytest -k 'a or b' 2>&1", "git status && pytest > /dev/null"],
)
def test_an_allowed_command_runs(project, command):
    allowed = permissions(project, allow=["bash(git status*)", "bash(pytest *)"])
    assert allowed.on_execute("bash", command).outcome == "run"


@pytest.mark.parametrize(
    "command",
    [
        *(f"git status{joint}touch x" for joint in (";", " && ", " || ", " | ", " & ", "\n", " |& ", "#;", " \\\n;")),
        *(
            f"git status {word}"
            for word in ("$(touch x)", "`touch x`", '"$(touch x)"', "<(touch x)", "${x:=y}", "$HOME")
        ),
        *(f"git status {to}" for to in (">x", ">>x", "2>x", "&>x", ">&x", "<x", "> /dev/nul l", ">/dev/null/../x")),
        "git status <<E\n`touch x`\nE",
        "git status <<< x",
        "PATH=. git status",
        "(git status)",
        "git() { touch x; }; git status",
        "./git status",
        "git status '",
        "git status\rtouch x",
        "pytester",
        "",
    ],
)
def test_an_allowed_prefix_lets_nothing_else_through(project, command):
    allowed = permissions(project, allow=["bash(git status*)", "bash(pytest *)"])
    assert allowed.on_execute("bash", command).outcome == "ask"


PIECES = [
    *"""ok ok other ; && | # ' " \\ > < & 2>&1 >/dev/null ( ) { } , = ! * ~ 1""".split(),
    " ",
    " ",
    "\n",
    "\t",
    "\xa0",
]


@settings(max_examples=600, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_bash_itself_runs_only_the_allowed_program_in_an_allowed_command(project, rest):
    require("bash")
    if permissions(project, allow=["bash(ok *)"]).on_execute("bash", f"ok {rest}").outcome == "run":
        # With no PATH, any other command ends in the handler.
        script = f"ok() {{ :; }}; command_not_found_handle() {{ : > ran; }}; PATH=/none\nok {rest}"
        subprocess.run(["bash", "-c", script], cwd=project, capture_output=True)
        assert contents(project) == {}


@pytest.mark.parametrize("rule", ["bash(git push*)", "Bash(git push:*)", "bash( git  push * )"])
@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        *((c, "refuse") for c in ("git push", "ls; git push -f", "echo $(git push)", "if a; then git push; fi")),
        *((c, "refuse") for c in ("'git' pu\"\"sh", "git pu\\\nsh", "A=1 /usr/bin/git push", "sudo -u me git push")),
        *((c, "refuse") for c in ("bash -lc 'git push'", "eval git push", "time git push", "git push >log")),
        *((c, "ask") for c in ("$GIT push", "git $WHAT", "git {push,}", "git >log push", "sh -c $X", "git '")),
        *((c, "run") for c in ("git pull", "echo git push", "git log $REV", "ls *.py", "find . -name '*.py'")),
    ],
)
def test_a_deny_rule_holds_under_allow(project, rule, command, outcome):
    assert permissions(project, "allow", deny=[rule]).on_execute("bash", command).outcome == outcome


@pytest.mark.parametrize(
    ("pattern", "denied", "free"),
    [
        ("secrets/**", ["secrets/a", "Secrets/b/c"], ["secrets.txt", "src/secrets/a"]),
        ("./secrets/", ["secrets/a"], ["src/secrets/a"]),
        ("secrets", ["secrets", "secrets/a", "src/secrets/a"], ["secrets.txt"]),
        ("*.db", ["a.db", "b/c.db", "/tmp/d.db"], ["db"]),
        ("./*.db", ["a.db"], ["b/c.db"]),
        ("**/private/*", ["private/a", "b/private/c"], ["private.txt"]),
        ("link/*", ["real/a"], ["other/a"]),
        ("link", ["real/a"], ["other/a"]),
        ("~/notes/**", ["~/notes/a"], ["notes/a", "~/other"]),
        ("../next/**", ["../next/a"], ["next/a"]),
    ],
)
def test_path_patterns(project, pattern, denied, free):
    (project / "link").symlink_to("real")
    rules, path_of = permissions(project, "allow", deny=[f"read_file({pattern})"]), Project(project).path_of
    assert [path for path in denied + free if rules.is_denied(path_of(path))] == denied


def test_rules_on_writing(project):
    rules = permissions(project, allow=["edit_file(docs/**)"], deny=["write_file(docs/legal.md)"])

    def outcome(*paths):
        return rules.on_change("lsp", ChangeSet("", tuple(FileChange(path, "1", "2") for path in paths))).outcome

    assert [outcome("docs/a"), outcome("docs/a", "b"), outcome("docs/a", "docs/legal.md")] == ["run", "ask", "refuse"]


async def test_a_path_denied_for_reading_is_denied_to_every_tool(project, converse):
    lay(project, {"secrets/a.py": "hidden = 1", "b": "shown"})
    talk = converse(permissions="allow", rules={"deny": ["read_file(secrets/**)"]}, lsp={"servers": [{"name": "ty"}]})
    named = await talk.results(
        call("read_file", path="secrets/a.py"),
        call("lsp", action="symbols", path="secrets/a.py"),
        call("edit_file", path="secrets/a.py", old_text="1", new_text="2"),
    )
    assert [result.status for result in named] == ["denied"] * 3
    unnamed = await talk.results(
        call("search", pattern="= 1"),
        call("search"),
        call("read_file", path="secrets"),
        call("read_file", symbol="hidden"),
    )
    assert not any("a.py" in result.text or "= 1" in result.text for result in unnamed)


def test_a_misspelt_tool_in_a_guard_is_pointed_out(converse):
    talk = converse(rules={"deny": ["write_fil"]}, hooks={"PreToolUse": [{"matcher": "Bash|bassh", "command": "true"}]})
    assert [warning.rpartition("; ")[2] for warning in talk.agent.warnings] == [
        "did you mean write_file?",
        "did you mean bash?",
    ]
