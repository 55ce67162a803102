"""The prompt: its text, completions, folded pastes and earlier prompts."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from mm_tui.config.folders import make_private
from mm_tui.values.words import count, without_keys
from mm_tui.window.prompt.completion import Completion
from mm_tui.window.toolkit.text_field import TextField

MAX_PASTE = 10_000_000
_FOLDED_LINES, _FOLDED_LENGTH = 8, 1000
_LONGEST_UNFOLDED = 50_000
_FOLD = re.compile(r"\[pasted #(\d+): [^\]\n]*\]")
_PROMPTS_KEPT = 1000


class Prompt:
    def __init__(self, redraw: Callable[[], None]) -> None:
        self.field = TextField()
        self.completion = Completion(self.field, redraw)
        self.earlier: list[str] = []
        self._file: Path | None = None
        self._secrets: Sequence[str] = ()
        self._pastes: list[str] = []
        self._recalled: int | None = None
        self._unsent = ""

    @property
    def text(self) -> str:
        """With its pastes unfolded."""
        return _FOLD.sub(
            lambda fold: "".join(self._pastes[int(fold[1]) - 1 : int(fold[1])]) or fold[0], self.field.text
        )

    def take(self) -> str:
        """Empty the prompt. What it held can be recalled."""
        text = self.text
        self.field.set("")
        self.completion.close()
        self._recalled = None
        if text.strip() and self.earlier[-1:] != [text]:
            self.earlier.append(text)
            self._store(text)
        return text

    def hand_back(self, *texts: str) -> None:
        """Put text ahead of whatever has been typed since."""
        self.field.set("\n".join(filter(None, [*map(self._fitting, texts), self.field.text])))

    def paste(self, text: str) -> None:
        """A long paste is folded. Pasting it again unfolds it."""
        text, field = re.sub(r"\r\n?", "\n", text), self.field
        fold = self._fold(len(self._pastes)) if self._pastes[-1:] == [text] else ""
        if fold and field.text.endswith(fold, 0, field.cursor) and len(text) <= _LONGEST_UNFOLDED:
            field.replace(field.cursor - len(fold), field.cursor, text)
        elif text.count("\n") > _FOLDED_LINES or len(text) > _FOLDED_LENGTH:
            field.insert(self._folded(text))
        else:
            field.insert(text)

    def recall(self, direction: int) -> None:
        if self._recalled is None:
            self._recalled, self._unsent = len(self.earlier), self.field.text
        self._recalled = max(0, min(self._recalled + direction, len(self.earlier)))
        self.show([*self.earlier, self._unsent][self._recalled])
        if self._recalled == len(self.earlier):
            self._recalled = None

    def show(self, text: str) -> None:
        self.field.set(self._fitting(text))

    def _fitting(self, text: str) -> str:
        return text if len(text) <= _LONGEST_UNFOLDED else self._folded(text)

    def _folded(self, text: str) -> str:
        self._pastes.append(text)
        return self._fold(len(self._pastes))

    def _fold(self, number: int) -> str:
        text = self._pastes[number - 1]
        lines = text.rstrip("\n").count("\n") + 1
        return f"[pasted #{number}: {count(lines, 'line') if lines > 1 else f'{len(text):,} characters'}]"

    def keep_in(self, file: Path, secrets: Sequence[str]) -> None:
        """Recall the prompts of earlier runs from this file, and add to it."""
        self._file, self._secrets = file, secrets
        with suppress(OSError):
            lines = file.read_bytes().splitlines()
            if len(lines) > 2 * _PROMPTS_KEPT:
                file.write_bytes(b"\n".join(lines[-_PROMPTS_KEPT:]) + b"\n")
            stored = []
            for line in lines[-_PROMPTS_KEPT:]:
                with suppress(ValueError):
                    stored.append(str(json.loads(line)))
            self.earlier = stored + self.earlier

    def _store(self, text: str) -> None:
        if self._file and len(text) <= _LONGEST_UNFOLDED and without_keys(text, self._secrets) == text:
            with suppress(OSError):
                make_private(self._file.parent)
                with self._file.open("a") as stream:
                    stream.write(json.dumps(text) + "\n")
