"""Questions in the card, the verdict, and the review."""

import threading

import pytest

from tests.support.model import call, calls, gated, say
from tests.support.projects import contents
from tests.support.window import opened

ADD_PARAMETER = call("edit_file", path="main.py", old_text="greet(name: str)", new_text="greet(name: str, lang: str)")
RENAME = call("lsp", action="rename", symbol="greet", new_name="hello")


def told(model):
    return model.requests[-1]["messages"][-1]["content"]


async def test_the_card_names_the_broken_callers_while_the_disk_is_untouched(shop, model):
    before = contents(shop)
    model.script(ADD_PARAMETER)
    async with opened(shop, model) as user:
        await user.send("add a parameter")
        await user.sees("would add 2 error(s)", "main.py:7", "other.py:5", "+ def greet(name: str, lang: str)")
        assert contents(shop) == before
        await user.answer("e")
        await user.sees("denied", "Done")
    assert "other.py:5:12  error:" in told(model)
    assert contents(shop) == before


async def test_keys_meant_for_the_prompt_never_answer(shop, model):
    gate = threading.Event()
    model.script(gated("Wait.", gate, call("bash", command="touch ran")))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.type("then sa")
        gate.set()
        await user.sees("the question waits until you stop typing")
        user.main.last_typed = float("inf")  # the typist goes on, however slow this machine is
        await user.type("y any")
        await user.sees("then say any")
        assert not (shop / "ran").exists()
        await user.answer("y")
        await user.sees("Done")
        assert (shop / "ran").exists()
        assert user.draft == "then say any"


async def test_a_question_takes_no_key_from_the_pane(shop, model):
    gate = threading.Event()
    model.script(gated("Wait.", gate, call("bash", command="touch ran")))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.press("f2")
        gate.set()
        await user.sees("mm asks: esc to answer")
        await user.press("y", "a", "escape")
        await user.answer("n")
        await user.sees("denied")
    assert not (shop / "ran").exists()


async def test_always_spells_out_its_scope_and_keeps_to_it(shop, model):
    model.script(*(call("bash", command=command) for command in ("echo 1", "echo 1", "echo 2", "echo 3")))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.sees("= allow this in this conversation")
        await user.answer("=")
        await user.sees("$ echo 2")
        assert len(model.requests) == 3
        await user.answer("a")
        await user.sees("4 commands")


async def test_a_denial_carries_its_reason(shop, model):
    model.script(call("bash", command="pip install x"))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.answer("w")
        await user.send("use uv")
        await user.sees("denied", "Done")
    assert "use uv" in told(model)


async def test_a_refused_tool_is_not_asked_about_again(shop, model):
    model.script(call("bash", command="touch a"), call("bash", command="touch b"))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.answer("x")
        await user.sees("refused bash for this conversation", "Done")
    assert not (shop / "b").exists()


async def test_a_file_that_changed_under_the_question_is_asked_about_again(shop, model):
    model.script(call("edit_file", path="main.py", old_text="Ada", new_text="Eve"))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.sees("no new errors")
        (shop / "main.py").write_text("# mine\n" + (shop / "main.py").read_text())
        await user.answer("y")
        await user.sees("changed on disk")
        await user.answer("y")
        await user.sees("applied")
    assert (shop / "main.py").read_text().startswith("# mine\n")
    assert "Eve" in (shop / "main.py").read_text()


async def test_consecutive_edits_get_one_question(shop, model):
    remedy = (
        call("edit_file", path=path, old_text=f'"{name}")', new_text=f'"{name}", "en")')
        for path, name in (("main.py", "Ada"), ("other.py", "Bob"))
    )
    model.script(calls(ADD_PARAMETER, *remedy))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.sees("no new errors", "+3 −3")
        await user.answer("y")
        await user.sees("2 files changed")


@pytest.mark.parametrize("size", [(120, 40), (80, 24)])
async def test_a_rename_opens_the_review_and_lands_only_when_accepted(shop, model, size):
    before = contents(shop)
    model.script(RENAME, say("Very well."), RENAME)
    async with opened(shop, model, size) as user:
        await user.send("rename it")
        await user.sees("rename greet → hello", "+ def hello(name: str)", "no new errors", "y apply")
        await user.press("n")
        await user.sees("Very well.")
        assert contents(shop) == before
        await user.send("after all")
        await user.sees("y apply")
        await user.press("y")
        await user.sees("Done")
        await user.type("x")
        assert user.draft == "x"
    assert contents(shop) == {
        p: c if p == "README.md" else c.replace(b"greet(", b"hello(").replace(b"import greet", b"import hello")
        for p, c in before.items()
    }


