"""The commands that a new user tries."""

import subprocess

import pytest

from tests.support.model import call
from tests.support.programs import run_mm
from tests.support.projects import GREET, agent_file, contents, lay


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("help", 0, "mm doctor"),
        ("help refactor", 0, "mm refactor signature"),
        ("version", 0, "mm v"),
        ("doctr", 2, "did you mean mm doctor?"),
        ("servers", 0, "Python      ty is installed"),
        ("servers install og", 2, "knows no server or language og"),
        ("servers install python", 2, "comes with mm"),
        ("servers install zig", 1, "zigtools"),
        ("servers install pyrefly", 1, "nothing was installed"),
        ("completion fish", 0, "complete -c mm"),
    ],
)
def test_commands(project, words, status, said):
    done = run_mm(lay(project, GREET["python"]), *words.split())
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done


def test_bash_completes_commands_and_their_words(project):
    script = run_mm(project, "completion", "bash").stdout
    probes = "COMP_WORDS=(mm doc); COMP_CWORD=1; _mm; echo $COMPREPLY; COMP_WORDS=(mm lsp ren); COMP_CWORD=2; _mm"
    done = subprocess.run(["bash", "-c", f"{script}\n{probes}; echo $COMPREPLY"], capture_output=True, text=True)
    assert done.stdout.split() == ["doctor", "rename"]


def test_a_refactoring_is_previewed_until_it_is_applied(project):
    before, words = (
        contents(lay(project, GREET["python"])),
        ("signature", "greet", "name: str, n: int", "--argument", "n=1"),
    )
    assert 'greet("Bob", 1)' in run_mm(project, "refactor", *words).stdout
    assert contents(project) == before
    assert run_mm(project, "refactor", *words, "--apply").returncode == 0
    assert b'greet("Ada", 1)' in contents(project)["main.py"]


def test_line_mode_prints_output_and_answers_under_their_tool_lines(project, model):
    model.script(call("bash", command="echo $((6 * 7))"), call("lsp", action="definition", symbol="greet"))
    config = agent_file(lay(project, GREET["python"]), model, permissions="allow")
    printed = run_mm(project, "--plain", "-config", config, stdin="go\n").stdout
    assert "\n   42\n" in printed
    assert "\n   main.py:1:5" in printed
