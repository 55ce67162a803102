"""Finds the symbols that a name, or a position, stands for."""

import asyncio
import re
from dataclasses import dataclass

from mm_tui.lsp.connection import Refusal
from mm_tui.lsp.inquiry import Inquiry, each
from mm_tui.lsp.outline import CALLABLE_KINDS, enclosing, name_parts, outline
from mm_tui.lsp.python import twins_of
from mm_tui.lsp.source import Span
from mm_tui.lsp.syntax import module_name
from mm_tui.values.code import Symbol
from mm_tui.values.content import decode
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.paths import is_outside
from mm_tui.values.words import did_you_mean, first_few, shorten
from mm_tui.workspace.sources import Sources, word_pattern

FEW_FILES = 6
MAX_OUTLINES = 300
MAX_PROBES = 100
_MENTIONS_SHOWN = 3
# What stands on the line ahead of a name: after the first it may be declared, after the second it is only used.
_DECLARING = re.compile(r"(\b(self|this)\.|[\w)>\]]\s+[*&]*)$")
_USING = re.compile(r"[=(\[]|\.$|\b(import|return|use)\b")
_KEYWORD_AHEAD = re.compile(r"\b(import|return|in|if|else|not|and|or|await|yield|new)\s+$")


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
    inquiry: Inquiry, symbol: str, path: str | None = None, line: int | None = None, column: int | None = None
) -> list[Target]:
    """At least one target; several if different symbols fit."""
    *containers, name = name_parts(symbol) or [""]
    if path and line:
        spans = _on_line(inquiry, path, line, column, name)
    elif not name:
        raise ToolError("give symbol, the name to look for; or path with line and column")
    else:
        spans = await _by_name(inquiry, name, containers, path)
        if line:
            others = [] if containers else [*some for some in (await _hits(inquiry, name, None)).values()]
            on_line = ([s for s in some if inquiry.location(s).line == line] for some in (spans, others))
            spans = next(filter(None, on_line), spans)
    targets = await _group(inquiry, spans)
    return [target for target in targets if not target.local] or targets


def _on_line(inquiry: Inquiry, path: str, line: int, column: int | None, name: str) -> list[Span]:
    source = inquiry.source(path)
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


async def _hits(inquiry: Inquiry, name: str, path: str | None) -> dict[str, list[Span]]:
    if not path:
        return {path: spans for path, spans in (await inquiry.in_code(name)).items() if inquiry.pool.may_read(path)}
    await inquiry.server(path)
    return {path: spans} if (spans := inquiry.source(path).in_code(name)) else {}


async def _by_name(inquiry: Inquiry, name: str, containers: list[str], path: str | None) -> list[Span]:
    hits = await _hits(inquiry, name, path)
    if not hits:
        raise ToolError(await _not_found(inquiry, name, path))

    declared: list[Symbol] = []
    if len(hits) > FEW_FILES:
        declared = await _declared_in(inquiry, _likely_files(inquiry, hits), name)
    if not any(_fits(symbol, containers) and not symbol.local for symbol in declared):
        declared = await _declared_in(inquiry, list(hits), name)
    fitting = [symbol for symbol in declared if _fits(symbol, containers)]
    if outer := [symbol for symbol in fitting if not symbol.local]:
        return [inquiry.source(s.location.path).span_at(s.location) for s in outer]
    # An import, a parameter or a library's symbol: only its uses can point at it.
    uses = [inquiry.source(s.location.path).span_at(s.location) for s in fitting]
    for spans in hits.values():
        uses += [span for span in spans if not containers or _is_qualified_by(inquiry, span, containers[-1])]
    uses = [span for span in uses if not inquiry.source(span.path).is_keyword(span)]
    if not uses:
        others = first_few(sorted({symbol.full_name for symbol in declared}), 8)
        raise ToolError(f"no symbol named {'.'.join([*containers, name])}" + (f"; there is {others}" if others else ""))
    if len(uses) > MAX_PROBES:
        inquiry.doubt(f"{name} is declared nowhere, and only {MAX_PROBES} of its {len(uses)} uses were followed")
    return uses[:MAX_PROBES]


