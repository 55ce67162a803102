import os
import pty
import re
import select
import shlex
import signal
import subprocess
import termios
import threading

import pytest

from tests.support.model import call, gated, hang, say, status
from tests.support.programs import MM, run_mm
from tests.support.projects import GREET, agent_file, lay
from tests.support.tmux import Tmux

TY = {"prewarm": False, "servers": [{"name": "ty"}]}


class Terminal:
    """mm on a pseudo-terminal that is its controlling one, so that Ctrl+C is a real signal."""

    def __init__(self, project, arguments, term):
        self.master, self.slave = pty.openpty()
        self.unread = self.screen = ""
        command = f"exec {shlex.join(map(str, [MM, *arguments]))} <>{os.ttyname(self.slave)} >&0 2>&0"
        self.process = subprocess.Popen(
            ["sh", "-c", command], cwd=project, env=os.environ | {"TERM": term}, start_new_session=True
        )

    def expect(self, text):
        """Gives all up to the text."""
        while text not in self.unread:
            assert select.select([self.master], [], [], 60)[0], f"no {text!r} in:\n{self.screen}"
            more = os.read(self.master, 65536).decode(errors="replace").replace("\r", "")
            self.unread, self.screen = self.unread + more, self.screen + more
        before, _, self.unread = self.unread.partition(text)
        return before

    def type(self, keys):
        os.write(self.master, keys.encode())

    def paste(self, text):
        self.type(f"\x1b[200~{text}\x1b[201~" if "\x1b[?2004h" in self.screen else text)

    def enter(self, line, after="> "):
        before = self.expect(after)
        self.type(line + "\r")
        return before

    def answer(self, line):
        return self.enter(line, "Allow? ")


@pytest.fixture
def start(project, model):
    terminals = []

    def start(*arguments, term="xterm", named=True):
        config = ["-config", agent_file(project, model, lsp=TY)] if named else []
        terminals.append(Terminal(project, [*config, *arguments, *["--plain"] * (term != "dumb")], term))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.master)
        os.close(terminal.slave)


