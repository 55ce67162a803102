"""Reads lines without holding up the event loop, on which language servers live."""

import asyncio
import os
import sys
import termios
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress

from mm_tui.values.words import printable

INTERRUPT = "\x03"
"""Stands in a line that was abandoned with Ctrl+C."""


class Keyboard:
    """Each read gives None at the end of the input."""

    def __init__(self) -> None:
        self.is_terminal = sys.stdin.isatty()
        self._modes = termios.tcgetattr(0) if self.is_terminal else None
        self._edits = self.is_terminal and sys.stdout.isatty()
        self._takes_interrupts = False
        self._unread = bytearray()
        self._editing: asyncio.Future[str | None] | None = None

    def offer(self, completions: Callable[[str], Iterable[str]]) -> None:
        """Switch on history and Tab."""
        if not self._edits:
            return
        try:
            import readline
        except ImportError:  # Python can be built without it
            return
        readline.set_completer_delims(" \t\n")
        readline.set_completer(lambda word, index: [*completions(word), None][index])
        if "libedit" in (readline.__doc__ or ""):
            readline.parse_and_bind("bind ^I rl_complete")
            return
        readline.parse_and_bind("tab: complete")
        # No signal reaches the thread that edits, so there Ctrl+C is a key that ends the line.
        readline.parse_and_bind(r'"\C-c": "\C-v\C-c\n"')
        self._takes_interrupts = True
        if os.environ.get("TERM") != "dumb":  # a paste of several lines is then one prompt
            readline.parse_and_bind("set enable-bracketed-paste on")

    async def prompt(self, sign: str) -> str | None:
        if not self._edits:
            return await self._line(sign)
        if not self._editing:
            if self._takes_interrupts:
                modes = termios.tcgetattr(0)
                modes[6][termios.VINTR] = bytes([os.fpathconf(0, "PC_VDISABLE")])
                termios.tcsetattr(0, termios.TCSANOW, modes)
            line: Future[str | None] = Future()
            threading.Thread(target=_edit, args=(sign, line), daemon=True).start()
            self._editing = asyncio.wrap_future(line)
        text = await asyncio.shield(self._editing)
        self._editing = None
        self.restore()
        return text

    async def answer(self, question: str) -> str | None:
        if self.is_terminal:  # what was typed before the question was not meant for it
            termios.tcflush(0, termios.TCIFLUSH)
            self._unread.clear()
        return await self._line(question)

    def restore(self) -> None:
        with suppress(termios.error, OSError):  # the terminal may be gone
            if self._modes:
                termios.tcsetattr(0, termios.TCSANOW, self._modes)
            if self._editing and self._takes_interrupts and os.environ.get("TERM") != "dumb":
                os.write(1, b"\x1b[?2004l")  # readline had no chance to end bracketed paste

    async def _line(self, sign: str) -> str | None:
        print(sign, end="", flush=True)
        while b"\n" not in self._unread and (more := await _read()):
            self._unread += more
        if not self._unread:
            return None
        line, _, self._unread = self._unread.partition(b"\n")
        text = line.decode("utf-8-sig", "replace").removesuffix("\r")
        if not self.is_terminal:
            print(printable(text), flush=True)
        return text


def _edit(sign: str, line: "Future[str | None]") -> None:
    try:
        line.set_result(input(sign))
    except (EOFError, OSError):
        line.set_result(None)
    except UnicodeError:
        print("[error: that line is not text in this terminal's encoding]")
        line.set_result("")


async def _read() -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    with suppress(PermissionError):  # a regular file cannot be waited for, and need not be
        loop.add_reader(0, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(0)
    return os.read(0, 65536)
