import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mm_tui.workspace.index import FileIndex
from mm_tui.workspace.project import Project
from tests.support.programs import require
from tests.support.projects import lay

TREE = dict.fromkeys(["a.log", "b.py", "x y", "out/a.log", "out/b.py", "out/in/b.py", "src/out", "src/in/a.log"], "")
PATTERNS = """out out/ /out out/* out/** **/in in/ *.log /*.log * */ src/**/a.log b.p? [ab].* out/in x\\ y #b.py
    **/in/** out/**/ /src/in/ *.py/""".replace("x\\ y", "x?y").split()
RULES = st.lists(st.tuples(st.sampled_from(["", "", "!"]), st.sampled_from(PATTERNS)).map("".join), max_size=4)


def listed(folder):
    return sorted(path for path in FileIndex(Project(folder)).listing().files if not path.endswith(".gitignore"))


@given(RULES, RULES)
def test_the_same_files_are_ignored_as_by_git(top, inner):
    require("git")
    with tempfile.TemporaryDirectory() as name:
        folder = lay(Path(name), TREE | {".gitignore": "\n".join(top), "out/.gitignore": "\n".join(inner)})
        script = "git init -q --template= && git ls-files -z --others --exclude-standard"
        theirs = subprocess.check_output(script, shell=True, cwd=folder, text=True).split("\0")[:-1]
        assert listed(folder) == sorted(path for path in theirs if not path.endswith(".gitignore"))


@pytest.mark.parametrize(
    "rules", ["*.log\r\nout/\r\n", "\ufeff*.log\nout/", "*.log  \n\n# c\nout/ \n", b"*.log\n\xff\nout/\n["]
)
def test_an_ignore_file_reads_the_same_however_it_is_saved(project, rules):
    assert listed(lay(project, TREE | {".gitignore": rules})) == ["b.py", "src/out", "x y"]


def test_new_files_and_changed_rules_are_noticed(project):
    index = FileIndex(Project(lay(project, {"a/b": "", ".ignore": ""})))
    assert index.listing().files == [".ignore", "a/b"]
    lay(project, {"a/c": "", ".ignore": "b"})
    assert index.listing().files == [".ignore", "a/c"]


def test_links_and_generated_folders_are_left_out(project):
    lay(project, {"a": "", "node_modules/b": "", "env/pyvenv.cfg": "", "env/c": ""})
    (project / "loop").symlink_to(".")
    assert listed(project) == ["a"]


def test_rules_of_the_repository_above_hold(project):
    lay(project, TREE | {".git/HEAD": "", ".gitignore": "*.log"})
    assert listed(project / "out") == ["b.py", "in/b.py"]


def test_a_watched_index_sees_every_change_and_spares_the_walk(project, monkeypatch):
    lay(project, {f"d{n}/a.py": "" for n in range(160)} | {".gitignore": ""})
    watched, dice, walks = FileIndex(Project(project)), random.Random(1), []
    for step in range(60):
        for _ in range(3):
            time.sleep(0.01)
            watched.listing()
        folder = project / f"d{dice.randrange(160)}"
        match step % 4:
            case 0:
                lay(folder, {f"new{step}/deep/b.py": ""})
            case 1 if folder.exists():
                shutil.rmtree(folder)
                lay(folder, {"again.py": ""})
            case 2 if folder.exists():
                folder.rename(project / f"moved{step}")
            case _:
                lay(project, {".gitignore": folder.name})
        assert watched.listing().files == FileIndex(Project(project)).listing().files
    time.sleep(0.05)
    watched.listing(), watched.listing()
    monkeypatch.setattr(watched, "_walk", lambda *arguments: walks.append(arguments))
    if watched._watch:  # not on macOS, or on a network share
        watched.listing()
    assert not walks
