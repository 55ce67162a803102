"""Makes a random request of each kind, or None where the file has nothing that it could be about."""

import os

from mm_tui.lsp.client.source import Span
from mm_tui.refactor.editing.parameters import header_at
from mm_tui.refactor.editing.values import value_of_variable
from mm_tui.syntax.declarations import is_name
from mm_tui.syntax.effects import is_block
from mm_tui.syntax.tree import descendants
from mm_tui.values.paths import extension

_NEW_PARAMETER = {".py": "extra: int", ".ts": "extra: number", ".go": "extra int", ".rs": "_extra: i32"}
_REWRITES = {
    ".py": [("$A is None", "None is $A"), ("not $A", "not bool($A)"), ("$A != $B", "not $A == $B")],
    ".ts": [("$A !== $B", "!($A === $B)"), ("$A.length > 0", "0 < $A.length")],
}


def _at(source, start):
    line, column = source.position(start)
    return {"path": source.path, "line": line + 1, "column": column + 1}


def _pick(chance, items):
    return chance.choice(items) if items else None


def _ordinary(source):
    return [
        it
        for it in source.declarations
        if not it.name.startswith(("__", "Test", "Benchmark", "Example", "main", "init"))
    ]


def rename(source, sources, chance):
    it = _pick(chance, _ordinary(source))
    return it and {"action": "rename", "new_name": f"{it.name}2", **_at(source, it.place[0])}


def signature(source, sources, chance):
    it = _pick(chance, [it for it in _ordinary(source) if it.parameters is not None and it.has_body])
    if not (header := it and header_at(source, Span(source.path, *it.place))):
        return None
    texts = [parameter.text for parameter in header.parameters]
    is_swappable = len(texts) > 1 and all(p.kind == "plain" and p.default is None for p in header.parameters[:2])
    request = {"action": "signature", **_at(source, it.place[0])}
    if is_swappable and chance.random() < 0.5:
        return request | {"parameters": ", ".join([texts[1], texts[0], *texts[2:]])}
    new = _NEW_PARAMETER.get(extension(source.path), "int extra")
    name = "_extra" if source.path.endswith(".rs") else "extra"
    return request | {"parameters": ", ".join([new, *texts]), "arguments": {name: "0"}}


def delete(source, sources, chance):
    """Of what is named seldom, since most symbols are in use."""
    it = _pick(chance, [it for it in _ordinary(source) if it.parameters is not None])
    is_rare = it and sum(len(other.occurrences(it.name)) for other in sources) <= 2
    return is_rare and {"action": "delete", **_at(source, it.place[0])}


def move(source, sources, chance):
    it = _pick(chance, [it for it in _ordinary(source) if not it.container and it.has_body])
    if not it or extension(source.path) not in (".py", ".ts", ".go") or source.path.endswith("_test.go"):
        return None
    destination = os.path.join(os.path.dirname(source.path), f"moved{extension(source.path)}")
    return {"action": "move", "destination": destination, **_at(source, it.place[0])}


def _in_a_function(source, chance):
    it = _pick(chance, [it for it in source.declarations if it.parameters is not None and it.has_body])
    node = it and source.tree.node_at(*it.whole)
    return list(descendants(node)) if node else []


def extract(source, sources, chance):
    block = _pick(chance, [node for node in _in_a_function(source, chance) if is_block(node)])
    statements = [node for node in block.named_children if "comment" not in node.type] if block else []
    if not statements or is_block(statements[0]):
        return None
    first = chance.randrange(len(statements))
    start, end = statements[first].start_byte, statements[first : first + chance.randint(1, 3)][-1].end_byte
    last = _at(source, end)
    return {
        "action": "extract",
        "new_name": "extracted_part",
        **_at(source, start),
        "end_line": last["line"],
        "end_column": last["column"],
    }


def inline(source, sources, chance):
    names = (Span(source.path, *node.byte_range) for node in _in_a_function(source, chance) if is_name(node))
    span = _pick(chance, [span for span in names if value_of_variable(source, span)])
    return span and {"action": "inline", **_at(source, span.start)}


def imports(source, sources, chance):
    return extension(source.path) in (".py", ".ts", ".go", ".rs", ".java") and {
        "action": "imports",
        "path": source.path,
    }


def rewrite(source, sources, chance):
    pattern, replacement = chance.choice(_REWRITES.get(extension(source.path), [("$A != $B", "!($A == $B)")]))
    return {"action": "rewrite", "pattern": pattern, "replacement": replacement, "path": source.path}


REQUESTS = {make.__name__: make for make in (rename, signature, delete, move, extract, inline, imports, rewrite)}
