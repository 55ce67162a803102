"""Servers that know too little, ask too much, or do not keep to the protocol."""

import asyncio
import os
import shutil

import pytest

from tests.support.lsp import PY, TS, Asker, edit, heard, real, scripted
from tests.support.programs import require
from tests.support.projects import contents, lay

RENAMED = {path: text.replace("greet", "hello").encode() for path, text in PY.items()}
UNCHANGED = {path: text.encode() for path, text in PY.items()}
IN_LIB, IN_APP = [edit(0, 4, 9)], [edit(0, 16, 21), edit(1, 6, 11)]


async def rename_with(project, **habits):
    async with Asker(project, PY, scripted(project, **habits)) as mm:
        return await mm.text("rename", "greet", path="lib.py", new_name="hello")


def renames(workspace_edit):
    return {"replies": {"textDocument/rename": {"result": workspace_edit}}}


async def test_unopened_files_are_not_skipped(project):
    assert (await rename_with(project, sees="open")).startswith("renamed to hello: 3 edit(s) in 2 file(s)")
    assert contents(project) == RENAMED


async def test_a_server_that_sees_one_file_gives_partial_references_and_no_rename(project):
    async with Asker(project, PY, scripted(project, sees="one")) as mm:
        found = await mm.text("references", "greet")
        assert found.endswith("partial: the server cannot tell what greet is at app.py:1:17, app.py:2:7")
        assert "it would miss the use at app.py:1:17" in await mm.text("rename", "greet", new_name="hello")
    assert contents(project) == UNCHANGED


async def test_document_changes_are_applied_in_order(project):
    steps = [
        {"textDocument": {"uri": "$ROOT/lib.py", "version": None}, "edits": IN_LIB},
        {"kind": "rename", "oldUri": "$ROOT/lib.py", "newUri": "$ROOT/hello.py"},
        {"textDocument": {"uri": "$ROOT/app.py", "version": None}, "edits": [edit(0, 5, 8), *IN_APP]},
    ]
    assert "lib.py → hello.py" in await rename_with(project, **renames({"documentChanges": steps}))
    assert contents(project) == {"app.py": RENAMED["app.py"].replace(b"lib", b"hello"), "hello.py": RENAMED["lib.py"]}


async def test_an_edit_listed_twice_is_made_once(project):
    await rename_with(project, **renames({"changes": {"$ROOT/lib.py": IN_LIB * 2, "$ROOT/app.py": IN_APP}}))
    assert contents(project) == RENAMED


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, "no edits"),
        ({"$ROOT/app.py": IN_APP, "$ROOT/lib.py": [*IN_LIB, edit(0, 6, 11, "x")]}, "overlap in lib.py"),
        ({"$ROOT/lib.py": [{"range": "here"}]}, "could not be read"),
        ({"$ROOT/lib.py": IN_LIB, "$ROOT/gone.py": IN_LIB}, "gone.py, which does not exist"),
        ({"$ROOT/lib.py": IN_LIB, "jar:x": IN_LIB}, "not a file"),
        ({"$ROOT/lib.py": IN_LIB, "$ROOT/../outside.py": IN_LIB}, "outside the project"),
    ],
)
async def test_an_unusable_edit_changes_no_file(project, changes, cause):
    lay(project.parent, {"outside.py": PY["lib.py"]})
    text = await rename_with(project, **renames({"changes": changes}))
    assert text.startswith("error: ") and cause in text
    assert contents(project) == UNCHANGED


async def test_no_file_moves_when_the_server_fails(project):
    failure = {"error": {"code": -32603, "message": "internal error"}}
    async with Asker(project, PY, scripted(project, replies={"workspace/willRenameFiles": failure})) as mm:
        assert await mm.text("move", path="lib.py", new_name="new.py") == "error: scripted: internal error"
    assert contents(project) == UNCHANGED


async def test_requests_of_the_server_are_answered(project):
    async with Asker(project, PY, scripted(project, demands=True) | {"settings": {"toy": {"fast": True}}}) as mm:
        assert len(await mm.places("references", "greet")) == 3
    assert [m["result"] for m in heard(project) if m.get("id") == "b"] == [[{"fast": True}, None]]


async def test_a_request_that_is_never_answered_times_out_and_can_be_cancelled(project):
    server = scripted(project, ignores=["textDocument/hover"])
    async with Asker(project, PY, server, lsp={"requestTimeout": 1}) as mm:
        assert await mm.text("hover", "greet") == "error: scripted did not answer textDocument/hover within 1 s"
        asking = asyncio.create_task(mm.lsp("hover", "greet"))
        while len(heard(project, "textDocument/hover")) < 2:
            await asyncio.sleep(0.01)
        asking.cancel()
        await asyncio.wait([asking])
        assert await mm.places("definition", "greet") == ["lib.py:1"]
    cancelled = [message["params"]["id"] for message in heard(project, "$/cancelRequest")]
    assert cancelled == [message["id"] for message in heard(project, "textDocument/hover")]