async def test_the_verdict_follows_what_is_left_out_and_the_model_is_told(shop, model):
    before = contents(shop)
    model.script(RENAME)
    async with opened(shop, model) as user:
        await user.send("rename it")
        await user.sees("no new errors", "y apply")
        await user.press("tab", "f")
        await user.sees("would add 1 error(s)", "other.py:1")
        await user.press("f", "]", "space")
        await user.sees("would add 1 error(s)", "other.py:5")
        await user.press("m", "y")
        await user.sees("Done")
    assert (shop / "other.py").read_bytes() == before["other.py"].replace(b"import greet", b"import hello")
    assert (shop / "README.md").read_text() == "Call hello to say hello.\n"
    assert "+Call hello to say hello." in told(model)
    assert "other.py:5:12  error" in told(model)


async def test_the_new_name_can_be_changed_in_the_review(shop, model):
    model.script(RENAME)
    async with opened(shop, model) as user:
        await user.send("rename it")
        await user.sees("r new name")
        await user.press("r", "ctrl+u")
        await user.send("salute")
        await user.sees("rename greet → salute", "y apply")
        await user.press("y")
        await user.sees("Done")
    assert "def salute(" in (shop / "main.py").read_text()
    assert told(model).startswith("renamed to salute")


async def test_only_a_deliberate_key_overrules_an_objection(shop):
    (shop / "more.py").write_text("from main import greet\n\n\ndef f(hello: int) -> str:\n    return greet('x')\n")
    async with opened(shop) as user:
        await user.send("/rename greet hello")
        await user.sees("capture", "! apply anyway")
        await user.press("y")
        await user.sees("there are objections")
        assert "def greet" in (shop / "main.py").read_text()
        await user.press("!")
        await user.sees("applied")
    assert "def hello" in (shop / "main.py").read_text()


async def test_a_review_of_ones_own_does_not_open_under_a_typists_hands(shop):
    async with opened(shop) as user:
        await user.press(*"/rename", "space", *"greet", "space", *"hello", "enter", "w", "h")
        user.main.last_typed = float("inf")
        await user.sees("the question waits until you stop typing")
        await user.type("y")
        await user.sees("y apply")
        assert (user.draft, "def greet" in (shop / "main.py").read_text()) == ("why", True)


async def test_a_question_fits_a_tiny_screen(shop, model):
    model.script(ADD_PARAMETER)
    async with opened(shop, model, (40, 10)) as user:
        await user.send("go")
        await user.sees("edit_file", "would add 2 error(s)", "y allow   n deny   d review")


async def test_a_long_write_gets_the_whole_of_a_small_screen(shop, model):
    model.script(call("write_file", path="big.txt", content="".join(f"line {n}\n" for n in range(120))))
    async with opened(shop, model, (80, 24)) as user:
        await user.send("go")
        await user.sees("write_file: big.txt", "more in the review", "y allow")
        await user.answer("d")
        await user.sees("+ line 15")
        await user.press("end", "s")
        await user.sees("line 0", "s unified")
        await user.press("escape")
        await user.sees("y allow")


async def test_undo_shows_the_files_first_and_says_what_it_does_not_cover(shop, model):
    before = contents(shop)
    model.script(call("edit_file", path="main.py", old_text="Ada", new_text="Eve"), call("bash", command="true"))
    async with opened(shop, model, permissions="allow") as user:
        await user.send("go")
        await user.sees("1 file changed")
        await user.send("/undo turn")
        await user.sees("undo edit main.py", "gnored files", "y apply")
        assert contents(shop) != before
        await user.press("y")
        await user.until(lambda: contents(shop) == before)
        await user.idle()
        await user.send("/redo")
        await user.sees("redo edit main.py", "y apply")
        await user.press("y")
        await user.until(lambda: b"Eve" in contents(shop)["main.py"])


async def test_rewind_takes_back_conversation_and_files_and_keeps_other_work(shop, model):
    model.script(call("edit_file", path="main.py", old_text="Ada", new_text="Eve"), say("Edited."))
    async with opened(shop, model, permissions="allow") as user:
        await user.send("change the name")
        await user.sees("Edited.", "file changed")
        (shop / "main.py").write_text("# mine\n" + (shop / "main.py").read_text())
        await user.send("/rewind")
        await user.sees("Rewind to before which prompt?")
        await user.press("enter")
        await user.sees("Rewind what?")
        await user.press("enter")
        await user.sees("y apply")
        await user.press("y")
        await user.until(lambda: user.draft == "change the name")
        await user.no_longer_sees("Edited.")
    assert (shop / "main.py").read_text().startswith("# mine\n")
    assert "Ada" in (shop / "main.py").read_text()


async def test_a_command_that_fails_has_added_its_errors_all_the_same(shop, model):
    model.script(call("lsp", action="symbols", path="main.py"), call("bash", command="echo nope >> other.py; false"))
    async with opened(shop, model, permissions="allow") as user:
        await user.send("go")
        await user.sees("exit code 1", "added 1 error(s)", "Done")
