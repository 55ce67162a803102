"""Python."""

import keyword

import tree_sitter_python

from mm_tui.syntax.language import Language, words

LANGUAGE = Language(
    grammar=tree_sitter_python.language,
    respellings=frozendict({rb"\blazy (?= *(?:import|from) )": b"pass;"}),
    keywords=frozenset(keyword.kwlist),
    parameter_template="def f(): pass",
    call_template="f()",
    has_keyword_arguments=True,
    empty_statement="pass",
    strings=words("string format_specifier type_conversion"),
    holes=words("interpolation format_expression"),
    constants=words("true false none"),
    decorators=words("decorator"),
    imports=words("import_statement import_from_statement"),
    functions=words("function_definition"),
    types=words("class_definition"),
    variables=words("assignment type_alias_statement"),
    wrappers=words("decorated_definition"),
    closures=words("lambda"),
    base_lists=words("argument_list"),
    switches=words("if_statement try_statement function_definition"),
)
