"""Textual's terminal driver, made safe for a closed terminal, job control, bad bytes, huge pastes and quick keys."""

import codecs
import os
import re
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TextIO, cast

from textual import events
from textual.message import Message

from mm_tui.values.statuses import status_after
from mm_tui.window.toolkit.base_app import BaseApp
from mm_tui.window.toolkit.internals import OpenDriver, XTermParser

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
# An escape that begins no sequence: Esc itself, or Alt with a letter or Enter.
_ESCAPE = re.compile(r"\x1b(?![\[O\t\x7f])([A-Za-z\r]?)")
_REST_OF_A_SEQUENCE_SECONDS = 0.03


class _Output:
    """Textual's writer dies of a failed write, and the whole window then waits for it for ever."""

    def __init__(self, file: TextIO) -> None:
        self._file, self.fileno = file, file.fileno

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()


class Driver(OpenDriver):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.draw_on(_Output(cast(TextIO, sys.__stdout__)))  # Textual draws on stderr, which may be a file

    def write(self, data: str) -> None:
        if self.has_the_terminal:  # or a short queue fills up while an editor runs, and then blocks
            super().write(data)

    def resume_application_mode(self) -> None:
        if not self.has_the_terminal:  # a second start, on a stray SIGCONT, would take the raw modes for the shell's
            super().resume_application_mode()

    def run_input_thread(self) -> None:
        parser, decode = XTermParser(), codecs.getincrementaldecoder("utf-8")("replace").decode
        paste: list[str] | None = None
        text = ""
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], 0.05)[0]:
                if not (data := self._read()):
                    self.loop.call_soon_threadsafe(self.app.exit, None, status_after(signal.SIGHUP))
                    return
                text += decode(data)
                if text.endswith("\x1b") and select.select([self.fileno], [], [], _REST_OF_A_SEQUENCE_SECONDS)[0]:
                    continue
            # The parser takes a microsecond and more for each character, so a paste goes past it.
            while text:
                if paste is None:
                    keys, mark, text = text.partition(_PASTE_START)
                    for event in _events(parser, keys, cast(BaseApp, self.app).keymap.has):
                        self.process_message(event)
                    paste = [] if mark else None
                elif _PASTE_END in text:
                    last, _, text = text.partition(_PASTE_END)
                    self.process_message(events.Paste("".join([*paste, last])))
                    paste = None
                else:  # its last few characters may be the start of the end mark
                    paste.append(text[: -len(_PASTE_END)])
                    text = text[-len(_PASTE_END) :]
                    break
            for event in parser.tick():
                self.process_message(event)

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, 1 << 16)
        except OSError:
            return b""


def _events(parser: XTermParser, keys: str, is_bound: Callable[[str], bool]) -> Iterator[Message]:
    """The parser would drop an Esc that another key follows within 100 ms, and read Alt+Enter as Enter."""
    for number, piece in enumerate(_ESCAPE.split(keys)):
        if number % 2:
            with_alt = "alt+" + ("enter" if piece == "\r" else "shift+" * piece.isupper() + piece.lower())
            if is_bound(with_alt):
                yield events.Key(with_alt, None)
                continue
            yield events.Key("escape", "\x1b")  # a slow line or tmux has joined it to the next key
        yield from parser.feed(piece) if piece else ()
