"""Text as the window lays it out: runs of characters with roles, in rows of a known width. Never markup."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from mm_tui.values.words import printable

type Run = tuple[str, str]
"""Characters, and their roles in the theme."""
type Runs = Sequence[Run]


class Row:
    """One line of the screen. Rows compare by identity: one that was kept is not drawn again."""

    __slots__ = ("continues", "fill", "margin", "runs")

    def __init__(self, runs: Runs = (), fill: str = "", margin: int = 0, continues: bool = False) -> None:
        self.runs = runs
        self.fill = fill
        """Roles for the whole width."""
        self.margin = margin
        """How many characters at the start are decoration, and are not copied."""
        self.continues = continues
        """It was wrapped from the row above."""

    @property
    def text(self) -> str:
        return plain(self.runs)


BLANK = Row()


def clean(text: str) -> str:
    """Outside text made safe to draw."""
    return printable(text.replace("\r", "")).replace("\t", "    ")


def plain(runs: Runs) -> str:
    return "".join([text for text, _ in runs])


def cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def width_of(runs: Runs) -> int:
    return cells(plain(runs))


def reach(text: str, start: int, width: int) -> int:
    """The index up to which the text from `start` fits in so many cells."""
    width = max(0, width)
    piece = text[start : start + 4 * width + 4]  # marks and joiners take no cell
    if piece[: width + 1].isascii():
        return start + min(len(piece), width)
    if cell_len(piece) <= width:
        return start + len(piece)
    return start + bisect_right(range(len(piece)), width, key=lambda length: cell_len(piece[:length])) - 1


def cut(runs: Runs, ends: Iterable[int]) -> Iterator[list[Run]]:
    """The runs in pieces, which end at these indices; then the rest."""
    waiting, position, skipped = list(runs)[::-1], 0, 0
    for end in ends:
        piece = []
        while waiting and position < end:
            text, roles = waiting[-1]
            part = text[skipped : skipped + end - position]
            piece.append((part, roles))
            position, skipped = position + len(part), skipped + len(part)
            if skipped == len(text):
                waiting.pop()
                skipped = 0
        yield piece
    yield [(text[skipped if n == 0 else 0 :], roles) for n, (text, roles) in enumerate(reversed(waiting))]


def marked(runs: Runs, ranges: Iterable[tuple[int, int]], roles: str) -> list[Run]:
    """The runs with more roles on some ranges, which are in order."""
    pieces = cut(runs, [*bounds for bounds in ranges])
    return [(text, f"{own} {roles}" if n % 2 else own) for n, piece in enumerate(pieces) for text, own in piece]


def truncated(runs: Runs, width: int) -> Runs:
    text = plain(runs)
    if reach(text, 0, width) == len(text):
        return runs
    return [*next(cut(runs, [reach(text, 0, width - 1)])), ("…"[: max(0, width)], "muted")]


def cropped(row: Row, width: int) -> Runs:
    """A wrapped row without the space at which it was wrapped, which may hang over."""
    return next(cut(row.runs, [reach(row.text, 0, width)]))


def tail(path: str, width: int) -> str:
    """A path cut at its start, since its end says more."""
    return path if cells(path) <= width else "…" + path[::-1][: reach(path[::-1], 0, width - 1)][::-1]


def padded(runs: Runs, width: int, roles: str = "") -> list[Run]:
    runs = truncated(runs, width)
    return [*runs, (" " * (width - width_of(runs)), roles)]


def spread(left: Runs, right: Runs, width: int) -> list[Run]:
    """`right` at the right edge. It may take up to two thirds; `left` gives way."""
    right = truncated(right, max(width * 2 // 3, width - width_of(left) - 2))
    return [*padded(left, width - width_of(right) - bool(right)), (" " * bool(right), ""), *right]


def wrapped(
    runs: Runs, width: int, first: Runs = (), rest: Runs | None = None, *, is_code: bool = False, fill: str = ""
) -> list[Row]:
    """One line of text as rows. `first` and `rest` are the margins of the first row and of the others."""
    text = plain(runs)
    rest = [(" " * width_of(first), "")] if rest is None else rest
    if is_code:  # what is wrapped hangs under its own line's indentation
        rest = [*rest, (" " * min(len(text) - len(text.lstrip(" ")) + 2, width // 4), "")]
    room, later_room = (max(2, width - width_of(margin)) for margin in (first, rest))
    ends, start = [], 0
    while (end := max(start + 1, reach(text, start, room))) < len(text):
        if (space := text.rfind(" ", start + (room // 2 if is_code else 1), end + 1)) > 0:
            end = space + 1
        if end == len(text):
            break
        ends.append(start := end)
        room = later_room
    margins = len(plain(first)), len(plain(rest))
    pieces = enumerate(cut(runs, ends))
    return [Row([*(rest if n else first), *piece], fill, margins[n > 0], n > 0) for n, piece in pieces]


def paragraphs(
    text: str, roles: str, width: int, first: Runs = (), rest: Runs | None = None, fill: str = ""
) -> list[Row]:
    """Outside text of several lines."""
    rest = [(" " * width_of(first), "")] if rest is None else rest
    lines = enumerate(clean(text).split("\n"))
    return [*wrapped([(line, roles)], width, rest if n else first, rest, fill=fill) for n, line in lines]


def flowed(items: Iterable[Runs], width: int, margin: Runs = (), fill: str = "") -> list[Row]:
    """Short items side by side, none of them split between rows."""
    lines: list[list[Run]] = []
    for item in items:
        if lines and width_of(lines[-1]) + 3 + width_of(item) <= width:
            lines[-1] += [("   ", ""), *item]
        else:
            lines.append([*margin, *item])
    return [Row(truncated(line, width), fill, len(plain(margin))) for line in lines]


def rule(width: int, label: Runs = (), roles: str = "line") -> Row:
    label = truncated([("─ ", roles), *label, (" ", "")], width) if label else ()
    return Row([*label, ("─" * (width - width_of(label)), roles)])
