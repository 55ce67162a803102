"""`go test` refuses a test function with other parameters, and gopls finds no fault in one."""

import re

from mm_tui.lsp.client.source import Source, Span
from mm_tui.syntax.signatures import function_named_at, parameter_list, parameters
from mm_tui.values.changes import FileChange
from mm_tui.values.code import Diagnostic

_TEST = re.compile(r"(Test|Benchmark|Fuzz)(?![a-z])")


def wrong_test_signatures(file: FileChange) -> list[Diagnostic]:
    """Those that the change brings."""
    if not file.final_path.endswith("_test.go"):
        return []
    known = {error.message for error in _errors(Source(file.path, file.before or ""))}
    return [error for error in _errors(Source(file.final_path, file.after or "")) if error.message not in known]


def _errors(source: Source) -> list[Diagnostic]:
    found = []
    for it in source.declarations if source.path.endswith("_test.go") else ():
        function, listed = function_named_at(source.tree, it.place[0]), parameter_list(source.tree, it.place[0])
        if not ((kind := _TEST.match(it.name)) and function and listed and function.type == "function_declaration"):
            continue
        letters = kind[1][0] + ("M" if it.name == "TestMain" else "")
        texts = [parameter.text for parameter in parameters(listed)]
        is_right = len(texts) == 1 and re.search(rf"\*(\w+\.)?[{letters}]$", texts[0])
        if not is_right or function.child_by_field_name("result"):
            message = f"wrong signature for {it.name}; it must take one *testing.{letters[-1]} and return nothing"
            found.append(Diagnostic(source.location(Span(source.path, *it.place)), "error", message))
    return found
