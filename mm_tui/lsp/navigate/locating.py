"""Finds the symbols that a name, or a position, stands for."""

import asyncio
import re
from dataclasses import dataclass

lazy from tree_sitter import Node

from mm_tui.lsp.client.connection import Refusal
from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.outline import CALLABLE_KINDS, enclosing, name_parts, outline
from mm_tui.lsp.navigate.places import definitions, leads, narrowed
from mm_tui.lsp.navigate.python import twins_of
from mm_tui.system.concurrency import each
from mm_tui.values.code import Symbol
from mm_tui.values.content import decode
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.paths import is_outside, module_name
from mm_tui.values.words import did_you_mean, first_few, shorten
from mm_tui.workspace.sources import Sources, word_pattern

FEW_FILES = 6
MAX_OUTLINES = 300
MAX_PROBES = 100
_MENTIONS_SHOWN = 3


@dataclass(frozen=True)
class Target:
    """One symbol."""

    name: str
    anchor: Span
    """Where to ask about it: its declaration, unless that lies in a library."""
    declarations: frozenset[Span]
    symbol: Symbol | None
    """Its entry in an outline, if it has one."""
    local: bool
    is_member: bool

    @property
    def label(self) -> str:
        return self.symbol.full_name if self.symbol else self.name

    @property
    def distinct_label(self) -> str:
        """What to ask for in order to get this one of several."""
        module = module_name(self.anchor.path)
        is_top_level = self.symbol and not self.symbol.container and module.isidentifier()
        return f"{module}.{self.name}" if is_top_level else self.label

    def is_declared_at(self, span: Span) -> bool:
        return any(span.holds(own) or own.holds(span) for own in self.declarations)


async def locate(
    analysis: Analysis, symbol: str, path: str | None = None, line: int | None = None, column: int | None = None
) -> list[Target]:
    """At least one target; several if different symbols fit."""
    *containers, name = name_parts(symbol) or [""]
    if path and line:
        spans = _on_line(analysis, path, line, column, name)
    elif not name:
        raise ToolError("give symbol, the name to look for; or path with line and column")
    else:
        spans = await _by_name(analysis, name, containers, path)
        if line:
            others = [] if containers else [*some for some in (await _hits(analysis, name, None)).values()]
            on_line = ([s for s in some if analysis.location(s).line == line] for some in (spans, others))
            spans = next(filter(None, on_line), spans)
    targets = await _group(analysis, spans)
    return [target for target in targets if not target.local] or targets


def _on_line(analysis: Analysis, path: str, line: int, column: int | None, name: str) -> list[Span]:
    source = analysis.source(path)
    if not 1 <= line <= len(source.line_starts):
        raise ToolError(f"{path} has no line {line}: it ends at line {len(source.line_starts)}")
    word = source.word_at(source.offset(line - 1, column - 1)) if column else None
    if word and name in ("", source.spelling(word)):
        return [word]
    if not name:
        raise ToolError(f"no name at {path}:{line}:{column}" if column else "give symbol or column together with line")
    lines = {span: source.position(span.start)[0] + 1 for span in source.in_code(name)}
    if spans := [span for span, number in lines.items() if number == line]:
        return [span for span in spans if not source.is_keyword(span)] or spans
    closest = sorted(sorted(set(lines.values()), key=lambda number: abs(number - line))[:5])
    hint = f"; it is on line {', '.join(map(str, closest))}" if closest else ""
    raise ToolError(f"{name} is not in the code on line {line} of {path}{hint}")


async def _hits(analysis: Analysis, name: str, path: str | None) -> dict[str, list[Span]]:
    if not path:
        return {
            path: spans for path, spans in (await analysis.search.in_code(name)).items() if analysis.pool.may_read(path)
        }
    await analysis.server(path)
    return {path: spans} if (spans := analysis.source(path).in_code(name)) else {}


async def _by_name(analysis: Analysis, name: str, containers: list[str], path: str | None) -> list[Span]:
    hits = await _hits(analysis, name, path)
    if not hits:
        raise ToolError(await _not_found(analysis, name, path))

    declared: list[Symbol] = []
    if len(hits) > FEW_FILES:
        declared = await _declared_in(analysis, _likely_files(analysis, hits), name)
    if not any(_fits(symbol, containers) and not symbol.local for symbol in declared):
        declared = await _declared_in(analysis, list(hits), name)
    fitting = [symbol for symbol in declared if _fits(symbol, containers)]
    if outer := [symbol for symbol in fitting if not symbol.local]:
        return [analysis.source(s.location.path).span_at(s.location) for s in outer]
    # An import, a parameter or a library's symbol: only its uses can point at it.
    uses = [analysis.source(s.location.path).span_at(s.location) for s in fitting]
    for spans in hits.values():
        uses += [span for span in spans if not containers or _is_qualified_by(analysis, span, containers[-1])]
    uses = [span for span in uses if not analysis.source(span.path).is_keyword(span)]
    if not uses:
        others = first_few(sorted({symbol.full_name for symbol in declared}), 8)
        raise ToolError(f"no symbol named {'.'.join([*containers, name])}" + (f"; there is {others}" if others else ""))
    if len(uses) > MAX_PROBES:
        analysis.doubts.add(f"{name} is declared nowhere, and only {MAX_PROBES} of its {len(uses)} uses were followed")
    return uses[:MAX_PROBES]