def _fits(symbol: Symbol, containers: list[str]) -> bool:
    """A container may also be the file or its folder, as in `cells.cell_len` or `util.IsBlank`."""
    *folders, stem = symbol.location.path.rpartition(".")[0].split("/")
    inner = symbol.container.split(".") if symbol.container else []
    return not containers or any(
        [*outer, *inner][-len(containers) :] == containers for outer in (folders, [*folders, stem])
    )


def _is_qualified_by(inquiry: Inquiry, span: Span, container: str) -> bool:
    return inquiry.source(span.path).content.endswith((f"{container}.", f"{container}::"), 0, span.start)


def _likely_files(inquiry: Inquiry, hits: dict[str, list[Span]]) -> list[str]:
    """Spares the server an outline of each file that merely uses a popular name."""

    def may_declare(span: Span) -> bool:
        source = inquiry.source(span.path)
        line, column = source.position(span.start)
        ahead = source.line(line)[:column]
        return not _USING.search(ahead) or bool(_DECLARING.search(ahead[-20:]) and not _KEYWORD_AHEAD.search(ahead))

    return [path for path, spans in hits.items() if any(map(may_declare, spans))]


async def _declared_in(inquiry: Inquiry, paths: list[str], name: str) -> list[Symbol]:
    failures: list[ServerError] = []

    async def symbols(path: str) -> list[Symbol]:
        try:  # where the outline is refused, the uses will lead to the declaration
            return [symbol for symbol in await _outline_if_any(inquiry, path) if symbol.name == name]
        except ServerError as error:
            failures.append(error)
            return []

    if len(paths) > MAX_OUTLINES:
        inquiry.doubt(f"{name} may be declared in {len(paths)} files, of which {MAX_OUTLINES} were read; give a path")
    found = [*found for found in await each(paths[:MAX_OUTLINES], symbols)]
    if failures and not found:
        raise failures[0]
    for failure in failures:
        inquiry.doubt(failure)
    return found


async def _group(inquiry: Inquiry, spans: list[Span]) -> list[Target]:
    """Places that lead to a common declaration are one symbol: overloads, an import, a prototype."""

    async def lead(span: Span) -> list[Span]:
        places = [narrowed(inquiry, place, _spelling(inquiry, span)) for place in await inquiry.leads(span)]
        return [span if await _is_relative(inquiry, span, place) else place for place in places]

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
    declared = [(members, set(members)) for members, _ in unresolved if await symbol_at(inquiry, members[0])]
    return [await _target(inquiry, *group) for group in resolved + declared or unresolved[:1]]


async def _is_relative(inquiry: Inquiry, span: Span, place: Span) -> bool:
    """From a method's declaration, clangd leads to its overrides too, which are symbols of their own."""
    own = await symbol_at(inquiry, span) if place != span and inquiry.pool.serves(place.path) else None
    if not (own and own.container and own.kind == "method"):
        return False
    other = await symbol_at(inquiry, place)
    return bool(other and other.container.rpartition(".")[2] != own.container.rpartition(".")[2])


def narrowed(inquiry: Inquiry, span: Span, name: str) -> Span:
    """Some servers give a whole call or declaration where the name is wanted."""
    source = inquiry.source(span.path)
    if source.spelling(span) == name:
        return span
    return next((place for place in source.in_code(name) if span.holds(place)), span)


def _spelling(inquiry: Inquiry, span: Span) -> str:
    return inquiry.source(span.path).spelling(span)


async def _outline_if_any(inquiry: Inquiry, path: str) -> list[Symbol]:
    try:
        return await outline(inquiry, path)
    except Refusal:
        return []


async def symbol_at(inquiry: Inquiry, span: Span) -> Symbol | None:
    location = inquiry.location(span)
    return next((symbol for symbol in await _outline_if_any(inquiry, span.path) if symbol.location == location), None)


