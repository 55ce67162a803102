"""A change damages nothing, and can be undone whichever front end made it."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest

from mm_tui.lsp.navigate.analysis import analyze
from tests.support.agents import TY
from tests.support.lsp import PY, Asker
from tests.support.model import call
from tests.support.programs import run_mm
from tests.support.projects import agent_file, contents, lay

# mm, killed as it is about to replace the file that its first argument names.
KILLED = """
import os, sys
from mm_tui.cli.main import main
name = sys.argv.pop(1).encode()
def watch(event, arguments):
    if event == "os.rename" and os.fsencode(arguments[1]).endswith(name):
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
main()
"""
USERS = {"lib.py": PY["lib.py"]} | {f"user{number}.py": PY["app.py"] + "\n" for number in range(10, 40)}


@pytest.fixture
def mm(project, sandbox):
    config = agent_file(project, sandbox=sandbox, lsp=TY)
    return lambda *arguments: run_mm(project, "--config", config, *arguments)


@pytest.fixture
def half_renamed(project, mm):
    command = [sys.executable, "-c", KILLED, "user25.py", "lsp", "rename", "greet", "hello", "--apply"]
    assert subprocess.run(command, cwd=lay(project, USERS)).returncode == -signal.SIGKILL
    assert sum(b"hello" in text for path, text in contents(project).items() if path.endswith(".py")) == 16


def sources(project):
    return {path: text.decode() for path, text in contents(project).items()}


def test_recovery_never_runs_under_readonly(project, mm, half_renamed):
    before = contents(project)
    assert "is left half made, since permissions are readonly" in mm("--permissions", "readonly", "undo").stderr
    assert contents(project) == before
    assert "rolled back an interrupted change (rename greet → hello)" in mm("lsp", "symbols", "lib.py").stderr
    assert sources(project) == USERS


@pytest.mark.parametrize("more", ["", "print(2)\n"], ids=["finished by hand", "and edited"])
def test_recovery_leaves_all_files_alone_if_any_has_changed_since(project, mm, half_renamed, more):
    finished = {path: text.replace("greet", "hello") for path, text in USERS.items()}
    finished["user12.py"] += more
    lay(project, finished)
    warning = mm("lsp", "symbols", "lib.py").stderr
    assert "changed since, so all files are left as they are; to take the change back, run mm undo" in warning
    assert sources(project) == finished and mm("lsp", "symbols", "lib.py").stderr == ""
    assert mm("undo", "--apply").returncode == 0
    assert sources(project) == {path: text.replace("hello", "greet") for path, text in finished.items()}


def test_undo_in_the_shell_shows_and_then_takes_back_the_changes_in_turn(project, mm, model):
    lay(project, PY)
    assert "there is nothing to undo" in mm("undo").stderr
    mm("lsp", "rename", "greet", "hello", "--apply")
    renamed = sources(project)
    model.script(call("edit_file", path="lib.py", old_text="1", new_text="2"))
    run_mm(project, "--config", agent_file(project, model, permissions="edits", lsp=TY), "-p", "Go")
    edited = sources(project)
    preview = mm("undo").stdout
    assert preview.startswith("preview, nothing was changed: would undo edit lib.py") and "+    return 1" in preview
    assert sources(project) == edited != renamed
    assert mm("undo", "--apply").stdout.endswith("no new errors\n") and sources(project) == renamed
    assert json.loads(mm("undo", "--apply", "--json").stdout)["data"]["applied"] and sources(project) == PY
    assert mm("undo", "--apply").returncode == 1


def test_undo_in_the_shell_skips_what_the_conversation_has_undone_and_keeps_later_work(project, mm, model):
    lay(project, PY)
    mm("lsp", "rename", "greet", "hello", "--apply")
    config = agent_file(project, model, lsp=TY)
    run_mm(project, "--config", config, "--plain", stdin="/rename hello hi\ny\n/undo\ny\n")
    assert "would undo rename greet → hello" in mm("undo").stdout
    lay(project, {"app.py": "from lib import hello\nprint(hello(), 2)\n"})
    before = contents(project)
    assert "app.py was changed since, in the same place" in mm("undo", "--apply").stderr
    assert contents(project) == before


async def test_an_edit_leaves_a_hard_linked_twin_alone_and_keeps_mode_owner_and_links(project, converse):
    twin = lay(project.parent, {"twin": "old"}) / "twin"
    os.link(twin, file := project / "file")
    os.chown(file, *((1234, 1234) if os.geteuid() == 0 else (-1, -1)))
    file.chmod(0o2750)
    (project / "link").symlink_to("file")
    before = file.stat()
    with file.open() as reader:
        await converse().result(call("edit_file", path="link", old_text="old", new_text="new"), True)
        assert reader.read() == "old"
    after = file.stat()
    assert (twin.read_text(), file.read_text(), os.readlink(project / "link")) == ("old", "new", "file")
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)


async def test_a_symbolic_link_is_not_moved(project, sandbox):
    (lay(project, PY) / "alias.py").symlink_to("lib.py")
    async with Asker(project, {}, sandbox=sandbox) as mm:
        assert "alias.py is a symbolic link" in await mm.text("move", path="alias.py", new_name="other.py")
    assert sources(project) == PY | {"alias.py": PY["lib.py"]}


def tree(project):
    return {str(file.relative_to(project)): file.stat().st_mode for file in project.rglob("*")}


def test_a_folder_moves_and_comes_back_with_its_modes_and_empty_folders(project, mm):
    lay(project, {"old/__init__.py": "", "old/private/key.py": "", "app.py": "import old.private.key\n"})
    (project / "old/private").chmod(0o700)
    (project / "old/empty").mkdir(0o750)
    before = tree(project)
    lay(project, {"old/__pycache__/x.pyc": ""})
    assert mm("lsp", "move", "old", "new", "--apply").returncode == 0
    assert tree(project) == {path.replace("old", "new"): mode for path, mode in before.items()}
    assert mm("undo", "--apply").returncode == 0
    assert tree(project) == before


async def test_a_file_is_replaced_only_once_all_of_it_was_read(project, converse):
    lay(project, {"long.txt": "line\n" * 3000, "wide.txt": "x" * 3000})
    talk = converse(permissions="edits")
    for fields, offset in (({"limit": 5}, 6), ({"offset": 6}, 2006)):
        await talk.result(call("read_file", path="long.txt", **fields))
        result = await talk.result(call("write_file", path="long.txt", content="short"))
        assert result.status == "failed" and result.text.endswith(f"read on with offset {offset}")
    await talk.result(call("read_file", path="long.txt", offset=2006))
    assert (await talk.result(call("write_file", path="long.txt", content="short"))).status == "done"
    await talk.result(call("read_file", path="wide.txt"))
    assert (await talk.result(call("write_file", path="wide.txt", content="short"))).status == "failed"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"# caf\xe9\nprint('tea')\n", "is not UTF-8"),
        (b"# -*- coding: latin-1 -*-\nprint('tea')\n", "declares the encoding latin-1"),
        (b'<?xml version="1.0" encoding="ISO-8859-1"?>\n<a>tea</a>\n', "declares the encoding ISO-8859-1"),
    ],
)
async def test_a_second_encoding_is_not_added_to_a_file(project, converse, content, cause):
    lay(project, {"a": content})
    talk = converse(permissions="edits")
    assert f"a {cause}, so 'é'" in (await talk.result(call("edit_file", path="a", old_text="tea", new_text="thé"))).text
    assert (await talk.result(call("edit_file", path="a", old_text="tea", new_text="milk"))).status == "done"
    assert (project / "a").read_bytes() == content.replace(b"tea", b"milk")


@pytest.mark.parametrize("spelling", ["Guard-é.sh", "guard-e\u0301.sh", "AGENT.YAML"])
async def test_a_guarded_file_asks_under_every_spelling_that_some_disk_takes_for_it(project, converse, spelling):
    lay(project, {"guard-é.sh": ""})
    talk = converse(permissions="edits", hooks={"SessionEnd": [{"command": "sh ./guard-é.sh"}]})
    assert (await talk.result(call("write_file", path=spelling, content="x"), False)).status == "denied"


async def test_cancelling_a_waiting_check_leaves_a_running_query_its_unsaved_text(project):
    async def query(analysis):
        waiting = asyncio.create_task(analyze(mm.pool, disk, query, exclusive=True))
        await asyncio.sleep(0.01)
        waiting.cancel()
        await asyncio.wait([waiting])
        return analysis.source("lib.py").content

    async with Asker(project, PY) as mm:
        disk = await mm.workspace.files.snapshot()
        assert await analyze(mm.pool, disk.with_text("lib.py", "def typed(): ...\n"), query) == "def typed(): ...\n"


def test_a_source_file_whose_name_is_not_utf8_is_named(project, mm):
    lay(project, PY | {"caf\udce9.py": PY["app.py"]})
    answer = mm("lsp", "references", "greet").stdout
    assert answer.startswith("3 reference(s):") and "partial: the name of caf\ufffd.py is not UTF-8" in answer


@pytest.mark.parametrize(
    ("new_text", "decorator"),
    [("def f():\n    return 2", "@login_required"), ("@other\ndef f():\n    return 2", "@other")],
)
async def test_replacing_a_symbol_keeps_its_decorators_unless_it_brings_its_own(project, new_text, decorator):
    async with Asker(project, {"a.py": "# Guarded.\n@login_required\ndef f():\n    return 1\n"}) as mm:
        await mm.call("edit_file", {"path": "a.py", "symbol": "f", "new_text": new_text})
    assert (project / "a.py").read_text() == f"# Guarded.\n{decorator}\ndef f():\n    return 2\n"
