"""Pointing at symbols, the tool's fields, and `mm lsp`."""

import json

import pytest

from tests.support.lsp import PY, Asker
from tests.support.programs import run_mm
from tests.support.projects import agent_file, contents, lay

SHAPES = {
    "shapes.py": "class Circle:\n    @staticmethod\n    def area(\n        r,\n    ):\n        return 3\n\n\n"
    "class Square:\n    def area(self):\n        return 4\n\n\nSIZES = [\n    1,\n]\n"
}


async def test_a_name_is_enough_and_several_symbols_are_told_apart(project):
    async with Asker(project, PY | SHAPES | {"b.py": "def f(greet):\n    return greet\n"}) as mm:
        assert await mm.text("definition", "greet") == "lib.py:1:5  def greet():"
        assert await mm.places("references", "greet", path="b.py", line=2) == ["b.py:1", "b.py:2"]
        assert await mm.places("definition", path="app.py", line=2, column=8) == ["lib.py:1"]
        assert await mm.places("definition", "lib.greet") == ["lib.py:1"]
        assert await mm.places("definition", "Square.area") == ["shapes.py:10"]
        assert (await mm.text("references", "area")).startswith("2 different symbols are named area\n1 reference(s) of")
        refusal = await mm.text("rename", "area", new_name="size")
        assert refusal.endswith("shapes.py:3:9  Circle.area\nshapes.py:10:9  Square.area")
        assert await mm.text("callers", "greet") == "1 call(s):\napp.py:2:7  [top level] print(greet())"


async def test_a_hover_on_a_whole_file_is_its_outline(project):
    async with Asker(project, PY) as mm:
        assert await mm.text("hover", path="lib.py") == "lib.py:1:5  function greet"


async def test_a_line_picks_its_occurrence_without_a_path_too(project):
    async with Asker(project, PY | {"b.py": "def f(greet):\n    pass\n    return greet\n"}) as mm:
        assert await mm.places("references", "greet", line=3) == ["b.py:1", "b.py:3"]


async def test_each_name_that_is_offered_picks_one_symbol(project):
    async with Asker(project, SHAPES | {"maths.py": "def area(): ...\n"}) as mm:
        offers = [line.split() for line in (await mm.text("rename", "area", new_name="size")).split("\n")[1:]]
        assert len(offers) == 3
        for place, name in offers:
            assert await mm.places("definition", name) == [place.rpartition(":")[0]]


async def test_wrong_fields_get_the_cause(project):
    async with Asker(project, PY | SHAPES | {"c.py": "# ghost\n", "notes.txt": "greet"}) as mm:
        for action, fields, cause in [
            ("references", {}, "give symbol"),
            ("references", {"symbol": "gret"}, "did you mean greet?"),
            ("references", {"symbol": "ghost"}, "no symbol named ghost"),
            ("references", {"symbol": "Disc.area"}, "there is Circle.area, Square.area"),
            ("references", {"symbol": "greet", "path": "shapes.py"}, "it occurs in app.py, lib.py"),
            ("references", {"symbol": "greet", "path": "lib.py", "line": 2}, "it is on line 1"),
            ("references", {"path": "lib.py", "line": 99, "column": 1}, "has no line 99"),
            ("references", {"path": "lib.py", "line": 2, "column": 1}, "no name at lib.py:2:1"),
            ("symbols", {"path": "src/lib.py"}, "does not exist; did you mean lib.py?"),
            ("symbols", {"path": "notes.txt"}, "no language server for .txt files"),
            ("references", {"path": "lib.py"}, "references needs symbol; for a whole file use action symbols"),
            ("symbols", {}, "symbols needs path"),
            ("rename", {"symbol": "greet"}, "rename needs new_name"),
            ("rename", {"symbol": "greet", "new_name": "greet"}, "already has that name"),
            ("move", {"path": "lib.py", "new_name": "app.py"}, "app.py already exists"),
            ("code_actions", {"path": "lib.py", "line": 1, "pick": 99}, "ask without pick"),
            ("code_actions", {"path": "lib.py", "line": 2, "end_line": 1}, "has no lines 2-1"),
        ]:
            text = await mm.text(action, **fields)
            assert text.startswith("error: ") and cause in text


