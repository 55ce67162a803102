"""Reads lines without holding up the event loop, on which language servers live."""

import asyncio
import os
import queue
import select
import signal
import sys
import termios
import tty
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress

from mm_tui.values.words import printable

INTERRUPT = "\x03"
"""Stands for a line that was abandoned with Ctrl+C."""
_PASTE_GAP_SECONDS = 0.02


class Keyboard:
    """Each read gives None at the end of the input."""

    def __init__(self) -> None:
        self.is_terminal = sys.stdin.isatty()
        self.is_editing = False
        """A `KeyboardInterrupt` on the main thread then ends the line."""
        self.on_interrupt: Callable[[], None] | None = None
        """Called on the event loop for a Ctrl+C outside the line editor."""
        self._edits = self.is_terminal and sys.stdout.isatty()
        self._hears_of_pastes = False
        self._sign = ""
        self._unread = bytearray()
        self._wanted: queue.SimpleQueue[tuple[str, Future[str | None]] | None] = queue.SimpleQueue()

    def offer(self, completions: Callable[[str], Iterable[str]]) -> None:
        """Switch on history and Tab."""
        if not self._edits:
            return
        try:
            import readline  # noqa: PLC0415 (loading it changes how input() reads)
        except ImportError:  # Python can be built without it
            return

        found: list[str] = []

        def complete(word: str, index: int) -> str | None:
            if index == 0:  # readline asks for them one at a time
                found[:] = completions(word)
                if not (found or self._hears_of_pastes) and _more_is_coming():
                    readline.insert_text("\t")  # it is part of a paste
            return found[index] if index < len(found) else None

        readline.set_completer_delims(" \t\n")
        readline.set_completer(complete)
        if "libedit" in (readline.__doc__ or ""):
            readline.parse_and_bind("bind ^I rl_complete")
            return
        readline.parse_and_bind("tab: complete")
        if os.environ.get("TERM") != "dumb":
            readline.parse_and_bind("set enable-bracketed-paste on")
            self._hears_of_pastes = True

    def edit_until_closed(self) -> None:
        """The main thread's work."""
        while wanted := self._wanted.get():
            sign, line = wanted
            if line.set_running_or_notify_cancel():
                line.set_result(self._edit(sign))

    def resume(self) -> None:
        """After Ctrl+Z and fg, the terminal has the shell's modes, and the line editor does not notice."""
        if self.is_editing and (editor := sys.modules.get("readline")):
            typed = editor.get_line_buffer().rpartition("\n")[2]  # libedit holds the last line until the next key
            with suppress(termios.error, OSError):
                tty.setcbreak(0, termios.TCSANOW)
                os.write(1, f"\r{self._sign}{printable(typed)}".encode())

    def close(self) -> None:
        self._wanted.put(None)

    def _edit(self, sign: str) -> str | None:
        try:
            try:
                self.is_editing, self._sign = True, sign
                lines = [_input(sign)]
                while not self._hears_of_pastes and _more_is_coming():  # a paste of several lines is one prompt
                    lines.append(_input(". "))
                return "\n".join(lines)
            finally:
                self.is_editing = False
        except KeyboardInterrupt:
            with suppress(OSError):  # the terminal may be gone
                print("^C", flush=True)
            return INTERRUPT
        except EOFError, OSError:
            return None
        except UnicodeError:
            print("[error: that line is not text in this terminal's encoding]")
            return ""

    async def prompt(self, sign: str) -> str | None:
        if not self._edits:
            return await self._line(sign)
        line: Future[str | None] = Future()
        self._wanted.put((sign, line))
        return await asyncio.wrap_future(line)

    async def answer(self, question: str) -> str | None:
        if self.is_terminal:  # what was typed before the question was not meant for it
            termios.tcflush(0, termios.TCIFLUSH)
            self._unread.clear()
        return await self._line(question)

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


def _input(sign: str) -> str:
    try:
        return input(sign)
    finally:
        if not os.isatty(0):  # unlike Ctrl+D, a terminal that closes must not send a prompt that was being continued
            signal.raise_signal(signal.SIGHUP)


def _more_is_coming() -> bool:
    return bool(select.select([0], [], [], _PASTE_GAP_SECONDS)[0])


async def _read() -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    with suppress(OSError):  # a regular file or /dev/null cannot be waited for, and need not be
        loop.add_reader(0, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(0)
    return os.read(0, 65536)
