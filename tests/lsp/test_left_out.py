"""A file that the checker is told to leave out is never called clean."""

import pytest

from tests.support.lsp import Asker, cases

LEFT_OUT = {
    "by default": ("ty", {}, "dist/a.py"),
    "excluded": ("ty", {"pyproject.toml": '[tool.ty.src]\nexclude = ["./gen/*_pb2.py"]\n'}, "gen/a_pb2.py"),
    "not included": ("ty", {"ty.toml": '[src]\ninclude = ["src/"]\n'}, "tools/a.py"),
    "ignored in JSON": ("pyright", {"pyrightconfig.json": '{// old\n"ignore": ["x", "**/old"]}'}, "lib/old/a.py"),
    "ignored in TOML": ("pyright", {"pyproject.toml": '[tool.pyright]\nignore = ["old"]\n'}, "old/a.py"),
}


@pytest.mark.parametrize(("server", "settings", "path"), cases(LEFT_OUT))
async def test_a_file_that_is_left_out_is_not_checked(project, server, settings, path):
    async with Asker(project, settings | {path: "print(nope)\n", "src/b.py": "x = 1\n"}, server) as mm:
        assert await mm.text("diagnostics", path=path) == f"not checked: {path}: {server} is set up to leave it out"
        assert (await mm.edit(path, "nope", "nor_this")).verdict.unchecked
        assert await mm.text("diagnostics", path="src/b.py") == "no diagnostics: src/b.py is clean"
        assert await mm.text("diagnostics") == "no diagnostics: the project is clean"
