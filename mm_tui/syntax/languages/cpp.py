"""C++, and the headers that it shares with C."""

from copy import replace

import tree_sitter_cpp

from mm_tui.syntax.language import words
from mm_tui.syntax.languages.c import LANGUAGE as C

LANGUAGE = replace(
    C,
    grammar=tree_sitter_cpp.language,
    keywords=C.keywords - {"restrict"}
    | words("""and bool catch class constexpr decltype delete explicit false friend mutable namespace new noexcept not
        nullptr operator or private protected public template this throw true try typeid typename using virtual"""),
    built_in=words("final override"),
    strings=C.strings | {"raw_string_literal"},
    constants=words("this true false auto"),
    types=C.types | {"class_specifier"},
    variables=C.variables | {"alias_declaration", "concept_definition"},
    wrappers=words("template_declaration"),
    closures=words("lambda_expression"),
    base_lists=words("base_class_clause"),
)
