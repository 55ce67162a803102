"""The methods that must keep one name with a method: those that it overrides, and those that override it.

In Python, renaming one of them alone leaves code that has no error and does something else.
"""

import re

from mm_tui.lsp.connection import Refusal
from mm_tui.lsp.inquiry import Inquiry
from mm_tui.lsp.locating import Target, locate
from mm_tui.lsp.outline import outline
from mm_tui.lsp.source import Span
from mm_tui.lsp.uses import Uses
from mm_tui.values.code import Symbol

_HEADER = re.compile(r"\s*(?:\[[^()]*\])?\s*\(([^:]*)\)\s*:")
_NOT_A_BASE = re.compile(r"#.*|\[(?:[^\[\]]|\[[^\[\]]*\])*\]|\w+\s*=[^,]*")


async def overrides_of(inquiry: Inquiry, target: Target, uses: Uses) -> tuple[list[Target], list[str]]:
    """The relatives in the project that the server does not count as uses, and objections about those outside it."""
    if not target.symbol or not target.symbol.container or target.local:
        return [], []
    if not inquiry.pool.entry_for(target.anchor.path).python_overrides:
        return [], []
    paths = {target.anchor.path, *(span.path for span in (*uses.spans, *uses.namesakes, *uses.doubtful))}
    members: dict[Span, Symbol] = {}
    for path in sorted(paths & inquiry.shelf.stamps.keys()):
        members |= await _members(inquiry, path, target.name)
    own = next((owner for owner, member in members.items() if member == target.symbol), None)
    if not own:
        return [], []

    bases = _Bases(inquiry)
    ancestry = {owner: {owner, *await bases.of(owner)} & members.keys() for owner in members}
    family, size = {own}, 0
    while len(family) > size:
        size = len(family)
        family.update(*(line for line in ancestry.values() if line & family))

    objections = []
    for base in sorted({base for owner in family for base in await bases.of(owner)}):
        if base.path not in inquiry.shelf.stamps and (
            member := (await _members(inquiry, base.path, target.name)).get(base)
        ):
            objections.append(f"it overrides {member.full_name} of a library, which would no longer call it")
    relatives = []
    for place in (members[owner].location for owner in sorted(family - {own})):
        relatives += await locate(inquiry, target.name, place.path, place.line, place.column)
    return relatives, objections[:1]


async def _members(inquiry: Inquiry, path: str, name: str) -> dict[Span, Symbol]:
    """The members with this name in a file, by the place of their class."""
    source = inquiry.source(path)
    symbols = await outline(inquiry, path) if source.in_code(name) else []
    found: dict[Span, Symbol] = {}
    for member in (symbol for symbol in symbols if symbol.name == name and symbol.container):
        for owner in (symbol for symbol in symbols if symbol.kind == "class"):
            if owner.full_name == member.container and owner.first_line <= member.first_line <= owner.last_line:
                found.setdefault(source.span_at(owner.location), member)
    return found


class _Bases:
    """Follows the names in a class's header to the classes that they stand for."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._known: dict[Span, set[Span]] = {}

    async def of(self, owner: Span) -> set[Span]:
        if owner not in self._known:
            found = self._known[owner] = set()
            for name in self._names_in_header(owner):
                try:
                    places = await self._inquiry.definitions(name)
                except Refusal:
                    continue
                for base in places:
                    found |= {base, *await self.of(base)}
        return self._known[owner]

    def _names_in_header(self, owner: Span) -> list[Span]:
        source = self._inquiry.source(owner.path)
        header = _HEADER.match(source.content, owner.end)
        if not header or not source.content.endswith("class ", 0, owner.start):
            return []
        # What stands in square brackets is a type argument, and what follows = is a class's option.
        bases = _NOT_A_BASE.sub(lambda match: " " * len(match[0]), header[1])
        start = header.start(1)
        return [Span(owner.path, start + m.start(), start + m.end()) for m in re.finditer(r"\w+\b(?!\.)", bases)]
