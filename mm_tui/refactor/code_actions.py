"""Lists a server's code actions, and turns one into a change."""

from typing import NamedTuple

lazy from lsprotocol import types

from mm_tui.lsp.client.diagnostics import diagnostics_of
from mm_tui.lsp.client.protocol import lookup, read, read_each
from mm_tui.lsp.client.server import Server
from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.refactor.editing.edits import EditBuilder, read_edit
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import ServerError

_PROBLEMS_ASKED_ABOUT = 10


class NoEdits(ServerError):
    pass


type _Action = types.CodeAction
"""A named tuple evaluates its annotations, which would load lsprotocol before the server has started."""


class Offer(NamedTuple):
    action: _Action
    edit: object
    """It is read once the action is picked, and then refused whole if it is odd."""

    @property
    def kind(self) -> str:
        return str(getattr(self.action.kind, "value", self.action.kind) or "command")


async def offered(analysis: Analysis, span: Span, only: str = "") -> list[Offer]:
    """Quick fixes first. `only` is the kind that is wanted."""
    source = analysis.source(span.path)
    await analysis.open([span.path])
    server = await analysis.server(span.path)
    items = [] if only else await diagnostics_of(server, span.path)
    problems = [(item, source.span_of(item.range)) for item in items]
    here = [(item, at) for item, at in problems if at.start <= span.end and span.start <= at.end]
    # Servers look for a fix at the start of the range, so each problem is asked about at its own.
    asked = [([item], at) for item, at in here[:_PROBLEMS_ASKED_ABOUT]] + [([item for item, _ in here], span)]
    offers: dict[tuple[str, str], Offer] = {}
    for diagnostics, at in asked:
        context = types.CodeActionContext(
            diagnostics, [only] if only else None, trigger_kind=types.CodeActionTriggerKind.Invoked
        )
        where = source.protocol_range(at.start, at.end)
        params = types.CodeActionParams(server.documents.identifier(span.path), where, context)
        reply = await server.request(types.TEXT_DOCUMENT_CODE_ACTION, params)
        for offer in read_each(_read_offer, reply, analysis.doubts.add):
            can_be_done = offer.edit or _is_unresolved(server, offer) or _command_of(server, offer)
            if can_be_done and not offer.action.disabled:
                offers.setdefault((offer.action.title, repr(offer.edit)), offer)
    return sorted(offers.values(), key=lambda offer: not offer.kind.startswith("quickfix"))


async def resolve(analysis: Analysis, path: str, offer: Offer) -> ChangeSet | types.Command:
    """The action's change; or, if it has none to show, the command that carries it out."""
    server = await analysis.server(path)
    if _is_unresolved(server, offer) and (resolved := await server.request(types.CODE_ACTION_RESOLVE, offer.action)):
        offer = _read_offer(resolved)
    command, edit = _command_of(server, offer), read_edit(offer.edit)
    if command and not offer.edit and (foreseen := await server.dialect.edit_of_command(server, command)):
        command, edit = None, foreseen
    if files := EditBuilder(analysis.files, server.documents.version).add(edit).changes:
        if command:
            analysis.doubts.add(f"the action goes on with the server's command {command.command}, which is not run")
        return ChangeSet(offer.action.title, tuple(files))
    if not command:
        raise NoEdits(f"the server has no edits for {offer.action.title!r}")
    return command


async def run_command(analysis: Analysis, path: str, command: types.Command, title: str) -> ChangeSet:
    """Gives the edits that the server asks for while its command runs. None of them is made yet."""
    server = await analysis.server(path)
    proposed = server.proposed_edits = []
    try:
        await server.execute(command.command, *command.arguments or ())
    finally:
        server.proposed_edits = None
    builder = EditBuilder(analysis.files, server.documents.version)
    for edit in proposed:
        builder.add(read_edit(edit))
    return ChangeSet(title, tuple(builder.changes))


def _read_offer(raw: object) -> Offer:
    if isinstance(lookup(raw, "command"), str):
        command = read(types.Command, raw)
        return Offer(types.CodeAction(command.title, command=command), None)
    action = read(types.CodeAction, raw | {"edit": None, "diagnostics": None} if isinstance(raw, dict) else raw)
    return Offer(action, lookup(raw, "edit"))


def _is_unresolved(server: Server, offer: Offer) -> bool:
    may_have_more = offer.action.data is not None or not offer.action.command
    return may_have_more and not offer.edit and server.abilities.supports(types.CODE_ACTION_RESOLVE)


def _command_of(server: Server, offer: Offer) -> types.Command | None:
    """None for a command that is meant for an editor, such as one that opens a dialog."""
    command = offer.action.command
    if not command or command.command in server.entry.idle_commands:
        return None
    return command if command.command in server.abilities.listed(types.WORKSPACE_EXECUTE_COMMAND, "commands") else None
