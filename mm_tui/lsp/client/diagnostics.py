"""Gets the diagnostics that belong to the very text that a server was sent."""

import asyncio
import re

lazy from lsprotocol import types

from mm_tui.lsp.client.connection import LeftOut, Refusal
from mm_tui.lsp.client.protocol import Unreadable, lookup, read_diagnostic
from mm_tui.lsp.client.server import Server
from mm_tui.lsp.client.source import Source
from mm_tui.values.code import Diagnostic, Severity
from mm_tui.values.errors import ServerError

# A server that gives no version may send an empty list and then the true one; only its silence tells that it is done.
_QUIET_SECONDS = 0.4
_SILENCE_SECONDS = 1.5
_MOST_QUIET_SPELLS = 25
_PULL = "textDocument/diagnostic"


async def diagnostics_of(server: Server, path: str) -> list[types.Diagnostic]:
    entry = server.entry
    if entry.diagnostics == "dialect":
        return await server.dialect.diagnostics(server, path)
    if not entry.checks_closed_files and server.documents.open(path):
        server.published.pop(path, None)
    if entry.diagnostics != "pull" and (pushed := await _pushed(server, path)) is not None:
        return pushed
    try:
        found = await _pulled(server, path)
    except Refusal as refusal:
        if entry.unseen and re.search(entry.unseen, str(refusal)):
            raise LeftOut(f"{server.name} finds it in no part of the project") from None
        raise
    if entry.unseen and any(re.search(entry.unseen, f"{item.code} {item.message}") for item in found):
        raise LeftOut(f"{server.name} finds it in no part of the project")
    return found


async def _pulled(server: Server, path: str) -> list[types.Diagnostic]:
    found: list[types.Diagnostic] = []
    # A server may offer several kinds, each under a name of its own.
    for name in dict.fromkeys(str(lookup(o, "identifier") or "") for o in server.abilities.options(_PULL) or [{}]):
        params = types.DocumentDiagnosticParams(server.documents.identifier(path), name or None)
        report = await server.request(_PULL, params, advertised=False)
        if not (isinstance(report, dict) and isinstance(report.get("items", ""), list | None)):
            raise Unreadable(f"{server.name} gave an answer to {_PULL} that cannot be read")
        found += map(read_diagnostic, report["items"] or ())
    return found


async def _pushed(server: Server, path: str) -> list[types.Diagnostic] | None:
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
        # clangd 22 may hang forever if a file is closed while it is being built.
        await server.until(has_arrived, f"the diagnostics of {path}")
    if is_outdated():
        server.published.pop(path, None)
        documents.resend(path)
    if server.entry.is_silent_when_clean:
        try:
            await asyncio.wait_for(server.until(has_arrived, f"the diagnostics of {path}"), _SILENCE_SECONDS)
        except TimeoutError:
            return []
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


def located(source: Source, items: list[types.Diagnostic]) -> list[Diagnostic]:
    """Errors and warnings; hints are not problems."""
    found = set()
    for item in items:
        if item.severity not in (types.DiagnosticSeverity.Information, types.DiagnosticSeverity.Hint):
            message = " ".join(item.message.partition("\n\ninfo: ")[0].split())  # ty adds a page of advice
            kind: Severity = "warning" if item.severity == types.DiagnosticSeverity.Warning else "error"
            found.add(Diagnostic(source.location(source.span_of(item.range)), kind, message, str(item.code or "")))
    return sorted(found)
