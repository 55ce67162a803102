"""Keeps a change from mixing encodings. mm writes UTF-8, and does not guess what else a file may be in."""

import codecs
import re
from collections import Counter
from contextlib import suppress

from mm_tui.values.changes import FileChange
from mm_tui.values.errors import ToolError
from mm_tui.values.words import encodable

_BEYOND_ASCII = re.compile("[^\0-\x7f\ud800-\udfff]")
# As Python, Ruby, Emacs and XML declare it.
_DECLARATION = re.compile(r"""(?:.*\n)??(?:[ \t]*#.*?coding[:=][ \t]*|<\?xml[^>\n]*encoding=["'])([-\w.]+)""")


def refuse_mixed_encodings(file: FileChange) -> None:
    before, after = file.before or "", file.after or ""
    if after.isascii():
        return
    if encodable(after) != after:
        cause = "is not UTF-8"
    elif declared := _other_encoding(after):
        cause = f"declares the encoding {declared}"
    else:
        return
    if added := Counter(_BEYOND_ASCII.findall(after)) - Counter(_BEYOND_ASCII.findall(before)):
        raise ToolError(
            f"{file.path} {cause}, so {next(iter(added))!r} cannot be added and nothing was changed; "
            "write it as an escape, or convert the file to UTF-8 first"
        )


def _other_encoding(text: str) -> str | None:
    if declaration := _DECLARATION.match(text[:1000]):
        with suppress(LookupError):
            return None if codecs.lookup(declaration[1]).name.startswith("utf-8") else declaration[1]
    return None
