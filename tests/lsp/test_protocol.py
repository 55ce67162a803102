"""Servers that keep to LSP 3.17 in ways that the tested ones do not."""

import shutil
import sys

import pytest

from mm_tui.lsp.client import readiness
from tests.support.lsp import PY, Asker, edit, heard, scripted, span
from tests.support.projects import contents, lay

ALL_USES = ["app.py:1", "app.py:2", "lib.py:1"]
NAME = span(0, 4, 9)
PLACE = {"uri": "$ROOT/lib.py", "range": NAME}
ERROR = {"range": NAME, "message": "wrong"}
CHANGE = {"changes": {"$ROOT/lib.py": [edit(1, 11, 12, "2")]}}


def answering(project, method, result, **habits):
    return scripted(project, replies={method: {"result": result}}, **habits)


def registration(method, name="1", **options):
    item = {"id": name, "method": method, "registerOptions": options}
    return {"id": name, "method": "client/registerCapability", "params": {"registrations": [item]}}


def progress(**value):
    return {"method": "$/progress", "params": {"token": 1, "value": value}}


@pytest.mark.parametrize(
    "reply",
    [PLACE, [PLACE], [{"targetUri": "$ROOT/lib.py", "targetRange": span(0, 0, 99), "targetSelectionRange": NAME}]],
)
async def test_each_form_of_a_definition(project, reply):
    async with Asker(project, PY, answering(project, "textDocument/definition", reply)) as mm:
        assert await mm.text("definition", path="app.py", line=2, column=7) == "lib.py:1:5  def greet():"


@pytest.mark.parametrize("link", [{"uri": "jar:a", "range": NAME}, {"targetUri": "jar:a", "targetRange": NAME}])
async def test_a_definition_that_is_in_no_file_is_not_called_unknown(project, link):
    async with Asker(project, PY, answering(project, "textDocument/definition", [link])) as mm:
        for action in ("definition", "rename"):
            text = await mm.text(action, path="app.py", line=2, column=1, new_name="show")
            assert text == "error: print is declared outside the project, in a library that has no source file"


@pytest.mark.parametrize(
    ("contents", "text"),
    [
        ("plain *text*", "plain *text*"),
        ({"language": "c", "value": "f(T &param)"}, "```c\nf(T &param)\n```"),
        (["one", {"language": "c", "value": "two"}], "one\n\n```c\ntwo\n```"),
        ({"kind": "plaintext", "value": "&lt; &copy"}, "&lt; &copy"),
        (
            {"kind": "markdown", "value": "a&nbsp;&lt; &copy `&lt;`\n```\n&amp;\n```"},
            "a < &copy `&lt;`\n```\n&amp;\n```",
        ),
        ([], "the server knows nothing of greet"),
    ],
)
async def test_each_form_of_a_hover_keeps_its_ampersands(project, contents, text):
    async with Asker(project, PY, answering(project, "textDocument/hover", {"contents": contents})) as mm:
        assert (await mm.text("hover", "greet")).rpartition("\n")[0] == text


async def test_a_workspace_symbol_without_a_range_is_found(project):
    symbols = [{"name": "greet", "kind": 12, "location": {"uri": "$ROOT/lib.py"}}]
    files = PY | {"lib.py": "print(greet)\n" + PY["lib.py"]}
    async with Asker(project, files, answering(project, "workspace/symbol", symbols)) as mm:
        assert await mm.text("symbols", "gre") == "lib.py:2:5  function greet"


async def test_a_flat_outline_whose_ranges_are_only_the_names(project):
    files = {"lib.py": "class A:\n    def f(self):\n        pass\nx, y = 1, 2\n"}
    symbols = [
        {"name": name, "kind": kind, "location": {"uri": "$ROOT/lib.py", "range": at}, "containerName": container}
        for name, kind, at, container in [
            ("A", 5, span(0, 6, 7), None),
            ("f", 6, span(1, 8, 9), "A"),
            ("x", 13, span(3, 0, 11), "lib"),
            ("y", 13, span(3, 0, 11), ""),
        ]
    ]
    async with Asker(project, files, answering(project, "textDocument/documentSymbol", symbols)) as mm:
        outline = (await mm.lsp("symbols", path="lib.py")).data.symbols
        assert [symbol.full_name for symbol in outline] == ["A", "A.f", "x", "y"]
        result = await mm.call(
            "edit_file", {"path": "lib.py", "symbol": "A.f", "new_text": "def f(self):\n        1\n"}
        )
        assert result.status == "done"
    head, _, _, tail = files["lib.py"].split("\n", 3)
    assert (project / "lib.py").read_text() == f"{head}\n    def f(self):\n        1\n{tail}"


