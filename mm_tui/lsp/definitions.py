"""The lines that a definition takes up, for reading and replacing it by name."""

import re
from collections.abc import Mapping

from mm_tui.lsp.inquiry import Inquiry, inquire
from mm_tui.lsp.locating import locate, only_one
from mm_tui.lsp.outline import outline
from mm_tui.lsp.pool import Pool
from mm_tui.lsp.source import Source
from mm_tui.values.errors import ToolError

_INDENTED = re.compile(r"^([ \t]*)\S", re.MULTILINE)


async def lines_of(
    pool: Pool, name: str, path: str, texts: Mapping[str, str], *, to_replace: bool = False
) -> tuple[str, int, int]:
    """The file, the first line and the last. `texts` stand in for files on disk."""

    async def find(inquiry: Inquiry) -> tuple[str, int, int]:
        inquiry.lay(texts)
        target = only_one(
            inquiry, await locate(inquiry, name, path or None), "write it as Class.name, or give its path"
        )
        where = target.anchor.path
        if not target.symbol or (path and where != path):
            raise ToolError(f"{name} is not a definition in {path or 'the project'}; use lsp definition to find it")
        symbols = await outline(inquiry, where)
        forms = [symbol for symbol in symbols if symbol.full_name == target.symbol.full_name and not symbol.local]
        forms = forms or [target.symbol]
        first = min(symbol.first_line for symbol in forms)
        last = _closed(inquiry.source(where), first, max(symbol.last_line for symbol in forms))
        if first == last and _goes_on(inquiry.source(where), first):
            raise ToolError(f"the server does not say where {name} ends; it begins at {where}:{first}")
        inside = f"{target.symbol.full_name}."
        others = [s for s in symbols if first <= s.location.line <= last and s not in forms and not s.local]
        if to_replace and (shared := [s for s in others if not s.full_name.startswith(inside)]):
            raise ToolError(f"{name} shares its lines with {shared[0].full_name}; use old_text instead")
        return where, first, last

    return await inquire(pool, find, exclusive=bool(texts))


def _goes_on(source: Source, line: int) -> bool:
    """Whether the code after a line is indented further."""
    if line >= len(source.line_starts) or not (following := _INDENTED.search(source.content, source.line_starts[line])):
        return False
    own = source.line(line - 1)
    return len(following[1]) > len(own) - len(own.lstrip()) and source.is_code(following.end(1))


def _closed(source: Source, first: int, last: int) -> int:
    """Some servers give a variable's first line alone; go on until its brackets and strings are closed."""
    depth = 0
    for line in range(first - 1, len(source.line_starts)):
        start = source.line_starts[line]
        for bracket in re.finditer(r"[][(){}]", source.line(line)):
            depth += source.is_code(start + bracket.start()) * (1 if bracket[0] in "([{" else -1)
        if line + 1 >= last and depth <= 0 and source.is_code(start + len(source.line(line))):
            return line + 1
    return last
