"""The pane as a code browser, with no model."""

import pytest

from tests.support.lsp import scripted
from tests.support.model import call
from tests.support.programs import require
from tests.support.projects import lay
from tests.support.window import opened


@pytest.mark.parametrize("size", [(120, 40), (80, 24)])
async def test_a_refactoring_from_the_pane_alone(shop, size):
    async with opened(shop, size=size) as user:
        await user.sees("no model")
        await user.press("f2", "/")
        await user.send("other")
        await user.sees("from main import greet")
        await user.press("enter", "right", "right", "d")
        await user.sees("greet · definition", "main.py:1")
        await user.press("r")
        await user.sees("greet · references · 4 in 2 files")
        await user.press("n")
        await user.sees("Rename greet to")
        await user.press("ctrl+u")
        await user.send("hello")
        await user.sees("rename greet → hello", "no new errors")
        await user.press("y")
        await user.sees("renamed to hello")
        assert 'hello("Bob")' in (shop / "other.py").read_text()
        await user.press("tab", "tab", "tab")
        await user.sees("This conversation · 2 files", "+ def hello")
        await user.press("u")
        await user.sees("undo rename", "y apply")
        await user.press("y")
        await user.sees("no file has been changed")
    assert 'greet("Bob")' in (shop / "other.py").read_text()


async def test_the_models_results_show_without_taking_the_keys(shop, model):
    model.script(call("lsp", action="references", symbol="greet"))
    async with opened(shop, model) as user:
        await user.send("who uses greet?")
        await user.sees("lsp: references greet", "greet · references · 4 in 2 files", 'return greet("Bob")', "Done")
        await user.type("and")
        assert user.draft == "and"


async def test_on_a_narrow_screen_pane_and_conversation_take_turns(shop):
    async with opened(shop, size=(80, 24)) as user:
        await user.send("/refs greet")
        await user.sees("greet · references")
        assert "mm v" not in user.screen
        await user.press("escape")
        await user.sees("mm v", "lsp: references greet")
        assert "Results" not in user.screen


async def test_a_command_typed_while_the_pane_has_the_keys_is_run(shop):
    async with opened(shop) as user:
        await user.browse("/refs greet")
        await user.sees("greet · references")
        await user.press("/")
        await user.send("def welcome")
        await user.sees("welcome · definition")


async def test_results_have_a_history_and_a_filter(shop):
    async with opened(shop) as user:
        await user.browse("/refs greet")
        await user.sees("greet · references")
        await user.press("escape")
        await user.browse("/def welcome")
        await user.sees("welcome · definition", "2/2")
        await user.press("[")
        await user.sees("greet · references", "1/2")
        await user.press("/")
        await user.send("bob")
        await user.sees("other.py:5", "/bob")
        assert "▾ main.py" not in user.screen
        await user.press("p")
        assert user.draft == "`greet` (@other.py:5) "


async def test_an_outdated_row_never_renames_the_symbol_that_took_its_place(shop):
    async with opened(shop) as user:
        await user.browse("/def greet")
        await user.sees("greet · definition", "esc prompt")
        (shop / "main.py").write_text("def other() -> None: ...\n" + (shop / "main.py").read_text())
        await user.press("n", "ctrl+u")
        await user.send("hello")
        await user.sees("greet is not in the code on line 1")


async def test_the_call_tree_unfolds(shop):
    lay(shop, {"top.py": "from other import welcome\n\n\ndef start() -> None:\n    welcome()\n"})
    async with opened(shop) as user:
        await user.browse("/callers greet")
        await user.sees("▸ main", "▸ welcome")
        await user.press("down", "right")
        await user.sees("▾ welcome", "▸ start", "top.py:5")


async def test_problems_follow_the_files_and_have_quick_fixes(shop):
    lay(shop, {"bad.py": "print(welcome())\n"})
    async with opened(shop) as user:
        await user.press("f2", "tab")
        await user.sees("Problems 1", "bad.py", "✗ Name `welcome`")
        await user.press("f")
        await user.sees("import other.welcome")
        await user.send("import other.welcome")
        await user.sees("+ from other import welcome", "fixes 1 error(s)")
        await user.press("y")
        await user.sees("Problems 0", "no problems")
        await user.press("escape")
        await user.send("!echo 'print(nope)' >> main.py")
        await user.sees("Problems 1", "nope")


