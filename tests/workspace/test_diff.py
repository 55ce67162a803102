import re

from hypothesis import assume, given
from hypothesis import strategies as st

from mm_tui.values.changes import ChangeSet, Edit, FileChange, edited
from mm_tui.workspace.diff import differences, hunks, line_map, narrowed, rebased, size, unified
from mm_tui.workspace.text import BOM, split_lines

LINES = st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "é😀\n", "d\x0ce\n", "f\udcff\n", "g"])
TEXTS = st.builds(lambda mark, lines: mark + "".join(lines), st.sampled_from(["", BOM]), st.lists(LINES, max_size=14))


@st.composite
def changes(draw):
    """With the steps known, as from a language server, or not."""
    before = draw(TEXTS)
    if draw(st.booleans()):
        return FileChange("f", before, draw(TEXTS))
    places = [n for n in range(before.startswith(BOM), len(before) + 1) if before[n - 1 : n + 1] != "\r\n"]
    cuts = sorted(draw(st.lists(st.sampled_from(places), max_size=8, unique=True)))
    typed = st.sampled_from(["", "x", "x\n", "\n", "x\ny"])
    edits = tuple(Edit(start, end, draw(typed)) for start, end in zip(cuts[::2], cuts[1::2], strict=False))
    return FileChange("f", before, edited(before, edits), edits=edits)


def bare(text):
    return [line.rstrip("\r\n").removeprefix(BOM) for line in split_lines(text)]


@given(changes())
def test_all_hunks_make_the_change_and_none_leave_the_file(file):
    assert narrowed(file, hunks(file)).after == file.after
    assert not narrowed(file, []).has_effect


@given(changes())
def test_the_printed_diff_turns_the_old_lines_into_the_new(file):
    assume(BOM not in (file.before, file.after))  # a mark alone may count as a line or as none
    old, new, done = bare(file.before), [], 0
    for line in unified(ChangeSet("", (file,))).split("\n")[2:]:
        if heading := re.fullmatch(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@", line):
            start = int(heading[1]) - (heading[2] != "0")
            new, done = new + old[done:start], start
            assert int(heading[3]) - (heading[4] != "0") == len(new)
            continue
        if line[0] in " -":
            assert old[done] == line[1:]
            done += 1
        if line[0] in " +":
            new.append(line[1:])
    assert new + old[done:] == bare(file.after)


@given(changes())
def test_a_line_that_is_not_changed_is_found_where_the_map_says(file):
    old, new = bare(file.before), bare(file.after)
    moved, changed = line_map(file)
    assert all(old[a] == new[b] for a, b in moved.items() if a < len(old) and b not in changed)


@given(TEXTS, TEXTS)
def test_rebasing_on_the_same_text_is_the_change_itself(before, after):
    assert rebased(FileChange("f", before, after), before) == after == rebased(FileChange("f", before, after), after)


def test_rebasing_keeps_later_work_or_gives_up():
    file = FileChange("f", "1\n2\n3\n4\n", "one\n2\n3\n4\n")
    assert rebased(file, "1\n2\n3\nfour\n") == "one\n2\n3\nfour\n"
    assert rebased(file, "uno\n2\n3\n4\n") is None


def test_a_long_file_with_scattered_changes_gets_small_hunks():
    old = [f"line {n}\n" if n % 3 else "\n" for n in range(50_000)]
    new = ["changed\n" if n % 1000 == 1 else line for n, line in enumerate(old)]
    assert list(differences(old, new)) == [(n, n + 1, n, n + 1) for n in range(1, 50_000, 1000)]


def test_an_offer_counts_only_once_it_is_chosen():
    file = FileChange("f", "a\n# a\n", "b\n# a\n", edits=(Edit(0, 1, "b"),), offers=(Edit(4, 5, "b"),))
    assert [hunk.offered for hunk in hunks(file)] == [False, True]
    assert (size([file]), size([narrowed(file, hunks(file))])) == ((1, 1), (2, 2))
