"""The installed command in a real terminal."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import rich
from ty import find_ty_bin

from mm_tui.config.loading import load
from mm_tui.window.app import Window
from tests.support.model import call, hang, say
from tests.support.programs import MM
from tests.support.projects import agent_file, contents
from tests.support.tmux import Tmux


def errors(project):
    report = subprocess.run([find_ty_bin(), "check", "--output-format", "concise"], cwd=project, capture_output=True)
    return report.stdout.count(b" error[")


def mm_process(tmux):
    return int(subprocess.check_output(["pgrep", "-P", tmux.flag("pane_pid")]))


@pytest.mark.parametrize("size", [(120, 40), (80, 24)])
def test_a_rename_on_a_real_project_rejected_once_and_accepted_once(project, model, size):
    shutil.copytree(Path(rich.__file__).parent, project / "rich", ignore=shutil.ignore_patterns("__pycache__"))
    before, errors_before = contents(project), errors(project)
    rename = call("lsp", action="rename", symbol="set_cell_size", new_name="fit_cells")
    model.script(rename, say("Left as it is."), rename, say("Renamed."))
    with Tmux(project, size) as tmux:
        tmux.start_mm("-config", agent_file(project, model))
        for key, answer in (("n", "Left as it is."), ("y", "Renamed.")):
            tmux.send("rename set_cell_size to fit_cells")
            tmux.sees("rename set_cell_size → fit_cells", "def fit_cells(", "no new errors", "y apply")
            assert contents(project) == before
            tmux.press(key)
            tmux.sees(answer)
    assert not any(b"set_cell_size(" in content for content in contents(project).values())
    assert errors(project) == errors_before
    draws = "from rich.console import Console; Console(width=20).rule('a title that is too long')"
    assert subprocess.run([sys.executable, "-B", "-c", draws], cwd=project, capture_output=True).returncode == 0


def test_quitting_restores_the_terminal_and_prints_a_command_that_resumes(shop, model):
    model.script(say("Remember me."))
    with Tmux(shop.parent) as tmux:
        tmux.start_mm(shop.name, "-config", agent_file(shop, model).name)
        tmux.send("hello")
        tmux.sees("Remember me.", " tokens")
        tmux.press("C-c", "C-c")
        tmux.sees("To go on: mm ", " --resume ")
        assert (tmux.flag("alternate_on"), tmux.flag("mouse_any_flag"), tmux.flag("cursor_flag")) == ("0", "0", "1")
        tmux.start_mm(*tmux.screen.split("To go on: mm ")[1].split("\n")[0].split())
        tmux.sees("Remember me.")


def test_escape_counts_although_a_key_follows_at_once_and_alt_enter_does_not_send(shop, model):
    model.script(hang(say("Still going")))
    with Tmux(shop) as tmux:
        tmux.start_mm("-config", agent_file(shop, model))
        tmux.send("go")
        tmux.sees("Still going")
        tmux.type("\x1bno")
        tmux.sees("cancelled", "no\n")
        tmux.press("C-c")
        tmux.type("one two\x1bbx\x1b\rthree")
        tmux.sees("› one x\n", "   threetwo")
    assert len(model.requests) == 1


def test_suspending_and_a_signal_restore_the_terminal(shop, model):
    model.script(hang(say("Still going")))
    with Tmux(shop) as tmux:
        tmux.start_mm("-config", agent_file(shop, model))
        tmux.send("go")
        tmux.sees("Still going")
        tmux.type("draft")
        tmux.press("C-z")
        tmux.sees("Stopped")
        assert tmux.flag("alternate_on") == "0"
        tmux.send("fg")
        tmux.sees("› draft")
        os.kill(mm_process(tmux), signal.SIGTERM)
        tmux.sees("To go on: mm ")
        assert tmux.flag("alternate_on") == "0"
        assert "Traceback" not in tmux.screen


def test_suspending_stops_the_program_that_started_mm_too(shop, model):
    with Tmux(shop) as tmux:
        tmux.sees("shell$")
        tmux.send(f"sh -c '{MM} -config {agent_file(shop, model)}; true'")  # as make and uv run do
        tmux.sees("mm v")
        tmux.type("draft")
        tmux.press("C-z")
        tmux.sees("Stopped")
        tmux.send("bg; wait; echo waited $((6 * 7))")
        tmux.sees("waited 42")
        tmux.send("fg")
        tmux.sees("› draft")
        tmux.type(" goes on")
        tmux.sees("› draft goes on")


def test_a_continue_signal_out_of_the_blue_leaves_the_terminal_whole(shop, model):
    with Tmux(shop) as tmux:
        tmux.sees("shell$")
        tmux.send(f"sh -c '{MM} -config {agent_file(shop, model)}; stty -a > modes; echo left $((6 * 7))'")
        tmux.sees("mm v")
        os.kill(int(subprocess.check_output(["pgrep", "-P", str(mm_process(tmux))])), signal.SIGCONT)
        tmux.type("draft")
        tmux.sees("› draft")
        tmux.press("C-c", "C-c", "C-c")
        tmux.sees("left 42")
    assert {"echo", "icanon"} <= set((shop / "modes").read_text().split())


def test_the_window_shows_although_errors_go_to_a_file(shop, model, monkeypatch):
    monkeypatch.setenv("TEXTUAL_THEME", "that-of-another-program")
    with Tmux(shop) as tmux:
        tmux.sees("shell$")
        tmux.send(f"{MM} -config {agent_file(shop, model)} 2> errors")
        tmux.sees("mm v", patience=20)
    assert "\x1b" not in (shop / "errors").read_text()


def test_a_task_begins_after_its_creation_on_every_python(shop, model):
    settings, order = load(shop, agent_file(shop, model)), []

    async def begin():
        order.append("begun")

    async def drive(pilot):
        task = asyncio.create_task(begin())
        order.append("created")
        await task
        pilot.app.exit()

    asyncio.run(Window(settings, lambda: settings).run_async(headless=True, auto_pilot=drive))
    assert order == ["created", "begun"]


def test_a_closed_terminal_leaves_no_process(shop, model):
    model.script(call("bash", command="echo $$ > pid; sleep 300"))
    with Tmux(shop) as tmux:
        tmux.start_mm("-config", agent_file(shop, model, permissions="allow"))
        tmux.send("go")
        tmux.until(lambda: (shop / "pid").exists() and (shop / "pid").read_text())
        processes = [mm_process(tmux), int((shop / "pid").read_text())]
        tmux.run("new-window")
        tmux.run("kill-window", "-t", "0")

        def is_running(pid):
            return subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout[:1] not in (
                b"",
                b"Z",
            )

        tmux.until(lambda: not any(map(is_running, processes)), patience=30)


def test_a_fault_in_drawing_restores_the_terminal_and_shows_no_traceback(shop, model, home):
    faulty = "import sys, mm_tui.window.control.bars as b, mm_tui.cli.main as m; b.status_row = None; m.main()"
    with Tmux(shop) as tmux:
        tmux.send(f"{sys.executable} -c '{faulty}' -config {agent_file(shop, model)}")
        tmux.sees("a fault of its own")
        assert tmux.flag("alternate_on") == "0"
        assert "Traceback" not in tmux.screen
    assert "Traceback" in next(home.rglob("mm.log")).read_text()


def test_escape_sequences_do_not_reach_the_terminal_and_copying_reaches_tmux(shop, model):
    model.script(say("\x1b]2;owned\x07\x1b[?1049l plain"))
    with Tmux(shop) as tmux:
        tmux.start_mm("-config", agent_file(shop, model))
        tmux.send("go")
        tmux.sees("plain", " tokens")
        assert (tmux.flag("pane_title") != "owned", tmux.flag("alternate_on")) == (True, "1")
        tmux.press("C-x")
        tmux.until(lambda: "plain" in tmux.run("list-buffers"))


def test_a_paste_of_five_megabytes_is_folded(shop, model):
    with Tmux(shop) as tmux:
        tmux.start_mm("-config", agent_file(shop, model))
        tmux.run("load-buffer", "-", stdin=("x" * 49 + "\n") * 100_000)
        tmux.run("paste-buffer", "-p")
        tmux.type(" and on")
        tmux.sees("› [pasted #1: 100000 lines] and on")


def test_input_that_is_not_utf8_and_a_modern_terminals_keys_arrive(shop, model):
    with Tmux(shop) as tmux:
        tmux.start_mm("-config", agent_file(shop, model))
        shift, capital, space, shift_enter = b"\x1b[57441;2u", b"\x1b[97;2;65u", b"\x1b[32;;32u", b"\x1b[13;2u"
        tmux.press("-H", *(f"{byte:x}" for byte in b"caf\xe9" + space + shift + capital + shift_enter + b"next"))
        tmux.sees("› caf\ufffd A\n   next")


def test_the_editor_takes_the_prompt_and_a_row_of_the_pane(shop, model, monkeypatch):
    editor = shop.parent / "editor"
    editor.write_text('#!/bin/sh\nfor last; do :; done\nprintf "# edited with $1\\r\\n" >> "$last"\n')
    editor.chmod(0o755)
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", str(editor))
    with Tmux(shop) as tmux:
        tmux.start_mm("-config", agent_file(shop, model))
        tmux.send("/def welcome")
        tmux.sees("welcome · definition", "browse these results")
        tmux.press("F2")
        tmux.sees("e edit")
        tmux.press("e")
        tmux.sees("# edited with +4")
        tmux.press("F2")
        tmux.type("hi ")
        tmux.press("C-g")
        tmux.sees("› hi # edited with")


def test_interrupting_an_editor_that_waits_keeps_the_window_and_the_prompt(shop, model, monkeypatch):
    monkeypatch.setenv("VISUAL", "sh -c 'echo Waiting for the editor; read line' --")
    with Tmux(shop) as tmux:
        tmux.start_mm("-config", agent_file(shop, model))
        tmux.type("draft")
        tmux.press("C-g")
        tmux.sees("Waiting for the editor")
        tmux.press("C-c")
        tmux.sees("› draft", patience=20)
        tmux.type(" goes on")
        tmux.sees("› draft goes on")


def test_the_prompt_is_painted_before_the_agent_is_loaded():
    loads = "import sys, mm_tui.cli.main, mm_tui.config.loading, mm_tui.window.app; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", loads], text=True).split()
    heavy = ("httpx", "markdown_it", "pygments", "mcp", "acp", "mm_tui.agent", "mm_tui.lsp", "mm_tui.tools")
    assert not [module for module in modules if module.startswith(heavy)]
    assert sum(module.partition(".")[0] not in sys.stdlib_module_names for module in modules) < 300


@pytest.mark.skipif(
    "MM_TEST_LLAMACPP_URL" not in os.environ, reason="set MM_TEST_LLAMACPP_URL to a llama.cpp server's URL"
)
def test_a_real_model_answers_who_uses_a_function(shop):
    with Tmux(shop) as tmux:
        tmux.start_mm(
            "-config",
            agent_file(
                shop, provider="llamacpp", baseUrl=os.environ["MM_TEST_LLAMACPP_URL"], sampling={"temperature": 0}
            ),
        )
        tmux.send("Who uses greet?")
        tmux.sees("lsp: references greet", "4 in 2 files", " tokens", patience=220)
        print(tmux.screen)
