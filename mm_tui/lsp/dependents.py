"""The files that a change to one file may break: those that name what changed, or a name that stands for it."""

import re

from mm_tui.lsp.connection import Refusal
from mm_tui.lsp.inquiry import Inquiry
from mm_tui.lsp.outline import CALLABLE_KINDS, enclosing, outline
from mm_tui.lsp.syntax import module_name, syntax_of
from mm_tui.lsp.uses import references
from mm_tui.values.changes import FileChange
from mm_tui.values.code import Symbol
from mm_tui.workspace.diff import hunks

POPULAR = 12  # files; for a member named in more, it pays to ask which of them really use it
MAX_STAND_INS = 100
_NAME = re.compile(r"[^\W\d]\w*")
_STAR = re.compile(r"^\s*(from \S+ import \*|export \* from|pub use .*\*).*", re.MULTILINE)
_EXPORTING = re.compile(r"^\s*(?:lazy|from|import|export|pub|#\s*define)\b.*|^\s*\w+,?$", re.MULTILINE)
_DECLARED = re.compile(r"^(?:\w+ )*(?:def|class|func|function|fn|type|interface|struct|const|var) (\w+)", re.MULTILINE)
_ALIAS = re.compile(r"\s+as\s+(\w+)")
# What stands ahead of a name on a line that derives a type from it, or merely gives it another name.
_DERIVING = re.compile(r"(?:\w+ )*(?:class|interface|type|struct|trait|using) (\w+)[^{]*|(?:\w+ )*(\w+) = [\w.]*")


async def dependents(inquiry: Inquiry, file: FileChange, *, has_outline: bool) -> set[str]:
    """The servers must see the files as they were before the change."""
    if _stars(file.before) - _stars(file.after):  # any name may be gone
        return set(filter(inquiry.pool.entry_for(file.path).serves, inquiry.shelf.stamps))
    found: set[str] = set()
    # Each importer of a default export picks a name of its own. A module's name may stand in a string.
    if None in (file.before, file.after) or file.moved_to or "export default" in (file.before or ""):
        found.update(await inquiry.files_with(module_name(file.path), like=file.path))
    known = await _outline(inquiry, file.path) if file.before and has_outline else []
    words: set[str] = set()
    symbols: set[Symbol] = set()
    for hunk in hunks(file):
        first = hunk.first_line + 1
        # An insertion belongs to the symbols around both of its neighbours.
        lines = range(first, first + len(hunk.old)) if hunk.old else range(first - 1, first + 1)
        touched = [_touched(known, line) for line in lines]
        symbols.update([*around for around in touched])
        if not all(around and around[0].kind in CALLABLE_KINDS for around in touched):
            words |= _loose_names("\n".join(hunk.old), "\n".join(hunk.new))
    for word in words.difference(syntax_of(file.path).keywords):
        found.update(await inquiry.in_code(word, like=file.path))
    for symbol in (symbol for symbol in symbols if _NAME.fullmatch(symbol.name)):
        found |= await (_users_of_member if symbol.container else _users_by_any_name)(inquiry, symbol)
    return found


def _stars(text: str | None) -> set[str]:
    return {match[0].strip() for match in _STAR.finditer(text or "")}


def _loose_names(old: str, new: str) -> set[str]:
    """Outside a function: the names that are no longer imported or exported, and those that are newly declared."""
    exported = set(_NAME.findall(" ".join(_EXPORTING.findall(old))))
    return exported - set(_NAME.findall(new)) - {"lazy", "from", "import"} | set(_DECLARED.findall(new))


async def _outline(inquiry: Inquiry, path: str) -> list[Symbol]:
    try:
        return await outline(inquiry, path)
    except Refusal as error:
        inquiry.doubt(f"the users of {path}, since {error}")
        return []


def _touched(symbols: list[Symbol], line: int) -> list[Symbol]:
    """The innermost declaration around a line; and its type, where callers may depend on it without naming it."""
    if not (around := enclosing(symbols, line)):
        return []
    inner = around[-1]
    is_implicit = inner.kind == "constructor" or inner.name.startswith("__")
    if inner.container and (is_implicit or inner.kind not in CALLABLE_KINDS or line <= inner.location.line):
        owners = [symbol for symbol in symbols if symbol.full_name == inner.container]
        return owners or [inner] if is_implicit else [inner, *owners]
    return [inner]


async def _users_by_any_name(inquiry: Inquiry, symbol: Symbol) -> set[str]:
    """Follows aliases and derived types, and from a type the functions that take or give it."""
    users: set[str] = set()
    names = [symbol.name]
    for name in names:  # which grows meanwhile
        for path, spans in (await inquiry.in_code(name, like=symbol.location.path)).items():
            users.add(path)
            source = inquiry.source(path)
            for span in spans:
                line, column = source.position(span.start)
                ahead = source.line(line)[:column]
                match = _ALIAS.match(source.content, span.end) or _DERIVING.fullmatch(ahead)
                if not match and symbol.kind not in CALLABLE_KINDS:
                    match = _DECLARED.match(ahead)
                if match and (other := match[match.lastindex or 0]) not in names:
                    names.append(other)
        if len(names) > MAX_STAND_INS:
            inquiry.doubt(f"the files that use {symbol.name} only through other names, which are too many")
            break
    return users


async def _users_of_member(inquiry: Inquiry, symbol: Symbol) -> set[str]:
    path = symbol.location.path
    holders = set(await inquiry.in_code(symbol.name, like=path))
    if len(holders) <= POPULAR:
        return holders
    try:
        found = await references(inquiry, inquiry.source(path).span_at(symbol.location), symbol.name)
    except Refusal:
        return holders
    server = await inquiry.server(path)
    of_other_roots = {p for p in holders if inquiry.pool.root_for(server.entry, p) != server.site.root}
    # Where the name is not shared with other symbols, a holder that the server left out is one that it cannot see.
    seen = {span.path for span in found}
    return holders if len(seen) > len(holders) / 2 else seen | of_other_roots
