"""The prompt, a running turn, and reading what was said."""

import asyncio
import threading

import pytest

from mm_tui.providers import discovery
from mm_tui.window.toolkit.keys import ACTIONS
from tests.support.model import call, calls, cut, gated, hang, say, status
from tests.support.projects import lay
from tests.support.window import opened

LONG = "".join(f"Paragraph {n}.\n\n" for n in range(80))


def prompts(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"]


@pytest.mark.parametrize("keys", [["ctrl+j"], ["shift+enter"], ["alt+enter"], ["\\", "enter"]])
async def test_a_new_line_does_not_send(shop, model, keys):
    async with opened(shop, model) as user:
        await user.press("a", *keys, "b", "x", "backspace", "enter")
        await user.sees("Done")
    assert prompts(model) == ["a\nb"]


async def test_earlier_prompts_are_recalled_and_searched_in_a_later_run(shop, model):
    async with opened(shop, model) as user:
        for text in ("fix the parser", "write docs"):
            await user.send(text)
            await user.idle()
    async with opened(shop, model) as user:
        await user.press("x", "up")
        assert user.draft == "write docs"
        await user.press("down")
        assert user.draft == "x"
        await user.press("ctrl+r")
        await user.send("pars")
        await user.until(lambda: user.draft == "fix the parser")


async def test_a_long_paste_is_folded_and_pasting_again_unfolds_it(shop, model):
    text = "".join(f"row {n}\r\n" for n in range(30))
    async with opened(shop, model) as user:
        await user.paste(text)
        assert user.draft == "[pasted #1: 30 lines]"
        await user.paste(text)
        assert user.draft == text.replace("\r", "")
        await user.press("ctrl+c")
        await user.type("see ")
        await user.paste(text)
        await user.press("enter")
        await user.sees("Done")
    assert prompts(model) == ["see " + text.replace("\r", "").strip()]


async def test_at_completes_files_and_symbols(shop, model):
    async with opened(shop, model) as user:
        await user.type("read @othpy")
        await user.sees("▸ other.py")
        await user.press("tab")
        await user.type("and @welco")
        await user.sees("function  other.py:4")
        await user.press("enter", "enter")
        await user.sees("Done")
    assert prompts(model) == ["read [attached file: other.py] and `welcome` ([attached file: other.py]:4)"]


async def test_an_image_is_attached_by_its_path(shop, model):
    lay(shop, {"shot.png": b"\x89PNG\r\n\x1a\n"})
    async with opened(shop, model) as user:
        await user.send("look at @shot.png ")
        await user.sees("Done")
    assert "data:image/png;base64,iVBORw0KGgo=" in str(prompts(model))


async def test_slash_completes_and_a_slip_keeps_the_draft(shop, model):
    async with opened(shop, model) as user:
        await user.send("/perm")
        await user.sees("Permissions", "readonly")
        await user.send("edits")
        await user.sees("· edits ·")
        await user.send("/rfs greet")
        await user.sees("did you mean /refs?")
        assert user.draft == "/rfs greet"
    assert not model.requests


async def test_steering_enters_at_the_next_step_and_the_queue_after_the_turn(shop, model):
    gate = threading.Event()
    model.script(gated("Working.", gate, call("read_file", path="main.py")), say("First done."), say("Second done."))
    async with opened(shop, model) as user:
        await user.send("one")
        await user.sees("Working.")
        await user.send("steer")
        await user.type("latr")
        await user.press("tab")
        await user.sees("steering  steer", "queued  latr")
        await user.press("up", "backspace", "e", "r", "tab")
        gate.set()
        await user.sees("Second done.")
    assert [request["messages"][-1]["content"] for request in model.requests] == ["one", "steer", "later"]


async def test_escape_stops_at_once_and_hands_back_what_was_not_heard(shop, model):
    model.script(hang(say("Thinking aloud")))
    async with opened(shop, model) as user:
        await user.send("one")
        await user.sees("Thinking aloud")
        await user.type("two")
        await user.press("tab", "x", "escape")
        await user.sees("cancelled")
        await user.until(lambda: user.draft == "one\ntwo\nx")
        await user.until(model.hung_up.is_set)


@pytest.mark.parametrize(
    ("fault", "words"), [(status(401, "bad key"), "401"), (cut(say("Half an ans")), "✗")], ids=["refused", "cut"]
)
async def test_a_failing_model_leaves_window_draft_and_conversation(shop, model, fault, words):
    model.script(say("Hello."), *[fault] * (4 if fault.ending == "cut" else 1))
    async with opened(shop, model) as user:
        await user.send("one")
        await user.idle()
        await user.send("two")
        await user.sees(words, "Hello.")
        await user.idle()
        assert user.draft == "two" or "Half an ans" in user.screen
        await user.send(" again")
        await user.sees("Done")
    assert prompts(model)[0] == "one"


async def test_cards_say_what_happened(shop, model):
    failing = call("bash", command="echo broken; exit 3")
    model.script(
        calls(call("read_file", path="main.py"), call("read_file", pth="x"), failing), call("bash", command="sleep 99")
    )
    async with opened(shop, model, permissions="allow") as user:
        await user.send("go")
        await user.sees("7 lines", "has no field pth", "failed, exit code 3", "   broken", "sleep 99")
        assert "def greet" not in user.screen
        await user.press("escape")
        await user.until(lambda: any("sleep 99" in line and "cancelled" in line for line in user.lines))


async def test_a_running_command_shows_its_tail_and_its_time(shop):
    async with opened(shop) as user:
        await user.send("!seq 100 150; until [ -e go ]; do sleep 0.05; done")
        await user.sees("   150", "running")
        assert "   120" not in user.screen
        (shop / "go").touch()
        await user.sees("done · ", "47 earlier lines")


async def test_a_command_that_wants_input_or_stays_behind_does_not_hang(shop):
    async with opened(shop) as user:
        await user.send("!sleep 300 & read -r password || echo 'no' 'input'")
        await user.sees("no input", "done · ")


async def test_reasoning_is_folded_until_asked_for(shop, model):
    model.script(say("Answer.", thought="First line.\n" + "more " * 60 + "\nLast line."))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.sees("▸ thought", "Answer.")
        assert "Last line." not in user.screen
        await user.click("▸ thought")
        await user.sees("Last line.")


async def test_scrolling_stays_where_it_was_put(shop, model):
    gate = threading.Event()
    model.script(gated(LONG, gate, LONG.replace("Paragraph", "Later") + "The end."))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.sees("Paragraph 79.")
        await user.press("pageup")
        await user.no_longer_sees("Paragraph 79.")
        read = [line[:-1] for line in user.lines[1:-3]]
        gate.set()
        await user.idle()
        assert [line[:-1] for line in user.lines[1:-3]] == read
        await user.press("ctrl+end")
        await user.sees("The end.")


async def test_the_conversation_can_be_searched(shop, model):
    model.script(say("The needle.\n\n" + LONG))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.idle()
        await user.press("ctrl+f")
        await user.send("NEEDLES")
        await user.press("ctrl+f")
        await user.send("needle")
        await user.sees("The needle.", "n above")


async def test_copying_an_answer_a_block_and_a_selection(shop, model):
    text = "word " * 40 + "日本 end\n\n```sh\nmake test\n```"
    model.script(say(text))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.sees("make test", " tokens")
        await user.press("ctrl+x")
        assert user.app.clipboard == text
        await user.press("ctrl+up", "up", "b")
        await user.until(lambda: user.app.clipboard == "make test")
        await user.pilot.mouse_down(offset=user.where("word"))
        await user.pilot.hover(offset=(100, user.where(" end")[1]))
        await user.pilot.mouse_up(offset=(100, user.where(" end")[1]))
        assert user.app.clipboard == "make test"  # selecting alone leaves the clipboard as it is
        await user.press("ctrl+c")
        assert user.app.clipboard == "word " * 40 + "日本 end"


async def test_a_place_in_an_answer_opens_in_the_pane(shop, model):
    model.script(say("It is called at `other.py:5`."))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.click("other.py:5")
        await user.sees("Results", "def welcome() -> str:")


async def test_the_bell_rings_for_a_question(shop, model, monkeypatch):
    model.script(call("bash", command="true"))
    async with opened(shop, model) as user:
        rings = []
        monkeypatch.setattr(user.app, "bell", lambda: rings.append(1))
        user.app.app_focus = False
        await user.send("go")
        await user.answer("y")
        await user.until(lambda: len(rings) == 2)  # and again at the end, for someone who looked away


async def test_the_mode_key_never_reaches_allow(shop, model):
    async with opened(shop, model) as user:
        seen = []
        for _ in range(6):
            await user.press("shift+tab")
            seen.append(user.app.session.agent.mode)
        await user.sees("scripted · edits · 0% of 200k")
    assert seen == ["draft", "edits", "readonly", "ask", "draft", "edits"]


async def test_keys_can_be_rebound_and_the_help_follows(shop):
    async with opened(shop, keys={"Help": "Ctrl+H", "pane": "f9", "pain": "f8"}, size=(120, 180)) as user:
        await user.sees("there is no action pain; did you mean pane?", "f9 pane")
        await user.press("ctrl+h")
        await user.sees("/rename OLD NEW", *(action.description[:40] for place in ACTIONS.values() for action in place))
        assert any(line.split()[:2] == ["f9", "go"] for line in user.lines)


async def test_the_palette_runs_a_command(shop):
    async with opened(shop) as user:
        await user.press("ctrl+p")
        await user.send("every use")
        await user.sees("/refs NAME")
        await user.send("greet")
        await user.sees("greet · references")


async def test_a_theme_is_previewed_and_remembered(shop, home):
    lay(home, {".config/mm/themes/Mine.yaml": b'\xef\xbb\xbfAccent: "#FF00FF"\r\n'})
    async with opened(shop) as user:
        await user.send("/theme")
        await user.sees("colour-blind", "high-contrast", "terminal", "mine")
        await user.type("light")
        assert user.app.colours.name == "light"
        await user.press("escape")
        await user.until(lambda: user.app.colours.name == "dark")
        await user.send("/theme mine")
        await user.until(lambda: user.app.colours.name == "mine")
    async with opened(shop) as user:
        assert user.app.colours.style("accent").color.name == "#ff00ff"


async def test_a_broken_theme_is_named_and_the_window_opens(shop, home):
    lay(home, {".config/mm/themes/mine.yaml": "accent: bleu\n"})
    async with opened(shop, theme="mine") as user:
        await user.sees("theme mine: accent: 'bleu' is not a colour")


async def test_the_picker_finds_a_stored_conversation(shop, model):
    model.script(say("About parsers."), say("About docs."))
    async with opened(shop, model) as user:
        await user.send("fix the parser")
        await user.idle()
        await user.send("/new")
        await user.no_longer_sees("About parsers.")
        await user.send("write docs")
        await user.idle()
        await user.send("/resume")
        await user.sees("Resume which conversation?")
        await user.send("parser")
        await user.sees("About parsers.")
        assert "About docs." not in user.screen


async def test_a_first_run_finds_a_local_model(shop, model, monkeypatch):
    monkeypatch.setitem(discovery.USUAL_ADDRESSES, "vllm", model.url)
    async with opened(shop, named=False) as user:
        await user.sees("using scripted on vllm")
        await user.send("hello")
        await user.sees("Done")


async def test_a_hosted_model_is_offered_but_not_used(shop, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")
    async with opened(shop, named=False) as user:
        await user.sees("There is a key for anthropic", "no model")
        await user.send("/model")
        await user.sees("hosted: your code is sent there")


async def test_a_found_agent_file_counts_only_once_it_is_trusted(shop, model):
    (shop / "agent.yaml").write_text(f"baseUrl: {model.url}\nmodel: scripted\npermissions: allow\n")
    async with opened(shop, named=False) as user:
        await user.sees("Trust this folder and its agent.yaml?", model.url, "permissions to allow", "no model · ask")
        await user.answer("y")
        await user.sees("scripted · allow")
        assert "is not trusted" not in user.screen


async def test_hostile_text_stays_text_on_a_tiny_screen(shop, model):
    lay(shop, {"[b]\x1b[2J.txt": "x" * 100_000})
    model.script(
        call("bash", command="printf '\\033]0;owned\\007[red]x[/]\\033c'"),
        call("edit_file", path="[b]\x1b[2J.txt", old_text="x" * 100_000, new_text="\x1b[2J" + "y" * 100_000),
        say("z" * 50 + "".join(map(str, range(25_000))) + "\n\n\x1b[2J[bold]end"),
    )
    async with opened(shop, model, (40, 10), permissions="allow") as user:
        await user.send("go")
        await user.sees("[bold]end", " tokens")
        for entry in range(user.main.conversation.count()):
            assert all(row.text.isprintable() for row in user.main.conversation.rows_of(entry))
        await user.press(
            "f2", "down", "enter", "tab", "tab", "tab", "enter", "s", "end", "escape", "f1", "escape", "escape"
        )
        await user.type("still here")
        await user.sees("› still here")


async def test_resizing_in_mid_stream(shop, model):
    gate = threading.Event()
    model.script(gated("one two " * 30, gate, "three " * 30 + "finish"))
    async with opened(shop, model) as user:
        await user.send("go")
        await user.sees("one two")
        await user.pilot.resize_terminal(50, 30)
        gate.set()
        await user.sees("finish")
        assert (user.screen.count("two"), user.screen.count("three")) == (30, 30)


async def test_a_long_history_lays_out_one_screen_and_an_idle_window_paints_nothing(shop, model):
    for number in range(150):
        model.script(calls(say(f"Step **{number}**."), call("read_file", path="main.py", limit=number + 1)))
    async with opened(shop, model, maxTurns=200) as user:
        await user.send("go")
        await user.sees("Done", " tokens")
    async with opened(shop, model, resume="") as user:
        await user.sees("Step 149.")
        view = user.main.conversation
        assert view.count() > 300
        assert sum(entry._laid_out is not None for entry in view.entries) < 45
        await user.pilot.pause(0.3)
        painted = view.rows_painted
        await user.type("typing repaints no row of the conversation")
        await asyncio.sleep(0.3)
        assert view.rows_painted == painted
