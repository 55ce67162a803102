"""The methods that must keep one name with a method: those that it overrides, and those that override it.

In Python, renaming one of them alone leaves code that has no error and does something else.
"""

from mm_tui.lsp.client.connection import Refusal
from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target, locate
from mm_tui.lsp.navigate.outline import enclosing, outline
from mm_tui.lsp.navigate.places import implementations, leads
from mm_tui.lsp.navigate.uses import Uses
from mm_tui.syntax.declarations import base_names
from mm_tui.values.code import Symbol


async def overrides_of(analysis: Analysis, target: Target, uses: Uses) -> tuple[list[Target], list[str]]:
    """The relatives in the project that the server does not count as uses, and objections about those outside it."""
    if not target.is_member or target.local or not analysis.pool.entry_for(target.anchor.path).python_overrides:
        return [], []
    paths = {target.anchor.path, *(span.path for span in (*uses.spans, *uses.namesakes, *uses.doubtful))}
    members: dict[Span, Span] = {}
    for path in filter(analysis.pool.serves, sorted(paths & analysis.files.stamps.keys())):
        members |= _attributes(analysis.source(path), target.name)
    if not (own := class_around(analysis.source(target.anchor.path), target.anchor)) or own not in members:
        return [], []
    bases = _Bases(analysis)
    ancestry = {owner: {owner, *await bases.of(owner)} & members.keys() for owner in members}
    family, size = {own}, 0
    while len(family) > size:
        size = len(family)
        family.update(*(line for line in ancestry.values() if line & family))

    objections = []
    for base in sorted({base for owner in family for base in await bases.of(owner)}):
        if base.path not in analysis.files.stamps and (
            member := (await _members(analysis, base.path, target.name)).get(base)
        ):
            objections.append(f"it overrides {member.full_name} of a library, which would no longer call it")
    relatives = []
    for place in (analysis.location(members[owner]) for owner in sorted(family - {own})):
        relatives += await locate(analysis, target.name, place.path, place.line, place.column)
    return relatives, objections[:1]


async def namesake_in_hierarchy(analysis: Analysis, target: Target, name: str) -> Symbol | None:
    """A member with that name in a base or a subclass, which the target would come to override or be hidden by."""
    if not (target.symbol and target.symbol.container) or target.local:
        return None
    siblings = await _members(analysis, target.anchor.path, target.name)
    if not (own := next((owner for owner, member in siblings.items() if member == target.symbol), None)):
        return None
    bases = _Bases(analysis)
    above = await bases.of(own)
    holders = await analysis.search.in_code(name, like=target.anchor.path)
    for path in sorted({*holders, *(base.path for base in above if analysis.pool.serves(base.path))}):
        for owner, member in (await _members(analysis, path, name)).items():
            if owner in above or own in await bases.of(owner):
                return member
    return None


async def interfaces_of(analysis: Analysis, target: Target) -> list[Target]:
    """The methods of the project's interfaces that this method implements."""
    if not (target.symbol and target.symbol.kind == "method"):
        return []
    try:
        places = await implementations(analysis, target.anchor)
    except Refusal:
        return []
    found = []
    for place in (analysis.location(span) for span in places if span.path in analysis.files.stamps):
        if any(symbol.kind == "interface" for symbol in enclosing(await outline(analysis, place.path), place.line)):
            found += await locate(analysis, target.name, place.path, place.line, place.column)
    return found


def class_around(source: Source, span: Span) -> Span | None:
    """The name of the innermost class, other than one that is named there."""
    types = (node for node in source.tree.around(span.start) if node.type in source.tree.language.types)
    names = (Span(source.path, *name.byte_range) for node in types if (name := node.child_by_field_name("name")))
    return next((name for name in names if name != span), None)


async def library_bases(analysis: Analysis, member: Span) -> list[Span]:
    """Where the member's class, or a base of it, names a base that lies outside the project."""
    bases, found = _Bases(analysis), []
    own = class_around(analysis.source(member.path), member)
    for owner in (it for it in ([own, *await bases.of(own)] if own else []) if it.path in analysis.files.stamps):
        for name in bases.names_in_header(owner):
            found += [] if any(it.path in analysis.files.stamps for it in await leads(analysis, name)) else [name]
    return found


def _attributes(source: Source, name: str) -> dict[Span, Span]:
    """By the place of each Python class, where it first declares that name or assigns to it on `self`."""
    declared = {span[1:] for span in source.in_code(name) if _is_declared_in_a_class(source, span)}
    found: dict[Span, Span] = {}
    for span in sorted(source.in_code(name), key=lambda span: span[1:] not in declared):
        assignment = source.tree.enclosing(span.start, {"assignment"})
        left = assignment.child_by_field_name("left") if assignment else None
        is_set = left and span.end <= left.end_byte and source.content.endswith("self.", 0, span.start)
        if (is_set or span[1:] in declared) and (owner := class_around(source, span)):
            found.setdefault(owner, span)
    return found


def _is_declared_in_a_class(source: Source, span: Span) -> bool:
    """Also in one that is local to a function, as tests' subclasses often are."""
    for node in source.tree.around(span.start):
        name = node.child_by_field_name("left" if node.type == "assignment" else "name")
        if node.type in ("function_definition", "class_definition", "assignment") and name:
            if name.byte_range != span[1:]:
                return False
            owner = node.parent
            while owner and owner.type not in ("function_definition", "class_definition"):
                owner = owner.parent
            return bool(owner and owner.type == "class_definition")
    return False


async def _members(analysis: Analysis, path: str, name: str) -> dict[Span, Symbol]:
    """The members with this name in a file, by the place of their class."""
    source = analysis.source(path)
    symbols = await outline(analysis, path) if source.in_code(name) else []
    found: dict[Span, Symbol] = {}
    for member in (symbol for symbol in symbols if symbol.name == name and symbol.container):
        for owner in (symbol for symbol in symbols if symbol.kind in ("class", "struct", "interface")):
            if owner.full_name == member.container and owner.first_line <= member.first_line <= owner.last_line:
                found.setdefault(source.span_at(owner.location), member)
    return found


class _Bases:
    """Follows the names in a class's header to the classes that they stand for."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._known: dict[Span, set[Span]] = {}

    async def of(self, owner: Span) -> set[Span]:
        if owner not in self._known:
            found = self._known[owner] = set()
            for name in self.names_in_header(owner):
                for base in await leads(self._analysis, name):
                    found |= {base, *await self.of(base)}
        return self._known[owner]

    def names_in_header(self, owner: Span) -> list[Span]:
        return [Span(owner.path, *name) for name in base_names(self._analysis.source(owner.path).tree, owner.start)]
