"""References and renames in code that uses the latest features of each language."""

import pytest

from tests.support.lsp import Asker, cases
from tests.support.projects import contents

PROJECTS = {
    "python 3.15": (
        "ty",
        {
            "pyproject.toml": '[project]\nname = "demo"\nversion = "1"\nrequires-python = ">=3.15"\n',
            "lib.py": "def greet[T = int](*values: T) -> list[T]:\n    return [*values]\n",
            "app.py": "lazy import lib\nlazy from lib import greet\n\n"
            'print([*greet(n) for n in (1, 2)], t"{lib.greet(1)}")\n',
        },
    ),
    "go 1.27": (
        "gopls",
        {
            "go.mod": "module demo\n\ngo 1.27\n",
            "lib.go": "package demo\n\ntype Host struct{}\n\nfunc (Host) greet[T any](guest T) T { return guest }\n",
            "app.go": "package demo\n\nvar Answer = new(Host{}.greet(1) + 2)\n",
        },
    ),
    "typescript 7": (
        "tsls ts7",
        {
            "tsconfig.json": '{"compilerOptions": {"strict": true, "module": "preserve", "target": "esnext"}}',
            "lib.ts": "export function greet<const T>(guest: T) {\n  return guest;\n}\n",
            "app.ts": 'import defer * as lib from "./lib";\nexport type * from "./lib";\nlib.greet(1) satisfies 1;\n',
        },
    ),
    "rust 2024": (
        "rust-analyzer",
        {
            "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2024"\n',
            "src/lib.rs": 'unsafe extern "C" {\n    pub safe fn abs(n: i32) -> i32;\n}\n'
            "pub fn greet(n: i32) -> Option<i32> {\n    Some(abs(n))\n}\n"
            "pub fn welcome() -> i32 {\n    if let Some(n) = greet(1) && n > 0 { n } else { 0 }\n}\n",
        },
    ),
    "c++ 23": (
        "clangd",
        {
            "compile_flags.txt": "-std=c++23\n",
            "app.cc": "struct Host {\n  int greet(this Host& self) { return 1; }\n};\n"
            "int welcome(Host host) { return auto(host.greet()); }\n",
        },
    ),
    "java 25": (
        "jdtls",
        {
            "Main.java": "import module java.base;\n\nList<String> greet(String name) { return List.of(name); }\n\n"
            'void main() { IO.println(greet("Ada")); }\n'
        },
    ),
}


@pytest.mark.parametrize(("server", "files"), cases(PROJECTS))
async def test_references_and_a_rename(project, server, files):
    async with Asker(project, files, server, trusted=True) as mm:
        problems = await mm.lsp("diagnostics")
        assert not problems.partial and "error:" not in problems.text, problems.text
        assert len(await mm.places("references", "greet")) == "".join(files.values()).count("greet")
        result = await mm.lsp("rename", "greet", new_name="hello")
    assert not result.partial and not result.verdict.added, result.text
    after = contents(project)
    assert {path: after[path].decode() for path in files} == {p: t.replace("greet", "hello") for p, t in files.items()}


async def test_a_move_mends_lazy_imports(project):
    files = {
        "lib.py": "def greet(): ...\n",
        "pkg/__init__.py": "",
        "app.py": "lazy from lib import greet\nlazy import lib\n",
    }
    async with Asker(project, files) as mm:
        await mm.lsp("move", path="lib.py", new_name="pkg/lib.py")
    assert (project / "app.py").read_text() == "lazy from pkg.lib import greet\nlazy import pkg.lib as lib\n"
