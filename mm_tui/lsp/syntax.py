"""Just enough of each language to tell code from comments and strings, and a name from a keyword."""

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mm_tui.lsp.catalogue import extension

_SLASHES = r"//[^\r\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_HASH = r"#[^\r\n]*"
_DOUBLE = r'"(?:[^"\\\r\n]++|\\\r\n|\\[\s\S])*+"'
_SINGLE = _DOUBLE.replace('"', "'")
_TRIPLE = r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"""'
_CHARACTER = r"'(?:[^'\\\r\n]|\\[^\r\n][^'\r\n]{0,8})'"
_REGEX = r"/(?:(?<=[(,=:!&|?]/)|(?<=[(,=:!&|?n] /))(?:[^/\\\[\r\n]++|\\.|\[(?:[^\]\\\r\n]|\\.)*+\])++/"
_BRACES = r"\{((?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+)\}"
_TEMPLATE = rf"`(?:[^`\\$]++|\\[\s\S]|\${_BRACES}|\$)*+`"
_C_KEYWORDS = """auto break case char const continue default do double else enum extern float for goto if inline int
    long register return short signed sizeof static struct switch typedef union unsigned void volatile while"""


@dataclass(frozen=True)
class Syntax:
    prose: tuple[str, ...]
    """Patterns for comments and strings."""
    keywords: str = ""
    holes: str = ""
    """A pattern whose first group is code inside a string ..."""
    with_holes: str = ""
    """... and one that matches where such a string starts."""
    name: str = r"[^\W\d]\w*"

    @cached_property
    def _prose(self) -> re.Pattern[str]:
        return re.compile("|".join(self.prose))

    def prose_ranges(self, text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
        has_holes = re.compile(self.with_holes).match if self.holes else None
        for match in self._prose.finditer(text, start, len(text) if end is None else end):
            begin, finish = match.span()
            if has_holes and has_holes(text, begin):
                for hole in re.compile(self.holes).finditer(text, begin, finish):
                    if hole[1]:
                        yield begin, hole.start(1)
                        yield from self.prose_ranges(text, *hole.span(1))
                        begin = hole.end(1)
            yield begin, finish

    def fault_in_name(self, name: str) -> str | None:
        if not re.fullmatch(self.name, name):
            return "is not an identifier"
        return "is a keyword" if name in self.keywords.split() else None


_SYNTAXES = {
    ".py .pyi": Syntax(
        (_HASH, _TRIPLE, _TRIPLE.replace('"', "'"), _DOUBLE, _SINGLE),
        " ".join(keyword.kwlist),
        holes=rf"\{{\{{|{_BRACES}",
        with_holes=r"""(?i)(?:(?<=\b[ft])|(?<=\b[ft]r)|(?<=\br[ft]))["']""",
    ),
    ".go": Syntax(
        (_SLASHES, _DOUBLE, _CHARACTER, r"`[^`]*`"),
        """break case chan const continue default defer else fallthrough for func go goto if import interface map
        package range return select struct switch type var _""",
    ),
    ".ts .tsx .mts .cts .js .jsx .mjs .cjs": Syntax(
        (_SLASHES, _DOUBLE, _SINGLE, _TEMPLATE, _REGEX),
        """await break case catch class const continue debugger default delete do else enum export extends false finally
        for function if implements import in instanceof interface let new null package private protected public return
        static super switch this throw true try typeof var void while with yield""",
        holes=rf"\\.|\${_BRACES}",
        with_holes="`",
        name=r"#?(?:[^\W\d]|\$)[\w$]*",
    ),
    ".rs": Syntax(
        (_SLASHES, r'r(?<!\wr)(#*)"[\s\S]*?"\1', r'"(?:[^"\\]++|\\[\s\S])*+"', _CHARACTER),
        """abstract as async await become box break const continue crate do dyn else enum extern false final fn for if
        impl in let loop macro match mod move mut override priv pub ref return self Self static struct super trait true
        try type typeof unsafe unsized use virtual where while yield _""",
    ),
    ".c": Syntax((_SLASHES, _DOUBLE, _CHARACTER, r"#\s*include\s*<[^>\r\n]*>"), _C_KEYWORDS + " restrict"),
    ".h .cc .cpp .cxx .hh .hpp .hxx": Syntax(
        (_SLASHES, r'R"(\w*)\([\s\S]*?\)\1"', _DOUBLE, _CHARACTER, r"#\s*include\s*<[^>\r\n]*>"),
        _C_KEYWORDS
        + """ and bool catch class constexpr decltype delete explicit false friend mutable namespace new noexcept not
        nullptr operator or private protected public template this throw true try typeid typename using virtual""",
    ),
    ".java": Syntax(
        (_SLASHES, _TRIPLE, _DOUBLE, _CHARACTER),
        """abstract assert boolean break byte case catch char class const continue default do double else enum extends
        false final finally float for goto if implements import instanceof int interface long native new null package
        private protected public return short static strictfp super switch synchronized this throw throws transient true
        try void volatile while _""",
        name=r"(?:[^\W\d]|\$)[\w$]*",
    ),
    ".rb .sh .ex .exs": Syntax((r"#(?!\{)(?<![$\{]#)[^\r\n]*", _SINGLE), name=r"[^\W\d]\w*[?!]?"),
    ".lua .hs": Syntax((r"--[^\r\n]*", _DOUBLE), name=r"[^\W\d][\w']*"),
    ".zig .cs .kt .kts .swift .dart .php": Syntax((_SLASHES, _CHARACTER, r'"[^"$\\{\r\n]*"'), name=r"\$?[^\W\d]\w*"),
}
# All is code in a language that mm does not know, so that a doubt is reported and not explained away.
_UNKNOWN = Syntax((r"(?!)",), name=r"[^\s\d(),;\"][^\s(),;\"]*")
_BY_EXTENSION = {suffix: syntax for suffixes, syntax in _SYNTAXES.items() for suffix in suffixes.split()}


def syntax_of(path: str) -> Syntax:
    return _BY_EXTENSION.get(extension(path), _UNKNOWN)
