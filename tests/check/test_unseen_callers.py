"""Uses that a language server does not see, or that compile and mean something else. None may pass as clean."""

import json
import subprocess
import sys

import pytest

from tests.support.lsp import Asker, cases
from tests.support.programs import require, require_sandbox
from tests.support.projects import lay

TSCONFIG = {"tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true, "types": [], "lib": ["es5"]}}'}
GO = {"go.mod": "module tiny\n\ngo 1.22\n"}
LIB = {"lib.py": "def greet():\n    return 1\n"}
NEW_PARAMETER = "lib.py", "greet()", "greet(name)"
CALLER = "from lib import greet\ngreet()\n"

# Each has the servers, the files, the edit, and words of the verdict.
CHANGES = {
    "a type reached without its name": (
        "ty pyright",
        {
            "options.py": "from typing import TypedDict\nclass Options(TypedDict):\n    a: int\n",
            "runner.py": "from options import Options\ndef run(\n    o: Options,\n): ...\n",
            "app.py": "from runner import run\nrun({'a': 1})\n",
        },
        ("options.py", "a: int", "a: int\n    b: int"),
        "error(s):\napp.py:2",
    ),
    "a re-export with a comment": (
        "ty pyright",
        LIB
        | {"api.py": "from lib import (\n    greet,  # noqa: F401\n)\nx = 1\n", "app.py": "from api import greet\n"},
        ("api.py", "from lib import (\n    greet,  # noqa: F401\n)\n", ""),
        "error(s):\napp.py:1",
    ),
    "a caller after JSX text that looks like a comment": (
        "tsls ts7",
        {
            "tsconfig.json": '{"compilerOptions": {"jsx": "preserve", "types": [], "lib": ["es5"], "strict": false}}',
            "lib.ts": "export function greet() { return 1 }\n",
            "app.tsx": "import * as lib from './lib'\nexport const a = <p>src/*.ts</p>\nlib.greet()\n",
        },
        ("lib.ts", "greet()", "greet(name: string)"),
        "error(s):\napp.tsx:3",
    ),
    "another platform": (
        "gopls",
        GO
        | {
            "a_linux.go": "package a\n\nfunc open() {}\n\nfunc Use() { open() }\n",
            "a_windows.go": "package a\n\nfunc open() {}\n",
            "b.go": "package a\n\nfunc shared() {}\n",
            "b_windows.go": "package a\n\nfunc use() { shared() }\n",
        },
        ("b.go", "shared()", "shared(n int)"),
        "b_windows.go:3",
    ),
    "a function and its caller, while another platform has the old one": (
        "gopls",
        GO
        | {
            "a_linux.go": "package a\n\nfunc open() {}\n",
            "a_windows.go": "package a\n\nfunc open() {}\n",
            "b.go": "package a\n\nfunc Use() { open() }\n",
        },
        ("a_linux.go", "open()", "open(n ...int)"),
        "not checked: another platform's open stays as it was, at a_windows.go:3",
    ),
    "code behind a switch of the preprocessor": (
        "clangd",
        {
            "compile_commands.json": '[{"directory": "@ROOT@", "file": "a.c", "command": "gcc -c a.c"}]',
            "a.h": "int greet(void);\n",
            "a.c": '#include "a.h"\n#ifdef _WIN32\nint f(void) { return greet(); }\n#endif\n',
        },
        ("a.h", "(void)", "(int n)"),
        "not checked: the build leaves out, or cannot resolve, the use of greet at a.c:3",
    ),
    "code behind a feature": (
        "rust-analyzer",
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[features]\nmore = []\n',
            "src/lib.rs": 'pub fn greet() {}\n#[cfg(feature = "more")]\npub fn f() { greet() }\n',
        },
        ("src/lib.rs", "pub fn greet()", "pub fn greet(_n: u8)"),
        "src/lib.rs:3",
    ),
    "an edit behind a switch of the preprocessor": (
        "clangd",
        {
            "compile_commands.json": '[{"directory": "@ROOT@", "file": "a.c", "command": "gcc -c a.c"}]',
            "a.c": "#ifndef _WIN32\nint f(void) { return 1; }\n#else\nint f(void) { return 2; }\n#endif\n",
        },
        ("a.c", "2;", "nowhere;"),
        "not checked: the build leaves out the edited code near a.c:4",
    ),
    "an edit for another system": (
        "rust-analyzer",
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "#[cfg(windows)]\npub fn f() -> u8 {\n    2\n}\n",
        },
        ("src/lib.rs", "2", "nowhere"),
        "not checked: the build leaves out the edited code near src/lib.rs:2",
    ),
    "a file behind a feature": (
        "rust-analyzer",
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[features]\nmore = []\n',
            "src/lib.rs": '#[cfg(feature = "more")]\npub mod more;\n',
            "src/more.rs": "pub const N: u8 = 2;\n",
        },
        ("src/more.rs", "2", "nowhere"),
        "error(s):\nsrc/more.rs:1",
    ),
    "plain JavaScript": (
        "tsls ts7",
        {"package.json": "{}", "a.mjs": "export function greet() {}\n", "b.mjs": "import { greet } from './a.mjs'\n"},
        ("a.mjs", "greet", "hello"),
        "b.mjs:1",
    ),
    "a component": (
        "tsls ts7",
        TSCONFIG
        | {
            "lib.ts": "export function greet() {}\n",
            "App.vue": "<script setup lang='ts'>\nimport { greet } from './lib'\ngreet()\n</script>\n",
        },
        ("lib.ts", "greet()", "greet(n: number)"),
        "not checked: no checker reads the use of greet at App.vue:2, App.vue:3",
    ),
    "a script without an extension": (
        "ty",
        LIB | {"tool": "#!/usr/bin/env python3\n" + CALLER},
        NEW_PARAMETER,
        "tool:3",
    ),
    "UTF-16": ("ty", LIB | {"app.py": CALLER.encode("utf-16")}, NEW_PARAMETER, "app.py"),
    "Latin-1": (
        "ty pyright",
        LIB | {"app.py": b"# coding: latin-1\n# \xe9\n" + CALLER.encode()},
        NEW_PARAMETER,
        "app.py",
    ),
    "a template": (
        "ty",
        {"lib.py": "class Cart:\n    def total(self): ...\n", "page.html": "<p>\n{{ cart.total }}</p>\n"},
        ("lib.py", "total", "amount"),
        "caution: a template may use total, which changes, at page.html:2",
    ),
    "imported data": (
        "tsls ts7",
        {
            "tsconfig.json": '{"compilerOptions": {"module": "preserve", "resolveJsonModule": true, "types": []}}',
            "cfg.json": '{"port": 1}\n',
            "app.ts": "import cfg from './cfg.json'\nexport const port = cfg.port\n",
        },
        ("cfg.json", "port", "host"),
        "error(s):\napp.ts:2",
    ),
    "a value of unknown type": (
        "ty pyright",
        {"lib.py": "class Cart:\n    def bill(self): ...\n", "app.py": "def f(cart):\n    cart.bill()\n"},
        ("lib.py", "(self)", "(self, tax)"),
        "caution: a value of unknown type may be using bill, which changes, at app.py:2",
    ),
    "an argument that lands elsewhere": (
        "ty pyright",
        {"lib.py": 'def token(size, letters="ab"): ...\n', "app.py": 'from lib import token\ntoken(3, "xy")\n'},
        ("lib.py", "size,", "size, seed,"),
        "caution: an argument of token now lands on another parameter at app.py:2",
    ),
    "a dependency that is not installed": (
        "ty pyright",
        {"lib.py": "import not_installed\nnot_installed.f(1)\n"},
        ("lib.py", "f(1)", "f(1, 2)"),
        "not checked: what comes from a missing dependency cannot be judged; install the one imported at lib.py:1",
    ),
}


