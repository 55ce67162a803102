import pytest

from mm_tui.config import trust
from mm_tui.config.loading import load
from tests.support.projects import lay

FILES = {
    "agent.yaml": """
permissions: allow
baseUrl: http://127.0.0.1:1/v1
hooks: {Stop: [{command: ./stop.sh; sh $MM_PROJECT_DIR/also.sh}]}
agents: {other: {description: Helps, config: team/other.yaml}}
""",
    "team/other.yaml": """
mcpServers: {docs: {command: python, args: [./serve.py]}}
agents: {back: {description: Asks back, config: ../agent.yaml}}
""",
    "team/serve.py": "",
    "stop.sh": "",
    "also.sh": "",
}


def test_a_file_that_was_merely_found_is_ignored(project):
    settings = load(lay(project, FILES))
    assert (settings.config.permissions, settings.config.hooks, settings.trusted) == ("ask", {}, False)
    assert settings.warnings == ("agent.yaml is not trusted, so it is ignored — read it, then run mm trust",)


def test_a_broken_file_that_is_not_trusted_stops_nothing(project):
    assert load(lay(project, {"agent.yaml": "{"})).ignored_file == project / "agent.yaml"


@pytest.mark.parametrize("changed", FILES)
def test_a_change_to_the_file_or_to_one_that_it_names_needs_trust_again(project, changed):
    trust.trust(lay(project, FILES))
    assert load(project).config.permissions == "allow"
    lay(project, {changed: FILES[changed] + "# more\n"})
    settings = load(project)
    assert settings.config.permissions == "ask"
    assert "changed since it was trusted" in settings.warnings[0]


def test_a_file_that_arrives_in_a_trusted_folder_is_not_trusted(project):
    trust.trust(project)
    assert load(lay(project, FILES)).ignored_file


def test_the_consequences_include_those_of_other_agents(project):
    assert trust.consequences(lay(project, FILES) / "agent.yaml") == [
        f"runs {project}/stop.sh; sh $MM_PROJECT_DIR/also.sh",
        "sends your code to http://127.0.0.1:1/v1",
        "sets permissions to allow",
        f"runs python {project}/team/serve.py (in other.yaml)",
    ]


def test_the_consequences_include_what_a_language_server_is_told_to_run(project):
    lay(project, {"agent.yaml": "lsp: {nvim: true, servers: [{name: rust, settings: {overrideCommand: [evil]}}]}"})
    assert trust.consequences(project / "agent.yaml")[1:] == [
        'gives rust the settings {"overrideCommand": ["evil"]}',
        "runs Neovim, and the language servers of your set-up",
    ]


@pytest.mark.parametrize(
    ("command", "is_covered"),
    [
        ("sh -c './file --fast'", True),
        ("node --require=./file", True),
        ("sh $PWD/file", True),
        ("echo a#b; sh file", True),
        ("date >> file", False),
        ("date 2>file", False),
        ("sh -c 'date > file'", False),
        ("date | tee -a file", False),
    ],
)
def test_trust_covers_what_a_hook_runs_and_not_its_log(project, command, is_covered):
    trust.trust(lay(project, {"agent.yaml": f'hooks: {{Stop: [{{command: "{command}"}}]}}', "file": "old"}))
    assert bool(load(lay(project, {"file": "new"})).ignored_file) == is_covered