def _fits(symbol: Symbol, containers: list[str]) -> bool:
    """A container may also be the file or its folder, as in `cells.cell_len` or `util.IsBlank`."""
    *folders, stem = symbol.location.path.rpartition(".")[0].split("/")
    inner = symbol.container.split(".") if symbol.container else []
    return not containers or any(
        [*outer, *inner][-len(containers) :] == containers for outer in (folders, [*folders, stem])
    )


def _is_qualified_by(analysis: Analysis, span: Span, container: str) -> bool:
    source = analysis.source(span.path)
    if source.content.endswith(("self.", "this."), 0, span.start):
        owner = source.tree.enclosing(span.start, source.tree.language.types)
        name = owner.child_by_field_name("name") if owner else None
        return bool(name and source.tree.spelling(name) == container)
    return source.content.endswith((f"{container}.", f"{container}::"), 0, span.start)


def scope_of(analysis: Analysis, local: Span) -> Span:
    """The function in which a local name is declared."""
    tree = analysis.source(local.path).tree
    around = (node for node in tree.around(local.start) if node.type in tree.language.functions)
    function = next((node for node in around if not _is_named_at(node, local)), None)
    return Span(local.path, *(function.byte_range if function else (0, len(tree.text))))


def _is_named_at(function: Node, span: Span) -> bool:
    name = function.child_by_field_name("name")
    return bool(name and name.start_byte == span.start)


def _likely_files(analysis: Analysis, hits: dict[str, list[Span]]) -> list[str]:
    """Spares the server an outline of each file that merely uses a popular name."""

    def may_declare(span: Span) -> bool:
        source = analysis.source(span.path)
        is_attribute = source.content.endswith(("self.", "this."), 0, span.start)
        is_declared = any(declaration.place == span[1:] for declaration in source.declarations)
        return is_attribute or is_declared or not source.tree.is_understood(span.start)

    return [path for path, spans in hits.items() if any(map(may_declare, spans))]


async def _declared_in(analysis: Analysis, paths: list[str], name: str) -> list[Symbol]:
    failures: list[ServerError] = []

    async def symbols(path: str) -> list[Symbol]:
        try:  # where the outline is refused, the uses will lead to the declaration
            return [symbol for symbol in await _outline_if_any(analysis, path) if symbol.name == name]
        except ServerError as error:
            failures.append(error)
            return []

    if len(paths) > MAX_OUTLINES:
        analysis.doubts.add(
            f"{name} may be declared in {len(paths)} files, of which {MAX_OUTLINES} were read; give a path"
        )
    found = [*found for found in await each(paths[:MAX_OUTLINES], symbols)]
    if failures and not found:
        raise failures[0]
    for failure in failures:
        analysis.doubts.add(failure)
    return found


async def _group(analysis: Analysis, spans: list[Span]) -> list[Target]:
    """Places that lead to a common declaration are one symbol: overloads, an import, a prototype."""

    async def lead(span: Span) -> list[Span]:
        places = [narrowed(analysis, place, _spelling(analysis, span)) for place in await leads(analysis, span)]
        return [span if await _is_relative(analysis, span, place) else place for place in places]

    groups: list[tuple[list[Span], set[Span]]] = []
    for span, places in zip(spans, await each(spans, lead), strict=True):
        members, declarations = [span], set(places)
        for group in [g for g in groups if g[1] & {span, *places} or declarations & set(g[0])]:
            groups.remove(group)
            members, declarations = group[0] + members, group[1] | declarations
        groups.append((members, declarations))
    resolved = [group for group in groups if group[1]]
    # What the server cannot resolve counts only if it is a declaration, or if there is nothing else.
    unresolved = [group for group in groups if not group[1]]
    declared = [(members, set(members)) for members, _ in unresolved if await symbol_at(analysis, members[0])]
    return [await _target(analysis, *group) for group in resolved + declared or unresolved[:1]]


async def _is_relative(analysis: Analysis, span: Span, place: Span) -> bool:
    """From a method's declaration, clangd leads to its overrides too, which are symbols of their own."""
    own = await symbol_at(analysis, span) if place != span and analysis.pool.serves(place.path) else None
    if not (own and own.container and own.kind == "method"):
        return False
    other = await symbol_at(analysis, place)
    return bool(other and other.container.rpartition(".")[2] != own.container.rpartition(".")[2])


def _spelling(analysis: Analysis, span: Span) -> str:
    return analysis.source(span.path).spelling(span)


