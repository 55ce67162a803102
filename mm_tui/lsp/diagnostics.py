"""Gets the diagnostics that belong to the very text that a server was sent."""

import asyncio

from mm_tui.lsp.capabilities import lookup
from mm_tui.lsp.connection import Json, Refusal
from mm_tui.lsp.server import Server
from mm_tui.lsp.source import Source, Span
from mm_tui.values.code import Diagnostic, Severity
from mm_tui.values.errors import ServerError

# A server that gives no version may send an empty list and then the true one; only its silence tells that it is done.
_QUIET_SECONDS = 0.4
_MOST_QUIET_SPELLS = 25
_PULL = "textDocument/diagnostic"


async def raw_diagnostics(server: Server, path: str) -> list[Json]:
    way = server.entry.diagnostics
    if way == "dialect":
        return await server.dialect.diagnostics(server, path)
    if server.documents.open(path):
        server.published.pop(path, None)
    if way != "pull" and (pushed := await _pushed(server, path)) is not None:
        return pushed
    document = {"textDocument": {"uri": server.documents.uri(path)}}
    items: list[Json] = []
    # A server may offer several kinds, each under a name of its own.
    for name in dict.fromkeys(str(lookup(o, "identifier") or "") for o in server.abilities.options(_PULL) or [{}]):
        report = await server.request(_PULL, document | ({"identifier": name} if name else {}), advertised=False)
        items += report["items"] or []
    if any(item.get("code") == server.entry.unseen_code for item in items if server.entry.unseen_code):
        raise Refusal(f"{server.name} finds it in no part of the project")
    return items


async def _pushed(server: Server, path: str) -> list[Json] | None:
    """None if the server offers to be asked. It may begin to at any time, and then pushes no more."""
    documents = server.documents

    def can_pull() -> bool:
        return server.entry.diagnostics == "offered" and server.abilities.supports(_PULL)

    def has_arrived() -> bool:
        published = server.published.get(path)
        if not published or published.version is None:
            return bool(published) and server.entry.diagnostics != "push"
        return published.version >= (documents.version(path) or 0)

    def is_outdated() -> bool:
        return (documents.version(path) or 0) < documents.last_change

    if can_pull():
        return None
    if is_outdated() and server.entry.diagnostics == "push":
        # clangd 22 may hang for good if a file is closed while it is being built.
        await server.until(has_arrived, f"the diagnostics of {path}")
    if is_outdated():
        server.published.pop(path, None)
        documents.resend(path)
    latest = None
    for _ in range(_MOST_QUIET_SPELLS):
        await server.until(lambda: can_pull() or has_arrived(), f"the diagnostics of {path}")
        if can_pull():
            return None
        if (published := server.published[path]).version is not None or published == latest:
            return published.diagnostics
        latest = published
        await asyncio.sleep(_QUIET_SECONDS)
    raise ServerError(f"{server.name} keeps changing the diagnostics of {path}")


def span_of_problem(source: Source, item: Json) -> Span:
    try:
        return source.span_of(item.get("range"))
    except ServerError:
        return Span(source.path, 0, 0)  # an error with no place is still an error


def read_diagnostics(source: Source, items: list[Json]) -> list[Diagnostic]:
    """Errors and warnings; hints are not problems."""
    found = []
    for item in items:
        if (severity := item.get("severity")) not in (3, 4):
            message = item.get("message", "")
            message = str(message.get("value") if isinstance(message, dict) else message)
            message = " ".join(message.partition("\n\ninfo: ")[0].split())  # ty adds a page of advice
            kind: Severity = "warning" if severity == 2 else "error"
            found.append(
                Diagnostic(source.location(span_of_problem(source, item)), kind, message, str(item.get("code") or ""))
            )
    return sorted(set(found))
