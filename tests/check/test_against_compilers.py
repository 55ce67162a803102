"""A quick part of benchmarks/verdicts: seeded edits, each judged by mm and then by the real compiler."""

from dataclasses import replace

import pytest

from benchmarks.verdicts.projects import PROJECTS
from benchmarks.verdicts.run import judge_project
from tests.lsp.test_every_server import LANGUAGES
from tests.support.programs import require, require_sandbox
from tests.support.projects import lay

CMAKE = {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(a CXX)\nadd_library(a app.cc)\n"}
JAVAC = "javac -d build $(find src -name '*.java')"


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("server", "like", "programs", "changes"),
    [
        ("ty", "click", [], {"sources": "*.py"}),
        ("ts7", "rxjs", ["tsc7"], {"sources": "**/*.ts"}),
        ("gopls", "goldmark", ["gopls", "go"], {}),
        ("rust-analyzer", "semver", ["rust-analyzer", "cargo"], {}),
        ("clangd", "tinyxml2", ["clangd", "cmake", "ninja"], {"sources": "*.[ch]*"}),
        ("jdtls", "commons-cli", ["jdtls", "javac"], {"sources": "**/*.java", "build": JAVAC, "set_up": "true"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_no_verdict_is_wrong(project, tmp_path, server, like, programs, changes):
    require(*programs)
    require_sandbox()
    lay(project, LANGUAGES[server].files | (CMAKE if server == "clangd" else {}))
    sample = replace(PROJECTS[like], settings=None, **changes)
    rows = [row async for row in judge_project("small", sample, project, tmp_path, count=8, seed=1)]
    assert [row for row in rows if row["grade"] not in ("right", "not checked")] == []
    assert sum(row["grade"] == "right" for row in rows) >= 6 and any(row["broken"] for row in rows)
