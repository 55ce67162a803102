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

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mm_tui.values.changes import ChangeSet, FileChange, combined
from mm_tui.values.content import decode, encode
from mm_tui.values.errors import StaleChange, ToolError
from tests.support.programs import CHECKOUT
from tests.support.projects import contents, journal_of, lay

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


@contextmanager
def scratch(files):
    with tempfile.TemporaryDirectory() as folder:
        (project := Path(folder).resolve() / "project").mkdir()
        yield lay(project, files), journal_of(project)


class Killed(BaseException):
    pass


@contextmanager
def failing(errors):
    """The system calls that change the disk, counted from 0, raise these errors."""
    steps = count()

    def faulty(real):
        def call(*arguments, **options):
            if error := errors.get(next(steps)):
                raise error
            return real(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("open", "chmod", "utime", "rename", "unlink", "mkdir"):
            patch.setattr(os, name, faulty(getattr(os, name)))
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
                assert not any("changed since" in line for line in journal.recover())
            assert contents(project) == first
        assert contents(project) == last


def test_a_file_keeps_its_mode_and_leaves_its_hard_link_alone(project):
    (lay(project, {"run": "old"}) / "run").chmod(0o751)
    os.link(project / "run", project / "link")
    journal_of(project).apply(ChangeSet("", (FileChange("run", "old", "new", "bin/run"),)))
    assert ((project / "bin/run").stat().st_mode & 0o777, (project / "link").read_text()) == (0o751, "old")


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


def test_a_file_and_a_folder_can_take_each_others_place(project):
    change = ChangeSet("", (FileChange("a", "1", None), FileChange("a/b/c", None, "2")))
    journal_of(lay(project, {"a": "1"})).apply(change)
    assert contents(project) == {"a/b/c": b"2"}
    journal_of(project).apply(change.inverse(""))
    assert contents(project) == {"a": b"1"}


# Changes 1,000 files. At the audit event that its first argument names for the 500th, it runs its second argument.
HALF_WAY = """
import os, resource, sys
from pathlib import Path
from mm_tui.values.changes import ChangeSet, FileChange
from tests.support.projects import journal_of

def watch(event, arguments):
    if event == sys.argv[1] and isinstance(arguments[0], bytes) and arguments[0].endswith(b"-500"):
        exec(sys.argv[2])

sys.addaudithook(watch)
files = tuple(FileChange(str(n), "old", "new" * (1000 if n == 500 else 1)) for n in range(1000))
journal_of(Path.cwd()).apply(ChangeSet("rename old", files))
"""
THOUSAND = {str(n): b"old" for n in range(1000)}


def half_way(project, event, mishap):
    command, env = [sys.executable, "-c", HALF_WAY, event, mishap], os.environ | {"PYTHONPATH": str(CHECKOUT)}
    return subprocess.run(command, cwd=lay(project, THOUSAND), env=env, capture_output=True, text=True)


@pytest.mark.parametrize(("event", "changed"), [("open", 0), ("os.rename", 500)], ids=["staging", "replacing"])
def test_sigkill_in_the_middle_of_1000_files_is_rolled_back_at_the_next_start(project, event, changed):
    assert half_way(project, event, "os.kill(os.getpid(), 9)").returncode == -signal.SIGKILL
    assert [(project / name).read_text() for name in THOUSAND].count("new") == changed
    assert journal_of(project).recover() == ["rolled back an interrupted change (rename old)"]
    assert contents(project) == THOUSAND
    assert journal_of(project).recover() == []


def test_a_journal_that_version_0_1_left_is_rolled_back(project):
    step = {"file": bytes(project / "a"), "before": b"old", "after": b"new", "moved_to": None, "mode": 0o644}
    record = {"title": "edit a", "steps": [step], "new_folders": [], "format": 1}
    lay(project.parent, {"journal/0123.journal": msgspec.msgpack.encode(record), "project/a": "new"})
    assert journal_of(project).recover() == ["rolled back an interrupted change (edit a)"]
    assert contents(project) == {"a": b"old"}


def test_a_disk_that_fills_in_the_middle_of_1000_files_changes_none(project):
    done = half_way(project, "open", f"resource.setrlimit({resource.RLIMIT_FSIZE}, (100, 100))")
    assert "cannot write 500: File too large; nothing was changed" in done.stderr
    assert (contents(project), contents(project.parent / "journal")) == (THOUSAND, {})