@pytest.mark.parametrize(("server", "files", "edit", "words"), cases(CHANGES))
async def test_it_is_an_error_or_is_named(project, server, files, edit, words):
    require_sandbox()
    files = {p: t.replace("@ROOT@", str(project)) if isinstance(t, str) else t for p, t in files.items()}
    async with Asker(project, files, server) as mm:
        result = await mm.edit(*edit)
    assert words in result.text and not result.verdict.clean, result.text


def git(folder, *words):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], cwd=folder, check=True)


async def test_a_caller_above_the_opened_folder(tmp_path):
    top = lay(
        tmp_path.resolve() / "top", {"report.py": "from shop.lib import greet\ngreet()\n", "shop/__init__.py": ""}
    )
    git(top, "init", "-q")
    async with Asker(top / "shop", LIB) as mm:
        verdict = (await mm.edit(*NEW_PARAMETER)).verdict
    assert [error.location.path for error in verdict.added] == [str(top / "report.py")], verdict


@pytest.mark.parametrize("server", ["tsls", "ts7"])
async def test_a_workspace_package_that_is_used_as_it_was_built(project, server):
    options = '{"compilerOptions": {"module": "preserve", "types": [], "lib": ["es5"]}, "include": ["src"]}'
    files = {
        "package.json": '{"workspaces": ["core", "web"]}',
        ".gitignore": "dist/\nnode_modules/\n",
        "core/package.json": '{"name": "core", "types": "dist/index.d.ts"}',
        "core/tsconfig.json": options,
        "core/src/index.ts": "export function greet(): void {}\n",
        "core/dist/index.d.ts": "export declare function greet(): void;\n",
        "web/package.json": '{"name": "web"}',
        "web/tsconfig.json": options,
        "web/src/app.ts": "import { greet } from 'core'\ngreet()\n",
    }
    (project / "node_modules").mkdir()
    (project / "node_modules/core").symlink_to("../core")
    async with Asker(project, files, server) as mm:
        result = await mm.edit("core/src/index.ts", "greet()", "greet(n: number)")
    assert [error.location.path for error in result.verdict.added] == ["web/src/app.ts"], result.text


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_an_ignored_file_that_is_generated_anew(project, server):
    files = {".gitignore": "gen/\n", "gen/api.py": "def f(): ...\n", "app.py": "from gen.api import f\n"}
    async with Asker(project, files, server) as mm:
        assert (await mm.edit("app.py", "import f\n", "import f\nf()\n")).verdict.clean
        lay(project, {"gen/api.py": "def f(n=0):\n    return 1\ndef g(n): ...\n"})
        assert (await mm.edit("app.py", "import f\n", "import f, g\n")).verdict.clean
        assert (await mm.edit("app.py", "f()", "g()")).verdict.added


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_a_tracked_file_under_an_ignore_rule(project, server):
    lay(project, {".gitignore": "lib/\n", "base.py": "def f(): ...\n", "lib/limits.py": "from base import f\nf()\n"})
    git(project, "init", "-q")
    git(project, "add", "-f", ".")
    async with Asker(project, {}, server) as mm:
        assert "lib/limits.py" in (await mm.edit("base.py", "f()", "f(n)")).text


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_an_installed_copy_does_not_stand_in_for_a_deleted_module(project, server):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    (packages,) = project.glob(".venv/lib/*/site-packages")
    package = {"shop/__init__.py": "", "shop/logging.py": "def log(): ...\n"}
    lay(packages, package)
    files = {f"src/{path}": text for path, text in package.items()}
    files |= {"pyproject.toml": "", "tests/test_log.py": "from shop.logging import log\n"}
    async with Asker(project, files, server) as mm:
        await mm.lsp("symbols", path="tests/test_log.py")
        result = await mm.call("bash", {"command": "rm src/shop/logging.py"})
    assert "tests/test_log.py:1" in result.text and not result.verdict.clean, result.text


