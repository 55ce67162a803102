import os
import sys

import pytest

from mm_tui.tools.files import search
from tests.support.model import call
from tests.support.programs import require
from tests.support.projects import lay

FILES = {
    ".gitignore": "build/\n",
    "a.py": "\ufeffone\r\ntwo one\r\n",
    "-odd: é.txt": b"\xff one\n",
    "src/b.ts": "one\n",
    "build/c.py": "one\n",
    "binary": b"\0one",
}


@pytest.fixture(params=["ripgrep", "built in"])
def find(request, project, converse, monkeypatch, tmp_path):
    if request.param == "ripgrep":
        require("rg")
    else:
        monkeypatch.setenv("PATH", str(tmp_path))
    lay(project, FILES)

    async def find(**fields):
        return (await converse().result(call("search", **fields), True)).text

    return find


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"pattern": "one"}, "4 match(es):\n-odd: é.txt:1  \ufffd one\na.py:1  one\na.py:2  two one\nsrc/b.ts:1  one"),
        ({"pattern": "^one$", "glob": "*.{py,md}"}, "1 match(es):\na.py:1  one"),
        ({"pattern": "(?<=two )one"}, "1 match(es):\na.py:2  two one"),
        ({"pattern": "one", "path": "build"}, "1 match(es):\nbuild/c.py:1  one"),
        ({"pattern": "--version", "path": "src"}, "no matches in 1 file(s)"),
        ({"pattern": "two", "path": "*.py"}, "1 match(es):\na.py:2  two one"),
        ({"path": "src", "glob": "!src/*.ts"}, "no files"),
        ({"glob": "src/**"}, "1 file(s):\nsrc/b.ts"),
        ({"path": "scr"}, "error: scr does not exist; did you mean src?"),
        (
            {"pattern": "two", "path": "x"},
            "1 match(es):\na.py:2  two one\npartial: x does not exist, so this is about the whole project",
        ),
        ({"pattern": "one", "glob": "*.rb"}, "no file fits the glob *.rb, so nothing was searched"),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_searching(find, fields, text):
    assert await find(**fields) == text


async def test_a_broken_pattern_is_answered_with_its_plain_form(find):
    assert (await find(pattern="greet(")).endswith(r"as plain text it is greet\(")


async def test_too_many_matches_are_said_to_be_partial(find, project):
    lay(project, {"many": "match\n" * 5000})
    assert (await find(pattern="match")).endswith("partial: the search stopped at 1000 matches")


async def test_a_runaway_pattern_is_stopped(find, project, monkeypatch):
    monkeypatch.setattr(search, "TIMEOUT", 0.5)
    lay(project, {"slow": "a" * 60 + "b"})
    assert (await find(pattern=r"(?=a)(a+)+$")).endswith("partial: the search stopped after 0.5 s")


async def test_a_match_far_into_a_large_file_is_found(find, project):
    lay(project, {"log": ("x" * 99 + "\n") * 250_000 + "needle\n"})
    assert await find(pattern="needle") == "1 match(es):\nlog:250001  needle"


async def test_the_end_of_a_file_is_no_empty_line(find):
    assert await find(pattern="^$", path="src") == "no matches in 1 file(s)"


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a file that not even root can read")
async def test_a_file_that_cannot_be_read_makes_the_answer_partial(find):
    assert (await find(pattern="one", path="/proc/self/mem")).endswith("\npartial: some files could not be read")


async def test_a_pipe_is_called_what_it_is(find, project):
    os.mkfifo(project / "pipe")
    assert await find(pattern="one", path="pipe") == "error: pipe is not a regular file"