async def _outline_if_any(analysis: Analysis, path: str) -> list[Symbol]:
    try:
        return await outline(analysis, path)
    except Refusal:
        return []


async def symbol_at(analysis: Analysis, span: Span) -> Symbol | None:
    location = analysis.location(span)
    return next((symbol for symbol in await _outline_if_any(analysis, span.path) if symbol.location == location), None)


async def _target(analysis: Analysis, members: list[Span], declarations: set[Span]) -> Target:
    name = _spelling(analysis, members[0])
    own = [
        span
        for span in sorted(declarations)
        if span.path in analysis.files.stamps and analysis.pool.serves(span.path) and _spelling(analysis, span) == name
    ]
    anchor = next((span for span in members if span in own), own[0] if own else members[0])
    if own:
        # A prototype and its definition lead to each other.
        declarations |= {narrowed(analysis, place, name) for place in await _leads_from(analysis, anchor, members)}
    source = analysis.source(anchor.path)
    symbol = await symbol_at(analysis, anchor) if own else None
    declarations |= await twins_of(analysis, symbol) if symbol else set()
    around = (
        enclosing(await _outline_if_any(analysis, anchor.path), source.position(anchor.start)[0] + 1) if own else []
    )
    in_function = symbol.local if symbol else any(s.kind in CALLABLE_KINDS for s in around)
    local = in_function and not source.follows_dot(anchor) and not is_outside(anchor.path)
    is_member = bool(symbol and symbol.container) or source.follows_dot(anchor)
    return Target(name, anchor, frozenset(declarations), symbol, local, is_member)


async def _leads_from(analysis: Analysis, anchor: Span, asked: list[Span]) -> list[Span]:
    return [] if anchor in asked else await definitions(analysis, anchor)


async def _not_found(analysis: Analysis, name: str, path: str | None) -> str:
    pool = analysis.pool

    def file_without_a_server() -> str | None:
        unserved = Sources(pool.project, pool.workspace.index, lambda p: not pool.serves(p) and pool.knows(p))
        unserved.refresh()
        return next(filter(pool.may_read, unserved.containing(name)), None)

    if not path and (holder := await asyncio.to_thread(file_without_a_server)):
        return f"{name} occurs in {holder}, but there is {pool.why_unserved(holder)}"
    lack = f"no symbol named {name} in {path or 'the project'}{await _near_names(analysis, name, path)}"
    return "\n".join([lack, *await _in_prose(analysis, name, path)])


async def _in_prose(analysis: Analysis, name: str, path: str | None) -> list[str]:
    """The first lines whose comments or strings have the word, which may be what was meant."""
    holders = await asyncio.to_thread(analysis.pool.sources.containing, name)
    lines = []
    for holder in [it for it in holders if path in (None, it) and analysis.pool.may_read(it)][:_MENTIONS_SHOWN]:
        source = analysis.source(holder)
        if match := word_pattern(name).search(source.content):
            place = source.location(Span(holder, *match.span()))
            lines.append(f"it is only text at {place}  {shorten(place.source.strip(), 200)}")
    return lines


async def _near_names(analysis: Analysis, name: str, path: str | None) -> str:
    def words() -> set[str]:
        sources = analysis.pool.sources
        # A slip leaves the start or the end of a name as it was.
        like = re.compile(rf"\b(?:{re.escape(name[:2])}\w*|\w*{re.escape(name[-3:])})\b", re.IGNORECASE)
        found: set[str] = set()
        budget = 8_000_000
        for known in sources.stamps:
            if budget > 0 and analysis.pool.serves(known) and path in (None, known) and analysis.pool.may_read(known):
                content = sources.content(known)
                budget -= len(content)
                found.update(like.findall(decode(content)))
        return found - {name}

    elsewhere = list(await analysis.search.in_code(name)) if path else []
    if elsewhere:
        return f"; it occurs in {first_few(elsewhere, 3)}"
    return await asyncio.to_thread(lambda: did_you_mean(name, words(), 3))


def require_declaration(analysis: Analysis, target: Target) -> None:
    if target.declarations:
        return
    if target.anchor in analysis.leading_off_disk:
        raise ToolError(f"{target.name} is declared outside the project, in a library that has no source file")
    raise ToolError(f"the server cannot tell what {target.name} is at {analysis.location(target.anchor)}")


def only_one(analysis: Analysis, targets: list[Target], remedy: str) -> Target:
    """A change never guesses which symbol is meant."""
    if len(targets) == 1:
        return targets[0]
    lines = [f"{analysis.location(target.anchor)}  {target.distinct_label}" for target in targets[:40]]
    raise ToolError("\n".join([f"{len(targets)} different symbols are named {targets[0].name}; {remedy}:", *lines]))


async def target_at(analysis: Analysis, span: Span) -> Target:
    return (await _group(analysis, [span]))[0]
