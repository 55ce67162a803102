"""Java."""

import tree_sitter_java

from mm_tui.syntax.language import Language, words

LANGUAGE = Language(
    grammar=tree_sitter_java.language,
    respellings=frozendict({rb"(?<=\bimport )module(?= \w)": b"static"}),
    name=r"(?:[^\W\d]|\$)[\w$]*",
    dollar_is_letter=True,
    keywords=words("""abstract assert boolean break byte case catch char class const continue default do double else
        enum extends false final finally float for goto if implements import instanceof int interface long native new
        null package private protected public return short static strictfp super switch synchronized this throw throws
        transient true try void volatile while _"""),
    built_in=words("var"),
    comments=words("line_comment block_comment"),
    parameter_template="class C { void f() {} }",
    call_template="class C { int x = f(); }",
    strings=words("string_literal character_literal"),
    constants=words("this super true false null_literal"),
    decorators=words("annotation marker_annotation"),
    imports=words("import_declaration"),
    functions=words("method_declaration constructor_declaration"),
    types=words("""class_declaration interface_declaration enum_declaration record_declaration
        annotation_type_declaration"""),
    variables=words("field_declaration constant_declaration enum_constant"),
    closures=words("lambda_expression static_initializer"),
    base_lists=words("superclass super_interfaces extends_interfaces"),
)
