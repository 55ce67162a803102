"""Rust."""

import tree_sitter_rust

from mm_tui.syntax.language import Language, words

LANGUAGE = Language(
    grammar=tree_sitter_rust.language,
    keywords=words("""abstract as async await become box break const continue crate do dyn else enum extern false final
        fn for if impl in let loop macro match mod move mut override priv pub ref return self Self static struct super
        trait true try type typeof unsafe unsized use virtual where while yield _"""),
    comments=words("line_comment block_comment"),
    parameter_template="fn f() {}",
    call_template="const X: T = f();",
    strings=words("string_literal raw_string_literal char_literal"),
    constants=words("self super crate mutable_specifier"),
    decorators=words("attribute_item"),
    imports=words("use_declaration"),
    functions=words("function_item function_signature_item"),
    types=words("struct_item enum_item union_item trait_item impl_item mod_item"),
    variables=words("const_item static_item type_item field_declaration enum_variant macro_definition associated_type"),
    closures=words("closure_expression"),
)
