"""Tasks from beginning to end: with a strong model's tools, in a draft, and on a machine without a server."""

import os

from mm_tui.api import choice
from mm_tui.system.programs import find_program
from tests.support import dev_task
from tests.support.model import call, calls, say
from tests.support.programs import require, require_sandbox
from tests.support.projects import GREET, contents, lay
from tests.support.window import opened


async def test_a_task_with_a_plan_a_job_a_patch_and_a_question(shop, model):
    lay(shop, dev_task.SERVER)
    model.script(*dev_task.STEPS)
    async with opened(shop, model, profile="full") as user:
        await user.send("fix the server")
        await user.answer("y")
        await user.sees("plan 0/2  Reproduce it", "job 1  ", "send this to")
        await user.answer("y")
        await user.sees("ZeroDivisionError", "+     print(1)")
        await user.answer("y")
        await user.sees("Which port?", "Something else")
        await user.press("down", "enter")
        await user.sees("All fixed.")
    dev_task.check(model, shop)


async def test_a_draft_is_reviewed_once_and_kept_until_it_is_applied(shop, model):
    require_sandbox()
    before = contents(shop)
    model.script(call("bash", command="sed -i s/Hello/Hi/ main.py"), call("bash", command="grep Hi main.py"), say("Ok"))
    async with opened(shop, model, permissions="draft") as user:
        await user.send("say hi")
        await user.sees("no new errors", "y apply")
        await user.press("escape")
        await user.sees("draft: 1 file", "/apply review the draft")
        assert contents(shop) == before
        await user.idle()
        await user.send("/apply")
        await user.sees("y apply")
        await user.press("y")
        await user.until(lambda: b"Hi" in contents(shop)["main.py"])


async def test_a_command_is_tried_first(shop, model):
    require_sandbox()
    model.script(call("bash", command="echo 'x = 1' > made.py"))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.answer("t")
        await user.sees("+ x = 1", "apply this")
        assert not (shop / "made.py").exists()
        await user.answer("y")
        await user.sees("Done")
    assert (shop / "made.py").read_text() == "x = 1\n"


async def test_a_missing_server_is_installed_with_one_key(project, home, monkeypatch):
    require("npm")
    folders = [
        it for it in os.environ["PATH"].split(os.pathsep) if not find_program("tsc", it) or find_program("npm", it)
    ]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    async with opened(lay(project, GREET["typescript"]), named=False) as user:
        await user.sees("TypeScript  has no server")
        await user.send("/rename greet hello")
        await user.sees("Install a language server for TypeScript?", "npm install")
        await user.answer("y")
        await user.sees("no new errors", "y apply")
        await user.press("y")
        await user.until(lambda: b"hello(" in contents(project)["other.ts"])


async def test_the_pane_shows_the_callers_diff_while_a_signature_is_typed(shop):
    async with opened(shop) as user:
        await user.browse("/def greet")
        await user.press("f")
        await user.sees("Change the signature of greet")
        await user.press("enter")
        await user.sees("Parameters of greet")
        await user.type(", n: int")
        await user.press("end")
        await user.type(" n=1")
        await user.sees('greet("Ada", 1)')
        await user.press("enter")
        await user.sees("no new errors", "y apply")
        await user.press("y")
        await user.until(lambda: b'greet("Bob", 1)' in contents(shop)["other.py"])


async def test_added_errors_can_be_browsed_and_stay_in_the_top_line(shop, model):
    lay(shop, {f"user{n}.py": "from main import greet\n\ngreet('')\n" for n in range(29)})
    model.script(call("edit_file", path="main.py", old_text="name: str)", new_text="name: str, lang: str)"))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.sees("would add 31 error(s)")
        await user.answer("d")
        await user.sees("y apply")
        await user.press("x")
        await user.sees("user15.py:3")
        await user.press("x", "y")
        await user.sees("✗ 31 new errors")


async def test_lines_are_selected_in_the_source_and_extracted_with_one_review(shop):
    async with opened(shop) as user:
        await user.browse("/def main")
        await user.press("enter", "down", "v", "f")
        await user.sees("Extract")
        await user.press("enter")
        await user.sees("under the name")
        await user.send("show")
        await user.sees("no new errors", "y apply")
        await user.press("y")
        await user.until(lambda: b"def show():" in contents(shop)["main.py"])


async def test_the_commands_of_one_reply_are_one_question_and_a_prefix_holds(shop, model):
    model.script(
        calls(*(call("bash", command=f"git status -{flag}") for flag in "sb")), call("bash", command="git status")
    )
    async with opened(shop, model) as user:
        await user.send("go")
        await user.sees("$ git status -s", "$ git status -b", "allow git status * in this conversation")
        await user.answer("=")
        await user.sees("3 commands")


async def test_with_no_model_the_ways_to_one_are_named(shop, monkeypatch):
    async def none_at_hand():
        return []

    monkeypatch.setattr(choice, "at_hand", none_at_hand)
    async with opened(shop, named=False) as user:
        await user.sees("none yet", "Ask about the code")
        await user.send("/model")
        await user.sees("ollama     http://127.0.0.1:11434/v1", "ANTHROPIC_API_KEY")
