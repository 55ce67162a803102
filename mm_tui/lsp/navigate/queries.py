"""The questions that change nothing."""

import html
import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
lazy from lsprotocol import types

from mm_tui.lsp.client.connection import Refusal
from mm_tui.lsp.client.protocol import lookup, read, read_each
from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target, require_declaration
from mm_tui.lsp.navigate.outline import CALLABLE_KINDS, enclosing, kind_name, name_parts, outline
from mm_tui.lsp.navigate.places import implementations, narrowed, span_of
from mm_tui.lsp.navigate.uses import find_uses, report_doubts
from mm_tui.syntax.calls import is_called
from mm_tui.system.concurrency import each
from mm_tui.values.code import Location, Symbol
from mm_tui.values.errors import ServerError
from mm_tui.values.paths import is_outside

MAX_SYMBOLS = 500
_CODE_OR_ENTITY = re.compile(r"(`++).*?\1|&#?\w+;", re.DOTALL)


def _locations(analysis: Analysis, spans: set[Span] | frozenset[Span]) -> list[Location]:
    return sorted(map(analysis.location, spans))


async def definition(analysis: Analysis, target: Target) -> list[Location]:
    require_declaration(analysis, target)
    return _locations(analysis, target.declarations)


async def implementation(analysis: Analysis, target: Target) -> list[Location]:
    places = await implementations(analysis, target.anchor)
    return _locations(analysis, {narrowed(analysis, p, target.name) for p in places if not target.is_declared_at(p)})


async def references(analysis: Analysis, target: Target, *, include_declaration: bool = True) -> list[Location]:
    uses = await find_uses(analysis, target)
    report_doubts(analysis, target, uses)
    return _locations(analysis, {s for s in uses.spans if include_declaration or not target.is_declared_at(s)})


async def callers(analysis: Analysis, target: Target) -> list[Location]:
    """The uses that are calls. They come from the references, which are checked, as a call hierarchy is not."""
    uses = await find_uses(analysis, target)
    report_doubts(analysis, target, uses)
    calls = {
        span
        for span in uses.spans
        if not target.is_declared_at(span) and is_called(analysis.source(span.path).tree, span.end)
    }
    try:
        incoming = types.CALL_HIERARCHY_INCOMING_CALLS, types.CallHierarchyIncomingCallsParams
        for call in await _calls(analysis, target, *incoming, types.CallHierarchyIncomingCall):
            # These add the calls without parentheses.
            spans = filter(None, (span_of(analysis, call.from_.uri, within) for within in call.from_ranges))
            calls |= {narrowed(analysis, span, target.name) for span in spans} & uses.spans
    except Refusal:
        pass
    paths = sorted({span.path for span in calls})
    outlines = dict(zip(paths, await each(paths, lambda path: outline(analysis, path)), strict=True))
    found = []
    for location in _locations(analysis, calls):
        around = enclosing(outlines[location.path], location.line)
        if not any(symbol.location == location for symbol in around):  # an override declares, and does not call
            caller = next((s for s in reversed(around) if s.kind in CALLABLE_KINDS), around[-1] if around else None)
            found.append(replace(location, label=caller.full_name if caller else "top level"))
    return found


async def callees(analysis: Analysis, target: Target) -> list[Location]:
    """Where each function that the target calls is declared."""
    found, outgoing = set(), (types.CALL_HIERARCHY_OUTGOING_CALLS, types.CallHierarchyOutgoingCallsParams)
    for call in await _calls(analysis, target, *outgoing, types.CallHierarchyOutgoingCall):
        name = (name_parts(call.to.name) or [call.to.name])[-1]
        if span := span_of(analysis, call.to.uri, call.to.selection_range):
            found.add(analysis.location(narrowed(analysis, span, name), name))
    return sorted(found, key=lambda location: (is_outside(location.path), location))


