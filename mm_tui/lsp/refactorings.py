"""Moves and code actions."""

import os

from mm_tui.lsp.connection import Json
from mm_tui.lsp.diagnostics import raw_diagnostics
from mm_tui.lsp.edits import Draft
from mm_tui.lsp.inquiry import Inquiry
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
    draft = Draft(inquiry)
    if server.supports(_WILL_MOVE):
        stem = os.path.basename(old).partition(".")[0]
        for path in [sample, *(await inquiry.files_with(stem, like=sample))[:200]]:
            server.documents.open(path)  # an importer that the server has not loaded would be left broken
        moved = {"oldUri": server.documents.uri(old), "newUri": server.documents.uri(new)}
        draft.add(await server.request(_WILL_MOVE, {"files": [moved]}))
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
    problems = await raw_diagnostics(await inquiry.server(span.path), span.path)
    here = [p for p in problems if (at := source.span_of(p["range"])).start <= span.end and span.start <= at.end]
    # Servers look for a fix at the start of the range, so each problem is asked about at its own.
    asked = [([p], p["range"]) for p in here[:10]] + [(here, source.protocol_range(span.start, span.end))]
    actions: dict[str, Json] = {}
    for diagnostics, where in asked:
        context = {"diagnostics": diagnostics, "triggerKind": 1}
        for action in await inquiry.ask(span.path, "textDocument/codeAction", range=where, context=context) or ():
            if not action.get("disabled"):
                actions.setdefault(action["title"], action)
    return sorted(actions.values(), key=lambda action: not str(action.get("kind")).startswith("quickfix"))


async def resolve(inquiry: Inquiry, path: str, action: Json) -> ChangeSet | Json:
    """The action's change; or, if it has none to show, the command that carries it out."""
    if isinstance(action.get("command"), str):
        return action
    if not action.get("edit") and action.get("data") is not None:
        action = await (await inquiry.server(path)).request("codeAction/resolve", action) or action
    if files := Draft(inquiry).add(action.get("edit")).files:
        return ChangeSet(action["title"], tuple(files))
    if not action.get("command"):
        raise ServerError(f"the server has no edits for {action['title']!r}")
    return action["command"]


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
    draft = Draft(inquiry)
    for edit in proposed:
        draft.add(edit)
    return ChangeSet(title, tuple(draft.files))
