"""Where Python repeats a name that its servers do not always connect: name lists, quoted types, and stubs."""

from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.outline import outline
from mm_tui.syntax.tree import descendants
from mm_tui.values.code import Symbol

_TWINS = frozendict(py="pyi", pyi="py")
_MEMBER_LISTS = ("__slots__", "__match_args__")


async def twins_of(analysis: Analysis, symbol: Symbol) -> set[Span]:
    """The same declaration in the module's stub, or in the stub's module."""
    stem, _, suffix = symbol.location.path.rpartition(".")
    if (twin := f"{stem}.{_TWINS.get(suffix)}") not in analysis.files.stamps or symbol.local:
        return set()
    same = [other for other in await outline(analysis, twin) if other.full_name == symbol.full_name]
    return {analysis.source(twin).span_at(other.location) for other in same}


def listed_names(analysis: Analysis, name: str, uses: set[Span], *, is_member: bool) -> set[Span]:
    """The strings in `__all__`, or in `__slots__` and `__match_args__`, that stand for a symbol with these uses."""
    found = set()
    for path in {span.path for span in uses if span.path.rpartition(".")[2] in _TWINS}:
        source = analysis.source(path)
        own = [span for span in uses if span.path == path]
        for span in source.in_prose(name):
            holder = _list_around(source, span)
            if holder == "__all__":
                is_ours = not is_member and not all(map(source.follows_dot, own))
            else:
                is_ours = holder in _MEMBER_LISTS and is_member and any(_is_on_self(source, it, span) for it in own)
            if is_ours and source.content[span.start - 1] in "'\"":
                found.add(span)
    return found


def quoted_names(analysis: Analysis, name: str, paths: set[str]) -> list[Span]:
    """The strings that hold nothing but the name, and so may be a forward reference to a type."""
    sources = [analysis.source(path) for path in sorted(paths) if path.rpartition(".")[2] in _TWINS]
    quoted = f'"{name}"', f"'{name}'"
    return [s for source in sources for s in source.in_prose(name) if source.content.startswith(quoted, s.start - 1)]


def rival_bindings(analysis: Analysis, name: str, edited: list[Span]) -> list[Span]:
    """Where a file binds the name a second time, as the two branches of an `if` do, and the edits leave that out."""
    found = []
    for path in {span.path for span in edited if span.path.endswith(".py")}:
        source = analysis.source(path)
        bindings = {span for span in source.in_code(name) if _is_binding(source.content, span)}
        left = bindings.difference(edited)
        if any(source.content.startswith("import ", span.start - 7) for span in bindings) and left != bindings:
            found += [span for span in left if not source.content.startswith("(self", span.end)]
    return sorted(found)


def _is_binding(text: str, span: Span) -> bool:
    return text.endswith(("def ", "class ", "import "), 0, span.start) and not text.startswith((" as ", "."), span.end)


def _list_around(source: Source, span: Span) -> str:
    """The name that is assigned to, or whose method is called, in the statement around a string."""
    tree = source.tree
    statement = tree.enclosing(span.start, {"expression_statement"})
    first = next((node for node in descendants(statement) if node.type == "identifier"), None) if statement else None
    return tree.spelling(first) if first else ""


def _is_on_self(source: Source, use: Span, listed: Span) -> bool:
    tree = source.tree
    classes = [tree.enclosing(span.start, tree.language.types) for span in (use, listed)]
    return source.content.endswith("self.", 0, use.start) and classes[0] == classes[1]
