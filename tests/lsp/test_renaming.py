"""A rename is whole and keeps the meaning of the code, or it is refused."""

import pytest

from tests.support.lsp import PY, TS, Asker, cases
from tests.support.projects import contents

SHAPES = (
    "class Shape:\n    def NAME(self): ...\nclass Circle(Shape):\n    def NAME(self): return super().NAME()\n"
    "class Field:\n    def greet(self): ...\nField().greet()\n"
)
GO = {"go.mod": "module demo\n\ngo 1.21\n", "lib.go": "package demo\n\nfunc NAME() int { return 1 }\n"}
TS_LIB = {"tsconfig.json": TS["tsconfig.json"], "src/lib.ts": "export function NAME() { return 1; }\n"}
PY_LIB = {"lib.py": "def NAME():\n    return 1\n"}
# NAME marks the places that must change; the symbol is that of the first.
WHOLE = {
    "overrides": (
        "ty pyright",
        {"lib.py": SHAPES, "sub.py": "import lib\nclass Disc(lib.Circle):\n    def NAME(self): ...\n"},
    ),
    "python re-export": (
        "ty pyright",
        {
            "pkg/lib.py": PY_LIB["lib.py"],
            "pkg/__init__.py": 'from .lib import NAME as NAME\n__all__ = ["NAME"]\n',
            "app.py": 'import pkg\nfrom pkg import NAME as other\nprint(pkg.NAME(), other(), f"{pkg.NAME()} greet")\n',
        },
    ),
    "stub": ("ty pyright", PY_LIB | {"lib.pyi": "def NAME() -> int: ...\n", "app.py": "import lib\nlib.NAME()\n"}),
    "keyword argument": (
        "ty",
        {"lib.py": "def f(NAME=1):\n    return NAME\n", "app.py": "import lib\nlib.f(NAME=2)\n"},
    ),
    "attribute": (
        "ty",
        {
            "lib.py": "class A:\n    def __init__(self, greet):\n        self.NAME = greet\n",
            "app.py": "from lib import A\nA(1).NAME\n",
        },
    ),
    "property": (
        "ty pyright",
        {
            "lib.py": "class A:\n    @property\n    def NAME(self): ...\n"
            "    @NAME.setter\n    def NAME(self, v): ...\nA().NAME = 1\n"
        },
    ),
    "slot": (
        "ty",
        {
            "lib.py": 'class A:\n    def __init__(self):\n        self.NAME = 1\n    __slots__ = ("NAME",)\n'
            'class B:\n    __slots__ = ("greet",)\n'
        },
    ),
    "forward reference": (
        "ty pyright",
        {"lib.py": 'class NAME: ...\nfrom typing import TypeVar\nT = TypeVar("T", bound="NAME")\nprint("greet")\n'},
    ),
    "local namesake": ("ty", PY_LIB | {"app.py": "import lib\ndef f(greet):\n    return greet, lib.NAME()\n"}),
    "ignored by git": (
        "ty",
        PY_LIB | {".git/HEAD": "", ".gitignore": "made.py\n", "made.py": "from lib import NAME\n"},
    ),
    "excluded": (
        "pyright",
        PY_LIB | {"pyrightconfig.json": '{"include": ["lib.py"]}', "app.py": "from lib import NAME\n"},
    ),
    "typescript re-export": (
        "tsls ts7",
        TS_LIB
        | {
            "src/index.ts": 'export { NAME } from "./lib";\n',
            "src/app.ts": 'import { NAME } from "./index";\nimport * as all from "./index";\nNAME(); all.NAME();\n',
        },
    ),
    "outside tsconfig": ("tsls ts7", TS_LIB | {"test/a.ts": 'import { NAME } from "../src/lib";\nNAME();\n'}),
    "no tsconfig": ("tsls ts7", {"lib.ts": TS_LIB["src/lib.ts"], "a.ts": 'import { NAME } from "./lib";\nNAME();\n'}),
    "another platform": ("gopls", GO | {"x_windows.go": "package demo\n\nvar X = NAME()\n"}),
    "no compile commands": (
        "clangd",
        {
            "lib.h": "int NAME(void);\n",
            "lib.c": '#include "lib.h"\nint NAME(void) { return 1; }\n',
            "app.c": '#include "lib.h"\nint main(void) { return NAME(); }\n',
        },
    ),
    "headers that include each other": (
        "clangd",
        {"base.h": "#pragma once\nstruct NAME {};\n"}
        | {f"part{n}.h": f'#include "base.h"\nvoid f{n}(NAME);\n' for n in range(6)}
        | {f"part{n}.cc": f'#include "part{5 - n}.h"\nNAME v{n};\n' for n in range(6)},
    ),
}
REFUSED = {
    "captured by a parameter": (
        "ty pyright",
        {"app.py": "from lib import greet\ndef f(hello):\n    return greet(), hello\n"},
        "another hello would capture the use at app.py:3:12",
    ),
    "captures a global": (
        "ty",
        {"lib.py": "hello = 1\ndef f(greet):\n    return greet + hello\n", "app.py": ""},
        "it would capture another hello at lib.py:3:20",
    ),
    "taken in an importer": ("ty", {"app.py": "from lib import greet\ndef hello(): ...\n"}, "taken, at app.py:2:5"),
    "taken by an import": (
        "ty",
        {"more.py": "def hello(): ...\n", "app.py": "from more import hello\nfrom lib import greet\nhello()\n"},
        "capture another hello at app.py:3:1",
    ),
    "taken in a base class": (
        "ty",
        {"lib.py": "class A:\n    def hello(self): ...\nclass B(A):\n    def greet(self): ...\n", "app.py": ""},
        "taken, at lib.py:2:9",
    ),
    "taken in a subclass": (
        "ts7",
        TS | {"src/lib.ts": "class A { greet() {} }\nclass B extends A { hello() {} }\n", "src/app.ts": ""},
        "taken, at src/lib.ts:2:21",
    ),
    "used on its class in a notebook": (
        "ty",
        {"lib.py": "class A:\n    def greet(self): ...\n", "app.py": "", "n.ipynb": '{"cells": ["A.greet(a)"]}'},
        "it would miss the use at n.ipynb:1:15",
    ),
    "imported by a name that the server cannot follow": (
        "ty",
        {"app.py": "from installed_as import greet\n"},
        "it would miss the use at app.py:1:26",
    ),
    "used in a component": (
        "ts7",
        TS | {"src/App.vue": '<script>\nimport { greet } from "./lib";\n</script>\n'},
        "it would miss the use at src/App.vue:2:10",
    ),
}


