"""The change set: the one form that every edit, write, rename, move and undo takes."""

from collections.abc import Iterable
from typing import Any, Final, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import force_setattr

from mm_tui.values.code import Diagnostic
from mm_tui.values.content import Content
from mm_tui.values.words import first_few

type Modes = tuple[int | None, int | None]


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


class FileChange:
    """One file, whole, before and after. None stands for a file that does not exist.

    `edits` are the steps from `before` to `after`, where they are known. `offers` are further edits that a person may
    switch on: the mentions that a rename leaves. `modes` are the file's `st_mode` on each side; one that is None stays
    as it is. The text of a symbolic link is its target.
    """

    __slots__ = ("__weakref__", "edits", "modes", "moved_to", "new", "offers", "old", "path")

    def __init__(
        self,
        path: str,
        before: str | Content | None,
        after: str | Content | None,
        moved_to: str | None = None,
        edits: tuple[Edit, ...] = (),
        offers: tuple[Edit, ...] = (),
        modes: Modes = (None, None),
    ) -> None:
        self.path: Final = path
        self.old: Final = Content(before) if isinstance(before, str) else before
        self.new: Final = Content(after) if isinstance(after, str) else after
        self.moved_to: Final = moved_to
        self.edits: Final = edits
        self.offers: Final = offers
        self.modes: Final = modes

    @property
    def before(self) -> str | None:
        return self.old.text if self.old else None

    @property
    def after(self) -> str | None:
        return self.new.text if self.new else None

    @property
    def final_path(self) -> str:
        return self.moved_to or self.path

    @property
    def has_effect(self) -> bool:
        return self.old != self.new or self.moved_to is not None or self.modes[0] != self.modes[1]

    @property
    def is_binary(self) -> bool:
        return any("\0" in text[:8000] for text in (self.before, self.after) if text)

    def inverse(self) -> FileChange:
        moved_to = self.path if self.moved_to else None
        return FileChange(self.final_path, self.new, self.old, moved_to, modes=(self.modes[1], self.modes[0]))

    def fields(self) -> dict[str, Any]:
        """The arguments that make it, less those at their defaults."""
        optional: dict[str, object] = {"moved_to": self.moved_to, "edits": self.edits, "offers": self.offers}
        optional["modes"] = self.modes if any(self.modes) else None
        given = {name: value for name, value in optional.items() if value}
        return {"path": self.path, "before": self.old, "after": self.new} | given

    def __replace__(self, /, **changes: Any) -> Self:
        return type(self)(**self.fields() | changes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FileChange) and self.fields() == other.fields()

    def __hash__(self) -> int:
        return hash((self.path, self.old, self.new))

    def __repr__(self) -> str:
        return f"FileChange({self.path!r}, {self.before!r}, {self.after!r}, {self.moved_to!r})"


class ChangeSet(Struct, frozen=True, omit_defaults=True):
    title: str
    files: tuple[FileChange, ...]
    renames: tuple[str, str] | None = None
    """The old and the new name, if this is the rename of a symbol."""
    moved_folders: tuple[tuple[str, str], ...] = ()
    """From where to where. Their files are among `files`; this takes their modes and their empty folders along."""

    @property
    def changed(self) -> tuple[FileChange, ...]:
        """The files that differ afterwards; the others only carry offers."""
        return tuple(file for file in self.files if file.has_effect)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for file in self.changed for path in (file.path, file.final_path)))

    def inverse(self, title: str) -> ChangeSet:
        folders = tuple((new, old) for old, new in reversed(self.moved_folders))
        return ChangeSet(title, tuple(file.inverse() for file in self.changed), moved_folders=folders)

    def has_effect_of(self, other: ChangeSet) -> bool:
        own, others = ({(file.path, file.new, file.moved_to) for file in change.changed} for change in (self, other))
        return own == others


