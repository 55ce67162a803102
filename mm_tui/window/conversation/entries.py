"""What the conversation shows, other than calls. An entry is plain data that lays itself out when it is in view."""

from collections.abc import Sequence
from functools import cached_property

from mm_tui.values.words import count
from mm_tui.window.toolkit.rows import BLANK, Row, Runs, clean, flowed, paragraphs, truncated
lazy from mm_tui.window.code.markdown import Markdown

_FOLDED_ROWS = 12
MOST_SHOWN = 200_000


class Entry:
    is_brief = False
    """It takes one row, and needs no gap from another that does."""

    def __init__(self) -> None:
        self.is_unfolded = False
        self.room = 24
        """The rows in which a question must fit."""
        self._laid_out: tuple[int, bool, list[Row]] | None = None

    @property
    def text(self) -> str:
        """For searching and copying."""
        raise NotImplementedError

    def lay_out(self, width: int) -> Sequence[Row]:
        raise NotImplementedError

    def changed(self) -> None:
        self._laid_out = None

    def rows(self, width: int, *, gap: bool) -> list[Row]:
        if not self._laid_out or self._laid_out[:2] != (width, gap):
            rows = self.lay_out(width)
            self._laid_out = width, gap, [BLANK, *rows] if gap and rows else list(rows)
        return self._laid_out[2]


def more_row(hidden: str, margin: Runs, fill: str = "") -> Row:
    return Row([*margin, (f"… {hidden}", "muted")], fill)


class Said(Entry):
    """The user's prompt."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text

    @property
    def text(self) -> str:
        return self._text

    def lay_out(self, width: int) -> Sequence[Row]:
        shown = self._text[: MOST_SHOWN if self.is_unfolded else (_FOLDED_ROWS + 1) * width]
        rows = paragraphs(shown, "bold", width, [("› ", "accent bold")], fill="surface")
        if not self.is_unfolded and len(rows) > _FOLDED_ROWS:
            rows = rows[: _FOLDED_ROWS - 2]
        elif shown == self._text:
            return rows
        size = f"{count(self._text.count(chr(10)) + 1, 'line')}, {len(self._text):,} characters in all"
        return [*rows, more_row(size, [("  ", "")], "surface")]


class _Streamed(Entry):
    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def feed(self, text: str) -> None:
        self._pieces.append(text)
        self.changed()


class Answer(_Streamed):
    def __init__(self) -> None:
        super().__init__()
        self._fed = 0

    @cached_property
    def _markdown(self) -> Markdown:
        return Markdown()

    @property
    def markdown(self) -> Markdown:
        for piece in self._pieces[self._fed :]:
            self._markdown.feed(piece)
        self._fed = len(self._pieces)
        return self._markdown

    def lay_out(self, width: int) -> Sequence[Row]:
        return self.markdown.rows(width)


class Thought(_Streamed):
    def __init__(self) -> None:
        super().__init__()
        self.is_live = True

    @property
    def is_brief(self) -> bool:  # type: ignore[override]
        return not self.is_unfolded

    def lay_out(self, width: int) -> Sequence[Row]:
        text = self.text.strip()
        if self.is_unfolded:
            return [Row([("▾ thought", "muted")]), *paragraphs(text[:MOST_SHOWN], "muted italic", width, [("  ", "")])]
        glimpse = " ".join(clean(text[-width:] if self.is_live else text[:width]).split())
        heading = "▸ thinking " if self.is_live else "▸ thought "
        glimpse = glimpse[-max(1, width - len(heading) - 2) :] if self.is_live else glimpse
        return [Row(truncated([(heading, "muted"), (f" {glimpse}", "muted italic")], width))]


class Note(Entry):
    """A word from mm itself."""

    def __init__(self, text: str, level: str = "info") -> None:
        super().__init__()
        self._text, self._level = text, level

    @property
    def text(self) -> str:
        return self._text

    def lay_out(self, width: int) -> Sequence[Row]:
        sign, roles = {"warning": ("! ", "warning"), "error": ("✗ ", "bad")}.get(self._level, ("", "muted"))
        return paragraphs(self._text[:MOST_SHOWN], roles, width, [(sign, roles)])


class Asking(Entry):
    """An entry that can wait for a key."""

    def __init__(self) -> None:
        super().__init__()
        self.choices: Sequence[Runs] = ()
        """The keys that answer it, while it waits."""
        self.is_armed = False

    def choice_rows(self, width: int, margin: Runs) -> list[Row]:
        choices = self.choices if self.is_armed else [[(text, "muted") for text, _ in runs] for runs in self.choices]
        return flowed(choices, width, margin)


class Offer(Asking):
    """A question that is about no call."""

    def __init__(self, title: str, lines: Sequence[str]) -> None:
        super().__init__()
        self._title, self._lines, self.answer = title, lines, ""
        self.holds_turn = False

    @property
    def text(self) -> str:
        return "\n".join([self._title, *self._lines])

    def lay_out(self, width: int) -> Sequence[Row]:
        bar = [("┃ ", "warning" if self.choices else "line")]
        rows = paragraphs(self._title, "bold", width, bar, bar)
        rows += [*paragraphs(line, "", width, [*bar, ("• ", "muted")], [*bar, ("  ", "")]) for line in self._lines]
        if self.choices:
            return rows + self.choice_rows(width, bar)
        return rows + (paragraphs(self.answer, "muted", width, bar, bar) if self.answer else [])
