"""Telling code from comments and strings."""

import ast
import io
import re
import tokenize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mm_tui.lsp.client.source import Source

SUFFIXES = ".py .ts .rs .cc .c .go .java .rb .sh .lua .cs .unknown".split()


@given(st.text(st.sampled_from("af'\"`\\/*#{}$\nrR([:!)= "), max_size=40), st.sampled_from(SUFFIXES))
def test_each_occurrence_is_code_or_prose_whatever_the_text(text, suffix):
    source = Source("a" + suffix, text)
    assert sorted(source.in_code("a") + source.in_prose("a")) == source.occurrences("a")


def test_without_a_grammar_no_occurrence_is_explained_away():
    assert len(Source("a.rb", "x # x").in_code("x")) == 2


def _string(prefix, quote, parts):
    return prefix + quote + "".join(parts) + quote


PARTS = ["x", " ", "#", "{x}", "{{x}}", "{x!r:#>{x}}", "{x[x:x]}", "{ {x: x} }", "\\\\", "\\'", '\\"', "\\\n", "'", '"']
STRINGS = st.builds(
    _string,
    st.sampled_from(["", "r", "f", "F", "rf", "fR"]),
    st.sampled_from(["'", '"', "'''", '"""']),
    st.lists(st.sampled_from(PARTS), max_size=5),
)


def _is_python(text):
    try:
        return bool(ast.parse(text)) and bool(list(tokenize.generate_tokens(io.StringIO(text).readline)))
    except SyntaxError, tokenize.TokenError:
        return False


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@given(st.lists(st.one_of(STRINGS.filter(_is_python), st.sampled_from(["x", "# x'", 'x # "x'])), max_size=5))
def test_python_itself_finds_the_same_names(lines):
    text = "\n".join(lines)
    names = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name) and node.id == "x"]
    assert len(Source("a.py", text).in_code("x")) == len(names)


def test_the_prefix_of_a_string_is_no_name():
    assert [span.start for span in Source("a.py", 'f(f"{f}")').in_code("f")] == [0, 5]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'X # x\n"x" f"{X} x {{x}}" """\nx""" X'),
        ("a.py", 'f"{X["x"]} {X:#x} \\N{x} {f"{X}"}" X'),
        ("a.ts", "X // x\n`x ${X + 'x'}` /* x */ a = /x'/; X"),
        ("a.ts", "`${X('}', {a: {b: {c: {d: `x ${X}`}}}})} x` X"),
        ("a.ts", "min / X / 2; a! / X / 2; return /x/; () => /x/; f(\n  /x'/, X, 'x')"),
        ("a.js", """switch(a){case'"':return'x'+X+'"';}"""),
        ("a.tsx", "<p>Don't {X} isn't http://a/{X}</p>"),
        ("a.go", 'X `x\\` \'"\' X "x"'),
        ("a.rs", "fn f<'a>(X: &'a str) { r#\"x\"x\"#; '\"'; X }"),
        ("a.rs", 'fn f() { g(/* /* x */ x */ X, br"\\", X, "x") }'),
        ("a.cc", '#include <x>\nR"(x")" X u8R"-("x)-" X'),
        ("a.java", '"""\nx"\n""" X'),
        ("a.sh", "echo \"it's $X\" ${#X} 'x' # x"),
    ],
)
def test_a_name_in_a_comment_or_a_string_is_no_occurrence(path, text):
    found = Source(path, text.replace("X", "x")).in_code("x")
    assert [span.start for span in found] == [match.start() for match in re.finditer("X", text)]
