"""The log file, and the trace of what language servers are sent and answer."""

import json
import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mm_tui.values.words import without_keys

MAX_BYTES = 5_000_000
logger = logging.getLogger("mm_tui")
_lsp_trace = logging.getLogger("mm_tui_lsp_trace")
_lsp_trace.propagate = False
_lsp_trace.setLevel(logging.INFO)


class _PrivateFile(logging.Handler):
    """It is made with the first record, and may be shared by several processes."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.file = file
        self.keys: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = f"{time.strftime('%Y-%m-%dT%H:%M:%S')}.{int(record.msecs):03} {record.process} {self.format(record)}\n"
        with suppress(OSError):
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.file.exists() and self.file.stat().st_size > MAX_BYTES:
                self.file.replace(self.file.with_suffix(".old.log"))
            with open(os.open(self.file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as stream:
                stream.write(without_keys(text, self.keys).encode(errors="replace"))


def start(folder: Path, keys: Sequence[str], *, traces_lsp: bool) -> None:
    logger.setLevel(logging.INFO)
    _attach(logger, folder / "mm.log", keys)
    if traces_lsp:
        _attach(_lsp_trace, folder / "lsp.log", keys)
        _lsp_trace.setLevel(logging.DEBUG)


def trace(server: str, direction: str, message: object) -> None:
    if _lsp_trace.isEnabledFor(logging.DEBUG):
        _lsp_trace.debug("%s %s %s", server, direction, json.dumps(message))


def fault(error: BaseException) -> str:
    """Log an error that mm did not expect. Gives the words that tell of it."""
    logger.error("an unexpected error", exc_info=error)
    files = [handler.file for handler in logger.handlers if isinstance(handler, _PrivateFile)]
    return f"{type(error).__name__}: {error}" + "".join(f"; the traceback is in {file}" for file in files)


def _attach(to: logging.Logger, file: Path, keys: Sequence[str]) -> None:
    handler = next((handler for handler in to.handlers if isinstance(handler, _PrivateFile)), _PrivateFile(file))
    handler.file = file
    handler.keys.update(keys)
    to.addHandler(handler)
