"""Where Python repeats a name that its servers do not always connect: name lists, quoted types, and stubs."""

import re

from mm_tui.lsp.inquiry import Inquiry
from mm_tui.lsp.outline import outline
from mm_tui.lsp.source import Source, Span
from mm_tui.values.code import Symbol

_TWINS = frozendict(py="pyi", pyi="py")
_NAME_LIST = re.compile(r"\b__(all|slots|match_args)__\b[^=(\n]*(?:=\s*[\[({][^\])}]*|[=(].*)")
_CLASS = re.compile(r"^[ \t]*class \w", re.MULTILINE)


async def twins_of(inquiry: Inquiry, symbol: Symbol) -> set[Span]:
    """The same declaration in the module's stub, or in the stub's module."""
    stem, _, suffix = symbol.location.path.rpartition(".")
    if (twin := f"{stem}.{_TWINS.get(suffix)}") not in inquiry.shelf.stamps or symbol.local:
        return set()
    same = [other for other in await outline(inquiry, twin) if other.full_name == symbol.full_name]
    return {inquiry.source(twin).span_at(other.location) for other in same}


def listed_names(inquiry: Inquiry, name: str, uses: set[Span], *, is_member: bool) -> set[Span]:
    """The strings in `__all__`, or in `__slots__` and `__match_args__`, that stand for a symbol with these uses."""
    found = set()
    for path in {span.path for span in uses if span.path.rpartition(".")[2] in _TWINS}:
        source = inquiry.source(path)
        for names in _NAME_LIST.finditer(source.content) if source.in_prose(name) else ():
            own = [span for span in uses if span.path == path]
            if names[1] == "all":
                is_ours = not is_member and not all(map(source.follows_dot, own))
            else:
                is_ours = is_member and any(_is_on_self(source, span, names.start()) for span in own)
            strings = (span for span in source.in_prose(name) if names.start() < span.start < names.end())
            found |= {span for span in strings if is_ours and source.content[span.start - 1] in "'\""}
    return found


def quoted_names(inquiry: Inquiry, name: str, paths: set[str]) -> list[Span]:
    """The strings that hold nothing but the name, and so may be a forward reference to a type."""
    sources = [inquiry.source(path) for path in sorted(paths) if path.rpartition(".")[2] in _TWINS]
    quoted = f'"{name}"', f"'{name}'"
    return [s for source in sources for s in source.in_prose(name) if source.content.startswith(quoted, s.start - 1)]


def rival_bindings(inquiry: Inquiry, name: str, edited: list[Span]) -> list[Span]:
    """Where a file binds the name a second time, as the two branches of an `if` do, and the edits leave that out."""
    found = []
    for path in {span.path for span in edited if span.path.endswith(".py")}:
        source = inquiry.source(path)
        bindings = {span for span in source.in_code(name) if _is_binding(source.content, span)}
        left = bindings.difference(edited)
        if any(source.content.startswith("import ", span.start - 7) for span in bindings) and left != bindings:
            found += [span for span in left if not source.content.startswith("(self", span.end)]
    return sorted(found)


def _is_binding(text: str, span: Span) -> bool:
    return text.endswith(("def ", "class ", "import "), 0, span.start) and not text.startswith((" as ", "."), span.end)


def _is_on_self(source: Source, span: Span, inside_class: int) -> bool:
    start, end = sorted((span.start, inside_class))
    return source.content.endswith("self.", 0, span.start) and not _CLASS.search(source.content, start, end)