def combined(title: str, changes: Iterable[ChangeSet]) -> ChangeSet:
    """One change with the effect of several, each made on the result of the one before."""
    changes = list(changes)
    before: dict[str, _State] = {}
    after: dict[str, _State] = {}
    origins: dict[str, str] = {}
    for file in (*change.changed for change in changes):
        old_mode, new_mode = file.modes
        known_mode = after.get(file.path, _ABSENT).mode
        before.setdefault(file.path, _State(file.old, old_mode))
        before.setdefault(file.final_path, _ABSENT)
        origin = origins.pop(file.path, file.path)
        if old_mode and before[origin].content and not before[origin].mode and not known_mode:
            before[origin] = _State(before[origin].content, old_mode)
        after[file.path] = _ABSENT
        if file.new:
            after[file.final_path], origins[file.final_path] = _State(file.new, new_mode or known_mode), origin

    def is_only_at(states: dict[str, _State], present: str, absent: str) -> bool:
        return bool(states[present].content and not states[absent].content)

    # A move from or to a name that is in use on both sides becomes plain writes, so that the order does not matter.
    moves = {old: new for new, old in origins.items() if is_only_at(before, old, new) and is_only_at(after, new, old)}
    targets, files = set(moves.values()), []
    for path in (path for path in before if path not in targets):
        old, new = before[path], after[moves.get(path, path)]
        files.append(FileChange(path, old.content, new.content, moves.get(path), modes=(old.mode, new.mode)))
    folders = tuple([*change.moved_folders for change in changes])
    return ChangeSet(title, tuple(file for file in files if file.has_effect), moved_folders=folders)


class _State(NamedTuple):
    content: Content | None
    mode: int | None


_ABSENT = _State(None, None)


class Tests(Struct, frozen=True):
    """One run of the project's tests."""

    command: str
    passed: int | None = None
    """None if the runner does not say."""
    failing: tuple[str, ...] = ()
    newly_failing: tuple[str, ...] | None = None
    """Those that passed without the change. None if that was not tried."""
    is_outdated: bool = False
    """Files have changed since."""

    @property
    def are_good(self) -> bool:
        return not (self.failing if self.newly_failing is None else self.newly_failing)

    @property
    def line(self) -> str:
        bad = self.failing if self.newly_failing is None else self.newly_failing
        words = "failing" if self.newly_failing is None else "newly failing"
        parts = [f"{len(bad)} {words} ({first_few(bad, 10)})"] if bad else []
        if self.passed is not None or not self.failing:
            parts.append("passed" if self.passed is None else f"{self.passed} passed")
        if old := [name for name in self.failing if name not in bad]:
            parts.append(f"{len(old)} failed before too ({first_few(old, 3)})")
        return f"tests: {', '.join(parts)}{', before the last change' if self.is_outdated else ''}"


class Verdict(Struct, frozen=True):
    """What a change does to the errors in the project."""

    added: tuple[Diagnostic, ...] = ()
    mended: tuple[Diagnostic, ...] = ()
    unchecked: tuple[str, ...] = ()
    """Why the two lists may be incomplete."""
    after_applying: bool = False
    """It can be had only once the change is on disk."""
    cautions: tuple[str, ...] = ()
    """Where the code compiles, and may mean something else."""
    pending: bool = False
    """A better verdict is coming."""
    clean: bool = False
    """A final `no new errors`, with no doubt. It follows from the other fields."""
    tests: Tests | None = None

    def __post_init__(self) -> None:
        is_in_doubt = self.unchecked or self.cautions or self.pending or (self.tests and not self.tests.are_good)
        force_setattr(self, "clean", not (self.added or is_in_doubt))

    @property
    def objections(self) -> tuple[str, ...]:
        """To a change that must add no error."""
        errors = (f"it would add {len(self.added)} error(s)",) if self.added else ()
        return errors + (("tests would fail",) if self.tests and not self.tests.are_good else ())

    def counts(self, *, applied: bool = False) -> str:
        """Empty if nothing was found, and not everything was checked."""
        parts = []
        if self.added:
            parts.append(f"{'added' if applied else 'would add'} {len(self.added)} error(s)")
        elif not self.unchecked:
            parts.append("no new errors")
        if self.mended:
            parts.append(f"fixes {len(self.mended)} error(s)")
        return ", ".join(parts)

    def headline(self, *, applied: bool = False) -> str:
        unchecked = f"not checked: {'; '.join(self.unchecked)}" if self.unchecked else ""
        cautions = f"caution: {'; '.join(self.cautions)}" if self.cautions else ""
        return ", ".join(
            filter(None, (self.counts(applied=applied), unchecked, cautions, self.tests.line if self.tests else ""))
        )
