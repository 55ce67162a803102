"""Tells new errors from old ones, which a change may have moved or reworded."""

from collections import defaultdict
from collections.abc import Callable, Hashable

from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.values.code import Diagnostic
from mm_tui.workspace.diff import line_map


def difference(
    before: list[Diagnostic], after: list[Diagnostic], file: FileChange | None, change: ChangeSet
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """The errors that are new, and those that are gone."""
    if not (before and after):
        return after, before
    moved, changed = line_map(file) if file else (None, set())
    reworded = bool(change.renames) or any(file.moved_to for file in change.changed)

    def shifted(old: Diagnostic) -> int | None:
        return old.location.line - 1 if moved is None else moved.get(old.location.line - 1)

    def line(new: Diagnostic) -> int:
        return new.location.line - 1

    def pair_off(old_key: Callable[[Diagnostic], Hashable], new_key: Callable[[Diagnostic], Hashable]) -> None:
        nonlocal before, after
        waiting = defaultdict(list)
        for old in before:
            waiting[old_key(old)].append(old)
        after = [new for new in after if not (waiting.get(new_key(new)) and waiting[new_key(new)].pop())]
        before = sorted([*olds for olds in waiting.values()])

    pair_off(lambda d: (shifted(d), d.code, d.message), lambda d: (line(d), d.code, d.message))
    # The same fault in other words: a message names types and symbols that the change may have touched.
    pair_off(
        lambda d: (shifted(d), d.code, reworded or d.location.column),
        lambda d: (line(d), d.code, reworded or (d.location.column if line(d) not in changed else None)),
    )
    # Code that moved takes its errors along.
    pair_off(
        lambda d: (d.code, d.message, shifted(d) is None or shifted(d) in changed),
        lambda d: (d.code, d.message, line(d) in changed or None),
    )
    return after, before
