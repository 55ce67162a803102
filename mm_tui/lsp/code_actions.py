"""Lists a server's code actions, and turns one into a change."""

from mm_tui.lsp.connection import Json
from mm_tui.lsp.diagnostics import raw_diagnostics, span_of_problem
from mm_tui.lsp.edits import Draft
from mm_tui.lsp.inquiry import Inquiry
from mm_tui.lsp.server import Server
from mm_tui.lsp.source import Span
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import ServerError


async def offered(inquiry: Inquiry, span: Span) -> list[Json]:
    """Quick fixes first."""
    source = inquiry.source(span.path)
    await inquiry.open([span.path])
    server = await inquiry.server(span.path)
    problems = [(item, span_of_problem(source, item)) for item in await raw_diagnostics(server, span.path)]
    here = [(item, at) for item, at in problems if at.start <= span.end and span.start <= at.end]
    # Servers look for a fix at the start of the range, so each problem is asked about at its own.
    asked = [([item], at) for item, at in here[:10]] + [([item for item, _ in here], span)]
    actions: dict[tuple[str, str], Json] = {}
    for diagnostics, at in asked:
        where, context = source.protocol_range(at.start, at.end), {"diagnostics": diagnostics, "triggerKind": 1}
        for action in await inquiry.ask(span.path, "textDocument/codeAction", range=where, context=context) or ():
            can_be_done = action.get("edit") or _is_unresolved(server, action) or _command_of(server, action)
            if can_be_done and not action.get("disabled"):
                actions.setdefault((action["title"], repr(action.get("edit"))), action)
    return sorted(actions.values(), key=lambda action: not str(action.get("kind")).startswith("quickfix"))


def _is_unresolved(server: Server, action: Json) -> bool:
    may_have_more = action.get("data") is not None or not action.get("command")
    return may_have_more and not action.get("edit") and server.abilities.supports("codeAction/resolve")


def _command_of(server: Server, action: Json) -> Json:
    """None for a command that is meant for an editor, such as one that opens a dialogue."""
    command = action if isinstance(action.get("command"), str) else action.get("command")
    if not command or command["command"] in server.entry.idle_commands:
        return None
    return command if command["command"] in server.abilities.listed("workspace/executeCommand", "commands") else None


async def resolve(inquiry: Inquiry, path: str, action: Json) -> ChangeSet | Json:
    """The action's change; or, if it has none to show, the command that carries it out."""
    server = await inquiry.server(path)
    if _is_unresolved(server, action):
        action = await server.request("codeAction/resolve", action) or action
    command = _command_of(server, action)
    if command and not action.get("edit") and (edit := await server.dialect.edit_of_command(server, command)):
        action, command = action | {"edit": edit}, None
    if files := Draft(inquiry.shelf, server.documents.version).add(action.get("edit")).files:
        if command:
            inquiry.doubt(f"the action goes on with the server's command {command['command']}, which is not run")
        return ChangeSet(action["title"], tuple(files))
    if not command:
        raise ServerError(f"the server has no edits for {action['title']!r}")
    return command


async def run_command(inquiry: Inquiry, path: str, command: Json, title: str) -> ChangeSet:
    """Gives the edits that the server asks for while its command runs. None of them is made yet."""
    server = await inquiry.server(path)
    proposed = server.proposed_edits = []
    try:
        await server.request(
            "workspace/executeCommand", {"command": command["command"], "arguments": command.get("arguments") or []}
        )
    finally:
        server.proposed_edits = None
    draft = Draft(inquiry.shelf, server.documents.version)
    for edit in proposed:
        draft.add(edit)
    return ChangeSet(title, tuple(draft.files))
