"""Go."""

import tree_sitter_go

from mm_tui.syntax.language import Language, words

LANGUAGE = Language(
    grammar=tree_sitter_go.language,
    keywords=words("""break case chan const continue default defer else fallthrough for func go goto if import interface
        map package range return select struct switch type var _"""),
    parameter_template="package p\nfunc f() {}\n",
    call_template="package p\nvar _ = f()\n",
    strings=words("interpreted_string_literal raw_string_literal rune_literal"),
    imports=words("import_declaration"),
    functions=words("function_declaration method_declaration method_elem"),
    types=words("type_spec"),
    variables=words("const_spec var_spec field_declaration type_alias"),
    closures=words("func_literal"),
)
