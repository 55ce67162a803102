"""The users that a change breaks, though they do not name what was edited."""

import pytest

from tests.support.lsp import PY, TS, Asker, cases

TS_CONFIG = {"tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"]}}'}
GO_MOD = {"go.mod": "module demo\n\ngo 1.21\n"}
# The edit is of the first file, and the last is the one that breaks.
BREAKING = {
    "removed import": ("ty", {"a.py": "import os\nos.getcwd()\n"}, "import os\n", ""),
    "removed re-export": (
        "ty pyright",
        {"api.py": "from lib import (\n    greet,\n)\n", "lib.py": PY["lib.py"], "app.py": "from api import greet\n"},
        "from lib import (\n    greet,\n)\n",
        "",
    ),
    "removed star re-export": (
        "ty",
        {"api.py": "from lib import *\n", "lib.py": PY["lib.py"], "app.py": "from api import greet\n"},
        "from lib import *\n",
        "",
    ),
    "removed typescript star": (
        "tsls ts7",
        {"index.ts": 'export * from "./lib";\nexport {};\n', "lib.ts": TS["src/lib.ts"]}
        | TS_CONFIG
        | {"deep/app.ts": 'import { greet } from "..";\n'},
        'export * from "./lib";\n',
        "",
    ),
    "default export": (
        "ts7",
        {"lib.ts": "export default function greet() {}\n"} | TS_CONFIG | {"app.ts": 'import hi from "./lib";\nhi();\n'},
        "greet()",
        "greet(n: number)",
    ),
    "alias": (
        "ty",
        {"lib.py": PY["lib.py"], "api.py": "from lib import greet as hi\n", "app.py": "from api import hi\nhi()\n"},
        "greet()",
        "greet(n)",
    ),
    "inferred results": (
        "tsls ts7",
        {"lib.ts": "export function load() {\n  return 'a';\n}\n"}
        | TS_CONFIG
        | {
            "one.ts": 'import { load } from "./lib";\nexport function one() {\n  const a = load();\n  return a;\n}\n',
            "two.ts": 'import { one } from "./one";\nexport const two = () => [one()];\n',
            "app.ts": 'import { two } from "./two";\ntwo()[0].toUpperCase();\n',
        },
        "'a'",
        "1",
    ),
    "inferred variable": (
        "ty pyright",
        {
            "lib.py": "def load() -> str:\n    raise OSError\n",
            "mid.py": "from lib import load\nALL = [load()]\n",
            "app.py": "from mid import ALL\nALL[0].upper()\n",
        },
        "-> str",
        "-> int",
    ),
    "inferred attribute": (
        "ty pyright",
        {
            "lib.py": "def load() -> str:\n    raise OSError\n",
            "mid.py": "from lib import load\nclass A:\n    def __init__(self) -> None:\n        self.text = load()\n",
            "app.py": "from mid import A\nA().text.upper()\n",
        },
        "-> str",
        "-> int",
    ),
    "inferred in go": (
        "gopls",
        {"lib.go": 'package a\n\nfunc load() string { panic("") }\n'}
        | GO_MOD
        | {
            "mid.go": "package a\n\nfunc id[T any](x T) T { return x }\n\nvar text = id(load())\n",
            "app.go": "package a\n\nvar _ string = text\n",
        },
        "() string",
        "() int",
    ),
    "constructor of a base": (
        "ty",
        {
            "lib.py": "class A:\n    def __init__(self): ...\n",
            "sub.py": "from lib import A\nclass B(A): ...\n",
            "app.py": "from sub import B\nB()\n",
        },
        "(self)",
        "(self, n)",
    ),
    "new field": (
        "ty",
        {
            "lib.py": "import dataclasses\n@dataclasses.dataclass\nclass A:\n    x: int\n",
            "app.py": "import lib\nlib.A(1)\n",
        },
        "    x: int\n",
        "    x: int\n    y: int\n",
    ),
    "new method of an interface": (
        "gopls",
        {"lib.go": "package demo\n\ntype Shape interface {\n\tArea()\n}\n\nfunc Draw(Shape) {}\n"}
        | GO_MOD
        | {
            "app/app.go": 'package app\n\nimport "demo"\n\ntype C struct{}\n\n'
            "func (C) Area() {}\n\nfunc F() { demo.Draw(C{}) }\n"
        },
        "\tArea()\n",
        "\tArea()\n\tEdge()\n",
    ),
    "field of an inferred type": (
        "ts7",
        {"lib.ts": "export interface Options {\n  a: number;\n}\nexport function run(o: Options) {}\n"}
        | TS_CONFIG
        | {"app.ts": 'import { run } from "./lib";\nrun({ a: 1 });\n'},
        "  a: number;\n",
        "  a: number;\n  b: number;\n",
    ),
}


@pytest.mark.parametrize(("server", "files", "old", "new"), cases(BREAKING))
async def test_a_distant_user_is_checked(project, server, files, old, new):
    edited, broken = next(iter(files)), list(files)[-1]
    async with Asker(project, files, server) as mm:
        verdict = (await mm.edit(edited, old, new)).verdict
    assert {error.location.path for error in verdict.added} == {broken} and not verdict.unchecked


async def test_an_old_error_that_moves_is_neither_new_nor_mended(project):
    first, second = "def a():\n    return nope\n", "def b():\n    return 1\n"
    async with Asker(project, {"a.py": first + second}) as mm:
        assert (await mm.edit("a.py", first + second, second + first)).text.endswith("\nno new errors")
        assert (await mm.text("rename", "a", new_name="longer")).endswith("\nno new errors")
        assert "added 1 error(s):\na.py:2:12" in (await mm.edit("a.py", "return 1", "return nope")).text


async def test_a_file_without_a_server_is_not_called_clean(project):
    async with Asker(project, {"a.go": "package a\n"}) as mm:
        assert "not checked: no language server for .go files" in (await mm.edit("a.go", "package a", "nonsense")).text


async def test_rust_errors_that_only_the_compiler_finds(project):
    files = {
        "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn f(s: String) {\n    drop(s);\n    drop(s);\n}\n",
        "src/stray.rs": "nonsense\n",
    }
    async with Asker(project, files, "rust-analyzer", trusted=True) as mm:
        assert (await mm.text("diagnostics", path="src/lib.rs")).startswith(
            "src/lib.rs:3:10  error: use of moved value"
        )
        assert "not checked: the build may have stopped early" in await mm.text("diagnostics", path="src/stray.rs")
        assert (await mm.edit("src/lib.rs", "    drop(s);\n}", "}")).text.endswith("no new errors, fixes 1 error(s)")
        assert "not checked: src/stray.rs" in await mm.text("diagnostics", path="src/stray.rs")
        assert await mm.text("diagnostics", path="src/lib.rs") == "no diagnostics: src/lib.rs is clean"
