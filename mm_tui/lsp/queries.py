"""The questions that change nothing."""

import html
import re

from msgspec.structs import replace

from mm_tui.lsp.connection import Json, Refusal
from mm_tui.lsp.inquiry import Inquiry, each
from mm_tui.lsp.locating import Target, narrowed, require_declaration
from mm_tui.lsp.outline import CALLABLE_KINDS, KINDS, enclosing, name_parts, outline
from mm_tui.lsp.source import Span
from mm_tui.lsp.uses import find_uses, report_doubts
from mm_tui.values.code import Location, Symbol
from mm_tui.values.errors import ServerError
from mm_tui.values.paths import is_outside

MAX_SYMBOLS = 500
_START_OF_FILE = {end: {"line": 0, "character": 0} for end in ("start", "end")}
_CODE_OR_ENTITY = re.compile(r"(`++).*?\1|&#?\w+;", re.DOTALL)


def _locations(inquiry: Inquiry, spans: set[Span] | frozenset[Span]) -> list[Location]:
    return sorted(map(inquiry.location, spans))


async def definition(inquiry: Inquiry, target: Target) -> list[Location]:
    require_declaration(inquiry, target)
    return _locations(inquiry, target.declarations)


async def implementation(inquiry: Inquiry, target: Target) -> list[Location]:
    places = await inquiry.places(target.anchor, "textDocument/implementation")
    return _locations(inquiry, {narrowed(inquiry, p, target.name) for p in places if not target.is_declared_at(p)})


async def references(inquiry: Inquiry, target: Target, *, include_declaration: bool = True) -> list[Location]:
    uses = await find_uses(inquiry, target)
    report_doubts(inquiry, target, uses)
    return _locations(inquiry, {s for s in uses.spans if include_declaration or not target.is_declared_at(s)})


async def callers(inquiry: Inquiry, target: Target) -> list[Location]:
    """The uses that are calls. They come from the references, which are checked, as a call hierarchy is not."""
    uses = await find_uses(inquiry, target)
    report_doubts(inquiry, target, uses)
    calls = {span for span in uses.spans if not target.is_declared_at(span) and _is_called(inquiry, span)}
    try:
        for call in await _calls(inquiry, target, "incomingCalls"):  # these add calls without parentheses
            uri = call["from"].get("uri")
            spans = filter(None, (inquiry.span_of({"uri": uri, "range": r}) for r in call["fromRanges"] or ()))
            calls |= {narrowed(inquiry, span, target.name) for span in spans} & uses.spans
    except Refusal:
        pass
    paths = sorted({span.path for span in calls})
    outlines = dict(zip(paths, await each(paths, lambda path: outline(inquiry, path)), strict=True))
    found = []
    for location in _locations(inquiry, calls):
        around = enclosing(outlines[location.path], location.line)
        if not any(symbol.location == location for symbol in around):  # an override declares, and does not call
            caller = next((s for s in reversed(around) if s.kind in CALLABLE_KINDS), around[-1] if around else None)
            found.append(replace(location, label=caller.full_name if caller else "top level"))
    return found


def _is_called(inquiry: Inquiry, span: Span) -> bool:
    return bool(re.match(r"!?(\?\.|(::)?<[^()]*>)?\s*\(", inquiry.source(span.path).content[span.end : span.end + 200]))


async def callees(inquiry: Inquiry, target: Target) -> list[Location]:
    """Where each function that the target calls is declared."""
    found = set()
    for call in await _calls(inquiry, target, "outgoingCalls"):
        name = (name_parts(call["to"]["name"]) or [call["to"]["name"]])[-1]
        if span := inquiry.span_of(call["to"]):
            found.add(inquiry.location(narrowed(inquiry, span, name), name))
    return sorted(found, key=lambda location: (is_outside(location.path), location))


async def _calls(inquiry: Inquiry, target: Target, direction: str) -> list[Json]:
    server = await inquiry.server(target.anchor.path)
    items = await inquiry.ask_at(target.anchor, "textDocument/prepareCallHierarchy") or []
    return [call for item in items for call in await server.request(f"callHierarchy/{direction}", {"item": item}) or []]


async def hover(inquiry: Inquiry, target: Target) -> str:
    reply = await inquiry.ask_at(target.anchor, "textDocument/hover")
    contents = (reply or {}).get("contents") or []
    parts = (_hover_text(part).strip() for part in (contents if isinstance(contents, list) else [contents]))
    return "\n\n".join(filter(None, parts))


def _hover_text(part: Json) -> str:
    part = {"value": part} if isinstance(part, str) else part
    if "language" in part:
        return f"```{part['language']}\n{part['value']}\n```"
    if part.get("kind") == "plaintext":
        return str(part["value"])
    return _CODE_OR_ENTITY.sub(lambda m: m[0] if m[1] else html.unescape(m[0]).replace("\xa0", " "), part["value"])


async def search_symbols(inquiry: Inquiry, query: str) -> list[Symbol]:
    """The project's declarations whose names hold the query, the closest first."""
    parts = name_parts(query) or [query]
    *containers, wanted = [part.lower() for part in parts]
    samples: dict[object, str] = {}
    for path in await inquiry.files_matching(wanted):
        entry = inquiry.pool.entry_for(path)
        samples.setdefault((entry.name, inquiry.pool.root_for(entry, path)), path)

    found: set[Symbol] = set()
    for path in samples.values():
        try:
            await inquiry.open([path])
            items = await (await inquiry.server(path)).request("workspace/symbol", {"query": parts[-1]})
        except ServerError as error:
            if len(samples) == 1:
                raise
            inquiry.doubt(error)
            continue
        if len(items or ()) in (100, 128, 256):  # the limits at which servers cut their answer
            inquiry.doubt(f"the server gave only its best {len(items)} matches; type more of the name")
        found.update(filter(None, [await _found_symbol(inquiry, item, wanted) for item in items or ()]))
    fitting = [s for s in found if not containers or s.container.lower().endswith(containers[-1])]
    fitting.sort(key=lambda s: (s.name.lower() != wanted, not s.name.lower().startswith(wanted), s.location))
    if len(fitting) > MAX_SYMBOLS:
        inquiry.doubt(f"only the best {MAX_SYMBOLS} of {len(fitting)} matches are listed; type more of the name")
    return fitting[:MAX_SYMBOLS]


async def _found_symbol(inquiry: Inquiry, item: Json, wanted: str) -> Symbol | None:
    *outer, name = name_parts(item["name"]) or [item["name"]]
    place = item.get("location", {})
    span = inquiry.span_of({"range": _START_OF_FILE} | place) if wanted in name.lower() else None
    if not span or span.path not in inquiry.shelf.stamps:
        return None
    if "range" not in place and inquiry.pool.serves(span.path):
        declared = (s for s in await outline(inquiry, span.path) if s.name == name and not s.local)
        return next((replace(symbol, depth=0) for symbol in declared), None)
    location = inquiry.location(narrowed(inquiry, span, name))
    container = ".".join(outer) or ("" if "/" in (item.get("containerName") or "/") else item["containerName"])
    return Symbol(name, KINDS.get(item.get("kind"), "symbol"), location, location.line, location.line, container)
