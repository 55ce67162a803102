"""The symbols that a file declares, in one form for every server."""

import re
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from mm_tui.lsp.capabilities import lookup
from mm_tui.lsp.connection import Json
from mm_tui.lsp.inquiry import Inquiry
from mm_tui.lsp.source import Source, Span
from mm_tui.values.code import Symbol
from mm_tui.values.errors import ServerError

KINDS = dict(
    enumerate(
        """file module namespace package class method property field constructor enum interface function variable
        constant string number boolean array object key null member struct event operator type""".split(),
        start=1,
    )
)
CALLABLE_KINDS = ("function", "method", "constructor")
_DATA_KINDS = ("variable", "constant", "property", "field")
_IMPL = re.compile(r"impl\b(?:<.*?>)?\s*(?:.* for )?[&\s]*(?:mut |dyn )?(?:\w+::)*(\w+)")
_outlines: WeakKeyDictionary[Source, list[Symbol]] = WeakKeyDictionary()


def name_parts(spelling: str) -> list[str]:
    """`(*Circle).Area`, `Circle::area` and `Circle.area(int)` all name a member of Circle."""
    spelling = re.sub(r"^\(\*?(.*?)\)\.", r"\1.", spelling.strip())
    spelling = re.sub(r"<.*?>+|\[.*?\]", "", spelling.partition("(")[0])
    return [part.strip() for part in re.split(r"\.|::", spelling) if part.strip()]


async def outline(inquiry: Inquiry, path: str) -> list[Symbol]:
    """In the order of the file, each symbol followed by those inside it."""
    source = inquiry.source(path)
    if source not in _outlines:
        items = await inquiry.ask(path, "textDocument/documentSymbol")
        unread: list[ServerError] = []
        symbols = list(_flattened(source, _nested(source, items or []), None, "", unread))
        if unread:
            inquiry.doubt(unread[0])
        if unread or not symbols:  # a server also has no symbols for a file that it has not loaded
            return symbols
        _outlines[source] = symbols
    return _outlines[source]


def enclosing(symbols: list[Symbol], line: int) -> list[Symbol]:
    """The declarations around a line, the outermost first."""
    return [symbol for symbol in symbols if symbol.first_line <= line <= symbol.last_line and not symbol.local]


def _nested(source: Source, items: list[Json]) -> list[Json]:
    """Older servers give a flat list, whose ranges may span each declaration or only its name."""
    if not any("location" in item for item in items):
        return items
    top: list[Json] = []
    around: list[tuple[Span, Json]] = []
    latest: dict[str, Json] = {}  # by name
    spans = [(source.span_of(lookup(item, "location.range")), item) for item in items]
    for span, item in sorted(spans, key=lambda pair: (pair[0].start, -pair[0].end)):
        while around and (around[-1][0] == span or not around[-1][0].holds(span)):
            around.pop()
        parent = around[-1][1] if around else latest.get("".join(name_parts(item.get("containerName") or "")[-1:]))
        node = latest[item["name"]] = item | {"range": item["location"]["range"], "children": []}
        (parent["children"] if parent else top).append(node)
        around.append((span, node))
    return top


def _flattened(
    source: Source, items: list[Json], parent: Symbol | None, container: str, unread: list[ServerError]
) -> Iterator[Symbol]:
    read = []
    for item in items:
        try:
            read.append((_symbol(source, item, parent, container), item.get("children") or []))
        except ServerError as error:
            unread.append(error)
    for symbol, children in sorted(read, key=lambda pair: pair[0].location):
        yield symbol
        implemented = _IMPL.match(symbol.name)
        inner = ".".join(filter(None, (symbol.container, implemented[1] if implemented else symbol.name)))
        yield from _flattened(source, children, symbol, inner, unread)


def _symbol(source: Source, item: Json, parent: Symbol | None, container: str) -> Symbol:
    whole = source.span_of(item.get("range"))
    named = source.span_of(item.get("selectionRange") or item["range"])
    *outer, name = name_parts(item["name"]) or [item["name"]]
    if _IMPL.match(item["name"]) or " " in name or item["name"].endswith(") callback"):  # as TypeScript names one
        outer, name = [], item["name"]
    elif source.spelling(named) != name:  # it may begin at a comment or an annotation
        places = source.in_code(name)
        named = next((place for within in (named, whole) for place in places if within.holds(place)), named)
    kind = KINDS.get(item.get("kind"), "symbol")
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
