"""Shell scripts."""

import tree_sitter_bash

from mm_tui.syntax.language import Language, words

LANGUAGE = Language(
    grammar=tree_sitter_bash.language,
    strings=words("raw_string string_content"),
    functions=words("function_definition"),
)
