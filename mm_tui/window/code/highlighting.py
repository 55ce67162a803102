"""Syntax colours, a line at a time, so that only visible lines are ever lexed."""

import os
from functools import cache, cached_property, lru_cache

from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType
from pygments.util import ClassNotFound

from mm_tui.syntax.tree import Tree, parse
from mm_tui.window.toolkit.rows import Run, Runs, clean
from mm_tui.workspace.text import Text

_LONGEST_LEXED = 1000
_MOST_LINES_TOGETHER = 400
_LARGEST_PARSED = 150_000  # characters; a larger file would take too long to open
_ROLES = frozendict(
    {
        Comment: "comment",
        Comment.Preproc: "keyword",
        Keyword: "keyword",
        Keyword.Type: "type",
        Keyword.Constant: "number",
        Operator.Word: "keyword",
        String: "string",
        Number: "number",
        Name.Function: "function",
        Name.Decorator: "function",
        Name.Tag: "function",
        Name.Attribute: "type",
        Name.Builtin: "type",
        Name.Class: "type",
        Generic.Inserted: "good",
        Generic.Deleted: "bad",
        Generic.Heading: "bold",
        Generic.Subheading: "accent",
    }
)
# Pygments gives these extensions to a rarer language too.
_BY_EXTENSION = frozendict(
    {
        ".h": "cpp",
        ".ts": "typescript",
        ".rs": "rust",
        ".pl": "perl",
        ".sql": "sql",
        ".html": "html",
        ".m": "objc",
    }
)


@cache
def _languages() -> dict[str, str]:
    known = get_all_lexers(plugins=False)
    return {glob.lstrip("*"): names[0] for _, names, globs, _ in reversed(list(known)) for glob in globs if names}


def language_of(path: str) -> str:
    name, suffix = os.path.basename(path), os.path.splitext(path)[1].lower()
    return _BY_EXTENSION.get(suffix) or _languages().get(name) or _languages().get(suffix, "")


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    # An unknown name would set off a slow search for plug-ins.
    if not any(language in names for _, names, _, _ in get_all_lexers(plugins=False)):
        return None
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


@cache
def _role(token: _TokenType) -> str:
    return next((_ROLES[kind] for kind in reversed(token.split()) if kind in _ROLES), "")


@lru_cache(maxsize=4096)
def _lexed(language: str, text: str) -> list[Runs]:
    lexer, originals = _lexer(language), text.split("\n")
    if lexer and max(map(len, originals)) <= _LONGEST_LEXED:
        lines: list[list[Run]] = [[]]
        for _, token, value in lexer.get_tokens_unprocessed(text + "\n"):
            role = _role(token)
            for number, part in enumerate(value.split("\n")):
                if number:
                    lines.append([])
                if lines[-1] and lines[-1][-1][1] == role:
                    lines[-1][-1] = lines[-1][-1][0] + part, role
                elif part:
                    lines[-1].append((part, role))
        if ["".join(part for part, _ in line) for line in lines[:-1]] == originals:
            return [tuple(line) for line in lines]
    return [((line, ""),) for line in originals]


def highlighted(line: str, language: str) -> Runs:
    """One line by itself."""
    return _lexed(language, clean(line.replace("\n", " ")))[0]


class Code(Text):
    """A text whose lines can be had in colour. A string or comment of several lines is lexed whole."""

    def __init__(self, content: str, language: str) -> None:
        super().__init__(content)
        self.language = language

    @cached_property
    def _tree(self) -> Tree:
        lexer = _lexer(self.language)
        is_worth_parsing = lexer and lexer.filenames and len(self.content) <= _LARGEST_PARSED
        return parse(lexer.filenames[0].replace("*", "a") if lexer and is_worth_parsing else "", self.content)

    def _joined_to_next(self, number: int) -> tuple[int, int] | None:
        """The lines of a string or comment that goes on past the end of that line."""
        if not 0 <= number < len(self.line_starts) - 1:
            return None
        prose = self._tree.prose_around(self.line_starts[number + 1] - 1)
        lines = (self.position(prose[0])[0], self.position(prose[1] - 1)[0]) if prose else None
        return lines if lines and lines[1] > number else None

    def runs(self, number: int) -> Runs:
        first = last = number
        while earlier := self._joined_to_next(first - 1):
            first = earlier[0]
        while later := self._joined_to_next(last):
            last = later[1]
        if last - first > _MOST_LINES_TOGETHER:
            return ((clean(self.line(number)), "string"),)
        return _lexed(self.language, "\n".join(clean(self.line(n)) for n in range(first, last + 1)))[number - first]
