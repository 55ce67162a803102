"""Just enough of each language to tell code from comments and strings, and a name from a keyword."""

import keyword
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce

from mm_tui.lsp.catalogue import extension

# Each pattern begins with a plain character, to which the engine can skip. None reads far and then fails, since a text
# full of its first character would take quadratic time.
_LINE_COMMENT = r"//[^\r\n]*"
_COMMENT = r"/\*[\s\S]*?(?:\*/|\Z)"
_NESTED_COMMENT = reduce(lambda inner, _: rf"/\*(?:[^*/]++|\*(?!/)|{inner}|/)*+(?:\*/)?", range(4), _COMMENT)
_SLASHES = f"{_LINE_COMMENT}|{_COMMENT}"
_HASH = r"#[^\r\n]*"
_DOUBLE = r'"(?<!\\")(?:[^"\\\r\n]++|\\\r\n|\\[\s\S])*+"'
_SINGLE = _DOUBLE.replace('"', "'")
_TRIPLE = r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+(?:""")?'
_CHARACTER = r"'(?:[^'\\\r\n]|\\[^\r\n][^'\r\n]{0,8})'"
_INCLUDE = r"#\s*include\s*<[^>\r\n]{0,300}>"
_REGEX = (
    r"/(?:(?<=[(,=:!&|?\[;]/)|(?<=[(,=:&|?\[;{] /)|(?<==> /)|(?<=\breturn /)|(?<=\s\s/)(?![ >=])|(?<=[\t\n]/)(?![ >=]))"
    r"(?:[^/\\\[\r\n]++|\\.|\[(?:[^\]\\\r\n]|\\.){0,500}+\]){1,300}+/"
)
# In the text of JSX, an address is no comment and an apostrophe begins no string.
_JS_SINGLE = r"'(?:(?<!\w')|(?<=\breturn')|(?<=\bcase')|(?<=\bfrom'))" + _SINGLE[1:]
_JS_PROSE = (r"//(?<!http://)(?<!https://)[^\r\n]*", _COMMENT, _DOUBLE, _JS_SINGLE, _REGEX)
_F_QUOTE = r'"(?:(?<=\b[fFtT]")|(?<=\b[fFtT][rR]")|(?<=\b[rR][fFtT]"))(?:"")?'
_F_TEXT = r"\\N\{[\w -]*+\}|\\\r\n|\\[^{]?|\{\{"
_F_STRINGS = frozendict(
    {
        '"': rf'(?:[^"\\{{\r\n]++|{_F_TEXT})*+(?:(\{{)|")?',
        '"""': rf'(?:[^"\\{{]++|{_F_TEXT}|"(?!""))*+(?:(\{{)|""")?',
    }
)
_OPERAND_FOLLOWS = re.compile(
    r""" +(?!(?:as|in|of|is|if|else|and|or|not|for|from|instanceof|satisfies|extends)\b)(?:[\w"'`{\[(#$]|[*-]\S)"""
)
_IMPORT_FOLLOWS = re.compile(r" +(?:import|from) ")
_C_KEYWORDS = """auto break case char const continue default do double else enum extern float for goto if inline int
    long register return short signed sizeof static struct switch typedef union unsigned void volatile while"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class Syntax:
    prose: tuple[str, ...]
    """Patterns for comments and strings, or for just the quote that opens a string with code in it."""
    keywords: frozenset[str] = frozenset()
    soft_keywords: frozenset[str] = frozenset()
    """Keywords ahead of an operand, and names elsewhere."""
    built_in: frozenset[str] = frozenset()
    """Words that are declared nowhere, and that may be names too."""
    with_holes: Mapping[str, str] = field(default_factory=dict)
    """By quote, a pattern for such a string's text up to its end, or up to a hole, whose opening is the first group."""
    hole_end: str = r"\}"
    name: str = r"[^\W\d]\w*"
    dollar_is_letter: bool = False

    @cached_property
    def _prose(self) -> re.Pattern[str]:
        return re.compile("|".join(self.prose))

    @cached_property
    def _in_hole(self) -> re.Pattern[str]:
        return re.compile("|".join([*self.prose, rf"(?P<end>{self.hole_end})|(?P<open>[(\[{{])|(?P<close>[)\]])"]))

    def prose_ranges(self, text: str) -> Iterator[tuple[int, int]]:
        at = 0
        quotes: list[str] = []  # of the strings whose holes are open
        depths: list[int] = []  # of the brackets in each of those holes
        while match := (self._in_hole if quotes else self._prose).search(text, at):
            start, at = match.span()
            quote = match[0]
            if mark := match.lastgroup:
                if mark != "end" or depths[-1]:
                    depths[-1] = max(0, depths[-1] + (mark == "open") - (quote in ")]}"))
                    continue
                quote, _ = quotes.pop(), depths.pop()
            if quote in self.with_holes and (rest := re.compile(self.with_holes[quote]).match(text, at)):
                at = rest.end()
                if rest[1]:
                    quotes.append(quote)
                    depths.append(0)
            yield start, at

    def is_keyword_at(self, text: str, start: int, end: int) -> bool:
        """A member may be named like a keyword, as in `task.do()` and `{ do: f }`."""
        word = text[start:end]
        if word not in self.keywords and not (word in self.soft_keywords and _OPERAND_FOLLOWS.match(text, end)):
            return word == "lazy" and bool(_IMPORT_FOLLOWS.match(text, end))
        ahead = text[max(0, start - 200) : start].rstrip()
        is_member = ahead.endswith((".", "::", "->", "#")) and not ahead.endswith("...")
        is_key = ahead.endswith(("{", ",")) and text.startswith((":", " as "), end)
        return not (is_member or is_key)

    def fault_in_name(self, name: str) -> str | None:
        if not re.fullmatch(self.name, name):
            return "is not an identifier"
        return "is a keyword" if name in self.keywords else None


_SYNTAXES = frozendict(
    {
        ".py .pyi": Syntax(
            (_HASH, *(p.replace('"', quote) for quote in "\"'" for p in (_F_QUOTE, _TRIPLE, _DOUBLE))),
            frozenset(keyword.kwlist),
            soft_keywords=_words("match case type"),
            with_holes={k.replace('"', q): v.replace('"', q) for k, v in _F_STRINGS.items() for q in "\"'"},
            hole_end=r"\}|:|![rsa](?=[:}])",  # a format is text, and may have holes of its own
        ),
        ".go": Syntax(
            (_SLASHES, _DOUBLE, _CHARACTER, r"`[^`]*`?"),
            _words("""break case chan const continue default defer else fallthrough for func go goto if import interface
        map package range return select struct switch type var _"""),
        ),
        ".ts .tsx .mts .cts .js .jsx .mjs .cjs": Syntax(
            (*_JS_PROSE, "`"),
            _words("""await break case catch class const continue debugger default delete do else enum export extends
        false finally for function if implements import in instanceof interface let new null package private protected
        public return static super switch this throw true try typeof var void while with yield"""),
            soft_keywords=_words("""abstract accessor as asserts async declare from get infer is keyof module namespace
        of override readonly satisfies set type unique using"""),
            built_in=_words("any bigint boolean never number object string symbol undefined unknown"),
            with_holes={"`": r"(?:[^`\\$]++|\\[\s\S]|\$(?!\{))*+(?:(\$\{)|`)?"},
            name=r"#?(?:[^\W\d]|\$)[\w$]*",
            dollar_is_letter=True,
        ),
        ".rs": Syntax(
            (
                _LINE_COMMENT,
                _NESTED_COMMENT,
                r'r(?:(?<=\br)|(?<=\b[bc]r))(#*)"[\s\S]*?(?:"\1|\Z)',
                r'"(?:[^"\\]++|\\[\s\S])*+"?',
                _CHARACTER,
            ),
            _words("""abstract as async await become box break const continue crate do dyn else enum extern false final
        fn for if impl in let loop macro match mod move mut override priv pub ref return self Self static struct super
        trait true try type typeof unsafe unsized use virtual where while yield _"""),
            soft_keywords=_words("auto default raw union"),
        ),
        ".c": Syntax((_SLASHES, _DOUBLE, _CHARACTER, _INCLUDE), _words(_C_KEYWORDS + " restrict")),
        ".h .cc .cpp .cxx .hh .hpp .hxx": Syntax(
            (_SLASHES, r'R(?<![^\W8uUL]R)"([^\s()\\]{0,16})\([\s\S]*?(?:\)\1"|\Z)', _DOUBLE, _CHARACTER, _INCLUDE),
            _words(_C_KEYWORDS)
            | _words("""and bool catch class constexpr decltype delete explicit false friend mutable namespace new
        noexcept not nullptr operator or private protected public template this throw true try typeid typename using
        virtual"""),
            built_in=_words("final override"),
        ),
        ".java": Syntax(
            (_SLASHES, _TRIPLE, _DOUBLE, _CHARACTER),
            _words("""abstract assert boolean break byte case catch char class const continue default do double else
        enum extends false final finally float for goto if implements import instanceof int interface long native new
        null package private protected public return short static strictfp super switch synchronized this throw throws
        transient true try void volatile while _"""),
            soft_keywords=_words("permits record sealed var when yield"),
            name=r"(?:[^\W\d]|\$)[\w$]*",
            dollar_is_letter=True,
        ),
        ".rb .ex .exs": Syntax(
            (_HASH, _SINGLE, '"'),
            with_holes={'"': r'(?:[^"\\#\r\n]++|\\.|#(?!\{))*+(?:(#\{)|")?'},
            name=r"[^\W\d]\w*[?!]?",
        ),
        ".sh": Syntax((r"#(?<!\S#)[^\r\n]*", r"'(?<!\w')[^'$\r\n]*'")),
        ".lua .hs": Syntax((r"--[^\r\n]*", _DOUBLE), name=r"[^\W\d][\w']*"),
        ".zig .cs .kt .kts .swift .dart .php": Syntax(
            (_SLASHES, _CHARACTER, r'"[^"$\\{\r\n]*"'), name=r"\$?[^\W\d]\w*"
        ),
    }
)
# All is code in a language that mm does not know, so that a doubt is reported and not explained away.
_UNKNOWN = Syntax((r"(?!)",), name=r"[^\s\d(),;\"][^\s(),;\"]*")
_BY_EXTENSION = frozendict({suffix: syntax for suffixes, syntax in _SYNTAXES.items() for suffix in suffixes.split()})


def syntax_of(path: str) -> Syntax:
    return _BY_EXTENSION.get(extension(path), _UNKNOWN)


def module_name(path: str) -> str:
    """A word that stands in the imports of the file."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    return folders[-1] if stem in ("__init__", "index", "mod") and folders else stem or name
