"""How places, problems, verdicts and changes are put to the model."""

from collections import Counter
from collections.abc import Iterable, Sequence

from mm_tui.tools.base import fitting
from mm_tui.values.changes import ChangeSet, FileChange, Verdict
from mm_tui.values.code import Diagnostic, Location
from mm_tui.values.results import Effects
from mm_tui.values.words import first_few, shorten
from mm_tui.workspace.diff import hunks, unified

PAGE_BYTES = 12_000
_ERRORS_LISTED = 20
_FILES_LISTED = 40


def place_line(location: Location) -> str:
    source = location.source
    if len(source) > 200:  # keep the part that holds the name
        source = source[max(0, location.column - 60) :]
    return f"{location}  {f'[{location.label}] ' if location.label else ''}{shorten(source.strip(), 200)}"


def problem_line(problem: Diagnostic) -> str:
    return f"{problem.location}  {problem.severity}: {shorten(problem.message, 400)}"


def listed(lines: Sequence[str], limit: int) -> list[str]:
    return [*lines[:limit], *([f"[and {len(lines) - limit} more]"] if len(lines) > limit else [])]


def page(rows: Sequence[tuple[str, str]], offset: int, budget: int) -> list[str]:
    """`rows` pairs a file with a line about it. What does not fit is counted by file."""
    rest = rows[offset:]
    shown = fitting([line for _, line in rest], min(PAGE_BYTES, budget * 2 // 3))
    lines = [line for _, line in rest[:shown]]
    if left := Counter(path for path, _ in rest[shown:]):
        counts = [f"{path} ({number})" for path, number in left.items() if path]
        counts = listed(counts, fitting(counts, min(2000, budget // 6)))
        lines.append(f"[{left.total()} more, go on with offset {offset + shown}: {', '.join(counts)}]")
    return lines if rest or not offset else [f"[offset {offset} is past the end]"]


def widened_from(path: str) -> str:
    """The doubt for a call whose path was made up."""
    return f"{path} does not exist, so this is about the whole project"


def partial_lines(reasons: Iterable[str]) -> list[str]:
    return [f"partial: {reason}" for reason in reasons]


def verdict_lines(verdict: Verdict, *, applied: bool, most: int = _ERRORS_LISTED) -> list[str]:
    counts = verdict.counts(applied=applied)
    lines = [f"{counts}:" if verdict.added else counts] if counts else []
    lines += listed([problem_line(problem) for problem in verdict.added], most)
    lines += [f"not checked: {reason}" for reason in verdict.unchecked]
    lines += [f"caution: {caution}" for caution in verdict.cautions]
    return [*lines, verdict.tests.line] if verdict.tests else lines


def command_title(command: str) -> str:
    return f"the command `{shorten(' '.join(command.split()), 80)}`"


def late_heading(title: str) -> str:
    return f"[the check of {title} is done]"


def edit_count(file: FileChange) -> int:
    return len(file.edits) or sum(not hunk.offered for hunk in hunks(file))


def tally(change: ChangeSet) -> list[str]:
    """`4 edit(s) in 2 file(s)`, then a line for each file."""
    files = change.changed
    lines = [f"{file.path}{f' → {file.moved_to}' if file.moved_to else ''}: {edit_count(file)}" for file in files]
    return [f"{sum(map(edit_count, files))} edit(s) in {len(files)} file(s)", *listed(lines, _FILES_LISTED)]


def effect_lines(effects: Effects) -> list[str]:
    names = [f"{file.path} → {file.moved_to}" if file.moved_to else file.path for file in effects.change.changed]
    where = " in the draft" if effects.drafted else ""
    lines = [f"[it changed {len(names)} file(s){where}: {first_few(names, 20)}]"] if names else []
    if effects.uncovered:
        fate = "these are left out of the draft" if effects.drafted else "these changes cannot be undone"
        lines.append(f"[{fate}: {first_few(effects.uncovered, 10)}]")
    return lines


def diff_lines(change: ChangeSet, budget: int) -> list[str]:
    lines = [shorten(line, 300) for line in unified(change, context=1).split("\n")]
    return listed(lines, fitting(lines, min(PAGE_BYTES, budget // 2)))
