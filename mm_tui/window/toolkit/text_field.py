"""Text that is being typed, with the keys of a shell's line editor.

Textual's TextArea takes several times as long to echo a key, and lets an Enter overtake the keys before it.
"""

import re
from bisect import bisect_right

from mm_tui.window.toolkit.rows import Row, Runs, cells, clean, marked, reach, wrapped

_WORD = re.compile(r"\W*\w*")
_UNDO_STEPS = 200


class TextField:
    def __init__(self, text: str = "") -> None:
        self.text, self.cursor = text, len(text)
        self._earlier: list[tuple[str, int]] = []
        self._killed = ""
        self._is_typing_word = False
        self._lines: dict[tuple[str, int, bool], list[Row]] = {}
        self._starts: list[int] = [0]

    def replace(self, start: int, end: int, text: str) -> None:
        is_letter = start == end and text.isalnum() and len(text) == 1
        if not (is_letter and self._is_typing_word):
            self._earlier = [*self._earlier[-_UNDO_STEPS:], (self.text, self.cursor)]
        self._is_typing_word = is_letter
        self.text, self.cursor = self.text[:start] + text + self.text[end:], start + len(text)

    def insert(self, text: str) -> None:
        self.replace(self.cursor, self.cursor, text)

    def set(self, text: str) -> None:
        self.replace(0, len(self.text), text)

    def press(self, key: str) -> bool:
        """Whether the key is one of the editor's."""
        if len(key) == 1 or key == "space":
            self.insert(" " if key == "space" else key)
        elif (target := self._target(key, _MOVES)) is not None:
            self.cursor = target
        elif (target := self._target(key, _DELETIONS)) is not None:
            start, end = sorted((self.cursor, target))
            self._killed = self.text[start:end] if end - start > 1 else self._killed
            self.replace(start, end, "")
        elif key == "ctrl+y":
            self.insert(self._killed)
        elif key in ("ctrl+underscore", "ctrl+slash") and self._earlier:
            (self.text, self.cursor), self._is_typing_word = self._earlier.pop(), False
        else:
            return False
        return True

    def _target(self, key: str, table: dict[str, str]) -> int | None:
        text, at = self.text, self.cursor
        match table.get(key):
            case "left":
                return self._step(at, -1)
            case "right":
                return self._step(at, 1)
            case "word left":
                word = _WORD.match(text[max(0, at - 200) : at][::-1])
                return at - (word.end() if word else 0)
            case "word right":
                word = _WORD.match(text, at)
                return word.end() if word else at
            case "line start":
                return text.rfind("\n", 0, at) + 1
            case "line end":
                return end if (end := text.find("\n", at)) >= 0 else len(text)
        return None

    def _step(self, at: int, direction: int) -> int:
        """Over one character, together with the accents and joiners that belong to it."""
        text = self.text
        at = max(0, min(at + direction, len(text)))
        while 0 < at < len(text) and (text[at - 1] == "\u200d" or not cells(text[at])):
            at += direction
        return at

    def move_vertically(self, rows: int) -> bool:
        """False at the first or the last row."""
        row = self.cursor_row
        if not 0 <= row + rows < len(self._starts):
            return False
        column, start = cells(self.text[self._starts[row] : self.cursor]), self._starts[row + rows]
        end = self._starts[row + rows + 1] - 1 if row + rows + 1 < len(self._starts) else len(self.text)
        self.cursor = min(end, reach(self.text, start, column))
        return True

    @property
    def cursor_row(self) -> int:
        return bisect_right(self._starts, self.cursor) - 1

    def point_at(self, row: int, index: int) -> None:
        end = self._starts[row + 1] - 1 if row + 1 < len(self._starts) else len(self.text)
        self.cursor = min(end, self._starts[min(row, len(self._starts) - 1)] + max(0, index))

    def rows(self, width: int, sign: Runs, placeholder: str = "", *, shows_cursor: bool = True) -> list[Row]:
        rows: list[Row] = []
        known, self._lines, self._starts, start = self._lines, {}, [], 0
        margin = [(" " * sum(cells(text) for text, _ in sign), "")]
        # The space at each line's end is where the cursor stands; a tab shows as one character, to keep indices true.
        for number, line in enumerate(clean(self.text.replace("\t", " ")).split("\n")):
            key = f"{line} ", width, number == 0
            self._lines[key] = known.get(key) or wrapped([(key[0], "")], width - 1, margin)
            for row in self._lines[key]:
                self._starts.append(start)
                start += len(row.text) - row.margin
                rows.append(row)
        first = rows[0]
        body = first.runs[1:] if self.text else [(placeholder or " ", "muted")]
        rows[0] = Row([*sign, *body], margin=first.margin)
        if shows_cursor:
            row = rows[number := self.cursor_row]
            at = row.margin + self.cursor - self._starts[number]
            span = at, at + max(1, self._step(self.cursor, 1) - self.cursor)
            rows[number] = Row(marked(row.runs, [span], "text reverse"), "", row.margin, row.continues)
        return rows


def _by_key(table: dict[str, str]) -> dict[str, str]:
    return {key: target for target, keys in table.items() for key in keys.split()}


_MOVES = _by_key(
    {
        "left": "left ctrl+b",
        "right": "right",
        "word left": "ctrl+left alt+left alt+b",
        "word right": "ctrl+right alt+right alt+f",
        "line start": "home ctrl+a",
        "line end": "end ctrl+e",
    }
)
_DELETIONS = _by_key(
    {
        "left": "backspace shift+backspace",
        "right": "delete ctrl+d",
        "word left": "ctrl+w alt+backspace ctrl+backspace",
        "word right": "alt+d ctrl+delete alt+delete",
        "line start": "ctrl+u",
        "line end": "ctrl+k",
    }
)
EDITING_KEYS = _MOVES.keys() | _DELETIONS.keys()
