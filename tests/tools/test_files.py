import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mm_tui.values.words import encodable
from mm_tui.workspace.retyping import retyped
from mm_tui.workspace.text import LINE_END
from tests.support.agents import TY
from tests.support.model import call
from tests.support.projects import GREET, contents, lay

SAVED = {
    "lf": "# café\none\n\ntwo\n".encode(),
    "crlf": "# café\r\none\r\n\r\ntwo\r\n".encode(),
    "cr": "# café\rone\r\rtwo\r".encode(),
    "mixed": "# café\r\none\n\r\ntwo\n".encode(),
    "bom": "# café\none\n\ntwo\n".encode("utf-8-sig"),
    "latin-1": "# café\none\n\ntwo\n".encode("latin-1"),
    "no last newline": "# café\none\n\ntwo".encode(),
}


@pytest.fixture
def talk(converse):
    return converse(permissions="allow")


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("tool", ["edit_file", "write_file"])
async def test_retyping_a_file_changes_only_what_differs(talk, project, content, tool):
    lay(project, {"a": content})
    seen = (await talk.result(call("read_file", path="a"))).text
    assert seen.replace("\ufffd", "é") == "# café\none\n\ntwo"
    typed = seen.replace("one", "ONE").replace("# ", "#! ")
    if tool == "edit_file":
        await talk.result(call(tool, path="a", old_text=seen, new_text=typed))
    else:
        await talk.result(call(tool, path="a", content=typed + "\n" * (not content.endswith(b"two"))))
    assert contents(project) == {"a": content.replace(b"one", b"ONE").replace(b"# ", b"#! ")}


@given(st.lists(st.sampled_from(["a\n", "a\r\n", "b\udce9\r\n", "\r\n", "\ufffd\n", "c\r", "d"])).map("".join))
def test_text_typed_back_as_it_was_seen_keeps_every_byte(old):
    assert retyped(old, encodable(LINE_END.sub("\n", old)), "\n") == old


async def test_new_lines_get_the_ending_of_the_file(talk, project):
    lay(project, {"a": "one\r\ntwo\r\n"})
    await talk.result(call("edit_file", path="a", old_text="one", new_text="one\nand"))
    assert contents(project) == {"a": b"one\r\nand\r\ntwo\r\n"}


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        ("a = 1\nb = 2\n", {"old_text": "b = 22"}, "The nearest text is from line 2:\nb = 2"),
        ("x\nx\n", {"old_text": "x"}, "is in a 2 times"),
        ("xxx", {"old_text": "xx"}, "is in a 2 times"),
        ("a\r\nb", {"old_text": "a\n\nb"}, "old_text is not in a"),
        ("new", {"old_text": "new"}, "the same as the text"),
        ("x", {}, "give old_text"),
        (b"\xe9 \xe8", {"old_text": "\ufffd \ufffd", "new_text": "\ufffd"}, "would lose bytes"),
    ],
)
async def test_an_edit_that_is_not_certain_changes_nothing(talk, project, content, fields, message):
    before = contents(lay(project, {"a": content}))
    assert message in (await talk.result(call("edit_file", path="a", **{"new_text": "new"} | fields))).text
    assert contents(project) == before


async def test_a_file_is_replaced_only_as_the_model_last_saw_it(talk, project):
    write = call("write_file", path="a", content="mine")
    lay(project, {"a": "theirs"})
    assert "read it before replacing it" in (await talk.result(write)).text
    touch = call("edit_file", path="a", old_text="the", new_text="")
    assert "read it before replacing it" in (await talk.results(touch, write))[1].text
    await talk.result(call("read_file", path="a"))
    lay(project, {"a": "theirs, later"})
    assert "changed since you read it" in (await talk.result(write)).text
    await talk.results(call("read_file", path="a"), call("edit_file", path="a", old_text="later", new_text=""))
    assert (await talk.result(write)).status == "done"


async def test_a_new_file_gets_its_folders_and_a_link_stays_a_link(talk, project):
    (project / "link").symlink_to("a/b/é c")
    await talk.result(call("write_file", path="link", content="x"))
    assert ((project / "link").is_symlink(), (project / "a/b/é c").read_text()) == (True, "x")


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"path": "n", "offset": 2, "limit": 2, "numbered": True}, "2\t2\n3\t3\n[lines 2-3 of 5; go on with offset 4]"),
        ({"path": "n", "offset": 9}, "error: n ends at line 5"),
        ({"path": "."}, "binary\ndir/\nempty\nn\npipe\nwide"),
        ({"path": "empty"}, "[empty is empty]"),
        ({"path": "emty"}, "error: emty does not exist; did you mean empty?"),
        ({"path": "binary"}, "error: binary is a binary file, or text that is not UTF-8"),
        ({"path": "pipe"}, "error: pipe is not a regular file"),
        ({"path": "n/x"}, "error: cannot read n/x: Not a directory"),
        ({"path": "a\0"}, "error: 'a\\x00' is not a valid path"),
        ({"path": "wide"}, "x" * 2000 + "[1,000 more characters on this line]"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_reading(talk, project, fields, text):
    lay(project, {"n": "1\n2\n3\n4\n5\n", "empty": "", "binary": b"\0\1", "dir/a": "", "wide": "x" * 3000})
    os.mkfifo(project / "pipe")
    assert (await talk.result(call("read_file", **fields))).text == text


@pytest.mark.parametrize(("window", "limit"), [(200_000, 50_000), (4096, 4096)])
async def test_a_long_file_comes_in_pages_that_fit_the_context(converse, project, window, limit):
    lay(project, {"a": ("é" * 100 + "\n") * 1000})
    text = (await converse(contextWindow=window).result(call("read_file", path="a"))).text
    assert limit - 500 < len(text.encode()) <= limit
    assert text.endswith(f"go on with offset {text.count(chr(10)) + 1}]")


async def test_a_definition_is_read_and_replaced_by_its_name(converse, project):
    lay(project, GREET["python"])
    talk = converse(lsp=TY, permissions="allow")
    read = await talk.result(call("read_file", symbol="welcome"))
    assert read.text == '[other.py, lines 4-5]\ndef welcome() -> str:\n    return greet("Bob")'
    await talk.result(call("edit_file", path="other.py", symbol="welcome", new_text="def welcome(): ...\n"))
    assert (project / "other.py").read_text() == "from main import greet\n\n\ndef welcome(): ...\n"


async def test_an_edit_of_very_many_places_is_refused(converse, project):
    lay(project, {"a": "x" * 10_001})
    result = await converse().result(call("edit_file", path="a", old_text="x", new_text="y", replace_all=True), True)
    assert result.text == "error: old_text is in a more than 10,000 times, so nothing was changed; use bash"


async def test_the_instructions_of_a_folder_are_pointed_out_until_they_are_read(converse, project):
    lay(project, {"AGENTS.md": "All", "web/agents.md": "Web", "web/ui/AGENTS.md": "UI", "web/ui/a": "A", "b": "B"})
    talk = converse()

    async def pointed_to(path):
        lines = (await talk.result(call("read_file", path=path))).text.split("\n")[1:]
        return [line.split()[0].lstrip("[") for line in lines]

    assert await pointed_to("b") == []
    assert await pointed_to("web/ui/a") == ["web/agents.md", "web/ui/AGENTS.md"]
    assert await pointed_to("web/ui/AGENTS.md") == ["web/agents.md"]
    assert await pointed_to("web/agents.md") == await pointed_to("web/ui/a") == []