@pytest.mark.parametrize(
    ("report", "start"),
    [
        ({"kind": "full", "items": [ERROR]}, "lib.py:1:5  error: wrong"),
        ({"kind": "full", "items": [ERROR | {"range": span(99, 99, 99)}]}, "lib.py:3:1  error: wrong"),
        ({"kind": "full", "items": [], "relatedDocuments": {"$ROOT/app.py": {"items": [ERROR]}}}, "no diagnostics"),
        ({"kind": "unchanged", "resultId": "1"}, "not checked: "),
        (None, "not checked: "),
    ],
)
async def test_each_form_of_a_diagnostic_report(project, report, start):
    async with Asker(project, PY, answering(project, "textDocument/diagnostic", report)) as mm:
        assert (await mm.text("diagnostics", path="lib.py")).startswith(start)


async def test_diagnostics_are_pulled_once_that_is_registered(project):
    says = {"textDocument/didOpen": [registration("textDocument/diagnostic", n, identifier=n) for n in ("a", "b")]}
    server = scripted(project, lacks=["diagnostic"], says=says, ignores=["textDocument/didChange"])
    async with Asker(project, {"app.py": "nope\n"}, server, lsp={"startTimeout": 20}) as mm:
        for _ in range(2):
            assert await mm.text("diagnostics", path="app.py") == "app.py:1:1  error: nope is unknown"
    assert {message["params"]["identifier"] for message in heard(project, "textDocument/diagnostic")} == {"a", "b"}


async def test_diagnostics_are_not_pulled_once_that_is_unregistered(project):
    gone = {"unregisterations": [{"id": "1", "method": "textDocument/diagnostic"}]}
    news = [registration("textDocument/diagnostic"), {"id": 2, "method": "client/unregisterCapability", "params": gone}]
    async with Asker(project, {"app.py": "nope\n"}, scripted(project, push={}, says={"initialize": news})) as mm:
        assert await mm.text("diagnostics", path="app.py") == "app.py:1:1  error: nope is unknown"
    assert not heard(project, "textDocument/diagnostic")


async def test_a_server_that_publishes_again_and_again_is_not_waited_for_for_ever(project):
    server = scripted(project, push={"versioned": False, "repeats": True})
    async with Asker(project, {"app.py": "nope\n"}, server) as mm:
        assert await mm.text("diagnostics", path="app.py") == "app.py:1:1  error: nope is unknown"


async def test_a_server_that_takes_no_changes_is_given_the_file_anew(project):
    async with Asker(project, PY, scripted(project, announces={"textDocumentSync": {"openClose": True}})) as mm:
        assert "added 1 error(s)" in (await mm.edit("app.py", "greet()", "nope")).text
        await mm.lsp("diagnostics")
    assert not heard(project, "textDocument/didChange") + heard(project, "textDocument/didSave")


@pytest.mark.parametrize("sync", [0, None, {"change": 0}])
async def test_a_server_that_reads_only_the_disk_passes_no_change_unseen(project, sync):
    async with Asker(project, PY, scripted(project, announces={"textDocumentSync": sync})) as mm:
        result = await mm.edit("app.py", "greet()", "nope")
        assert "not checked: scripted reads only files on disk" in result.text and "no new errors" not in result.text
        assert await mm.text("diagnostics", path="app.py") == "app.py:2:7  error: nope is unknown"
    assert not [message for message in heard(project) if message.get("method", "").startswith("textDocument/did")]


async def test_a_save_carries_the_text_if_that_is_wanted(project):
    sync = {"openClose": True, "change": 2, "save": {"includeText": True}}
    async with Asker(project, PY, scripted(project, announces={"textDocumentSync": sync})) as mm:
        await mm.lsp("diagnostics")
        lay(project, {"app.py": "changed\n"})
        await mm.lsp("diagnostics")
    assert "changed\n" in [message["params"]["text"] for message in heard(project, "textDocument/didSave")]