async def _calls[T](
    analysis: Analysis, target: Target, method: str, params: Callable[[types.CallHierarchyItem], object], kind: type[T]
) -> list[T]:
    def read_call(raw: object) -> T:
        return read(kind, raw | {"fromRanges": raw.get("fromRanges") or []} if isinstance(raw, dict) else raw)

    server, found = await analysis.server(target.anchor.path), []
    prepare = types.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY, types.CallHierarchyPrepareParams
    reply = await analysis.ask_at(target.anchor, *prepare)
    for item in read_each(partial(read, types.CallHierarchyItem), reply, analysis.doubts.add):
        found += read_each(read_call, await server.request(method, params(item)), analysis.doubts.add)
    return found


async def hover(analysis: Analysis, target: Target) -> str:
    reply = await analysis.ask_at(target.anchor, types.TEXT_DOCUMENT_HOVER, types.HoverParams)
    parts = read_each(_hover_text, lookup(reply, "contents"), analysis.doubts.add)
    return "\n\n".join(filter(None, map(str.strip, parts)))


def _hover_text(raw: object) -> str:
    if lookup(raw, "language") is not None:
        code = read(types.MarkedStringWithLanguage, raw)
        return f"```{code.language}\n{code.value}\n```"
    markup = read(types.MarkupContent, {"kind": "markdown"} | (raw if isinstance(raw, dict) else {"value": raw}))
    if markup.kind == types.MarkupKind.PlainText:
        return markup.value
    return _CODE_OR_ENTITY.sub(lambda m: m[0] if m[1] else html.unescape(m[0]).replace("\xa0", " "), markup.value)


async def search_symbols(analysis: Analysis, query: str) -> list[Symbol]:
    """The project's declarations whose names hold the query, the closest first."""
    parts = name_parts(query) or [query]
    *containers, wanted = [part.lower() for part in parts]
    samples: dict[object, str] = {}
    for path in await analysis.search.files_matching(wanted):
        entry = analysis.pool.entry_for(path)
        samples.setdefault((entry.name, analysis.pool.root_for(entry, path)), path)

    found: set[Symbol] = set()
    for path in samples.values():
        try:
            await analysis.open([path])
            server = await analysis.server(path)
            reply = await server.request(types.WORKSPACE_SYMBOL, types.WorkspaceSymbolParams(parts[-1]))
            items = read_each(partial(read, types.WorkspaceSymbol), reply, analysis.doubts.add)
        except ServerError as error:
            if len(samples) == 1:
                raise
            analysis.doubts.add(error)
            continue
        if len(items) in (100, 128, 256):  # the limits at which servers cut their answer
            analysis.doubts.add(f"the server gave only its best {len(items)} matches; type more of the name")
        found.update(filter(None, [await _found_symbol(analysis, item, wanted) for item in items]))
    fitting = [s for s in found if not containers or s.container.lower().endswith(containers[-1])]
    fitting.sort(key=lambda s: (s.name.lower() != wanted, not s.name.lower().startswith(wanted), s.location))
    if len(fitting) > MAX_SYMBOLS:
        analysis.doubts.add(f"only the best {MAX_SYMBOLS} of {len(fitting)} matches are listed; type more of the name")
    return fitting[:MAX_SYMBOLS]


async def _found_symbol(analysis: Analysis, item: types.WorkspaceSymbol, wanted: str) -> Symbol | None:
    *outer, name = name_parts(item.name) or [item.name]
    place, start = item.location, types.Position(0, 0)
    within = place.range if isinstance(place, types.Location) else types.Range(start, start)
    span = span_of(analysis, place.uri, within) if wanted in name.lower() else None
    if not span or span.path not in analysis.files.stamps:
        return None
    if not isinstance(place, types.Location) and analysis.pool.serves(span.path):
        declared = (s for s in await outline(analysis, span.path) if s.name == name and not s.local)
        return next((replace(symbol, depth=0) for symbol in declared), None)
    location = analysis.location(narrowed(analysis, span, name))
    container = ".".join(outer) or ("" if "/" in (item.container_name or "") else item.container_name or "")
    return Symbol(name, kind_name(item.kind), location, location.line, location.line, container)
