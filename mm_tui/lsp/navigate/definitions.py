"""The text that a definition takes up, for reading and replacing it by name."""

from dataclasses import dataclass

from mm_tui.lsp.client.pool import Pool
from mm_tui.lsp.client.source import Source
from mm_tui.lsp.navigate.analysis import Analysis, analyze
from mm_tui.lsp.navigate.locating import locate, only_one
from mm_tui.lsp.navigate.outline import outline
from mm_tui.syntax.attachments import attachments
from mm_tui.syntax.tree import Range, parse
from mm_tui.values.code import Symbol
from mm_tui.values.errors import ToolError
from mm_tui.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Definition:
    name: str
    source: Source
    first_line: int
    last_line: int
    has_several_forms: bool
    """As overloads have, or a property with its setter."""


async def find_definition(
    pool: Pool, snapshot: Snapshot, name: str, path: str, *, to_replace: bool = False
) -> Definition:
    async def find(analysis: Analysis) -> Definition:
        targets = await locate(analysis, name, path or None)
        target = only_one(analysis, targets, "write it as Class.name, or give its path")
        source = analysis.source(target.anchor.path)
        if not target.symbol or (path and source.path != path):
            raise ToolError(f"{name} is not a definition in {path or 'the project'}; use lsp definition to find it")
        symbols = await outline(analysis, source.path)
        forms = [symbol for symbol in symbols if symbol.full_name == target.symbol.full_name and not symbol.local]
        forms = forms or [target.symbol]
        first, last = min(form.first_line for form in forms), max(_last_line(source, form) for form in forms)
        inside = f"{target.symbol.full_name}."
        others = [s for s in symbols if first <= s.location.line <= last and s not in forms and not s.local]
        if to_replace and (shared := [s for s in others if not s.full_name.startswith(inside)]):
            raise ToolError(f"{name} shares its lines with {shared[0].full_name}; use old_text instead")
        return Definition(name, source, first, last, len(forms) > 1)

    return await analyze(pool, snapshot, find)


def replacement(definition: Definition, new_text: str) -> tuple[Range, str]:
    """What to replace, and with what. Its comments and its decorators stay, unless the new text has its own."""
    source, new_text = definition.source, new_text.rstrip("\r\n")
    line = source.line(definition.first_line - 1)
    indent = line[: len(line) - len(line.lstrip())]
    old = attachments(source.tree, source.offset(definition.first_line - 1, len(indent)))
    end = source.offset(definition.last_line - 1, len(source.line(definition.last_line - 1)))
    is_indented = new_text[:1] in (" ", "\t")  # otherwise the indentation stays
    start = (
        old.comments - len(indent) if is_indented and source.content.endswith(indent, 0, old.comments) else old.comments
    )
    edited = source.content[:start] + new_text + source.content[end:]
    new = attachments(parse(source.path, edited), start + len(new_text) - len(new_text.lstrip()))
    decorators = edited[new.decorators : new.definition] or source.content[old.decorators : old.definition]
    if definition.has_several_forms and decorators and new.decorators == new.definition:
        raise ToolError(f"{definition.name} has several decorated forms; give all of them, or use old_text")
    comments = edited[max(start, new.comments) : new.decorators] or source.content[old.comments : old.decorators]
    ahead, rest = edited[start : max(start, new.comments)], edited[new.definition : start + len(new_text)]
    return (start, end), ahead + comments + decorators + rest


def _last_line(source: Source, symbol: Symbol) -> int:
    """Some servers give only a variable's first line, or only the name."""
    place = source.span_at(symbol.location)[1:]
    ends = [source.position(it.whole[1] - 1)[0] + 1 for it in source.declarations if it.place == place]
    if not ends and symbol.first_line == symbol.last_line and _is_indented_after(source, symbol.last_line):
        raise ToolError(f"the server does not say where {symbol.full_name} ends; it begins at {symbol.location}")
    return max([symbol.last_line, *ends])


def _is_indented_after(source: Source, line: int) -> bool:
    lines = (source.line(number) for number in range(line - 1, len(source.line_starts)))
    indents = (len(text) - len(text.lstrip()) for text in lines if text.strip())
    return next(indents, 0) < next(indents, 0)