@pytest.mark.parametrize("glob", ["**/*.{cfg,lock}", "{**/a.*,*.x}", {"baseUri": "$ROOT", "pattern": "**/*.cfg"}])
async def test_a_server_hears_of_the_files_that_it_asks_for(project, glob):
    says = {"initialize": [registration("workspace/didChangeWatchedFiles", watchers=[{"globPattern": glob}])]}
    async with Asker(project, PY | {"a.cfg": "", "b.txt": ""}, scripted(project, says=says)) as mm:
        await mm.lsp("diagnostics")
        lay(project, {"a.cfg": "changed", "b.txt": "changed"})
        await mm.lsp("diagnostics")
    told = str([message["params"] for message in heard(project, "workspace/didChangeWatchedFiles")])
    assert "a.cfg" in told and "b.txt" not in told


async def test_a_server_that_counts_columns_in_bytes_is_not_used(project):
    async with Asker(project, PY, scripted(project, announces={"positionEncoding": "utf-8"})) as mm:
        assert "counts columns in utf-8" in await mm.text("rename", "greet", new_name="hello")


async def test_a_setting_that_is_false_is_not_sent_as_missing(project):
    settings = {"toy": {"fast": False, "depth": 0, "paths": []}}
    items = [{"section": f"toy.{key}"} for key in ("fast", "depth", "paths", "other")] + [{}]
    says = {"initialized": [{"id": "s", "method": "workspace/configuration", "params": {"items": items}}]}
    async with Asker(project, PY, scripted(project, says=says) | {"settings": settings}) as mm:
        await mm.lsp("references", "greet")
    assert [m["result"] for m in heard(project) if m.get("id") == "s"] == [[False, 0, [], None, settings]]


async def test_each_request_of_the_server_gets_the_fitting_answer(project):
    asked = {
        "window/showMessageRequest": {"type": 3, "message": "Download it?", "actions": [{"title": "Yes"}]},
        "workspace/applyEdit": {"edit": CHANGE},
        "window/showDocument": {"uri": "file:///"},
        "workspace/configuration": {"items": 7},
    }
    says = {"initialized": [{"id": method, "method": method, "params": params} for method, params in asked.items()]}
    async with Asker(project, PY, scripted(project, says=says)) as mm:
        await mm.lsp("references", "greet")
    answers = [m["error"]["code"] if "error" in m else m["result"] for m in heard(project) if m.get("id") in asked]
    assert answers == [None, {"applied": False, "failureReason": "nobody asked for this change"}, -32601, -32602]


@pytest.mark.parametrize(
    "news",
    [
        [{"id": "p", "method": "window/workDoneProgress/create", "params": {"token": 1}}],
        [progress(kind="begin", title="Loading"), progress(kind="end"), progress(kind="report", message="late")],
    ],
    ids=["never begun", "a report after the end"],
)
async def test_progress_that_is_not_running_holds_nothing_up(project, monkeypatch, news):
    monkeypatch.setattr(readiness, "BEGINS_WITHIN", 0.1)
    async with Asker(project, PY, scripted(project, says={"initialize": news}), lsp={"startTimeout": 10}) as mm:
        assert await mm.places("references", "greet") == ALL_USES


@pytest.mark.parametrize(
    ("error", "asked"),
    [
        ({"code": -32800}, 2),
        ({"code": -32801}, 2),
        ({"code": -32802}, 2),
        ({"code": -32802, "data": {"retriggerRequest": True}}, 2),
        ({"code": -32802, "data": {"retriggerRequest": False}}, 1),
        ({"code": -32803}, 1),
    ],
)
async def test_a_request_is_repeated_only_where_the_error_says_so(project, error, asked):
    first = {"textDocument/diagnostic": {"error": error | {"message": "not now"}}}
    async with Asker(project, PY, scripted(project, first_replies=first)) as mm:
        assert bool((await mm.lsp("diagnostics", path="lib.py")).partial) == (asked == 1)
    assert len(heard(project, "textDocument/diagnostic")) == asked


async def test_a_command_is_never_run_twice(project):
    first = {"workspace/executeCommand": {"error": {"code": -32801, "message": "content modified"}}}
    tidy = {"title": "Tidy", "command": "tidy", "arguments": [CHANGE]}
    async with Asker(project, PY, answering(project, "textDocument/codeAction", [tidy], first_replies=first)) as mm:
        assert "content modified" in await mm.text("code_actions", path="lib.py", line=2, pick=1)
    assert len(heard(project, "workspace/executeCommand")) == 1


