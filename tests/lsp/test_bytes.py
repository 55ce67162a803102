"""A rename changes the name and no other byte; positions and URIs survive the way to the server and back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mm_tui.lsp.client.source import Source
from mm_tui.lsp.client.source_files import file_of_uri
from tests.support.lsp import Asker
from tests.support.projects import contents, lay

# NAME marks every place that must change.
LIB = b"def NAME():\n    return 1\n"
IMPORT = b"from lib import NAME\n"
APP = IMPORT + b"print(NAME())\n"
# The files at the start, and those that are written once the server is warm.
TRAPS = {
    "control": ({}, {}),
    "two bytes before": ({"app.py": IMPORT + 'print("éé", NAME())\n'.encode()}, {}),
    "emoji before": ({"app.py": IMPORT + 'print("😀😀", NAME())\n'.encode()}, {}),
    "crlf": ({"lib.py": LIB.replace(b"\n", b"\r\n"), "app.py": APP.replace(b"\n", b"\r\n")}, {}),
    "mixed endings": ({"app.py": IMPORT + b"x = 1\r\nprint(NAME())\n"}, {}),
    "byte order mark": ({"app.py": b"\xef\xbb\xbf" + APP}, {}),
    "form feed and U+2028": ({"app.py": IMPORT + '\f\nx = "a\u2028b"\nprint(NAME())\n'.encode()}, {}),
    "latin-1": ({"app.py": b"# coding: latin-1\n# caf\xe9\n" + APP}, {}),
    "odd path": ({"my dir/é #1.py": APP}, {}),
    "name in a comment": ({"lib.py": b"# greet people\nimport functools\n@functools.cache  # greet\n" + LIB}, {}),
    "definition moved": ({}, {"lib.py": b"import os\nimport sys\n" + LIB}),
    "caller moved": ({}, {"app.py": b"import os, sys, json, time, math\n" + APP}),
    "caller added": ({}, {"more.py": APP}),
}
REFUSALS = {"welcome": "the name welcome is taken, at lib.py:3:5", "not valid": "'not valid' is not an identifier"}


def named(files, name):
    return {path: content.replace(b"NAME", name) for path, content in files.items()}


async def spring(mm, project, trap):
    files, later = TRAPS[trap]
    for path in contents(project):
        (project / path).unlink()
    lay(project, named(files := {"lib.py": LIB, "app.py": APP} | files, b"greet"))
    assert "app.py:1" in await mm.places("references", "greet", path="lib.py") or trap == "latin-1"
    lay(project, named(later, b"greet"))
    result = await mm.lsp("rename", "greet", path="lib.py", new_name="welcome")
    assert contents(project) == named(files | later, b"welcome"), f"{trap}: {result.text}"
    assert not result.partial


@pytest.mark.parametrize("trap", TRAPS)
async def test_trap_on_ty(project, trap):
    async with Asker(project, {}) as mm:
        await spring(mm, project, trap)


async def test_every_trap_on_one_pyright(project):
    async with Asker(project, {}, "pyright") as mm:
        for trap in TRAPS:
            await spring(mm, project, trap)


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_a_taken_or_invalid_name_is_refused(project, server):
    files = named({"lib.py": LIB + b"def welcome():\n    return 2\n", "app.py": APP}, b"greet")
    async with Asker(project, files, server) as mm:
        for name, cause in REFUSALS.items():
            assert await mm.text("rename", "greet", new_name=name) == f"error: {cause}"
    assert contents(project) == files


@pytest.mark.parametrize("uri", ["file:///c%3A/a%20b/x.py", "file:///C:/a%20b/x.py", "file:///C:/a b/x.py"])
def test_each_spelling_of_a_windows_uri_is_one_path(uri):
    assert file_of_uri(uri) == "C:/a b/x.py"


@pytest.mark.parametrize(
    ("uri", "file"),
    [
        ("file:/a/%C3%A9 é", "/a/é é"),
        ("FILE://localhost/a%2B%23", "/a+#"),
        ("file:///a:b/c", "/a:b/c"),
        ("file://elsewhere/a", None),
        ("file:///a%00", None),
        ("file://[", None),
        ("untitled:1", None),
    ],
)
def test_only_a_uri_of_this_machine_is_a_file(uri, file):
    assert file_of_uri(uri) == file


TEXTS = st.text(st.sampled_from("a é😀\n\r\f\u2028\udce9\ufeff"), max_size=30)


@given(TEXTS)
def test_a_position_counts_the_utf16_units_of_the_text_that_the_server_has(text):
    source = Source("a.py", text)
    lines = source.for_server.replace("\r\n", "\n").split("\n")
    for offset in (offset for offset, character in enumerate(text) if character == "a"):
        position = source.protocol_position(offset)
        assert lines[position.line].encode("utf-16-le")[2 * position.character :].startswith(b"a\0")
        assert source.offset_of(position) == offset
