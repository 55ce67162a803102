"""Textual's terminal driver, made to survive a terminal that closes, input that is not UTF-8, and a huge paste."""

import codecs
import os
import select
from contextlib import suppress
from typing import Any, TextIO, cast

from textual import events
from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
HUNG_UP = 129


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


class Driver(LinuxDriver):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._file = cast(Any, _Output(cast(TextIO, self._file)))

    def run_input_thread(self) -> None:
        parser, decode = XTermParser(), codecs.getincrementaldecoder("utf-8")("replace").decode
        paste: list[str] | None = None
        text = ""
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], 0.05)[0]:
                if not (data := self._read()):
                    self._loop.call_soon_threadsafe(self._app.exit, None, HUNG_UP)
                    return
                text += decode(data)
            # The parser takes a microsecond and more for each character, so a paste goes past it.
            while text:
                if paste is None:
                    keys, mark, text = text.partition(_PASTE_START)
                    for event in parser.feed(keys) if keys else ():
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
