"""Layout, Markdown, the line editor and fuzzy finding, without a screen."""

import re

from hypothesis import given
from hypothesis import strategies as st

from mm_tui.values.changes import FileChange, Verdict
from mm_tui.window.code.highlighting import Code
from mm_tui.window.code.markdown import Markdown
from mm_tui.window.review.diffs import FileDiff, further_doubts
from mm_tui.window.toolkit.fuzzy import Finder
from mm_tui.window.toolkit.rows import cells, clean, marked, plain, spread, truncated, width_of, wrapped
from mm_tui.window.toolkit.text_field import TextField

LINES = st.text("ab cd  é日本😀\u0301-", max_size=120)
PIECES = [
    *("# Title\n", "## ", "word ", "**bold** ", "`code` ", "[a](http://b.c) ", "\n", "\n\n", "- ", "  - ", "1. ", "2"),
    *("> ", "```python\n", "```\n", '"""', "x = 1", "    ", "\t", "| a | b |\n", "|---|--:|\n", "|-", "---\n", "==="),
    *("日本😀", "main.go:3", "\r\n", "\x1b[2J", "&#27;", "<b>", "[x]: http://d.e\n", "#", "*"),
]


def drawn(markdown, width=40):
    return [(list(row.runs), row.fill) for row in markdown.rows(width)]


def texts(source, width=40):
    return [row.text.rstrip() for row in Markdown(source).rows(width)]


@given(LINES, st.integers(4, 40), st.booleans())
def test_wrapping_loses_nothing_and_fits(line, width, is_code):
    rows = wrapped([(line[:7], "bold"), (line[7:], "")], width, [("> ", "")], is_code=is_code)
    assert "".join(row.text[row.margin :] for row in rows) == line
    assert all(cells(row.text.rstrip(" ")) <= max(width, row.margin + 2) for row in rows)


@given(LINES, LINES, st.integers(6, 60))
def test_wide_characters_line_up_at_the_right_edge(left, right, width):
    assert width_of(spread([("x" + left, "")], [("x" + right, "")], width)) == width
    assert width_of(truncated([(left, "")], width)) <= width


@given(LINES, st.lists(st.integers(0, 130), max_size=6))
def test_marking_keeps_the_text(line, bounds):
    bounds = sorted(bounds)
    assert plain(marked([(line, "")], zip(bounds[::2], bounds[1::2], strict=False), "bold")) == line


@given(st.lists(st.sampled_from(PIECES), max_size=40), st.integers(1, 9))
def test_streamed_markdown_equals_whole_markdown(pieces, step):
    text, streamed = "".join(pieces), Markdown()
    for start in range(0, len(text), step):
        streamed.feed(text[start : start + step])
        streamed.rows(40)
    assert drawn(streamed) == drawn(Markdown(text))
    assert all(row.text.isprintable() for row in streamed.rows(40))


def test_a_stream_parses_only_its_open_block():
    markdown = Markdown()
    for number in range(300):
        markdown.feed(f"Paragraph {number}.\n\n")
        first = markdown.rows(40)[0]
    assert len(markdown._open_text) < 40
    assert markdown.rows(40)[0] is first


def test_lists_tables_and_links():
    source = "1. one\n   - inner\n2. [two](http://x.y)\n\n| a | n |\n|---|--:|\n| 日本 | 7 |\n| b | 123 |\n"
    assert texts(source) == [
        *("1. one", "   • inner", "2. two (http://x.y)", ""),
        *("a    │   n", "─────┼────", "日本 │   7", "b    │ 123"),
    ]


def test_markup_and_escape_sequences_stay_text():
    assert texts("list[int] [bold]x[/] <b>y</b> &#27;[2J \x1b]0;title\x07", 70) == [
        "list[int] [bold]x[/] <b>y</b> \ufffd[2J \ufffd]0;title\ufffd"
    ]
    assert clean("a\u202eb\x9b") == "a\ufffdb\ufffd"


def test_a_code_block_is_copied_as_it_was_written():
    assert Markdown("Run:\n\n```make\nall:\n\techo hi\n```\n").code_blocks() == ["all:\n\techo hi"]


@given(st.integers(30, 70))
def test_side_by_side_hides_no_character(width):
    diff = FileDiff(FileChange("a.txt", "one two three four five six seven\n", "one 2 three four five six seven\n"))
    (line,) = diff.lines(0, paired=True)
    left = "".join(row.text.partition("│")[0] for row in diff.rows(line, width, paired=True))
    assert left.replace(" ", "") == "1−onetwothreefourfivesixseven"


def test_a_string_of_several_lines_is_coloured_as_one():
    code = Code('x = """\ndef not_code\n"""\ndef code(): ...\n', "python")
    assert code.runs(1) == (("def not_code", "string"),)
    assert code.runs(3)[0] == ("def", "keyword")


def test_the_editor_has_a_shells_keys():
    draft = TextField("one two three")
    for key in ("ctrl+w", "ctrl+a", "ctrl+y", "space", "alt+f", "ctrl+k"):
        draft.press(key)
    assert draft.text == "three one"
    draft.press("ctrl+underscore")
    assert draft.text == "three one two "


def test_backspace_takes_a_letter_with_its_accent():
    draft = TextField("ae\u0301")
    draft.press("backspace")
    assert draft.text == "a"


@given(
    st.lists(
        st.sampled_from([*"ab日😀\n\t\u0301", "space", "left", "right", "backspace", "ctrl+w", "ctrl+a", "up", "down"])
    )
)
def test_the_cursor_is_always_drawn_once(keys):
    draft = TextField()
    for key in keys:
        draft.press(key) or draft.move_vertically(-1 if key == "up" else 1)
        rows = draft.rows(8, [("> ", "")])
        assert sum(any("reverse" in roles and text for text, roles in row.runs) for row in rows) == 1


@given(st.lists(st.text("ab/.", min_size=1, max_size=6), max_size=20), st.text("ab/", min_size=1, max_size=4))
def test_finding_letter_by_letter_gives_what_finding_at_once_does(names, query):
    typing = Finder(names)
    for length in range(1, len(query) + 1):
        found = typing.find(query[:length], 50)
    assert found == Finder(names).find(query, 50)
    assert set(found) == {n for n, name in enumerate(names) if re.search(".*".join(query), name)}


def test_fuzzy_finding_puts_the_likely_name_first():
    names = ["docs/pooling.md", "mm/lsp/pool.py", "tests/lsp/test_pool.py", "spool.txt"]
    finder = Finder(names)
    assert names[finder.find("lsppool", 5)[0]] == "mm/lsp/pool.py"
    assert [names[n] for n in finder.find("POOL", 5)] == [names[1], names[0], names[3], names[2]]
    assert finder.find("[", 5) == []


def test_a_doubt_that_the_verdict_gives_is_not_shown_twice():
    assert further_doubts(["slow", "untrusted"], Verdict(unchecked=("untrusted",))) == ["partial: slow"]
