"""A snapshot, its mounted view and a plain copy on disk hold the same files."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mm_tui.system.sandbox.view import read_node
from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.values.files import File, Link
from mm_tui.workspace.project import Project
from mm_tui.workspace.snapshot import Snapshot
from tests.system.test_view import run, sandbox  # noqa: F401 (a fixture)

PATHS = st.sampled_from(["a", "a/inner", "d", "d/b", "d/e", "d/e/c", "d/new", "n/e/w", "é b"])
FILES = st.builds(File, st.binary(max_size=3), st.sampled_from([0o644, 0o755, 0o600]))
NODES = FILES | st.builds(Link, st.sampled_from(["nowhere", "../gone"]))
STEPS = st.tuples(st.just("put"), PATHS, NODES) | st.tuples(st.sampled_from(["move", "delete"]), PATHS, PATHS)
LISTING = "find . ! -type d -printf '%p %y %m %l\\n' | sort; find . -type f -exec cksum {} + | sort"


def files_under(folder):
    files = (top / name for top, _, names in folder.walk() for name in names)
    return {str(file.relative_to(folder)): read_node(file) for file in files}


def is_free_for(path, files):
    return not any(other.startswith(f"{path}/") or path.startswith(f"{other}/") for other in files)


def carry_out(step, copy):
    """With the system's own calls. Gives the same as a change, or None if it cannot be done."""
    kind, path, other = step
    files, target = files_under(copy), other if kind == "move" else path
    old = files.get(path)
    if not is_free_for(target, files) or (kind != "put" and not old) or (kind == "move" and target in files):
        return None
    if (copy / target).is_dir():
        shutil.rmtree(copy / target)
    (copy / target).parent.mkdir(parents=True, exist_ok=True)
    if kind == "move":
        os.rename(copy / path, copy / target)
    else:
        (copy / path).unlink(missing_ok=True)
    if isinstance(other, Link):
        (copy / path).symlink_to(other.target)
    elif isinstance(other, File):
        (copy / path).write_bytes(other.content)
        (copy / path).chmod(other.mode)
    new = {"put": other, "move": old, "delete": None}[kind]
    texts, modes = (old and old.text, new and new.text), (old and old.st_mode, new and new.st_mode)
    return ChangeSet("", (FileChange(path, *texts, target if kind == "move" else None, modes=modes),))


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, max_size=12))
async def test_after_any_changes_all_three_are_equal(sandbox, project, steps):  # noqa: F811
    snapshot, on_disk = Snapshot(Project(project)), files_under(project)
    with tempfile.TemporaryDirectory() as folder, sandbox.view() as view:
        copy = Path(shutil.copytree(project, Path(folder, "copy")))
        for step in steps:
            if change := carry_out(step, copy):
                earlier, snapshot = snapshot, snapshot.with_change(change)
                view.lay({path: node for path, node in snapshot.layer.items() if earlier.node(path) != node})
        assert {path: snapshot.node(path) for path in snapshot.files_in(".")} == files_under(copy)
        assert await run(sandbox, view, LISTING) == subprocess.check_output(LISTING, shell=True, cwd=copy, text=True)
        held = view.contents(lambda path, is_folder: True)
        assert Snapshot(snapshot.project).with_layer(held).differences() == snapshot.differences()
    assert files_under(project) == on_disk
