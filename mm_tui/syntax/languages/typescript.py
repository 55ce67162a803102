"""TypeScript."""

import tree_sitter_typescript

from mm_tui.syntax.language import Language, words

LANGUAGE = Language(
    grammar=tree_sitter_typescript.language_typescript,
    respellings=frozendict({rb"(?<=\bimport )defer(?= \*)": b"     ", rb"(?<=\bexport )type(?= \*)": b"    "}),
    name=r"#?(?:[^\W\d]|\$)[\w$]*",
    dollar_is_letter=True,
    keywords=words("""await break case catch class const continue debugger default delete do else enum export extends
        false finally for function if implements import in instanceof interface let new null package private protected
        public return static super switch this throw true try typeof var void while with yield"""),
    built_in=words("any bigint boolean never number object string symbol undefined unknown"),
    comments=words("comment hash_bang_line"),
    parameter_template="class C { constructor() {} }",
    call_template="f();",
    strings=words("string template_string template_literal_type regex jsx_text"),
    holes=words("template_substitution template_type"),
    constants=words("this super true false null this_type"),
    decorators=words("decorator"),
    imports=words("import_statement"),
    functions=words("""function_declaration generator_function_declaration function_signature method_definition
        method_signature abstract_method_signature"""),
    types=words("""class_declaration abstract_class_declaration interface_declaration enum_declaration internal_module
        type_alias_declaration"""),
    variables=words("variable_declarator public_field_definition property_signature enum_assignment"),
    wrappers=words("export_statement lexical_declaration variable_declaration ambient_declaration"),
    closures=words("arrow_function function_expression generator_function"),
    base_lists=words("class_heritage extends_type_clause"),
)