async def test_a_file_without_a_server_is_never_called_clean(shop):
    async with opened(shop) as user:
        await user.send("/diag README.md")
        await user.sees("not checked", "no language server for .md files")
        await user.idle()
        await user.until(lambda: not user.main.pane.problems.is_checking)
        await user.sees("none in what could be checked")
        assert "no problems" not in user.screen
        assert "Problems 0" not in user.screen


async def test_a_doubt_about_the_project_outlasts_the_check_of_one_file(shop):
    lay(shop, {"go.mod": "module shop\n", "main.go": "package main\n"})
    async with opened(shop, lsp={"servers": [{"name": "ty"}]}) as user:
        await user.browse("/diag other.py")
        await user.sees("no problems")
        await user.idle()
        await user.press("R")
        await user.sees("Project · 0 errors", "no language server for the .go")
        user.main.pane.files_changed(["other.py"])
        await user.until(lambda: not user.main.pane.problems.is_checking)
        await user.sees("none in what could be checked")


async def test_symbols_are_found_as_one_types(shop):
    async with opened(shop) as user:
        await user.press("ctrl+t")
        await user.type("welc")
        await user.sees("function  other.py:4")
        await user.press("enter")
        await user.sees("def welcome() -> str:")
        await user.press("h")
        await user.sees("─ welcome ─")
        await user.press("tab", "tab")
        await user.sees("other.py · 1 symbol")


async def test_a_search_for_symbols_that_fails_does_not_read_as_empty(shop):
    server = scripted(shop, replies={"workspace/symbol": {"error": {"code": 1, "message": "the index is gone"}}})
    async with opened(shop, lsp={"servers": [server]}) as user:
        await user.press("ctrl+t")
        await user.type("welc")
        await user.sees("error: scripted: ")
        assert "nothing fits" not in user.screen


async def test_a_path_with_a_space_is_moved_in_quotes(shop):
    lay(shop, {"my scripts/run it.py": "print(1)\n"})
    async with opened(shop) as user:
        await user.send('/move @"my scripts/run it.py" "my scripts/run now.py"')
        await user.sees("move my scripts/run it.py → my scripts/run now.py", "y apply")


async def test_the_mouse_leads_from_a_row_to_a_definition(shop):
    async with opened(shop) as user:
        await user.send("/outline other.py")
        await user.click('greet("Bob")', times=2)
        await user.sees("greet · definition", "Builds a greeting")
        await user.click("Servers")
        await user.sees("ty  ready", "log of ty")


async def test_a_server_can_be_restarted(shop):
    async with opened(shop) as user:
        await user.browse("/def greet")
        await user.sees("greet · definition")
        pool = user.app.session.agent.servers
        (first,) = pool.servers
        await user.press("shift+tab", "R")
        await user.until(lambda: pool.servers != [first] and pool.statuses[0].state == "ready")
        await user.sees("ty  ready")


async def test_a_missing_server_is_named_and_the_window_stays_up(shop):
    ghost = {"name": "ghost", "command": "no-such-lsp-server", "extensions": [".py"]}
    async with opened(shop, lsp={"servers": [ghost]}) as user:
        await user.sees("[warning: lsp server ghost (no-such-lsp-server) not found on the PATH — skipped]")
        await user.send("/refs greet")
        await user.until(lambda: user.screen.count("the lsp tool is not declared") == 2)


async def test_trust_is_offered_once_a_server_was_held_back(project):
    require("rust-analyzer")
    manifest = '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n'
    lay(project, {"Cargo.toml": manifest, "build.rs": "fn main() {}\n", "src/lib.rs": "pub fn greet() {}\n"})
    async with opened(project, sandbox={"enabled": False}) as user:
        await user.send("/outline src/lib.rs")
        await user.sees("starts only after mm trust", "Trust this folder, for fuller answers?")
        await user.answer("y")
        await user.until(lambda: user.app.session.agent.servers.trusted)


async def test_ten_thousand_results_lay_out_one_screen(shop):
    lay(shop, {"many.py": "from main import greet\n" + 'greet("x")\n' * 10_000})
    async with opened(shop) as user:
        await user.browse("/refs greet")
        await user.sees("10005 in 3 files")
        await user.press("end")
        await user.sees("other.py:5")
        assert len(user.main.pane.list._rows) < 100
        assert user.main.pane.source._rows.cache_info().misses < 200
