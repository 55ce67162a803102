"""Moves and code actions."""

import os

from mm_tui.lsp.capabilities import lookup
from mm_tui.lsp.connection import Json
from mm_tui.lsp.diagnostics import raw_diagnostics, span_of_problem
from mm_tui.lsp.edits import Draft
from mm_tui.lsp.inquiry import Inquiry
from mm_tui.lsp.server import Server
from mm_tui.lsp.source import Span
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import ServerError, ToolError

_WILL_MOVE = "workspace/willRenameFiles"


async def move(inquiry: Inquiry, old: str, new: str) -> ChangeSet:
    """Move a file or a folder, and mend the imports."""
    project = inquiry.project
    if project.file(old).is_dir():
        sample = next(
            (path for path in inquiry.shelf.stamps if path.startswith(old + "/") and inquiry.pool.serves(path)), None
        )
    else:
        sample = inquiry.source(old).path
    if project.file(new).is_dir():
        new = project.path_of(os.path.join(new, os.path.basename(old)))
    if project.file(new).exists():
        raise ToolError(f"{new} already exists, so nothing was moved")
    if not sample or f"{new}/".startswith(f"{old}/"):
        raise ToolError(
            f"{old} cannot move into itself" if sample else f"{old} holds no source file; move it with bash"
        )

    server = await inquiry.server_for(sample, _WILL_MOVE)
    draft = Draft(inquiry.shelf, server.documents.version)
    if server.abilities.supports(_WILL_MOVE):
        stem = os.path.basename(old).partition(".")[0]
        for path in [sample, *(await inquiry.files_with(stem, like=sample))[:200]]:
            server.documents.open(path)  # an importer that the server has not loaded would be left broken
        kinds = [lookup(item, "pattern.matches") for item in server.abilities.listed(_WILL_MOVE, "filters")]
        paths = (
            filter(server.entry.serves, draft.files_at(old)) if kinds and kinds.count("file") == len(kinds) else [old]
        )
        uri = server.documents.uri
        moved = [{"oldUri": uri(path), "newUri": uri(new + path.removeprefix(old))} for path in paths]
        draft.add(await server.request(_WILL_MOVE, {"files": moved}))
    elif not (server.entry.imports_folders and sample == old and os.path.dirname(old) == os.path.dirname(new)):
        raise ServerError(
            f"{server.name} cannot mend imports after a move, so nothing was moved; use bash and edit them"
        )
    if not any(file.moved_to for file in draft.files):
        draft.move(old, new)
    return ChangeSet(f"move {old} → {new}", tuple(draft.files))


async def code_actions(inquiry: Inquiry, span: Span) -> list[Json]:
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
    is_own = command and command["command"] in server.abilities.listed("workspace/executeCommand", "commands")
    return command if is_own else None


async def resolve(inquiry: Inquiry, path: str, action: Json) -> ChangeSet | Json:
    """The action's change; or, if it has none to show, the command that carries it out."""
    server = await inquiry.server(path)
    if _is_unresolved(server, action):
        action = await server.request("codeAction/resolve", action) or action
    command = _command_of(server, action)
    if files := Draft(inquiry.shelf, server.documents.version).add(action.get("edit")).files:
        if command and command["command"] not in server.entry.idle_commands:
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
