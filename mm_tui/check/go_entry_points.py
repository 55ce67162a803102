"""The faults that gopls does not find: a test function with other parameters, and a command without `main`."""

import os
import re

from mm_tui.lsp.client.source import Source, Span
from mm_tui.syntax.signatures import function_named_at, parameter_list, parameters
from mm_tui.values.changes import FileChange
from mm_tui.values.code import Diagnostic
from mm_tui.workspace.snapshot import Snapshot

_TEST = re.compile(r"(Test|Benchmark|Fuzz)(?![a-z])")


def wrong_test_signatures(file: FileChange) -> list[Diagnostic]:
    """Those that the change brings."""
    if not file.final_path.endswith("_test.go"):
        return []
    known = {error.message for error in _errors(Source(file.path, file.before or ""))}
    return [error for error in _errors(Source(file.final_path, file.after or "")) if error.message not in known]


def lost_main(file: FileChange, after: Snapshot) -> list[Diagnostic]:
    """The linker would fail, if the change takes `main` from a command that still has files."""
    if not (file.path.endswith(".go") and _has_main(Source(file.path, file.before or ""))):
        return []
    folder = os.path.dirname(file.path)
    names = after.names_in(folder or ".") if after.is_folder(folder or ".") else []
    paths = [os.path.join(folder, name) for name in names if name.endswith(".go") and not name.endswith("_test.go")]
    sources = [Source(path, after.read(path) or "") for path in paths]
    # A file behind a build constraint is often a program of its own, such as a generator.
    built = [it for it in sources if _is_command(it) and ("//go:build" not in it.content or it.path == file.final_path)]
    if not built or any(map(_has_main, built)):
        return []
    return [
        Diagnostic(
            built[0].location(Span(built[0].path, 0, 0)), "error", "function main is undeclared in the main package"
        )
    ]


def _is_command(source: Source) -> bool:
    clauses = (
        [node for node in source.tree.root.named_children if node.type == "package_clause"] if source.tree.root else []
    )
    return any(source.tree.spelling(clause).split() == ["package", "main"] for clause in clauses)


def _has_main(source: Source) -> bool:
    return _is_command(source) and any(it.name == "main" and not it.container for it in source.declarations)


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
