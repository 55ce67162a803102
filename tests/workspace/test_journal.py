import errno
import os
import resource
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mm_tui.values.changes import ChangeSet, FileChange, combined
from mm_tui.values.errors import StaleChange, ToolError
from mm_tui.workspace.journal import Journal
from mm_tui.workspace.project import Project
from mm_tui.workspace.text import decode, encode
from tests.support.projects import contents, lay

PATHS = st.sampled_from(["a", "b", "é c", "d/e", "d/f/g", "h\udcff"])
TEXTS = st.one_of(st.binary(max_size=12), st.sampled_from([b"\xef\xbb\xbfx\r\n", b"x\r\ny\n"])).map(decode)


@st.composite
def histories(draw):
    """The files at first, changes that follow each other, and the files at last."""
    first = draw(st.dictionaries(PATHS, TEXTS))
    files, changes = dict(first), []
    for path in draw(st.lists(PATHS, min_size=1, max_size=8)):
        before, after, target = files.pop(path, None), draw(st.none() | TEXTS), draw(PATHS)
        moves = None not in (before, after) and target != path and target not in files
        change = FileChange(path, before, after, target if moves else None)
        files |= {} if after is None else {change.final_path: after}
        changes.append(ChangeSet("step", (change,)))
    return as_bytes(first), changes, as_bytes(files)


def as_bytes(files):
    return {path: encode(text) for path, text in files.items()}


def journal_of(project):
    return Journal(Project(project), project.parent / "journal")


@contextmanager
def scratch(files):
    with tempfile.TemporaryDirectory() as folder:
        (project := Path(folder).resolve() / "project").mkdir()
        yield lay(project, files), journal_of(project)


class Killed(BaseException):
    pass


@contextmanager
def failing(errors):
    """The system calls that write, counted from 0, raise these errors. Each write takes only some of its bytes."""
    steps = count()

    def faulty(name, real):
        def call(*arguments, **options):
            if error := errors.get(next(steps)):
                raise error
            return (
                real(arguments[0], arguments[1][: 1 + len(arguments[1]) * 3 // 4])
                if name == "write"
                else real(*arguments, **options)
            )

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("open", "write", "ftruncate", "rename", "unlink", "mkdir"):
            patch.setattr(os, name, faulty(name, getattr(os, name)))
        patch.setattr(os, "O_SYNC", 0)
        yield


@given(histories())
def test_apply_then_undo_restores_every_byte(history):
    first, changes, last = history
    change = combined("all", changes)
    with scratch(first) as (project, journal):
        journal.apply(change)
        assert contents(project) == last
        journal.apply(change.inverse("undo"))
        assert contents(project) == first


@settings(max_examples=25)
@given(
    histories(), st.sampled_from(["fails", "is killed", "fails and is killed while rolling back"]), st.integers(1, 9)
)
def test_a_fault_at_any_step_leaves_all_or_nothing(history, mishap, delay):
    first, changes, last = history
    change, full = combined("all", changes), OSError(errno.ENOSPC, "No space left on device")
    with scratch(first) as (project, journal):
        for step in count():
            errors = {"fails": {step: full}, "is killed": {step: Killed()}}.get(
                mishap, {step: full, step + delay: Killed()}
            )
            with suppress(ToolError, Killed), failing(errors):
                journal.apply(change)
                break
            if mishap != "fails":
                assert not any("edited since" in line for line in journal.recover())
            assert contents(project) == first
        assert contents(project) == last


def test_mode_and_hard_links_stay(project):
    (lay(project, {"run": "old"}) / "run").chmod(0o751)
    os.link(project / "run", project / "link")
    journal_of(project).apply(ChangeSet("", (FileChange("run", "old", "new", "bin/run"),)))
    assert ((project / "bin/run").stat().st_mode & 0o777, (project / "link").read_text()) == (0o751, "new")


def test_a_read_only_file_stops_the_whole_change(project):
    (lay(project, {"a": "1", "b": "1"}) / "b").chmod(0o444)
    with pytest.raises(ToolError, match="b is read-only"):
        journal_of(project).apply(ChangeSet("", (FileChange("a", "1", "2"), FileChange("b", "1", "2"))))
    assert contents(project) == {"a": b"1", "b": b"1"}


def test_a_file_that_became_a_link_is_not_written_through(project):
    lay(project.parent, {"outside": "1"})
    (project / "a").symlink_to("../outside")
    with pytest.raises(StaleChange):
        journal_of(project).apply(ChangeSet("", (FileChange("a", "1", "2"),)))


def test_of_agents_that_change_one_file_at_once_just_one_succeeds(project):
    lay(project, {"a": "old"})

    def attempt(number):
        with suppress(StaleChange):
            journal_of(project).apply(ChangeSet("", (FileChange("a", "old", str(number)),)))
            return str(number)

    with ThreadPoolExecutor(8) as threads:
        assert list(filter(None, threads.map(attempt, range(8)))) == [(project / "a").read_text()]


# Changes 1,000 files. Just before it opens the 500th for writing, it does what its argument says.
HALF_WAY = """
import os, resource, sys
from pathlib import Path
from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.workspace.journal import Journal
from mm_tui.workspace.project import Project

def watch(event, arguments):
    if event == "open" and arguments[0] == os.getcwdb() + b"/500" and arguments[2] & os.O_WRONLY:
        exec(sys.argv[1])

sys.addaudithook(watch)
files = tuple(FileChange(str(n), "old", "new" * (1000 if n == 500 else 1)) for n in range(1000))
Journal(Project(Path()), Path("../journal")).apply(ChangeSet("rename old", files))
"""
THOUSAND = {str(n): b"old" for n in range(1000)}


def half_way(project, mishap):
    command = [sys.executable, "-c", HALF_WAY, mishap]
    return subprocess.run(command, cwd=lay(project, THOUSAND), capture_output=True, text=True)


def test_sigkill_in_the_middle_of_1000_files_is_rolled_back_at_the_next_start(project):
    assert half_way(project, "os.kill(os.getpid(), 9)").returncode == -signal.SIGKILL
    assert list(contents(project).values()).count(b"new") == 500
    lay(project, {"7": "the user's later work"})
    assert journal_of(project).recover() == [
        "rolled back an interrupted change (rename old)",
        "7 was edited since, and is left as it is",
    ]
    assert contents(project) == THOUSAND | {"7": b"the user's later work"}
    assert journal_of(project).recover() == []


def test_a_disk_that_fills_in_the_middle_of_1000_files_changes_none(project):
    done = half_way(project, f"resource.setrlimit({resource.RLIMIT_FSIZE}, (100, 100))")
    assert "cannot write 500: File too large; nothing was changed" in done.stderr
    assert (contents(project), contents(project.parent / "journal")) == (THOUSAND, {})
