"""Moves a file or a folder, and mends the imports."""

import os
from pathlib import PurePath

from mm_tui.lsp import python_imports
from mm_tui.lsp.capabilities import lookup
from mm_tui.lsp.edits import Draft
from mm_tui.lsp.inquiry import Inquiry, each
from mm_tui.lsp.server import Server
from mm_tui.lsp.source import Span
from mm_tui.lsp.syntax import module_name
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.workspace.project import is_respelling

_WILL_MOVE = "workspace/willRenameFiles"
_MAX_IMPORTERS = 200


async def move(inquiry: Inquiry, old: str, new: str) -> tuple[ChangeSet, tuple[str, ...]]:
    """The change, and why it should not be made. A person may overrule that."""
    project = inquiry.project
    if project.file(old).is_dir():
        moved = [path for path in inquiry.shelf.stamps if path.startswith(old + "/") and inquiry.pool.serves(path)]
    else:
        moved = [inquiry.source(old).path]
    only_case_differs = is_respelling(project.file(old), project.file(new))
    if only_case_differs and project.file(old).is_dir():
        raise ToolError(f"this disk takes {old} and {new} for one folder; move it by way of a third name")
    if project.file(new).is_dir():
        new = project.path_of(os.path.join(new, os.path.basename(old)))
    if os.path.lexists(project.file(new)) and not only_case_differs:
        raise ToolError(f"{new} already exists, so nothing was moved")
    if not moved:
        raise ToolError(f"{old} holds no source file; move it with bash")
    if new.startswith(f"{old}/"):
        raise ToolError(f"{old} cannot move into itself")

    server = await inquiry.server_for(moved[0], _WILL_MOVE)
    draft = Draft(inquiry.shelf, server.documents.version)
    stays_in_folder = os.path.dirname(old) == os.path.dirname(new)
    objections: tuple[str, ...] = ()
    if moved[0].endswith(python_imports.SUFFIXES) and not stays_in_folder:
        own = list(filter(server.entry.serves, moved))
        for path, edits in (await python_imports.import_edits(inquiry, old, new, own)).items():
            draft.edit(path, edits)
    elif server.abilities.supports(_WILL_MOVE):
        await _ask_server(inquiry, server, draft, old, new, moved)
        if not draft.files and _import_name(old) != _import_name(new) and (use := await _a_use(inquiry, old, moved)):
            objections = (f"{server.name} has no edits for this move, which would break {inquiry.location(use)}",)
    elif not (server.entry.imports_folders and moved == [old] and stays_in_folder):
        raise ServerError(
            f"{server.name} cannot mend imports after a move, so nothing was moved; use bash and edit them"
        )
    if not any(file.moved_to for file in draft.files):
        draft.move(old, new)
    folders = ((old, new),) if project.file(old).is_dir() else ()
    return ChangeSet(f"move {old} → {new}", tuple(draft.files), moved_folders=folders), objections


async def _ask_server(inquiry: Inquiry, server: Server, draft: Draft, old: str, new: str, moved: list[str]) -> None:
    for path in [moved[0], *(await inquiry.files_with(module_name(old), like=moved[0]))[:_MAX_IMPORTERS]]:
        server.documents.open(path)  # an importer that the server has not loaded would be left broken
    kinds = [lookup(item, "pattern.matches") for item in server.abilities.listed(_WILL_MOVE, "filters")]
    follows_only_files = kinds and kinds.count("file") == len(kinds)
    uri = server.documents.uri
    paths = sorted(moved) if follows_only_files else [old]
    files = [{"oldUri": uri(path), "newUri": uri(new + path.removeprefix(old))} for path in paths]
    draft.add(await server.request(_WILL_MOVE, {"files": files}))


def _import_name(path: str) -> PurePath:
    """The same for `a.rs` and `a/mod.rs`, and for `a.js` and `a.ts`."""
    bare = PurePath(path).with_suffix("")
    return bare if bare.name == module_name(path) else bare.parent


async def _a_use(inquiry: Inquiry, old: str, moved: list[str]) -> Span | None:
    """A place in another file where the module's name leads into what moves."""
    hits = await inquiry.in_code(module_name(old), like=moved[0])
    spans = [spans[0] for path, spans in hits.items() if path not in moved][:_MAX_IMPORTERS]
    found = zip(spans, await each(spans, inquiry.leads), strict=True)
    return next((span for span, places in found if any(place.path in moved for place in places)), None)