async def test_a_server_that_never_starts_times_out(project):
    async with Asker(project, PY, scripted(project, ignores=["initialize"]), lsp={"startTimeout": 0.3}) as mm:
        assert await mm.text("references", "greet") == "error: scripted did not answer initialize within 0.3 s"


async def test_what_the_server_cannot_serve_is_not_asked(project):
    async with Asker(project, PY, scripted(project, lacks=["workspaceSymbol"], ignores=["workspace/symbol"])) as mm:
        assert await mm.text("symbols", "gre") == "error: scripted does not support workspace/symbol"
    assert not heard(project, "workspace/symbol")


@pytest.mark.parametrize(
    "habits",
    [
        {"junk": "Starting up...\n"},
        {"junk": "a banner\r\n\r\n"},
        {"first_replies": {"textDocument/references": {"error": {"code": -32801, "message": "content modified"}}}},
        {"replies": {"textDocument/references": {"result": None}}},
        {"lacks": ["documentSymbol"]},
    ],
    ids=["junk line", "junk paragraph", "content modified", "null references", "no outline"],
)
async def test_odd_habits_cost_no_reference(project, habits):
    async with Asker(project, PY, scripted(project, **habits)) as mm:
        assert await mm.places("references", "greet") == ["app.py:1", "app.py:2", "lib.py:1"]


@pytest.mark.parametrize("nonsense", [7, "text", [7], {"uri": 7}, [{"range": None}]], ids=repr)
async def test_nonsense_is_blamed_on_the_server(project, nonsense):
    methods = ["textDocument/" + name for name in ("documentSymbol", "hover", "codeAction", "diagnostic")]
    replies = {method: {"result": nonsense} for method in (*methods, "workspace/symbol")}
    async with Asker(project, PY, scripted(project, replies=replies)) as mm:
        for action, fields in [
            ("symbols", {"path": "lib.py"}),
            ("symbols", {"symbol": "greet"}),
            ("code_actions", {"path": "lib.py"}),
            ("diagnostics", {"path": "lib.py"}),
        ]:
            result = await mm.lsp(action, **fields)
            assert result.status == "failed" or result.partial, result.text
            assert "mm could not" not in result.text


async def test_a_command_of_the_server_changes_files_only_through_a_change_set(project):
    command = {"title": "Tidy", "command": "tidy", "arguments": [{"changes": {"$ROOT/lib.py": [edit(1, 11, 12, "2")]}}]}
    async with Asker(project, PY, scripted(project, replies={"textDocument/codeAction": {"result": [command]}})) as mm:
        assert await mm.text("code_actions", path="lib.py", line=2) == "1. [command] Tidy"
        assert "has no preview" in await mm.text("code_actions", path="lib.py", line=2, pick=1, apply=False)
        assert not heard(project, "workspace/executeCommand")
        assert (await mm.text("code_actions", path="lib.py", line=2, pick=1)).startswith("applied 'Tidy': 1 edit(s)")
        assert (project / "lib.py").read_text() == "def greet():\n    return 2\n"
        mm.mode = "readonly"
        assert (await mm.text("code_actions", path="lib.py", line=2, pick=1)).startswith("denied")
        assert len(heard(project, "workspace/executeCommand")) == 1


async def test_all_that_mm_sends_keeps_to_the_protocol(project):
    async with Asker(project, PY, scripted(project, strict=True)) as mm:
        for action in ("references", "hover", "symbols", "callers", "code_actions"):
            assert (await mm.lsp(action, "greet")).status == "done"
        await mm.lsp("rename", "greet", new_name="hello")
        await mm.lsp("move", path="app.py", new_name="main.py")
        await mm.lsp("diagnostics")
    assert len({message.get("method") for message in heard(project)}) >= 17
    assert [message["breach"] for message in heard(project) if "breach" in message] == []


async def test_typescript_7_alone_gives_no_dead_server(project, tmp_path, monkeypatch):
    require("tsc7", "node")
    native = os.path.join(os.path.dirname(shutil.which("tsc7")), "../ts7/node_modules/.bin/tsc")
    wrapper = lay(tmp_path / "global", {"wrapper/lib/cli.mjs": ""}) / "wrapper/lib/cli.mjs"
    wrapper.chmod(0o755)
    (programs := tmp_path / "bin").mkdir()
    for name, target in {"typescript-language-server": wrapper, "tsc": native, "node": shutil.which("node")}.items():
        (programs / name).symlink_to(target)
    declared = real("tsls")
    monkeypatch.setenv("PATH", str(programs))
    async with Asker(project, TS, None) as mm:
        assert len(await mm.places("references", "greet")) == 3
        assert [status.name for status in mm.pool.statuses] == ["typescript"]
    async with Asker(project, TS, declared) as mm:
        assert len(await mm.places("references", "greet")) == 3
