"""Gets the diagnostics that belong to the very text that a server was sent."""

import asyncio

from mm_tui.lsp.connection import Json, Refusal
from mm_tui.lsp.server import Server
from mm_tui.lsp.source import Source, Span
from mm_tui.values.code import Diagnostic, Severity

# A server that gives no version may send an empty list and then the true one; only its silence tells that it is done.
_QUIET_SECONDS = 0.4


async def raw_diagnostics(server: Server, path: str) -> list[Json]:
    way = server.entry.diagnostics
    if way == "dialect":
        return await server.dialect.diagnostics(server, path)
    if server.documents.open(path):
        server.published.pop(path, None)
    if way == "push" or (way == "offered" and not server.supports("textDocument/diagnostic")):
        return await _pushed(server, path)
    params = {"textDocument": {"uri": server.documents.uri(path)}}
    report = await server.request("textDocument/diagnostic", params, advertised=False)
    items: list[Json] = report["items"] or []
    if any(item.get("code") == server.entry.unseen_code for item in items if server.entry.unseen_code):
        raise Refusal(f"{server.name} finds it in no part of the project", None)
    return items


async def _pushed(server: Server, path: str) -> list[Json]:
    documents = server.documents

    def has_arrived() -> bool:
        published = server.published.get(path)
        if not published or published.version is None:
            return bool(published) and server.entry.diagnostics != "push"
        return published.version >= (documents.version(path) or 0)

    def is_outdated() -> bool:
        return (documents.version(path) or 0) < documents.last_change

    if is_outdated() and server.entry.diagnostics == "push":
        # clangd 22 may hang for good if a file is closed while it is being built.
        await server.until(has_arrived, f"the diagnostics of {path}")
    if is_outdated():
        server.published.pop(path, None)
        documents.resend(path)
    await server.until(has_arrived, f"the diagnostics of {path}")
    latest = None
    while (published := server.published[path]) is not latest and published.version is None:
        latest = published
        await asyncio.sleep(_QUIET_SECONDS)
        await server.until(has_arrived, f"the diagnostics of {path}")
    return server.published[path].diagnostics


def read_diagnostics(source: Source, items: list[Json]) -> list[Diagnostic]:
    """Errors and warnings; hints are not problems."""
    found = []
    for item in items:
        if isinstance(item, dict) and (severity := item.get("severity") or 1) in (1, 2):
            try:
                span = source.span_of(item["range"])
            except (LookupError, TypeError, ValueError, OverflowError):
                span = Span(source.path, 0, 0)  # an error with no place is still an error
            message = item.get("message", "")
            message = str(message.get("value") if isinstance(message, dict) else message)
            message = " ".join(message.partition("\n\ninfo: ")[0].split())  # ty adds a page of advice
            kind: Severity = "error" if severity == 1 else "warning"
            found.append(Diagnostic(source.location(span), kind, message, str(item.get("code") or "")))
    return sorted(set(found))