async def _target(inquiry: Inquiry, members: list[Span], declarations: set[Span]) -> Target:
    name = _spelling(inquiry, members[0])
    own = [
        span
        for span in sorted(declarations)
        if span.path in inquiry.shelf.stamps and inquiry.pool.serves(span.path) and _spelling(inquiry, span) == name
    ]
    anchor = next((span for span in members if span in own), own[0] if own else members[0])
    if own:
        # A prototype and its definition lead to each other.
        declarations |= {narrowed(inquiry, place, name) for place in await _leads_from(inquiry, anchor, members)}
    source = inquiry.source(anchor.path)
    symbol = await symbol_at(inquiry, anchor) if own else None
    declarations |= await twins_of(inquiry, symbol) if symbol else set()
    around = enclosing(await _outline_if_any(inquiry, anchor.path), source.position(anchor.start)[0] + 1) if own else []
    in_function = symbol.local if symbol else any(s.kind in CALLABLE_KINDS for s in around)
    local = in_function and not source.follows_dot(anchor) and not is_outside(anchor.path)
    is_member = bool(symbol and symbol.container) or source.follows_dot(anchor)
    return Target(name, anchor, frozenset(declarations), symbol, local, is_member)


async def _leads_from(inquiry: Inquiry, anchor: Span, asked: list[Span]) -> list[Span]:
    return [] if anchor in asked else await inquiry.definitions(anchor)


async def _not_found(inquiry: Inquiry, name: str, path: str | None) -> str:
    pool = inquiry.pool

    def file_without_a_server() -> str | None:
        unserved = Sources(pool.project, pool.workspace.index, lambda p: not pool.serves(p) and pool.knows(p))
        unserved.refresh()
        return next(filter(pool.may_read, unserved.containing(name)), None)

    if not path and (holder := await asyncio.to_thread(file_without_a_server)):
        return f"{name} occurs in {holder}, but there is {pool.why_unserved(holder)}"
    lack = f"no symbol named {name} in {path or 'the project'}{await _near_names(inquiry, name, path)}"
    return "\n".join([lack, *await _in_prose(inquiry, name, path)])


async def _in_prose(inquiry: Inquiry, name: str, path: str | None) -> list[str]:
    """The first lines whose comments or strings have the word, which may be what was meant."""
    holders = await asyncio.to_thread(inquiry.pool.sources.containing, name)
    lines = []
    for holder in [it for it in holders if path in (None, it) and inquiry.pool.may_read(it)][:_MENTIONS_SHOWN]:
        source = inquiry.source(holder)
        if match := word_pattern(name).search(source.content):
            place = source.location(Span(holder, *match.span()))
            lines.append(f"it is only text at {place}  {shorten(place.source.strip(), 200)}")
    return lines


async def _near_names(inquiry: Inquiry, name: str, path: str | None) -> str:
    def words() -> set[str]:
        sources = inquiry.pool.sources
        # A slip leaves the start or the end of a name as it was.
        like = re.compile(rf"\b(?:{re.escape(name[:2])}\w*|\w*{re.escape(name[-3:])})\b", re.IGNORECASE)
        found: set[str] = set()
        budget = 8_000_000
        for known in sources.stamps:
            if budget > 0 and inquiry.pool.serves(known) and path in (None, known) and inquiry.pool.may_read(known):
                content = sources.content(known)
                budget -= len(content)
                found.update(like.findall(decode(content)))
        return found - {name}

    elsewhere = list(await inquiry.in_code(name)) if path else []
    if elsewhere:
        return f"; it occurs in {first_few(elsewhere, 3)}"
    return await asyncio.to_thread(lambda: did_you_mean(name, words(), 3))


def require_declaration(inquiry: Inquiry, target: Target) -> None:
    if target.declarations:
        return
    if target.anchor in inquiry.leading_off_disk:
        raise ToolError(f"{target.name} is declared outside the project, in a library that has no source file")
    raise ToolError(f"the server cannot tell what {target.name} is at {inquiry.location(target.anchor)}")


def only_one(inquiry: Inquiry, targets: list[Target], mend: str) -> Target:
    """A change never guesses which symbol is meant."""
    if len(targets) == 1:
        return targets[0]
    lines = [f"{inquiry.location(target.anchor)}  {target.distinct_label}" for target in targets[:40]]
    raise ToolError("\n".join([f"{len(targets)} different symbols are named {targets[0].name}; {mend}:", *lines]))
