"""The differences in a change set, as hunks that can be shown and chosen."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from weakref import WeakKeyDictionary
lazy from difflib import SequenceMatcher

from msgspec import Struct
from msgspec.structs import replace

from mm_tui.values.changes import ChangeSet, Edit, FileChange, edited
from mm_tui.workspace.text import BOM, Text, split_lines

# The matcher's time grows with the square of its input, so longer stretches are first cut at lines that occur once.
_MATCHER_LINES = 400


class Hunk(Struct, frozen=True):
    first_line: int
    """In the text before, from 0."""
    old: tuple[str, ...]
    new: tuple[str, ...]
    edits: tuple[Edit, ...]
    offered: bool = False


def differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    """The stretches `old[a:b]` that became `new[c:d]`, in order, as (a, b, c, d)."""
    waiting = [(0, len(old), 0, len(new))]
    while waiting:
        a, b, c, d = waiting.pop()
        while a < b and c < d and old[a] == new[c]:
            a, c = a + 1, c + 1
        while a < b and c < d and old[b - 1] == new[d - 1]:
            b, d = b - 1, d - 1
        if a == b and c == d:
            continue
        if 0 < (b - a) * (d - c) <= _MATCHER_LINES**2:
            opcodes = SequenceMatcher(None, old[a:b], new[c:d], autojunk=False).get_opcodes()
            yield from ((a + i, a + j, c + k, c + m) for tag, i, j, k, m in opcodes if tag != "equal")
        elif anchors := _anchors(old, new, a, b, c, d):
            cuts = [(a - 1, c - 1), *anchors, (b, d)]
            waiting += reversed([(i + 1, j, k + 1, m) for (i, k), (j, m) in pairwise(cuts)])
        else:
            yield a, b, c, d


def _anchors(old: Sequence[str], new: Sequence[str], a: int, b: int, c: int, d: int) -> list[tuple[int, int]]:
    """The longest run, in order, of lines that occur once on each side: the patience method."""
    in_old, in_new = Counter(old[a:b]), Counter(new[c:d])
    places = {new[k]: k for k in range(c, d) if in_new[new[k]] == 1 == in_old[new[k]]}
    pairs = [(i, places[old[i]]) for i in range(a, b) if old[i] in places]
    ends: list[int] = []
    previous = []
    for n, (_, k) in enumerate(pairs):
        length = bisect_left(ends, k, key=lambda end: pairs[end][1])
        previous.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [n]
    run, n = [], ends[-1] if ends else -1
    while n >= 0:
        run.append(pairs[n])
        n = previous[n]
    return run[::-1]


_known_hunks: WeakKeyDictionary[FileChange, tuple[Hunk, ...]] = WeakKeyDictionary()


def hunks(file: FileChange) -> tuple[Hunk, ...]:
    """In order of their lines. An offered hunk may share its line with another."""
    if (found := _known_hunks.get(file)) is None:
        found = _known_hunks[file] = _find_hunks(file)
    return found


def _find_hunks(file: FileChange) -> tuple[Hunk, ...]:
    if file.is_binary:
        return ()
    before = file.before or ""
    text = Text(before)
    if file.edits:
        found = [_hunk(text, group) for group in _by_lines(text, file.edits)]
    else:
        old, new = split_lines(before), split_lines(file.after or "")
        starts = [0, *accumulate(map(len, old))]
        found = [
            Hunk(a, _bare(old[a:b]), _bare(new[c:d]), (Edit(starts[a], starts[b], "".join(new[c:d])),))
            for a, b, c, d in differences(old, new)
        ]
    found += [replace(_hunk(text, group), offered=True) for group in _by_lines(text, file.offers)]
    return tuple(sorted(found, key=lambda hunk: hunk.first_line))


def _bare(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(line.rstrip("\r\n").removeprefix(BOM) for line in lines)


def _by_lines(text: Text, edits: Iterable[Edit]) -> list[list[Edit]]:
    groups: list[list[Edit]] = []
    for edit in edits:
        if groups and text.position(edit.start)[0] <= text.position(groups[-1][-1].end)[0]:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _hunk(text: Text, edits: list[Edit]) -> Hunk:
    first, last = text.position(edits[0].start)[0], text.position(edits[-1].end)[0]
    start, end = text.offset(first, 0), text.offset(last + 1, 0)
    stretch = text.content[start:end]
    shifted = (Edit(edit.start - start, edit.end - start, edit.text) for edit in edits)
    old, new = split_lines(stretch), split_lines(edited(stretch, shifted))
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    same = next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )
    return Hunk(first + same, _bare(old[same:]), _bare(new[same:]), tuple(edits))


def size(files: Iterable[FileChange]) -> tuple[int, int]:
    """Lines added and lines removed."""
    made = [hunk for file in files for hunk in hunks(file) if not hunk.offered]
    return sum(len(hunk.new) for hunk in made), sum(len(hunk.old) for hunk in made)


def narrowed(file: FileChange, chosen: Iterable[Hunk], *, move: bool = True) -> FileChange:
    """The change that just these hunks of the file make."""
    edits = tuple(sorted([*hunk.edits for hunk in chosen]))
    if file.before is None or file.after is None or file.is_binary:  # a file comes or goes whole
        return file if move and (edits or not hunks(file)) else FileChange(file.path, file.before, file.before)
    after, moved_to = edited(file.before, edits), file.moved_to if move else None
    return FileChange(file.path, file.old, after, moved_to, edits, modes=file.modes if move else (None, None))


def line_map(file: FileChange) -> tuple[dict[int, int], set[int]]:
    """Where the lines before (from 0) stand afterwards, and which lines afterwards are new or changed."""
    moved: dict[int, int] = {}
    changed: set[int] = set()
    line = shift = 0
    for hunk in hunks(file):
        if not hunk.offered:
            start = hunk.first_line
            moved.update((n, n + shift) for n in range(line, start + min(len(hunk.old), len(hunk.new))))
            changed.update(range(start + shift, start + shift + len(hunk.new)))
            line, shift = start + len(hunk.old), shift + len(hunk.new) - len(hunk.old)
    moved.update((n, n + shift) for n in range(line, len(Text(file.before or "").line_starts)))
    return moved, changed


def rebased(file: FileChange, current: str) -> str | None:
    """`current` with the file's change made on it, or None if someone else touched the same lines."""
    if file.is_binary:
        return None
    base = split_lines(file.before or "")
    sides = split_lines(file.after or ""), split_lines(current)
    steps = sorted({(a, b, "".join(side[c:d])) for side in sides for a, b, c, d in differences(base, side)})
    merged, done = [], 0
    for n, (a, b, text) in enumerate(steps):
        if n and a <= done:
            return None
        merged += [*base[done:a], text]
        done = b
    return "".join(merged + base[done:])


