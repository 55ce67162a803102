"""Markdown as rows. While it streams, only the last block is parsed again, and the result is as if it came whole."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from mm_tui.window.code.highlighting import Code
from mm_tui.window.toolkit.rows import (
    BLANK,
    Row,
    Run,
    Runs,
    clean,
    cropped,
    marked,
    padded,
    plain,
    rule,
    width_of,
    wrapped,
)

PLACE = re.compile(
    r"(?<![\w./-])((?:[\w.-]{0,200}/){0,30}[\w-][\w.-]{0,200}\.[A-Za-z]\w{0,9}):(\d{1,7})(?::(\d{1,5}))?"
)
_LONGEST_PARSED = 20_000
_SPANS = frozendict(strong="bold", em="italic", s="strike", link="accent underline")


@cache
def _parser(*, inline: bool) -> MarkdownIt:
    # A link's definition may come after its use, which a stream cannot wait for.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
    return parser if inline else parser.disable("inline")


class Markdown:
    def __init__(self, text: str = "") -> None:
        self._pieces = [text]
        self._closed: list[SyntaxTreeNode] = []
        self._open_text = ""
        self._open: list[SyntaxTreeNode] = []
        self._width = 0
        self._closed_rows: list[Row] = []
        self._laid_out = 0
        self._rows: list[Row] = []

    def feed(self, text: str) -> None:
        self._pieces.append(text)

    def rows(self, width: int) -> Sequence[Row]:
        if self._pieces or width != self._width:
            self._parse()
            if width != self._width:
                self._width, self._closed_rows, self._laid_out = width, [], 0
            for block in self._closed[self._laid_out :]:
                self._closed_rows += [BLANK, *_block(block, width)]
            self._laid_out = len(self._closed)
            self._rows = (self._closed_rows + [row for block in self._open for row in (BLANK, *_block(block, width))])[
                1:
            ]
        return self._rows

    def code_blocks(self) -> list[str]:
        self._parse()
        nodes = (*block.walk() for block in (*self._closed, *self._open))
        return [node.content.rstrip("\n") for node in nodes if node.type in ("fence", "code_block")]

    def _parse(self) -> None:
        if not self._pieces:
            return
        text = self._open_text + "\t".join(map(clean, "".join(self._pieces).split("\t")))
        self._pieces = []
        blocks, lines = SyntaxTreeNode(_parser(inline=False).parse(text)).children, text.split("\n")
        # A block closes those before it once it cannot turn into their continuation: a table needs two lines for that.
        for index in reversed(range(1, len(blocks))):
            start = (blocks[index].map or (0, 0))[0]
            if start + (2 if lines[start - 1].strip() else 1) < len(lines):
                self._closed += blocks[:index]
                blocks, text = blocks[index:], "\n".join(lines[start:])
                break
        self._open, self._open_text = blocks, text


def _block(node: SyntaxTreeNode, width: int) -> Sequence[Row]:
    match node.type:
        case "paragraph":
            return _text(node.children[0].content, "", width)
        case "heading":
            return _text(node.children[0].content, "bold accent" if node.tag in ("h1", "h2") else "bold", width)
        case "fence" | "code_block":
            code = Code(node.content.removesuffix("\n"), "".join(node.info.lower().split()[:1]))
            return [*_code_line(tuple(code.runs(line)), width) for line in range(len(code.line_starts))]
        case "blockquote":
            return _indented(_children(node, width - 2), [("▏ ", "line")], [("▏ ", "line")], is_text=False)
        case "bullet_list" | "ordered_list":
            return list(_list(node, width))
        case "table":
            return _table(node, width)
    return [rule(width)]


def _children(node: SyntaxTreeNode, width: int) -> list[Row]:
    rows: list[Row] = []
    for previous, child in zip([None, *node.children], node.children, strict=False):
        is_tight = previous is None or previous.hidden or child.hidden
        rows += [*([] if is_tight else [BLANK]), *_block(child, max(4, width))]
    return rows or [BLANK]


def _indented(rows: Sequence[Row], first: Runs, rest: Runs, *, is_text: bool) -> list[Row]:
    """With `is_text` the margin is copied along, as the bullets of a list should be."""
    return [_with_margin(row, tuple(rest if number else first), is_text) for number, row in enumerate(rows)]


@lru_cache(maxsize=2048)
def _with_margin(row: Row, margin: tuple[Run, ...], is_text: bool) -> Row:
    hidden = 0 if is_text and not (row.continues or row.fill) else len(plain(margin))
    own = [(text, f"{roles} background") for text, roles in margin] if row.fill else margin
    return Row([*own, *row.runs], row.fill, row.margin + hidden, row.continues)


def _list(node: SyntaxTreeNode, width: int) -> Iterator[Row]:
    start = int(node.attrs.get("start", 1))
    digits = len(str(start + len(node.children) - 1))
    for number, item in enumerate(node.children, start):
        sign = f"{number:>{digits}}. " if node.type == "ordered_list" else "• "
        if number > start and any(child.type == "paragraph" and not child.hidden for child in item.children):
            yield BLANK
        yield from _indented(
            _children(item, width - len(sign)), [(sign, "muted")], [(" " * len(sign), "")], is_text=True
        )


@lru_cache(maxsize=2048)
def _code_line(runs: tuple[Run, ...], width: int) -> list[Row]:
    return wrapped(runs, width, [(" ", "")], is_code=True, fill="surface")


@lru_cache(maxsize=1024)
def _text(source: str, roles: str, width: int) -> list[Row]:
    return [*wrapped(line, width) for line in _inline(source, roles)]


@lru_cache(maxsize=1024)
def _inline(source: str, roles: str) -> list[Runs]:
    """A line break stays one, as it does in a chat."""
    source = source.replace("\t", " ")
    if len(source) > _LONGEST_PARSED:
        return [[(line, roles)] for line in source.split("\n")]
    lines: list[list[Run]] = [[]]
    around, address = [roles], ""
    for token in _parser(inline=True).parseInline(source)[0].children or ():
        kind, _, edge = token.type.rpartition("_")
        if edge == "open":
            around.append(_SPANS.get(kind, ""))
            address = str(token.attrs.get("href", address))
        elif edge == "close":
            around.pop()
            if kind == "link" and address and not plain(lines[-1]).endswith(address):
                lines[-1].append((f" ({clean(address)})", "muted"))
        elif token.type in ("softbreak", "hardbreak"):
            lines.append([])
        else:  # an entity such as &#27; has been decoded by now
            text = f"[image: {token.content}]" if token.type == "image" else token.content
            lines[-1].append(
                (clean(text).replace("\n", " "), " ".join(around) + " type" * (token.type == "code_inline"))
            )
    return [marked(line, (place.span() for place in PLACE.finditer(plain(line))), "accent underline") for line in lines]


def _table(node: SyntaxTreeNode, width: int) -> list[Row]:
    lines = [line.children for part in node.children for line in part.children]
    table = [
        [_inline(cell.children[0].content, "" if n else "bold")[0] for cell in line] for n, line in enumerate(lines)
    ]
    widths = [max(2, *map(width_of, column)) for column in zip(*table, strict=True)]
    room = width - 3 * (len(widths) - 1)
    if room < 4 * len(widths):  # too narrow for columns
        cells = (
            [*name, (": ", "muted"), *cell] for line in table[1:] for name, cell in zip(table[0], line, strict=True)
        )
        return [*wrapped(runs, width) for runs in cells]
    widest = max(limit for limit in range(2, room + 1) if sum(min(own, limit) for own in widths) <= room)
    widths = [min(own, widest) for own in widths]
    aligns = [str(cell.attrs.get("style", "")) for cell in lines[0]]
    rows = []
    for number, line in enumerate(table):
        columns = [wrapped(cell, own) for cell, own in zip(line, widths, strict=True)]
        for y in range(max(map(len, columns))):
            runs: list[Run] = []
            for column, own, align in zip(columns, widths, aligns, strict=True):
                runs += [(" │ ", "line"), *_aligned(cropped(column[y], own) if y < len(column) else [], own, align)]
            rows.append(Row(runs[1:]))
        if number == 0:
            rows.append(Row([("─┼─".join("─" * own for own in widths), "line")]))
    return rows


def _aligned(runs: Runs, width: int, align: str) -> list[Run]:
    spare = max(0, width - width_of(runs))
    return padded([(" " * (spare if "right" in align else spare // 2 if "center" in align else 0), ""), *runs], width)
