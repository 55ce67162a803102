"""The symbols that a file declares, in one form for every server."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from weakref import WeakKeyDictionary

lazy from lsprotocol import types

from mm_tui.lsp.client.protocol import Unreadable, items_of, lookup, read, read_each
from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.values.code import Symbol

_KIND_NAMES = frozendict(EnumMember="member", TypeParameter="type", Null="symbol")
CALLABLE_KINDS = ("function", "method", "constructor")
_DATA_KINDS = ("variable", "constant", "property", "field")
_IMPL = re.compile(r"impl\b(?:<.*?>)?\s*(?:.* for )?[&\s]*(?:mut |dyn )?(?:\w+::)*(\w+)")
_outlines: WeakKeyDictionary[Source, list[Symbol]] = WeakKeyDictionary()


def name_parts(spelling: str) -> list[str]:
    """`(*Circle).Area`, `Circle::area` and `Circle.area(int)` all name a member of Circle."""
    spelling = re.sub(r"^\(\*?(.*?)\)\.", r"\1.", spelling.strip())
    spelling = re.sub(r"<.*?>+|\[.*?\]", "", spelling.partition("(")[0])
    return [part.strip() for part in re.split(r"\.|::", spelling) if part.strip()]


async def outline(analysis: Analysis, path: str) -> list[Symbol]:
    """In the order of the file, each symbol followed by those inside it."""
    source = analysis.source(path)
    if source not in _outlines:
        reply = await analysis.ask(path, types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.DocumentSymbolParams)
        unread: list[Unreadable] = []
        if any(lookup(item, "location") for item in items_of(reply)):
            items = _nested(source, read_each(partial(read, types.SymbolInformation), reply, unread.append))
        else:
            items = _read_tree(reply, unread)
        symbols = list(_flattened(source, items, None, ""))
        if unread:
            analysis.doubts.add(unread[0])
        if unread or not symbols:  # a server also has no symbols for a file that it has not loaded
            return symbols
        _outlines[source] = symbols
    return _outlines[source]


def enclosing(symbols: list[Symbol], line: int) -> list[Symbol]:
    """The declarations around a line, the outermost first."""
    return [symbol for symbol in symbols if symbol.first_line <= line <= symbol.last_line and not symbol.local]


def kind_name(kind: types.SymbolKind) -> str:
    return _KIND_NAMES.get(kind.name, kind.name.lower())


def _read_tree(raw: object, unread: list[Unreadable]) -> list[types.DocumentSymbol]:
    def read_item(item: object) -> types.DocumentSymbol:
        symbol = read(types.DocumentSymbol, item | {"children": None} if isinstance(item, dict) else item)
        symbol.children = _read_tree(lookup(item, "children"), unread)
        return symbol

    return read_each(read_item, raw, unread.append)


def _nested(source: Source, items: list[types.SymbolInformation]) -> list[types.DocumentSymbol]:
    """Older servers give a flat list, whose ranges may span each declaration or only its name."""
    top: list[types.DocumentSymbol] = []
    around: list[tuple[Span, list[types.DocumentSymbol]]] = []
    members: dict[str, list[types.DocumentSymbol]] = {}  # by the name of their container
    spans = [(source.span_of(item.location.range), item) for item in items]
    for span, item in sorted(spans, key=lambda pair: (pair[0].start, -pair[0].end)):
        while around and (around[-1][0] == span or not around[-1][0].holds(span)):
            around.pop()
        siblings = around[-1][1] if around else members.get("".join(name_parts(item.container_name or "")[-1:]), top)
        children = members[item.name] = []
        whole = item.location.range
        siblings.append(types.DocumentSymbol(item.name, item.kind, whole, whole, children=children))
        around.append((span, children))
    return top


def _flattened(
    source: Source, items: Sequence[types.DocumentSymbol], parent: Symbol | None, container: str
) -> Iterator[Symbol]:
    symbols = [(_symbol(source, item, parent, container), item.children or ()) for item in items]
    for symbol, children in sorted(symbols, key=lambda pair: pair[0].location):
        yield symbol
        implemented = _IMPL.match(symbol.name)
        inner = ".".join(filter(None, (symbol.container, implemented[1] if implemented else symbol.name)))
        yield from _flattened(source, children, symbol, inner)


def _symbol(source: Source, item: types.DocumentSymbol, parent: Symbol | None, container: str) -> Symbol:
    whole, named = source.span_of(item.range), source.span_of(item.selection_range)
    *outer, name = name_parts(item.name) or [item.name]
    if _IMPL.match(item.name) or " " in name or item.name.endswith(") callback"):  # as TypeScript names one
        outer, name = [], item.name
    elif name and source.spelling(named) != name:  # it may begin at a comment or an annotation
        places = source.in_code(name)
        named = next((place for within in (named, whole) for place in places if within.holds(place)), named)
    kind = kind_name(item.kind)
    local = parent is not None and (
        parent.local
        or parent.kind in CALLABLE_KINDS
        or (parent.kind in _DATA_KINDS and kind in ("variable", "constant"))
    )
    return Symbol(
        name,
        kind,
        source.location(named),
        source.position(min(whole.start, named.start))[0] + 1,
        source.position(max(whole.end - 1, named.start))[0] + 1,
        ".".join(filter(None, (container, *outer))),
        parent.depth + 1 if parent else 0,
        local,
    )
