"""Moves a file or a folder, and fixes the imports."""

import os
from pathlib import PurePath

lazy from lsprotocol import types

from mm_tui.lsp.client.protocol import lookup
from mm_tui.lsp.client.server import Server
from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.places import leads_of_each
from mm_tui.refactor.editing import python_imports
from mm_tui.refactor.editing.edits import EditBuilder, read_edit
from mm_tui.refactor.editing.outcome import Refactoring
from mm_tui.refactor.editing.path_references import with_other_paths
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.paths import module_name
from mm_tui.workspace.project import is_respelling

_WILL_MOVE = "workspace/willRenameFiles"
_MAX_IMPORTERS = 200


async def move(analysis: Analysis, old: str, new: str) -> Refactoring:
    project, snapshot = analysis.project, analysis.snapshot
    if snapshot.is_folder(old):
        moved = [
            path
            for path in snapshot.among(analysis.files.stamps)
            if path.startswith(old + "/") and analysis.pool.serves(path)
        ]
    else:
        moved = [analysis.source(old).path]
    only_case_differs = is_respelling(project.file(old), project.file(new))
    if only_case_differs and project.file(old).is_dir():
        raise ToolError(f"this disk takes {old} and {new} for one folder; move it by way of a third name")
    if snapshot.is_folder(new):
        new = project.path_of(os.path.join(new, os.path.basename(old)))
    if snapshot.exists(new) and not only_case_differs:
        raise ToolError(f"{new} already exists, so nothing was moved")
    if not moved:
        raise ToolError(f"{old} holds no source file; move it with bash")
    if new.startswith(f"{old}/"):
        raise ToolError(f"{old} cannot move into itself")

    server = await analysis.server_for(moved[0], _WILL_MOVE)
    builder = EditBuilder(analysis.files, server.documents.version)
    stays_in_folder = os.path.dirname(old) == os.path.dirname(new)
    objections: tuple[str, ...] = ()
    if moved[0].endswith(python_imports.SUFFIXES) and not stays_in_folder:
        own = list(filter(server.entry.serves, moved))
        for path, edits in (await python_imports.import_edits(analysis, old, new, own)).items():
            builder.edit(path, edits)
    elif server.abilities.supports(_WILL_MOVE):
        await _ask_server(analysis, server, builder, old, new, moved)
        if (
            not builder.changes
            and _import_name(old) != _import_name(new)
            and (use := await _a_use(analysis, old, moved))
        ):
            objections = (f"{server.name} has no edits for this move, which would break {analysis.location(use)}",)
    elif not (server.entry.imports_folders and moved == [old] and stays_in_folder):
        raise ServerError(
            f"{server.name} cannot fix imports after a move, so nothing was moved; use bash and edit them"
        )
    if not any(file.moved_to for file in builder.changes):
        builder.move(old, new)
    folders = ((old, new),) if project.file(old).is_dir() else ()
    files = await with_other_paths(analysis, old, new, builder.changes)
    change = ChangeSet(f"move {old} → {new}", tuple(files), moved_folders=folders)
    return Refactoring(change, objections, analysis.partial)


async def _ask_server(
    analysis: Analysis, server: Server, builder: EditBuilder, old: str, new: str, moved: list[str]
) -> None:
    for path in [moved[0], *(await analysis.search.files_with(module_name(old), like=moved[0]))[:_MAX_IMPORTERS]]:
        server.documents.open(path)  # an importer that the server has not loaded would be left broken
    kinds = [lookup(item, "pattern.matches") for item in server.abilities.listed(_WILL_MOVE, "filters")]
    follows_only_files = kinds and kinds.count("file") == len(kinds)
    uri = server.documents.uri
    paths = sorted(moved) if follows_only_files else [old]
    files = [types.FileRename(uri(path), uri(new + path.removeprefix(old))) for path in paths]
    builder.add(read_edit(await server.request(_WILL_MOVE, types.RenameFilesParams(files))))


def _import_name(path: str) -> PurePath:
    """The same for `a.rs` and `a/mod.rs`, and for `a.js` and `a.ts`."""
    bare = PurePath(path).with_suffix("")
    return bare if bare.name == module_name(path) else bare.parent


async def _a_use(analysis: Analysis, old: str, moved: list[str]) -> Span | None:
    """A place in another file where the module's name leads into what moves."""
    hits = await analysis.search.in_code(module_name(old), like=moved[0])
    spans = [spans[0] for path, spans in hits.items() if path not in moved][:_MAX_IMPORTERS]
    found = (await leads_of_each(analysis, spans)).items()
    return next((span for span, places in found if any(place.path in moved for place in places)), None)
