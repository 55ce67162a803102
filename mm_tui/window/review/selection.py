"""Which parts of a change the user has switched on."""

from copy import replace

from mm_tui.values.changes import ChangeSet
from mm_tui.window.review.diffs import FileDiff
from mm_tui.window.toolkit.rows import Runs
from mm_tui.workspace.diff import narrowed

_WHOLE_FILE = -1
"""Stands for what a file does apart from its hunks: that it moves, or comes empty."""


class Selection:
    def __init__(self, change: ChangeSet) -> None:
        self._change = change
        self.diffs = [FileDiff(file) for file in change.files]
        self.on = [self._usual(number) for number in range(len(self.diffs))]

    def _usual(self, number: int) -> set[int]:
        diff = self.diffs[number]
        made = {n for n, hunk in enumerate(diff.hunks) if not hunk.offered}
        return made | {_WHOLE_FILE} if diff.file.moved_to or (diff.file.has_effect and not made) else made

    def sign(self, number: int) -> Runs:
        on = self.on[number]
        return [("○ ", "muted")] if not on else [("● " if on >= self._usual(number) else "◐ ", "accent")]

    def toggle_hunk(self, number: int, hunk: int) -> None:
        self.on[number] ^= {hunk}

    def toggle_file(self, number: int) -> None:
        self.on[number] = set() if self.on[number] else self._usual(number) or set(range(len(self.diffs[number].hunks)))

    @property
    def mentions(self) -> list[tuple[int, int]]:
        return [(f, n) for f, diff in enumerate(self.diffs) for n, hunk in enumerate(diff.hunks) if hunk.offered]

    def toggle_mentions(self) -> None:
        turn_on = not all(hunk in self.on[number] for number, hunk in self.mentions)
        for number, hunk in self.mentions:
            self.on[number] = self.on[number] | {hunk} if turn_on else self.on[number] - {hunk}

    def change(self) -> ChangeSet:
        if all(on == self._usual(number) for number, on in enumerate(self.on)):
            return self._change
        files = (
            narrowed(
                diff.file, [diff.hunks[n] for n in on - {_WHOLE_FILE}], move=_WHOLE_FILE in on or not diff.file.moved_to
            )
            for diff, on in zip(self.diffs, self.on, strict=True)
            if on
        )
        return replace(self._change, files=tuple(file for file in files if file.has_effect))
