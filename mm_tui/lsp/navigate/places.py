"""The requests whose answer is places in the code."""

from collections.abc import Callable

lazy from lsprotocol import types

from mm_tui.lsp.client.connection import Refusal
from mm_tui.lsp.client.protocol import read_each, read_location
from mm_tui.lsp.client.source import Span
from mm_tui.lsp.client.source_files import file_of_uri
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.system.concurrency import each
from mm_tui.values.errors import ToolError

UNREADABLE = "the server named a place that could not be read"


async def definitions(analysis: Analysis, span: Span) -> list[Span]:
    return await _places(analysis, span, types.TEXT_DOCUMENT_DEFINITION, types.DefinitionParams)


async def leads(analysis: Analysis, span: Span) -> list[Span]:
    """Its definitions, where a refusal counts as none."""
    try:
        return await definitions(analysis, span)
    except Refusal:
        return []


async def leads_of_each(analysis: Analysis, spans: list[Span]) -> dict[Span, list[Span]]:
    return dict(zip(spans, await each(spans, lambda span: leads(analysis, span)), strict=True))


async def implementations(analysis: Analysis, span: Span) -> list[Span]:
    return await _places(analysis, span, types.TEXT_DOCUMENT_IMPLEMENTATION, types.ImplementationParams)


async def references(analysis: Analysis, span: Span, name: str) -> set[Span]:
    """The server's own answer."""

    def params(document: types.TextDocumentIdentifier, position: types.Position) -> types.ReferenceParams:
        return types.ReferenceParams(types.ReferenceContext(include_declaration=True), document, position)

    found = await _places(analysis, span, types.TEXT_DOCUMENT_REFERENCES, params)
    return {narrowed(analysis, place, name) for place in found}


def narrowed(analysis: Analysis, span: Span, name: str) -> Span:
    """Some servers give a whole call or declaration where the name is wanted."""
    source = analysis.source(span.path)
    if source.spelling(span) == name:
        return span
    return next((place for place in source.in_code(name) if span.holds(place)), span)


def span_of(analysis: Analysis, uri: str, within: types.Range) -> Span | None:
    """None for a place in no file that may be read."""
    try:
        path = analysis.files.path_of_uri(uri)
        source = analysis.files.source(path) if path else None
    except ToolError as error:
        analysis.doubts.add(error)
        return None
    return source.span_of(within) if source else None


async def _places(
    analysis: Analysis,
    span: Span,
    method: str,
    params: Callable[[types.TextDocumentIdentifier, types.Position], object],
) -> list[Span]:
    while True:
        reply = await analysis.ask_at(span, method, params)
        locations = read_each(read_location, reply, lambda error: analysis.doubts.add(UNREADABLE))
        spans = list(dict.fromkeys(filter(None, (span_of(analysis, it.uri, it.range) for it in locations))))
        if not spans and not all(file_of_uri(location.uri) for location in locations):
            analysis.leading_off_disk.add(span)
        paths = {found.path for found in spans}
        disputed = (path for path in paths if analysis.source(path).is_disputed and analysis.pool.serves(path))
        if not await analysis.open(sorted(disputed)):
            return spans