def unified(change: ChangeSet, context: int = 2) -> str:
    """The change as a diff to read."""
    lines = []
    for file in change.changed:
        lines.append(f"--- {'/dev/null' if file.before is None else file.path}")
        lines.append(f"+++ {'/dev/null' if file.after is None else file.final_path}")
        old = split_lines(file.before or "")
        made = [hunk for hunk in hunks(file) if not hunk.offered]
        shift = 0
        for group in neighbours(made, context):
            start = line = max(0, group[0].first_line - context)
            body = []
            for hunk in group:
                body += [f" {text}" for text in _bare(old[line : hunk.first_line])]
                body += [f"-{text}" for text in hunk.old] + [f"+{text}" for text in hunk.new]
                line = hunk.first_line + len(hunk.old)
            body += [f" {text}" for text in _bare(old[line : line + context])]
            before, after = (sum(text[0] != sign for text in body) for sign in "+-")
            lines += [f"@@ -{start + bool(before)},{before} +{start + shift + bool(after)},{after} @@", *body]
            shift += after - before
    return "\n".join(lines)


def neighbours(found: Iterable[Hunk], context: int) -> list[list[Hunk]]:
    """Hunks grouped where their context lines would meet."""
    groups: list[list[Hunk]] = []
    for hunk in found:
        if groups and hunk.first_line - groups[-1][-1].first_line - len(groups[-1][-1].old) <= 2 * context:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    return groups
