"""What mm must know of a language: its grammar, and which of its node types play which part."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

lazy import tree_sitter


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class Language:
    grammar: Callable[[], object] | None = None
    """Without one, all text counts as code, so that a doubt is reported and not explained away."""
    respellings: frozendict[bytes, bytes] = frozendict()
    """For syntax that is newer than the grammar: by a pattern, text of the same length that it can parse."""
    name: str = r"[^\W\d]\w*"
    dollar_is_letter: bool = False
    keywords: frozenset[str] = frozenset()
    built_in: frozenset[str] = frozenset()
    """Words that are declared nowhere, and that may be names too."""

    parameter_template: str = ""
    call_template: str = ""
    """Each is a whole program, in which the first `()` stands for the list."""
    has_keyword_arguments: bool = False
    empty_statement: str = ""
    """For a language whose blocks cannot be empty."""

    # The rest are node types.
    comments: frozenset[str] = words("comment")
    strings: frozenset[str] = frozenset()
    holes: frozenset[str] = frozenset()
    """Code inside a string."""
    unparsed: frozenset[str] = frozenset()
    """Code that the grammar leaves as one token."""
    constants: frozenset[str] = frozenset()
    """Keywords for which the grammar has a node of their own."""
    decorators: frozenset[str] = frozenset()
    imports: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()
    types: frozenset[str] = frozenset()
    """Declarations with members."""
    variables: frozenset[str] = frozenset()
    """All other declarations."""
    wrappers: frozenset[str] = frozenset()
    """They add to the one declaration inside them, as `export` does."""
    closures: frozenset[str] = frozenset()
    """Nothing that is declared inside these can be used from outside."""
    base_lists: frozenset[str] = frozenset()
    switches: frozenset[str] = frozenset()
    """The code inside these is compiled, or run, only under a condition."""

    @cached_property
    def compiled(self) -> tree_sitter.Language | None:
        return tree_sitter.Language(self.grammar()) if self.grammar else None

    def fault_in_name(self, name: str) -> str | None:
        if not re.fullmatch(self.name, name):
            return "is not an identifier"
        return "is a keyword" if name in self.keywords else None


UNKNOWN = Language(name=r"[^\s\d(),;\"][^\s(),;\"]*")