@pytest.mark.parametrize(("server", "files"), cases(WHOLE))
async def test_exactly_the_uses_are_renamed(project, server, files):
    path, text = next((path, text) for path, text in files.items() if "NAME" in text)
    ahead = text.partition("NAME")[0].split("\n")
    async with Asker(project, {path: text.replace("NAME", "greet") for path, text in files.items()}, server) as mm:
        result = await mm.lsp("rename", path=path, line=len(ahead), column=len(ahead[-1]) + 1, new_name="hello")
    assert contents(project) == {path: text.replace("NAME", "hello").encode() for path, text in files.items()}, (
        result.text
    )
    assert not result.partial and "no new errors" in result.text


@pytest.mark.parametrize(("server", "files", "cause"), cases(REFUSED))
async def test_a_rename_that_changes_the_meaning_is_refused(project, server, files, cause):
    async with Asker(project, files if server == "ts7" else PY | files, server) as mm:
        before = contents(project)
        text = await mm.text("rename", "greet", new_name="hello")
    assert text.startswith("error: ") and cause in text and contents(project) == before


async def test_a_name_that_another_platform_binds_too_is_not_renamed_by_half(project):
    app = "import sys\nif sys.platform == 'win32':\n    from lib import greet\nelse:\n    def greet(): ...\ngreet()\n"
    async with Asker(project, PY | {"app.py": app}) as mm:
        await mm.lsp("rename", "greet", path="lib.py", new_name="hello")
    assert (project / "app.py").read_text() in (app, app.replace("greet", "hello"))


async def test_an_override_of_a_library_method_is_refused(project):
    files = {"a.py": "import threading\nclass Job(threading.Thread):\n    def run(self): ...\n"}
    async with Asker(project, files) as mm:
        assert "it overrides Thread.run of a library" in await mm.text("rename", "Job.run", new_name="go")
        assert "declared outside the project" in await mm.text("rename", "Thread", new_name="Strand")


async def test_a_list_that_is_cut_short_says_so(project):
    calls = "def f(x):\n" + "    x.greet()\n" * 10
    files = {"a.py": "class A:\n    def greet(self): ...\nclass B:\n    def greet(self): ...\n" + calls}
    async with Asker(project, files | {"notes.md": "greet\n" * 501}) as mm:
        [doubt] = (await mm.lsp("references", "greet")).partial
        assert doubt.endswith("a.py:13:7 and 2 more")
        partial = (await mm.lsp("rename", "A.greet", new_name="hello", apply=False)).partial
        assert "only the first 500 mentions in comments, strings and other files are listed" in partial


async def test_a_mention_is_found_behind_thousands_of_other_files(project):
    files = PY | {f"data/{number}.txt": "" for number in range(5000)} | {"docs/usage.md": "Call greet.\n"}
    async with Asker(project, files) as mm:
        assert "docs/usage.md:1:6  Call greet." in await mm.text("rename", "greet", new_name="hello", apply=False)


async def test_a_use_on_a_value_of_unknown_type_is_reported(project):
    async with Asker(project, {"a.py": "class A:\n    def greet(self): ...\ndef f(x):\n    x.greet()\n"}) as mm:
        result = await mm.lsp("rename", "A.greet", new_name="hello")
    assert result.partial == ("the server cannot tell what greet is at a.py:4:7",)
    assert len(result.data.change.changed) == 1


async def test_mentions_are_left_listed_and_offered(project):
    files = PY | {"app.py": PY["app.py"] + 'print("greet")  # greet\n', "README.md": "Call greet.\n", ".env": "greet=1"}
    async with Asker(project, files) as mm:
        preview = await mm.lsp("rename", "greet", new_name="hello", apply=False)
    assert "3 mention(s) left in comments, strings and other files:\napp.py:3:8" in preview.text
    assert {file.path: len(file.offers) for file in preview.data.change.files} == {
        "app.py": 2,
        "lib.py": 0,
        "README.md": 1,
    }


async def test_a_shorthand_property_keeps_its_key(project):
    files = TS | {"src/app.ts": 'import { greet } from "./lib";\nconst all = { greet };\nall.greet();\n'}
    async with Asker(project, files, "ts7") as mm:
        await mm.lsp("rename", "greet", path="src/lib.ts", new_name="hello")
    assert (project / "src/app.ts").read_text().endswith("const all = { greet: hello };\nall.greet();\n")


async def test_the_path_of_a_module_is_no_mention(project):
    files = {"greet.ts": TS["src/lib.ts"], "app.ts": 'import { greet } from "./greet"; // greet\ngreet();\n'}
    async with Asker(project, files, "ts7") as mm:
        text = await mm.text("rename", "greet", new_name="hello")
    assert "1 mention(s) left in comments, strings and other files:\napp.ts:1:37" in text
