"""Edits of code that leave it well formed."""

from collections.abc import Sequence
from itertools import accumulate

from mm_tui.syntax.attachments import attachments
from mm_tui.syntax.tree import Range, Tree, parse_as
from mm_tui.values.changes import Edit, edited

_SPACE = " \t\r\ufeff"


def parenthesized(tree: Tree, edits: Sequence[Edit]) -> list[Edit]:
    """The edits, which are in order and put expressions in, with parentheses wherever one would not stay whole."""

    def are_whole(some: Sequence[Edit]) -> list[bool]:
        after = parse_as(tree.language, edited(tree.text, some))
        growths = accumulate((len(edit.text) - (edit.end - edit.start) for edit in some), initial=0)
        starts = (edit.start + growth for edit, growth in zip(some, growths, strict=False))
        nodes = (after.node_at(start, start + len(edit.text)) for edit, start in zip(some, starts, strict=True))
        return [bool(node and not node.has_error and not (node.parent and node.parent.is_error)) for node in nodes]

    if all(whole := are_whole(edits)):
        return list(edits)
    wrapped = [e if fits else Edit(e.start, e.end, f"({e.text})") for e, fits in zip(edits, whole, strict=True)]
    return [new if helps else old for old, new, helps in zip(edits, wrapped, are_whole(wrapped), strict=True)]


def indentation_at(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset].removeprefix("\ufeff")
    return line[: len(line) - len(line.lstrip())]


def with_attachments(tree: Tree, whole: Range) -> Range:
    """A definition with the comments and decorators above it, and the semicolon and comment that end its line."""
    text, (start, end) = tree.text, whole
    start = attachments(tree, start).comments
    while text.startswith("#!", start):
        start = text.index("\n", start) + 1
    end = len(text[:end].rstrip())
    if text.startswith(";", following := _skip_space(text, end)):
        end = following + 1
    comment = tree.enclosing(following := _skip_space(text, end), tree.language.comments)
    if comment and comment.start_byte == following:
        end = len(text[: comment.end_byte].rstrip())
    return start, end


def without_statement(tree: Tree, start: int, end: int) -> str:
    """The text less that statement, with its lines if it has them to itself. As much space is left as it had."""
    text = tree.text
    block = next(
        (node for node in tree.around(end - 1)[::-1] if node.type == "block" and node.start_byte >= start), None
    )
    is_whole_body = block and block.end_byte <= end and block.parent and block.parent.start_byte < start
    if is_whole_body and tree.language.empty_statement:
        return text[:start] + tree.language.empty_statement + text[end:]
    first, last = text.rfind("\n", 0, start) + 1, _skip_space(text, end)
    if text[first:start].strip(_SPACE) or text[last : last + 1] not in ("\n", ""):
        return text[:start] + text[_skip_space(text, last + 1) if text.startswith(";", last) else last :]
    bom = "\ufeff" if first == 0 and text.startswith("\ufeff") else ""
    above, below = text[:first].splitlines(keepends=True), text[last + 1 :].splitlines(keepends=True)
    blank_above, blank_below = _blank_lines(above[::-1]), _blank_lines(below)
    above, below = above[: len(above) - len(blank_above)], below[len(blank_below) :]
    if not above or above[-1].rstrip().endswith(("{", "(", ":")):
        gap = blank_above if below else []
    elif not below or below[0].lstrip().startswith(("}", ")")):
        gap = blank_below
    else:
        gap = max(blank_above, blank_below, key=len)
    return bom + "".join([*above, *gap, *below])


def without_item(tree: Tree, start: int, end: int) -> str:
    """The text less one of several items that commas separate."""
    text = tree.text
    if text.startswith(",", following := _skip_space(text, end)):
        if not text[text.rfind("\n", 0, start) + 1 : start].strip():
            return without_statement(tree, *with_attachments(tree, (start, following + 1)))
        if text[_skip_space(text, following + 1)] != "\n":
            return text[:start] + text[_skip_space(text, following + 1) :]
    ahead = text[:start].rstrip(_SPACE + "\n\\")
    return ahead[:-1] + text[end:] if ahead.endswith(",") else text[:start] + text[end:].removeprefix(",")


def _skip_space(text: str, offset: int) -> int:
    while offset < len(text) and text[offset] in _SPACE:
        offset += 1
    return offset


def _blank_lines(lines: list[str]) -> list[str]:
    return lines[: next((number for number, line in enumerate(lines) if line.strip()), len(lines))]
