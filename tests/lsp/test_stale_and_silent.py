"""Answers that describe an older text, and silence that reads as "clean" or "none"."""

import asyncio
import json

import pytest

from mm_tui.workspace.watched import MANY_FILES
from tests.support.lsp import PY, TS, Asker, cases, heard, scripted
from tests.support.model import call, calls
from tests.support.projects import lay

CLEAN = "no diagnostics: app.py is clean"


@pytest.mark.parametrize("server", ["tsls", "ts7"])
async def test_errors_do_not_trail_one_edit_behind(project, server):
    async with Asker(project, TS, server) as mm:
        for _ in range(20):
            for addition, errors in (('const n: number = "x";\n', 1), ("", 0)):
                lay(project, {"src/app.ts": TS["src/app.ts"] + addition})
                result = await mm.lsp("diagnostics", path="src/app.ts")
                assert len(result.data.diagnostics) == errors and not result.partial


@pytest.mark.parametrize("push", [{"after": 0.7}, {"after": 0.02, "versioned": False}])
async def test_errors_published_late_are_in_the_result_of_the_edit(project, push):
    async with Asker(project, PY, scripted(project, push=push)) as mm:
        result = await mm.edit("app.py", "greet()", "nope")
    assert result.text == "edited app.py\nadded 1 error(s):\napp.py:2:7  error: nope is unknown"


async def test_a_half_finished_change_raises_no_alarm(project, model):
    model.script(
        calls(
            call("edit_file", path="lib.py", old_text="greet", new_text="hello"),
            call("edit_file", path="app.py", old_text="greet", new_text="hello", replace_all=True),
        )
    )
    async with Asker(project, PY, model=model) as mm:
        await mm.complete("Rename it by hand.")
    results = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    assert results == ["edited lib.py", "edited app.py in 2 places\nno new errors"]


@pytest.mark.parametrize("server", ["tsls", "ts7"])
async def test_no_stale_errors_across_project_references(project, server):
    options = {"composite": True, "outDir": "dist", "rootDir": "src", "lib": ["es5"]}
    files = {
        "package-lock.json": "{}",
        "a/tsconfig.json": json.dumps({"compilerOptions": options}),
        "a/src/index.ts": "export const old = 1;\n",
        "a/dist/index.d.ts": "export declare const old = 1;\n",
        "b/tsconfig.json": json.dumps({"compilerOptions": options, "references": [{"path": "../a"}]}),
        "b/src/use.ts": 'import { fresh } from "../../a/src";\nexport const x = fresh;\n',
    }
    async with Asker(project, files, server) as mm:
        assert "fresh" in await mm.text("diagnostics", path="b/src/use.ts")
        lay(project, {"a/src/index.ts": "export const old = 1;\nexport const fresh = 2;\n"})
        assert await mm.text("diagnostics", path="b/src/use.ts") == "no diagnostics: b/src/use.ts is clean"
        assert await mm.places("references", "fresh") == ["a/src/index.ts:2", "b/src/use.ts:1", "b/src/use.ts:2"]


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_edits_made_by_the_shell_are_seen(project, server):
    async with Asker(project, PY, server) as mm:
        assert await mm.places("references", "greet") == ["app.py:1", "app.py:2", "lib.py:1"]
        assert await mm.text("diagnostics", path="app.py") == CLEAN
        command = "printf '#\\n#\\n' | cat - lib.py > x && mv x lib.py; cp app.py more.py; echo 'print(nope)' >> app.py"
        ran = await mm.call("bash", {"command": command})
        assert "added 1 error(s):\napp.py:3:7" in ran.text
        assert await mm.places("references", "greet") == ["app.py:1", "app.py:2", "lib.py:3", "more.py:1", "more.py:2"]
        assert "nope" in await mm.text("diagnostics", path="app.py")
        await mm.lsp("rename", "greet", new_name="hello")
    assert (project / "lib.py").read_text() == "#\n#\ndef hello():\n    return 1\n"
    assert (project / "more.py").read_text() == PY["app.py"].replace("greet", "hello")


JSON_IMPORT = {
    "tsconfig.json": '{"compilerOptions": {"resolveJsonModule": true, "module": "nodenext", "lib": ["es5"]}}',
    "app.ts": 'import data from "./data.json";\nexport const n: number = data.n;\n',
    "data.json": '{"n": 1}',
}
INCLUDE = {"app.c": '#include "table.inc"\nint n = N;\n', "table.inc": "#define N 1\n"}
EMBED = {"go.mod": "module m\ngo 1.22\n", "app.go": 'package m\n\nimport _ "embed"\n\n//go:embed a.txt\nvar A string\n'}


