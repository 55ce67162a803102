"""The account of a verdict. Each file that a change reaches ends as checked, or is named with the reason."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from mm_tui.check.comparing import difference
from mm_tui.lsp.navigate.problems import Findings
from mm_tui.values.changes import ChangeSet, Verdict
from mm_tui.values.code import Diagnostic
from mm_tui.values.words import first_few

_PLACES_NAMED = 5
_REASONS_GIVEN = 8


class Account:
    """It is the only maker of a clean verdict."""

    def __init__(self, change: ChangeSet, is_denied: Callable[[str], bool]) -> None:
        self._change, self._is_denied = change, is_denied
        self._by_final_path = {file.final_path: file for file in change.changed if file.new}
        self._open = set(self._by_final_path)
        self.reached: set[str] = set()
        self.checked: set[str] = set()
        self.old_errors: dict[str, list[Diagnostic]] = {}
        """Those that remain, by file."""
        self.added: list[Diagnostic] = []
        self._mended: list[Diagnostic] = []
        self._unchecked: defaultdict[str, set[str]] = defaultdict(set)
        self._cautions: defaultdict[str, set[str]] = defaultdict(set)
        self.needs_disk = False

    def expect(self, paths: list[str]) -> None:
        self.reached.update(paths)
        self._open |= self.reached.intersection(paths) - self.checked

    def excuse(self, paths: Iterable[str]) -> None:
        """They are no code, or what became of them is told by a doubt."""
        self._open.difference_update(paths)

    def doubt(self, reason: str, places: Iterable[object] | None = None) -> None:
        """With `places`, the reason must end in words that lead up to them; and it counts only if there are any."""
        named = {""} if places is None else set(map(str, places))
        if named:
            self._unchecked[reason] |= named

    def caution(self, words: str, places: Iterable[object]) -> None:
        if named := set(map(str, places)):
            self._cautions[words] |= named

    def settle(self, paths: Iterable[str], before: Findings, after: Findings) -> None:
        """`paths` are the files of the reach as they are named after the change."""
        for reason in (*before.doubts, *after.doubts):
            self.doubt(reason)
        for path in {*paths, *(path for path, problems in after.problems.items() if problems)} - self.checked:
            file = self._by_final_path.get(path)
            old_path = file.path if file else path
            if failure := after.failed.get(path) or before.failed.get(old_path):
                self.doubt(failure)
            elif path in after.problems:
                self._compare(path, before.problems.get(old_path, []), after.problems[path])
            elif path not in after.left_out:
                continue
            elif file:
                self.doubt(f"{path}: {after.left_out[path]}")
            self._open.discard(path)
        self._follow_errors_into_other_files()

    def _follow_errors_into_other_files(self) -> None:
        """Code that moves to another file takes its old errors along."""

        def key(error: Diagnostic) -> tuple[str, str, str]:
            return error.code, error.message, error.location.source.strip()

        gone = defaultdict(list)
        for error in self._mended:
            if error.location.path in self._by_final_path and error.location.source.strip():
                gone[key(error)].append(error)
        for error in [it for it in self.added if it.location.path in self._by_final_path and key(it) in gone]:
            if twin := next((it for it in gone[key(error)] if it.location.path != error.location.path), None):
                gone[key(error)].remove(twin)
                self._mended.remove(twin)
                self.added.remove(error)
                self.old_errors.setdefault(error.location.path, []).append(error)

    def verdict(self) -> Verdict:
        self.doubt("nothing could judge", self._open)
        unchecked = _lines(self._unchecked)
        if len(unchecked) > _REASONS_GIVEN + 1:
            unchecked = (*unchecked[:_REASONS_GIVEN], f"{len(unchecked) - _REASONS_GIVEN} more files or places")
        added = sorted(self.added, key=lambda error: (error.location.path not in self._by_final_path, error))
        return Verdict(tuple(added), tuple(sorted(self._mended)), unchecked, self.needs_disk, _lines(self._cautions))

    def _compare(self, path: str, before: list[Diagnostic], after: list[Diagnostic]) -> None:
        self.checked.add(path)
        old, now = ([problem for problem in side if problem.severity == "error"] for side in (before, after))
        added, mended = difference(old, now, self._by_final_path.get(path), self._change) if old != now else ([], [])
        if not self._is_denied(path):
            self.added += added
            self._mended += mended
        elif added:
            self.doubt("a file that may not be read has new errors")
        if remaining := [error for error in now if error not in added]:
            self.old_errors[path] = remaining


def _lines(places_by_words: dict[str, set[str]]) -> tuple[str, ...]:
    return tuple(f"{words} {first_few(sorted(at), _PLACES_NAMED)}".strip() for words, at in places_by_words.items())
