"""C."""

import tree_sitter_c

from mm_tui.syntax.language import Language, words

LANGUAGE = Language(
    grammar=tree_sitter_c.language,
    keywords=words("""auto break case char const continue default do double else enum extern float for goto if inline
        int long register restrict return short signed sizeof static struct switch typedef union unsigned void volatile
        while"""),
    parameter_template="void f() {}",
    call_template="int x = f();",
    strings=words("string_literal char_literal system_lib_string"),
    unparsed=words("preproc_arg"),
    decorators=words("attribute_declaration"),
    imports=words("preproc_include"),
    functions=words("function_definition preproc_function_def"),
    types=words("struct_specifier union_specifier enum_specifier type_definition"),
    variables=words("declaration field_declaration enumerator preproc_def"),
    switches=words("preproc_if preproc_ifdef preproc_elif preproc_elifdef preproc_else"),
)