@pytest.mark.parametrize(
    ("server", "files", "app", "change"),
    cases(
        {
            "imported JSON": ("tsls ts7", JSON_IMPORT, "app.ts", {"data.json": '{"n": "text"}'}),
            "included table": ("clangd", INCLUDE, "app.c", {"table.inc": "#define OTHER 1\n"}),
            "embedded file": ("gopls", EMBED, "app.go", {"a.txt": "text"}),
        }
    ),
)
async def test_a_change_is_seen_in_a_file_that_is_no_source_but_that_sources_read(project, server, files, app, change):
    async with Asker(project, files, server) as mm:
        await asyncio.sleep(0.1)  # a stamp younger than the clock's tick counts as changed anyway
        before = await mm.lsp("diagnostics", path=app)
        lay(project, change)
        after = await mm.lsp("diagnostics", path=app)
    assert {len(before.data.diagnostics), len(after.data.diagnostics)} == {0, 1}, (before.text, after.text)


async def test_a_write_is_seen_in_a_project_that_is_large_enough_to_be_watched(project):
    filler = {f"more/notes{number}.txt": "" for number in range(MANY_FILES)}
    async with Asker(project, PY | filler) as mm:
        for path in ("app.py", "new/folder/user.py"):
            for calls_made in range(5):
                lay(project, {path: "from lib import greet\n" + "greet()\n" * calls_made})
                await asyncio.sleep(0.03)  # a stamp younger than the clock's tick counts as changed anyway
                for _ in range(2):
                    assert sum(p.startswith(path) for p in await mm.places("references", "greet")) == calls_made + 1


async def test_a_time_out_does_not_look_like_a_clean_file(project):
    server = scripted(project, push={"gate": "gate"})
    async with Asker(project, PY | {"app.py": "nope\n"}, server, lsp={"requestTimeout": 1}) as mm:
        await mm.lsp("definition", "greet")
        result = await mm.lsp("diagnostics", path="app.py")
        assert result.text.startswith("not checked: scripted did not deliver") and result.partial
        lay(project.parent, {"gate": ""})
        assert await mm.text("diagnostics", path="app.py") == "app.py:1:1  error: nope is unknown"


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_the_first_edit_does_not_always_pass(project, server):
    async with Asker(project, PY, server) as mm:
        result = await mm.call("write_file", {"path": "new.py", "content": 'n: int = "x"\n'})
    assert len(result.verdict.added) == 1 and not result.verdict.unchecked


async def test_a_dead_back_end_does_not_answer_no_references(project):
    async with Asker(project, PY, scripted(project, loses_back_end=True)) as mm:
        assert (await mm.text("references", "greet")).startswith("error: scripted crashed: it reported a fatal error")
        assert len(await mm.places("references", "greet")) == 3
    assert len(heard(project, "initialize")) == 2


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_the_first_references_lack_no_file(project, server):
    callers = {f"users/user{number}.py": PY["app.py"] for number in range(300)}
    async with Asker(project, PY | callers, server) as mm:
        result = await mm.lsp("references", "greet")
        assert len(result.data.locations) == 603 and not result.partial
        shown = len(result.text.split("\n")) - 2
        assert len(result.text) < 15_000 and f"[{603 - shown} more, go on with offset {shown}: users/" in result.text
        rest = await mm.text("references", "greet", offset=shown)
        assert rest.split("\n")[1].startswith(str(result.data.locations[shown]))


async def test_the_first_call_after_idling_is_as_right_as_the_second(project):
    async with Asker(project, TS, "tsls") as mm:
        await mm.pool.prewarm()
        assert [status.state for status in mm.pool.statuses] == ["ready"]
        assert await mm.places("references", "greet") == ["src/app.ts:1", "src/app.ts:2", "src/lib.ts:1"]


async def test_readiness_is_checked_more_than_once(project):
    async with Asker(project, PY, scripted(project, reloads=True)) as mm:
        first = asyncio.create_task(mm.places("references", "greet"))
        while not (mm.pool.statuses and mm.pool.statuses[0].state == "indexing"):
            await asyncio.sleep(0.01)
        assert mm.pool.statuses[0].detail == "Loading more projects"
        second = asyncio.create_task(mm.places("references", "greet"))
        assert not (await asyncio.wait([second], timeout=0.3))[0]
        lay(project.parent, {"gate": ""})
        assert await first == await second == ["app.py:1", "app.py:2", "lib.py:1"]


async def test_errors_of_another_project_do_not_leak_in(project):
    lay(project.parent, {"other/bad.py": "print(greet(nope))\n"})
    async with Asker(project, PY) as mm:
        assert (await mm.text("diagnostics", path="../other/bad.py")).startswith("not checked: ")
        assert (await mm.edit("app.py", "greet()", "greet(), 1")).text == "edited app.py\nno new errors"
        assert await mm.text("diagnostics") == "no diagnostics: the project is clean"


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_hints_are_not_problems(project, server):
    async with Asker(project, {"app.py": "def f(_a, **_kw):\n    unused = 1\n"}, server) as mm:
        assert await mm.text("diagnostics", path="app.py") == CLEAN
