import pytest
from hypothesis import given
from hypothesis import strategies as st

from mm_tui.acp.files import _plain, _styled_like
from tests.support.editor import FILES, Refused, chosen
from tests.support.model import call, calls
from tests.support.projects import GREET, contents, lay

RENAME = call("lsp", action="rename", symbol="greet", new_name="hello")


def edit(path="a.txt", old="one", new="1"):
    return call("edit_file", path=path, old_text=old, new_text=new)


def told(model):
    return model.requests[-1]["messages"][-1]["content"]


@pytest.fixture
def editor(connect, project):
    lay(project, {"a.txt": "one\ntwo\nthree\n", "b.txt": "one\n"})
    return connect(FILES)


def test_unsaved_text_is_read_and_kept(editor, model, project):
    editor.buffers[project / "a.txt"] = "one\nunsaved\n"
    model.script(call("read_file", path="a.txt"), edit())
    editor.prompt("Go")
    assert "unsaved" in model.requests[1]["messages"][-1]["content"]
    assert editor.buffers[project / "a.txt"] == (project / "a.txt").read_text() == "1\nunsaved\n"
    editor.prompt("/undo")
    assert editor.buffers[project / "a.txt"] == "one\nunsaved\n"


def test_typing_after_a_save_is_unsaved_text_and_no_conflict(editor, model, project):
    model.script(call("read_file", path="a.txt"))
    editor.prompt("Read")
    lay(project, {"a.txt": "one\ntwo\nsaved\n"})
    editor.buffers[project / "a.txt"] = "typed\none\ntwo\nsaved\n"
    model.script(edit())
    editor.prompt("Go")
    assert editor.buffers[project / "a.txt"] == "typed\n1\ntwo\nsaved\n"


def test_with_news_on_both_sides_neither_is_lost(editor, model, project):
    model.script(call("read_file", path="a.txt"))
    editor.prompt("Read")
    lay(project, {"a.txt": "one\ntwo\npulled\n"})
    editor.buffers[project / "a.txt"] = "one\ntwo\ntyped\n"
    model.script(edit())
    editor.prompt("Go")
    assert (project / "a.txt").read_text() == "1\ntwo\npulled\n"
    assert editor.buffers[project / "a.txt"] == "one\ntwo\ntyped\n"
    assert "a.txt changed on disk behind the editor's copy" in editor.text()


@pytest.mark.parametrize("where", ["buffer", "disk"])
def test_a_change_made_while_the_dialog_is_open_is_kept(editor, model, project, where):
    def meanwhile(request):
        editor.buffers[project / "a.txt"] = "one\ntwo\nnewer\n" if where == "buffer" else "one\ntwo\nthree\n"
        if where == "disk":
            lay(project, {"a.txt": "one\ntwo\nnewer\n"})
        return chosen("allow_once")

    editor.handlers["session/request_permission"] = meanwhile
    model.script(edit())
    editor.prompt("Go")
    assert (project / "a.txt").read_text() == "1\ntwo\nnewer\n"


def test_a_write_that_the_editor_refuses_rolls_back_buffers_and_disk(editor, model, project):
    def write(request):
        if request["path"].endswith("b.txt"):
            raise Refused("buffer is locked")
        return editor.write(request)

    editor.handlers["fs/write_text_file"] = write
    editor.buffers[project / "a.txt"] = "one\ntwo\nthree\n"
    before = contents(project)
    model.script(calls(edit(), call("write_file", path="new/c.txt", content="C"), edit("b.txt")))
    editor.prompt("Go")
    assert "buffer is locked" in told(model) and "nothing was changed" in told(model)
    assert contents(project) == before and not (project / "new").exists()
    assert editor.buffers[project / "a.txt"] == "one\ntwo\nthree\n"


@pytest.mark.parametrize("mishap", ["mm is killed", "the editor vanishes"])
def test_a_change_cut_off_between_two_writes_is_rolled_back(launch, model, project, mishap):
    lay(project, {"a.txt": "one\n", "b.txt": "one\n"})
    model.script(calls(edit(), edit("b.txt")))
    editor = launch(FILES, permissions="edits")
    editor.open(project)
    editor.buffers[project / "a.txt"] = "one\nunsaved\n"
    editor.handlers["fs/write_text_file"] = lambda r: editor.write(r) if r["path"].endswith("a.txt") else None
    editor.begin_prompt("Go")
    editor.wait_for_update("fs/write_text_file", "b.txt")
    assert (project / "a.txt").read_text() == "1\nunsaved\n"
    if mishap == "mm is killed":
        editor.process.kill()
        editor.process.wait()
        launch().open(project)
    editor.hang_up()
    assert contents(project) == {"a.txt": b"one\nunsaved\n", "b.txt": b"one\n"}


@pytest.mark.parametrize("content", [b"one\r\ntwo\r\n", b"\xef\xbb\xbfone\n", b"one\r\ntwo\nx\n", b"one\n\xe9\n"])
@pytest.mark.parametrize("normalises", [False, True])
def test_no_other_byte_changes(editor, model, project, content, normalises):
    lay(project, {"a.txt": content})
    text = content.decode(errors="replace")
    editor.buffers[project / "a.txt"] = text.removeprefix("\ufeff").replace("\r\n", "\n") if normalises else text
    model.script(edit(new="1\nmore"))
    editor.prompt("Go")
    ending = b"\r\n" if content == b"one\r\ntwo\r\n" else b"\n"
    assert (project / "a.txt").read_bytes() == content.replace(b"one", b"1" + ending + b"more")


