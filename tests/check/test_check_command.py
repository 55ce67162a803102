"""`mm check`, as CI and a git hook run it."""

import json

import pytest

from tests.check.test_unseen_callers import git
from tests.support.lsp import PY
from tests.support.programs import run_mm
from tests.support.projects import lay


@pytest.fixture
def repository(project):
    lay(project, PY | {"old.py": "nope\n"})
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        git(project, *words)
    return project


def test_only_new_errors_count(repository):
    lay(repository, {"README.md": "Hello\n", "old.py": "\r\nnope\r\n"})
    done = run_mm(repository, "check")
    assert (done.returncode, done.stdout) == (0, "no new errors\n")
    lay(repository, {"lib.py": "def greet(name): ...\n"})
    done = run_mm(repository, "check")
    assert done.returncode == 1 and done.stdout.startswith("added 1 error(s):\napp.py:2:")


def test_against_an_earlier_commit_as_json(repository):
    git(repository, "rm", "-q", "lib.py")
    git(repository, "commit", "-qm", "Second")
    assert run_mm(repository, "check").returncode == 0
    verdict = json.loads(run_mm(repository, "check", "HEAD~", "--json").stdout)["verdict"]
    assert [error["location"]["path"] for error in verdict["added"]] == ["app.py"] and verdict["clean"] is False


def test_an_unknown_revision_is_named(repository):
    done = run_mm(repository, "check", "nowhere")
    assert done.returncode == 1 and "git knows no revision nowhere" in done.stdout + done.stderr


def test_without_git_nothing_is_called_clean(project):
    done = run_mm(lay(project, PY), "check")
    assert done.returncode == 1 and "git init" in done.stdout + done.stderr
