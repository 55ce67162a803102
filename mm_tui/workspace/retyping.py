"""Fits text that a model typed to the file. A model sees no carriage return, and no byte that is not UTF-8."""

import re

from mm_tui.values.errors import ToolError
from mm_tui.values.words import encodable
from mm_tui.workspace.diff import differences
from mm_tui.workspace.text import LINE_END, split_lines, usual_ending

_UNSEEN = re.compile("[\ud800-\udfff\ufffd]")


def retyped(old: str, new: str, ending_of_file: str) -> str:
    """`new`, to stand in place of `old`. Lines that it repeats keep their bytes; the others get the file's ending."""
    usual = usual_ending(old) or ending_of_file or usual_ending(new)
    old_lines, new_lines = split_lines(old), split_lines(encodable(new))
    pieces, done = [], 0
    for a, b, c, d in differences(list(map(_as_seen, old_lines)), list(map(_as_seen, new_lines))):
        endings = [usual_ending(line) for line in old_lines[a:b]] if b - a == d - c else [""] * (d - c)
        lines = (LINE_END.sub(own or usual, line) for own, line in zip(endings, new_lines[c:d], strict=True))
        pieces += [*old_lines[done:a], _with_bytes_of("".join(old_lines[a:b]), "".join(lines), old)]
        done = b
    return "".join(pieces + old_lines[done:])


def _as_seen(line: str) -> str:
    return encodable(LINE_END.sub("\n", line))


def _with_bytes_of(replaced: str, typed: str, old: str) -> str:
    """Each stand-in that was typed becomes the byte that it stood for."""
    if "\ufffd" not in typed or encodable(old) == old:
        return typed
    unseen = _UNSEEN.findall(replaced)
    if len(unseen) != typed.count("\ufffd"):
        raise ToolError("this would lose bytes that are not UTF-8; use edit_file on the text around them")
    return re.sub("\ufffd", lambda _: unseen.pop(0), typed)
