"""The change set: the one form that every edit, write, rename, move and undo takes."""

from collections.abc import Iterable

from msgspec import Struct

from mm_tui.values.code import Diagnostic


class Edit(Struct, frozen=True, order=True, array_like=True):
    """Replaces the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Carry out edits that are in order and do not overlap."""
    pieces: list[str] = []
    done = 0
    for edit in edits:
        pieces += text[done : edit.start], edit.text
        done = edit.end
    return "".join(pieces) + text[done:]


class FileChange(Struct, frozen=True, omit_defaults=True):
    """One file, whole, before and after. None stands for a file that does not exist."""

    path: str
    before: str | None
    after: str | None
    moved_to: str | None = None
    edits: tuple[Edit, ...] = ()
    """The steps from `before` to `after`, where they are known."""
    offers: tuple[Edit, ...] = ()
    """Further edits that a person may switch on: the mentions that a rename leaves."""

    @property
    def final_path(self) -> str:
        return self.moved_to or self.path

    @property
    def has_effect(self) -> bool:
        return self.before != self.after or self.moved_to is not None

    def inverse(self) -> FileChange:
        return FileChange(self.final_path, self.after, self.before, self.path if self.moved_to else None)


class ChangeSet(Struct, frozen=True, omit_defaults=True):
    title: str
    files: tuple[FileChange, ...]
    renames: tuple[str, str] | None = None
    """The old and the new name, if this is the rename of a symbol."""

    @property
    def changed(self) -> tuple[FileChange, ...]:
        """The files that differ afterwards; the others only carry offers."""
        return tuple(file for file in self.files if file.has_effect)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for file in self.changed for path in (file.path, file.final_path)))

    def inverse(self, title: str) -> ChangeSet:
        return ChangeSet(title, tuple(file.inverse() for file in self.changed))


def combined(title: str, changes: Iterable[ChangeSet]) -> ChangeSet:
    """One change with the effect of several, each made on the result of the one before."""
    before: dict[str, str | None] = {}
    after: dict[str, str | None] = {}
    origins: dict[str, str] = {}
    for file in (*change.changed for change in changes):
        before.setdefault(file.path, file.before)
        before.setdefault(file.final_path, None)
        after |= {file.path: None, file.final_path: file.after}
        origin = origins.pop(file.path, file.path)
        if file.after is not None:
            origins[file.final_path] = origin
    # A move from or to a name that is in use on both sides becomes plain writes, so that the order does not matter.
    moves = {old: new for new, old in origins.items() if _only(before, old, new) and _only(after, new, old)}
    targets = set(moves.values())
    files = [FileChange(p, before[p], after[moves.get(p, p)], moves.get(p)) for p in before if p not in targets]
    return ChangeSet(title, tuple(file for file in files if file.has_effect))


def _only(texts: dict[str, str | None], present: str, absent: str) -> bool:
    return texts[present] is not None and texts[absent] is None


class Verdict(Struct, frozen=True, omit_defaults=True):
    """What a change does to the errors in the changed files and in their users."""

    added: tuple[Diagnostic, ...] = ()
    mended: tuple[Diagnostic, ...] = ()
    unchecked: tuple[str, ...] = ()
    """Why the two lists may be incomplete."""
    after_applying: bool = False
    """It can be had only once the change is on disk."""

    def headline(self, *, applied: bool = False) -> str:
        parts = []
        if self.added:
            parts.append(f"{'added' if applied else 'would add'} {len(self.added)} error(s)")
        if self.mended:
            parts.append(f"mends {len(self.mended)} error(s)")
        if self.unchecked:
            parts.append(f"not checked: {'; '.join(self.unchecked)}")
        elif not self.added:
            parts.insert(0, "no new errors")
        return ", ".join(parts)