def test_an_editor_that_does_not_save_still_leaves_the_text_for_commands(editor, model, project):
    editor.handlers["fs/write_text_file"] = lambda r: editor.buffers.update({project / "b.txt": r["content"]}) or {}
    model.script(edit("b.txt"))
    editor.prompt("Go")
    assert (project / "b.txt").read_text() == "1\n"


def test_a_file_that_the_editor_keeps_to_itself_is_changed_on_disk(editor, model, project):
    def refuse(request):
        raise Refused("private", -32002)

    editor.handlers |= {"fs/read_text_file": refuse, "fs/write_text_file": refuse}
    model.script(edit("b.txt"))
    editor.prompt("Go")
    assert (project / "b.txt").read_text() == "1\n"


def test_a_new_file_does_not_replace_a_buffer_that_was_never_saved(editor, model, project):
    editor.buffers[project / "new.txt"] = "typed\n"
    model.script(call("write_file", path="new.txt", content="written\n"))
    editor.prompt("Go")
    assert (editor.buffers[project / "new.txt"], (project / "new.txt").read_text()) == ("typed\n", "written\n")


def test_a_rename_keeps_unsaved_lines(editor, model, project):
    lay(project, GREET["python"])
    editor.buffers[project / "other.py"] = typed = GREET["python"]["other.py"].replace("\n\n\n", "\n\n# typed\n\n")
    model.script(RENAME)
    editor.prompt("Go")
    assert editor.buffers[project / "other.py"] == typed.replace("greet", "hello")


def test_a_rename_that_would_miss_an_unsaved_use_changes_nothing(editor, model, project):
    before = contents(lay(project, GREET["python"]))
    editor.buffers[project / "other.py"] = GREET["python"]["other.py"].replace("\n\n\n", "\n\nx = greet('')\n\n")
    model.script(RENAME)
    editor.prompt("Go")
    assert "other.py has unsaved changes" in told(model) and contents(project) == before


def test_a_rename_does_not_miss_a_use_in_a_file_that_has_none_on_disk(editor, model, project):
    before = contents(lay(project, GREET["python"] | {"third.py": "import main\n"}))
    editor.buffers[project / "third.py"] = "import main\nmain.greet('')\n"
    model.script(RENAME)
    editor.prompt("Go")
    assert "third.py has unsaved changes" in told(model) and contents(project) == before


def test_the_lines_of_a_symbol_are_those_of_the_unsaved_text(editor, model, project):
    lay(project, GREET["python"])
    editor.buffers[project / "main.py"] = "# typed\n" * 9 + GREET["python"]["main.py"]
    model.script(call("read_file", symbol="greet"))
    editor.prompt("Go")
    assert told(model).startswith("[main.py, lines 10-12]\ndef greet")


def test_a_file_with_an_unsaved_error_is_not_clean(editor, model, project):
    lay(project, GREET["python"])
    editor.buffers[project / "other.py"] = GREET["python"]["other.py"] + "greet()\n"
    for expected in ("other.py:6:1  error", "other.py is clean"):
        model.script(call("lsp", action="diagnostics", path="other.py"))
        editor.prompt("Go")
        assert expected in told(model)
        editor.buffers.clear()


def test_references_verdicts_and_renames_cover_an_unsaved_use_in_a_file_that_was_read(editor, model, project):
    lay(project, GREET["python"] | {"third.py": "import main\n"})
    editor.buffers[project / "third.py"] = "import main\nmain.greet('')\n"
    model.script(call("read_file", path="third.py"), call("lsp", action="references", symbol="greet"))
    editor.prompt("Look")
    assert "third.py:2:6" in told(model)
    model.script(edit("main.py", "name: str", "name: str, lang: str"))
    editor.prompt("Break")
    assert "third.py:2" in told(model)
    model.script(RENAME)
    editor.prompt("Rename")
    assert editor.buffers[project / "third.py"] == "import main\nmain.hello('')\n"


@pytest.mark.parametrize("unsaved", [False, True])
def test_a_move_goes_to_the_disk_unless_that_would_strand_unsaved_text(editor, model, project, unsaved):
    lay(project, GREET["python"])
    editor.buffers[project / "other.py"] = GREET["python"]["other.py"] + "# typed\n" * unsaved
    model.script(call("lsp", action="move", path="other.py", new_name="moved.py"))
    editor.prompt("Go")
    assert ((project / "other.py").exists(), (project / "moved.py").exists()) == (unsaved, not unsaved)
    assert not editor.asked("fs/write_text_file")


@given(st.lists(st.text("ab \t", max_size=3), min_size=2), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_text_comes_back_from_an_editors_spelling(lines, ending, has_mark):
    disk = "\ufeff" * has_mark + ending.join(lines)
    assert _styled_like(disk, _plain(disk)) == disk