async def test_a_denied_file_is_kept_out_of_every_answer(project):
    files = PY | {"secrets/user.py": "from lib import greet\ndef hidden(): greet('swordfish', nope)\n"}
    async with Asker(project, files, rules={"deny": ["read_file(secrets/**)"]}) as mm:
        before = contents(project)
        texts = [await mm.text(action, "greet") for action in ("references", "callers")]
        assert all("partial: places in files that may not be read are left out" in text for text in texts)
        texts += [await mm.text("symbols", "hid"), await mm.text("diagnostics")]
        texts += [await mm.text("rename", "greet", new_name="hello", apply=apply) for apply in (False, True)]
        assert contents(project) == before
        texts += [(await mm.edit("lib.py", "greet()", "greet(a, b, c)")).text]
    assert not any(word in text for text in texts for word in ("swordfish", "hidden", "nope"))


async def test_a_definition_is_read_and_replaced_by_name(project):
    async with Asker(project, {"shapes.py": SHAPES["shapes.py"].replace("\n", "\r\n")}) as mm:
        read = await mm.call("read_file", {"symbol": "Circle.area"})
        assert read.text.split("\n")[:2] == ["[shapes.py, lines 2-6]", "    @staticmethod"]
        assert (await mm.call("read_file", {"symbol": "SIZES"})).text.endswith("SIZES = [\n    1,\n]")
        assert "2 different symbols" in (await mm.call("read_file", {"symbol": "area"})).text
        fields = {"path": "shapes.py", "symbol": "Square.area", "new_text": "def area(self):\n        return 16\n"}
        assert (await mm.call("edit_file", fields)).text == "edited shapes.py\nno new errors"
    assert contents(project)["shapes.py"] == SHAPES["shapes.py"].replace("4", "16").replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    ("words", "status", "start"),
    [
        ("references greet", 0, "3 reference(s):\napp.py:1:17  from lib import greet\n"),
        ("references app.py greet --include-declaration false", 0, "2 reference(s):"),
        ("definition app.py:2:8", 0, "lib.py:1:5  def greet():"),
        ("symbols lib.py", 0, "lib.py:1:5  function greet"),
        ("diagnostics app.py", 0, "no diagnostics: app.py is clean"),
        ("diagnostics", 1, "bad.py:1:1  error: "),
        ("errors --path *.py", 1, "bad.py:1:1  error: "),
        ("rename greet hello", 0, "preview, nothing was changed: would rename to hello"),
        ("move lib.py base.py", 0, "preview, nothing was changed: would move lib.py to base.py"),
        ("rename greet hello --apply --permissions readonly", 1, "denied: "),
        ("references nobody", 1, "error: no symbol named nobody"),
        ("code-actions lib.py 1", 0, "no code actions at lib.py:1:1"),
        ("code_actions lib.py first", 2, ""),
        ("references", 2, ""),
        ("rename greet", 2, ""),
        ("explode", 2, ""),
        ("references a b c", 2, ""),
    ],
)
def test_mm_lsp(project, words, status, start):
    before = contents(lay(project, PY | {"bad.py": "nope\n"}))
    done = run_mm(project, "lsp", *words.split())
    assert (done.returncode, done.stdout[: len(start)]) == (status, start)
    assert "Traceback" not in done.stderr and contents(project) == before


def test_mm_lsp_gives_data_and_can_force_a_rename(project):
    lay(project, PY | {"app.py": "from lib import greet\ndef f(hello):\n    return greet()\n"})
    config = ("-config", agent_file(project, lsp={"servers": [{"name": "ty"}]}))
    data = json.loads(run_mm(project, "lsp", "definition", "greet", "--json", *config).stdout)["data"]
    assert data["locations"] == [{"path": "lib.py", "line": 1, "column": 5, "length": 5, "source": "def greet():"}]
    assert run_mm(project, "lsp", "rename", "greet", "hello", "--apply").returncode == 1
    assert "greet" in (project / "lib.py").read_text()
    assert run_mm(project, "lsp", "rename", "greet", "hello", "--apply", "--force").returncode == 0
    assert "hello" in (project / "lib.py").read_text()