async def test_a_compilation_database_in_a_folder_of_its_own(project):
    require("cmake")
    require_sandbox()
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_library(a src/a.c)\n"
    files = {
        "CMakeLists.txt": lists + "target_include_directories(a PUBLIC include)\n",
        "include/a.h": "int greet(void);\n",
        "src/a.c": '#include "a.h"\nint f(void) { return greet(); }\n',
    }
    configure = ["cmake", "-B", "build/debug", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(configure, cwd=lay(project, files), check=True, capture_output=True)
    async with Asker(project, {}, "clangd") as mm:
        assert await mm.text("diagnostics", path="src/a.c") == "no diagnostics: src/a.c is clean"
        assert (await mm.edit("src/a.c", "greet()", "greet() + 1")).verdict.clean
        assert (await mm.edit("CMakeLists.txt", "PUBLIC include", "PUBLIC other")).verdict.added


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_a_new_module_with_its_importer(project, server):
    require_sandbox()
    async with Asker(project, LIB, server) as mm:
        assert (await mm.call("write_file", {"path": "app.py", "content": CALLER})).verdict.clean


async def test_a_checker_that_lacks_its_linter_checks_nothing(project):
    require("bash-language-server")
    async with Asker(project, {"a.sh": "if\n"}, {"name": "bash-language-server"}, trusted=True) as mm:
        assert "only with shellcheck" in await mm.text("diagnostics", path="a.sh")


@pytest.mark.parametrize(
    ("script", "cause"),
    [("sleep 100", "did not end within"), ("kill -SEGV $$", "failed on a.c"), ("echo boo; exit 1", "boo")],
    ids=["hangs", "crashes", "prints nothing readable"],
)
async def test_a_compiler_that_fails_gives_no_clean_verdict(project, script, cause):
    require_sandbox()
    database = [{"directory": str(project), "file": "a.c", "arguments": ["./cc", "a.c"]}]
    files = {"cc": f"#!/bin/sh\n{script}\n", "a.c": "int a;\n", "compile_commands.json": json.dumps(database)}
    async with Asker(project, files, "clangd", lsp={"startTimeout": 3}) as mm:
        (project / "cc").chmod(0o755)
        verdict = (await mm.edit("a.c", "a;", "b;")).verdict
    assert cause in " ".join(verdict.unchecked) and not verdict.clean


async def test_an_overload_that_loses_its_definition_is_not_clean(project):
    require("clangd", "c++")
    files = {
        "a.h": "struct A { void set(int); void set(double); };\n",
        "a.cpp": '#include "a.h"\nvoid A::set(int) {}\nvoid A::set(double) {}\n',
        "main.cpp": '#include "a.h"\nint main() { A().set(1.5); }\n',
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(a CXX)\nadd_executable(a a.cpp main.cpp)\n",
    }
    async with Asker(project, files, "clangd", trusted=True) as mm:
        assert "set has lost its definition" in (await mm.edit("a.cpp", "void A::set(double) {}\n", "")).text


async def test_a_go_command_that_loses_main_is_broken(project):
    files = {"go.mod": "module demo\n\ngo 1.21\n", "main.go": "package main\n\nfunc main() {}\n"}
    async with Asker(project, files, "gopls") as mm:
        (error,) = (await mm.edit("main.go", "func main", "func Start")).verdict.added
    assert "main is undeclared" in error.message


async def test_an_old_error_that_moves_to_another_file_is_not_new(project):
    files = {"lib.py": "def kept():\n    pass\n\n\ndef wrong() -> int:\n    return ''\n"}
    async with Asker(project, files) as mm:
        result = await mm.call("refactor", {"action": "move", "symbol": "wrong", "destination": "other.py"})
    assert (result.status, result.verdict.clean, result.verdict.mended) == ("done", True, ())
