"""Turns two states of some files into a change set."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePath

from mm_tui.values.changes import ChangeSet, FileChange, Modes
from mm_tui.values.files import File, Node


def change_between(title: str, states: Mapping[str, tuple[Node | None, Node | None]]) -> ChangeSet:
    """A file that goes and one with the same content that comes are a move."""
    differing = {path: (old, new) for path, (old, new) in sorted(states.items()) if old != new}
    folders = {str(folder) for path in differing for folder in PurePath(path).parents}
    has_swaps = not folders.isdisjoint(differing)  # a file makes way for a folder, or a folder for a file
    arrivals = defaultdict(list)
    for path, (old, new) in differing.items():
        if not (old or has_swaps) and isinstance(new, File) and new.content:
            arrivals[new].append(path)
    moves = {
        p: arrivals[old].pop(0)
        for p, (old, new) in differing.items()
        if not new and isinstance(old, File) and arrivals[old]
    }
    targets, files = set(moves.values()), []
    for path, (old, new) in differing.items():
        if old and path in moves:
            files.append(FileChange(path, old.text, old.text, moves[path]))
        elif path not in targets:
            files.append(FileChange(path, old.text if old else None, new.text if new else None, modes=_modes(old, new)))
    return ChangeSet(title, tuple(files))


def _modes(old: Node | None, new: Node | None) -> Modes:
    """They are left out for an ordinary edit, which an editor can then make in its buffer."""
    if isinstance(old, File) and isinstance(new, File) and old.mode == new.mode and old.mode & 0o200:
        return None, None
    return old.st_mode if old else None, new.st_mode if new else None