async def test_only_code_actions_that_can_be_carried_out_are_listed(project):
    actions = [
        {"title": "For an editor", "command": "editor.action.rename"},
        {"title": "Cannot be resolved", "kind": "refactor", "data": 1},
        {"title": "Disabled", "edit": CHANGE, "disabled": {"reason": "no"}},
        {"title": "Twin", "kind": "quickfix", "edit": CHANGE},
        {"title": "Twin", "kind": "quickfix", "edit": {"changes": {"$ROOT/lib.py": [edit(0, 4, 9)]}}},
        {"title": "Tidy", "kind": "source", "command": {"title": "", "command": "tidy"}},
    ]
    async with Asker(project, PY, answering(project, "textDocument/codeAction", actions)) as mm:
        listed = await mm.text("code_actions", path="lib.py", line=2)
    assert listed == "1. [quickfix] Twin\n2. [quickfix] Twin\n3. [source] Tidy"


async def test_a_code_action_without_data_is_resolved_too(project):
    replies = {
        "textDocument/codeAction": {"result": [{"title": "Two"}]},
        "codeAction/resolve": {"result": {"title": "Two", "edit": CHANGE}},
    }
    server = scripted(project, replies=replies, announces={"codeActionProvider": {"resolveProvider": True}})
    async with Asker(project, PY, server) as mm:
        assert (await mm.text("code_actions", path="lib.py", line=2, pick=1)).startswith("applied 'Two': 1 edit(s)")


async def test_the_command_after_an_edit_is_not_dropped_in_silence(project):
    action = {"title": "Two", "edit": CHANGE, "command": {"title": "", "command": "tidy"}}
    async with Asker(project, PY, answering(project, "textDocument/codeAction", [action])) as mm:
        text = await mm.text("code_actions", path="lib.py", line=2, pick=1)
    assert "partial: the action goes on with the server's command tidy, which is not run" in text


async def test_an_edit_for_an_older_version_is_not_made(project):
    stale = {"textDocument": {"uri": "$ROOT/lib.py", "version": 1}, "edits": [edit(1, 11, 12, "2")]}
    action = {"title": "Two", "edit": {"documentChanges": [stale]}}
    async with Asker(project, PY, answering(project, "textDocument/codeAction", [action])) as mm:
        await mm.lsp("symbols", path="lib.py")
        before = contents(lay(project, {"lib.py": "# more\n" + PY["lib.py"]}))
        assert "for an older text of lib.py" in await mm.text("code_actions", path="lib.py", line=2, pick=1)
    assert contents(project) == before


async def test_a_folder_is_moved_file_by_file_for_a_server_that_follows_only_files(project):
    moves = {"fileOperations": {"willRename": {"filters": [{"pattern": {"glob": "**/*.py", "matches": "file"}}]}}}
    files = {"pkg/a.py": "", "pkg/inner/b.py": ""}
    async with Asker(project, files, scripted(project, announces={"workspace": moves})) as mm:
        await mm.lsp("move", path="pkg", new_name="core")
    told = heard(project, "workspace/willRenameFiles")[0]["params"]["files"]
    assert [file["newUri"].partition("/core/")[2] for file in told] == ["a.py", "inner/b.py"]


@pytest.mark.parametrize("habits", [{}, {"ignores": ["shutdown"]}])
async def test_nothing_but_exit_follows_shutdown(project, habits):
    async with Asker(project, PY, scripted(project, **habits)) as mm:
        await mm.lsp("references", "greet")
    methods = [message.get("method") for message in heard(project)]
    assert set(methods[methods.index("shutdown") + 1 :]) <= {"exit"}


async def test_a_known_server_is_known_behind_a_launcher(project):
    server = {"command": sys.executable, "args": ["-m", "ty", "server"]}
    async with Asker(project, PY, server) as mm:
        assert await mm.places("references", "greet") == ALL_USES
        assert [status.name for status in mm.pool.statuses] == ["ty"]


async def test_a_real_server_of_which_nothing_is_known(project):
    server = {
        "command": shutil.which("sh"),
        "args": ["-c", f"exec {sys.executable} -m ty server"],
        "extensions": [".py"],
    }
    async with Asker(project, PY | {"bad.py": "nope\n"}, server, lsp={"startTimeout": 20}) as mm:
        assert (await mm.text("diagnostics", path="bad.py")).startswith("bad.py:1:1  error: ")
        assert "added 1 error(s)" in (await mm.edit("lib.py", "greet()", "greet(name)")).text
