"""A command in a copy-on-write view sees the proposed files, and the disk sees nothing of it."""

import os
from subprocess import PIPE, STDOUT

import pytest

from mm_tui.system.processes import ProcessManager
from mm_tui.system.sandbox.sandbox import Sandbox
from mm_tui.values.errors import ToolError
from mm_tui.values.files import File, Link
from mm_tui.workspace.project import Project
from mm_tui.workspace.snapshot import Snapshot
from tests.support.programs import require_sandbox
from tests.support.projects import contents, lay

FILES = {"a": "1", "d/b": "2", "d/e/c": "3"}


@pytest.fixture
def sandbox(project):
    require_sandbox()
    processes = ProcessManager()
    yield Sandbox(lay(project, FILES), processes, project.parent / "cache")
    processes.close()


async def run(sandbox, view, script):
    command = ["/bin/sh", "-c", script]
    process = await sandbox.start(command, view.project, sandbox.policy(), view, stdout=PIPE, stderr=STDOUT)
    return (await process.communicate())[0].decode()


async def test_a_layer_is_seen_at_the_projects_own_path(sandbox, project):
    before = contents(project)
    with sandbox.view() as view:
        view.lay({"a": File(b"new"), "d/b": None, "f/run": File(b"#!/bin/sh\npwd", 0o755), "link": Link("a")})
        assert await run(sandbox, view, "cat link; ls d; f/run") == f"newe\n{project}\n"
    assert contents(project) == before
    assert not any((project.parent / "cache/views").iterdir())


@pytest.mark.parametrize(
    ("script", "changes"),
    [
        ("touch a; cat d/b > d/b.tmp; mv d/b.tmp d/b", {}),
        ("printf 4 >> a", {"a": File(b"14")}),
        ("chmod 755 a", {"a": File(b"1", 0o755)}),
        ("rm -r d", {"d/b": None, "d/e/c": None}),
        ("rm -r d; mkdir d; printf 2 > d/b", {"d/e/c": None}),
        ("mv d/e g", {"d/e/c": None, "g/c": File(b"3")}),
        ("rm a; mkdir a; ln -s ../d a/l", {"a": None, "a/l": Link("../d")}),
        ("rm -r d/e; printf 5 > d/e", {"d/e": File(b"5"), "d/e/c": None}),
    ],
)
async def test_what_a_command_changed_is_read_off_the_view(sandbox, project, script, changes):
    before = contents(project)
    with sandbox.view() as view:
        assert await run(sandbox, view, script) == ""
        held = view.contents(lambda path, is_folder: True)
        assert Snapshot(Project(view.project)).with_layer(held).differences() == changes
    assert contents(project) == before


async def test_each_command_sees_the_disk_as_it_is_then(sandbox, project):
    with sandbox.view() as view:
        assert await run(sandbox, view, "cat a; printf x > own") == "1"
        os.replace(lay(project, {"other": "2"}) / "other", project / "a")
        assert await run(sandbox, view, "cat a own") == "2x"


async def test_a_link_that_a_command_left_leads_no_write_out_of_the_view(sandbox, project):
    outside = lay(project.parent / "outside", {"file": "mine"})
    with sandbox.view() as view:
        await run(sandbox, view, f"ln -s {outside} door; ln -s {outside}/file window")
        view.lay({"door/file": File(b"x"), "window": File(b"x")})
        with pytest.raises(ToolError, match="outside the project"):
            view.lay({"../outside/file": File(b"x")})
    assert contents(outside) == {"file": b"mine"}
