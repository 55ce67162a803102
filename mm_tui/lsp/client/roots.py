"""Which folder is the root of the server for a file."""

from pathlib import Path

from mm_tui.lsp.client.catalogue import Entry

_LIBRARY_FOLDERS = frozenset({"node_modules", "site-packages"})


def find_root(entry: Entry, start: Path, project: Path, top: Path) -> Path | None:
    """None for a folder of a library."""

    def is_marked(folder: Path, markers: tuple[str, ...]) -> bool:
        return any((folder / marker).exists() for marker in markers)

    if not start.is_relative_to(top) or _LIBRARY_FOLDERS.intersection(start.parts[len(top.parts) :]):
        return None
    upward = []
    for folder in (start, *start.parents):
        upward.append(folder)
        if folder == top or (folder / ".git").exists():  # a worktree or a submodule stands alone
            break
    is_own = start.is_relative_to(project) and not upward[-1].is_relative_to(project)
    unmarked = project if is_own else upward[-1]
    nearest = next((folder for folder in upward if is_marked(folder, entry.root_markers)), unmarked)
    above = [folder for folder in reversed(upward) if nearest.is_relative_to(folder)]
    return next((folder for folder in above if is_marked(folder, entry.workspace_markers)), nearest)
