"""A real terminal: a tmux server of the test's own."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time

from tests.support.programs import MM, require


class Tmux:
    def __init__(self, folder, size=(120, 40)):
        require("tmux")
        self._sockets = tempfile.mkdtemp(prefix="mm-")  # a socket's name must be short
        shell = "env PS1='shell$ ' bash --norc --noprofile"
        self.run("new-session", "-d", "-x", size[0], "-y", size[1], "-c", folder, shell)
        self.run("set", "-s", "escape-time", "0")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.run("kill-server")
        shutil.rmtree(self._sockets)

    def run(self, *arguments, stdin=None):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._sockets}/s", *map(str, arguments)]
        env = {name: value for name, value in os.environ.items() if name != "TMUX"} | {"LC_ALL": "C.UTF-8"}
        return subprocess.run(command, env=env, input=stdin, capture_output=True, text=True, check=True).stdout

    def start_mm(self, *arguments):
        self.sees("shell$")
        self.send(shlex.join([MM, *map(str, arguments)]))
        self.sees("mm v")

    @property
    def screen(self):
        return self.run("capture-pane", "-p")

    def flag(self, name):
        return self.run("display", "-p", f"#{{{name}}}").strip()

    def press(self, *keys):
        self.run("send-keys", *keys)

    def type(self, text):
        self.run("send-keys", "-l", text)

    def send(self, text):
        self.type(text)
        self.press("Enter")

    def until(self, holds, patience=60):
        deadline = time.monotonic() + patience
        while not holds():
            assert time.monotonic() < deadline, f"the screen shows:\n{self.screen}"
            time.sleep(0.05)

    def sees(self, *texts, patience=60):
        self.until(lambda: all(text in screen for screen in [self.screen] for text in texts), patience)