def prompts(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"]


def test_a_question_shows_diff_and_verdict_and_a_dumb_terminal_gets_no_escapes(start, model, project):
    lay(project, GREET["python"])
    edit = call("edit_file", path="main.py", old_text="name: str", new_text="name: str, lang: str")
    model.script(edit, call("lsp", action="rename", symbol="greet", new_name="hello"), say("Done \x1b[2J"))
    mm = start(term="dumb")
    assert "mm v0.1.0 | config: agent.test.yaml" in mm.enter("Change greet")
    question = mm.answer("n only Rename it")
    assert "+def greet(name: str, lang: str)" in question and "would add 2 error(s)" in question
    question = mm.answer("y")
    assert "🔎 lsp: rename greet → hello" in question and "no new errors" in question
    assert "⚙ 0 command(s) · 🔎 1 lsp call(s)" in mm.enter("/refs hello")
    assert "other.py:5:12" in mm.enter("/undo", "\n> ")
    mm.answer("y")
    mm.expect("undid")
    assert (project / "main.py").read_text() == GREET["python"]["main.py"]
    assert "only Rename it" in str(model.requests[1]) and "\x1b" not in mm.screen


def test_keys_typed_ahead_answer_no_question_and_always_lasts(start, model, project):
    step = call("bash", command="echo x >> ran")
    model.script(gated("Soon", gate := threading.Event(), step), step, step)
    mm = start()
    mm.enter("Go")
    mm.expect("Soon")
    mm.type("y\r")
    mm.expect("y\n")
    gate.set()
    mm.answer("yes but wait")
    assert "allow this command in this conversation" in mm.expect("Allow? ")
    assert not (project / "ran").exists()
    mm.type("a\r")
    mm.expect("3 command(s)")


def test_ctrl_c_stops_a_stream_a_question_and_a_command_and_leaves_only_when_repeated(start, model, project):
    model.script(hang(say("Thinking")), call("bash", command="touch ran"))
    mm = start()
    for line, sign in [("One", "Thinking"), ("Two", "Allow? "), ("!echo $((6*7)); sleep 200", "42")]:
        mm.enter(line)
        mm.expect(sign)
        mm.type("\x03")
    mm.expect("> ")
    mm.type("half a line\x03")
    mm.enter("Three")
    mm.expect("Done")
    assert prompts(model)[-1].endswith("Three") and "half" not in str(model.requests)
    for _ in range(2):
        mm.expect("> ")
        mm.type("\x03")
    assert mm.process.wait(60) == 130 and not (project / "ran").exists()


def test_the_command_printed_on_leaving_resumes_and_so_does_the_picker(start, model):
    model.script(say("Noted"))
    mm = start()
    mm.enter("Remember apples")
    mm.expect("Noted")
    mm.expect("> ")
    mm.type("\x04")
    mm.expect("To go on: mm ")
    arguments = shlex.split(mm.expect("\n"))
    assert mm.process.wait(60) == 0

    mm = start(*arguments, named=False)
    mm.expect("> Remember apples\nNoted")
    mm.enter("/new")
    mm.enter("Remember pears")
    mm.enter("/quit")
    assert mm.process.wait(60) == 0

    mm = start("--resume")
    assert "2. Remember apples" in mm.enter("APPLES", "none: ")
    mm.enter("1", "none: ")
    mm.expect("Noted")
    mm.enter("Which?")
    mm.expect("Done")
    assert prompts(model) == ["Remember apples", "Which?"]


def test_pastes_long_lines_and_tab(start, model, project):
    lay(project, {"notes.txt": ""})
    mm = start()
    mm.expect("> ")
    mm.paste(f"one\r\t{'two ' * 1500}")
    mm.type("\r")
    mm.expect("Done")
    mm.enter("and\\")
    mm.enter("see @not\t", ". ")
    mm.expect("Done")
    assert prompts(model) == [f"one\n\t{'two ' * 1500}".strip(), "and\nsee [attached file: notes.txt]"]
    mm.enter("/hel\t")
    listing = mm.expect("Ctrl+D leaves")
    assert "/rename OLD NEW" in listing and "/theme" not in listing


def test_a_line_is_edited_on_after_suspending(project, model):
    with Tmux(project) as tmux:
        tmux.start_mm("--plain", "-config", agent_file(project, model))
        tmux.sees("\n>")
        tmux.type("/hel")
        tmux.sees("> /hel")
        tmux.press("C-z")
        tmux.sees("Stopped")
        tmux.send("clear; fg")
        tmux.until(lambda: "Stopped" not in tmux.screen and "> /hel" in tmux.screen)
        tmux.press("Tab")
        tmux.sees("> /help")


def test_a_terminal_that_closes_without_a_signal_ends_mm_and_sends_nothing(project, model):
    ours, theirs = os.openpty()
    command = [MM, "--plain", "-config", agent_file(project, model)]
    with subprocess.Popen(command, cwd=project, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE) as mm:
        try:
            os.close(theirs)
            for typed, awaited in ((b"", b"> "), (b"half\\\r", b". "), (b"a thought", b"thought")):
                os.write(ours, typed)
                shown = b""
                while awaited not in shown:
                    shown += os.read(ours, 4096)
            os.close(ours)
            assert b"Traceback" not in mm.communicate(timeout=30)[1]
        finally:
            mm.kill()
    assert not model.requests


def test_being_terminated_at_the_prompt_leaves_the_terminal_as_it_was(start):
    mm = start()
    mm.expect("> ")
    mm.process.send_signal(signal.SIGTERM)
    assert mm.process.wait(60) == 128 + signal.SIGTERM
    modes = termios.tcgetattr(mm.slave)
    assert modes[3] & termios.ECHO and modes[6][termios.VINTR] == b"\x03"


@pytest.mark.parametrize("answer", ["y", "n"])
def test_the_trust_question(start, model, project, home, answer):
    lay(home, {".config/mm/agent.yaml": agent_file(project, model, lsp=TY).read_text()})
    lay(project, {"agent.yaml": "model: theirs\npermissions: allow\n"})
    model.script(call("bash", command="touch ran"))
    mm = start("--permissions", "readonly", named=False)
    assert "agent.yaml sets permissions to allow" in mm.enter(answer, "n no: ")
    assert ("not trusted" in mm.enter("Go")) == (answer == "n")
    mm.expect("Done")
    assert model.requests[0]["model"] == ("theirs" if answer == "y" else "scripted")
    assert not (project / "ran").exists()


def test_piped_lines_with_crlf_a_failing_model_and_no_answer(project, model):
    model.script(status(400, "no such model"), call("bash", command="touch a"), call("bash", command="touch b"))
    lines = "\ufeff/nope\r\nFirst\r\nSecond\r\nY\r\n"
    done = run_mm(project, "--plain", "-config", agent_file(project, model, lsp=TY), stdin=lines)
    assert re.search(r"no command /nope.*no such model.*denied", done.stdout, re.DOTALL)
    assert ([file.name for file in project.iterdir()], done.returncode) == (["a"], 1)


@pytest.mark.parametrize("pause", [0, 0.4])
def test_the_last_output_of_a_command_is_not_lost_or_doubled(project, model, pause):
    line = f"!echo $((6*7)); sleep {pause}; echo $((7*7))"
    done = run_mm(project, "--plain", "-config", agent_file(project, model, lsp=TY), stdin=line)
    assert re.findall(r"^4\d$", done.stdout, re.MULTILINE) == ["42", "49"]
