"""A function's declarations and calls, with those of its overrides, or of its class if it is a constructor."""

from dataclasses import dataclass, field

from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target, target_at
from mm_tui.lsp.navigate.overrides import class_around
from mm_tui.lsp.navigate.places import leads, leads_of_each, references
from mm_tui.lsp.navigate.uses import PROBES_FOR_A_CHANGE, Uses, find_uses, outside_of
from mm_tui.refactor.uses.family import aliased_uses, places_of, require_own
from mm_tui.syntax.declarations import base_names, decorators_of
from mm_tui.syntax.signatures import argument_list, function_named_at
from mm_tui.values.errors import ToolError
from mm_tui.values.words import first_few

_CONSTRUCTORS = ("__init__", "constructor")
_OWN_CLASS = ("cls", "type(self)", "self.__class__")
_MERE_MENTIONS = frozenset({"export_specifier", "export_statement", "type_query", "using_declaration"})


@dataclass
class Sites:
    target: Target
    uses: Uses
    declarations: list[Span] = field(default_factory=list)
    calls: list[Span] = field(default_factory=list)
    """Each is what stands ahead of the arguments."""
    values: list[Span] = field(default_factory=list)
    """Where the function is passed on, to be called elsewhere."""
    objections: list[str] = field(default_factory=list)
    is_constructor: bool = False


async def sites_of(analysis: Analysis, target: Target) -> Sites:
    source = analysis.source(target.anchor.path)
    own = next((it for it in source.declarations if it.place == target.anchor[1:]), None)
    if own and own.parameters is None and (constructors := _constructors(source, target.name)):
        if len(constructors) > 1:
            listed = first_few(list(map(source.location, constructors)), 8)
            raise ToolError(f"{target.name} has several constructors; give the line of one: {listed}")
        return await _of_constructor(analysis, await target_at(analysis, constructors[0]), constructors[0])
    if own and own.parameters is not None and own.name in (*_CONSTRUCTORS, own.container):
        return await _of_constructor(analysis, target, target.anchor)
    family, places = await places_of(analysis, target)
    sites = Sites(family.target, family.uses, objections=family.objections)
    for span in places:
        tree = analysis.source(span.path).tree
        if function_named_at(tree, span.start) or family.target.is_declared_at(span):
            sites.declarations.append(span)
        elif argument_list(tree, span.end):
            sites.calls.append(span)
        elif not _is_mere_mention(analysis.source(span.path), span):
            sites.values.append(span)
    related = outside_of(
        places, (it for it in family.uses.spans if analysis.source(it.path).spelling(it) == target.name)
    )
    sites.uses.doubtful += [span for span in related if argument_list(analysis.source(span.path).tree, span.end)]
    return sites


async def takes_receiver_first(analysis: Analysis, call: Span, declaration: Span, surplus: int) -> bool:
    """As `Base.run(self)` and `Job::run(&job)` do. `surplus` is how many arguments it has beyond the parameters."""
    source, declared_in = analysis.source(call.path), analysis.source(declaration.path)
    if call.path.endswith(".rs"):
        return source.content.endswith("::", 0, call.start)
    if call.path.endswith(".go"):
        return surplus == 1
    if not call.path.endswith(".py") or "classmethod" in decorators_of(declared_in.tree, declaration.start):
        return False
    qualifier = source.word_at(call.start - 2) if source.follows_dot(call) else None
    if not qualifier or qualifier.end != call.start - 1:
        return False
    places = await leads(analysis, qualifier)
    is_class = (analysis.source(it.path).content.endswith("class ", 0, it.start) for it in places)
    return source.spelling(qualifier) == "cls" or any(is_class)


def _is_mere_mention(source: Source, span: Span) -> bool:
    """It is imported or exported there, or an attribute of it is read."""
    tree = source.tree
    parents = tree.around(span.start)[1:3]
    if tree.is_in_import(span.start) or (parents and parents[0].type in _MERE_MENTIONS):
        return True
    statement = tree.enclosing(span.start, {"assignment_expression", "variable_declarator"})
    text = tree.spelling(statement) if statement and statement in parents else ""
    is_commonjs = text.startswith(("module.exports", "exports.")) or "require(" in text
    return is_commonjs or source.content.startswith((".__name__", ".__doc__", ".cache_"), span.end)


def _constructors(source: Source, class_name: str) -> list[Span]:
    members = (it for it in source.declarations if it.container == class_name and it.parameters is not None)
    named = (it for it in members if it.name in (*_CONSTRUCTORS, class_name) and source.content[it.place[0] - 1] != "~")
    return [Span(source.path, *it.place) for it in named]


async def _of_constructor(analysis: Analysis, target: Target, declaration: Span) -> Sites:
    source = analysis.source(declaration.path)
    sites = Sites(target, Uses(set()), [declaration], is_constructor=True)
    if declaration.path.endswith(".py") and (owner := class_around(source, declaration)):
        spans = [*spans for spans in (await analysis.search.in_code("__init__", like=source.path)).values()]
        found = await leads_of_each(analysis, [s for s in spans if analysis.source(s.path).follows_dot(s)])
        sites.calls += [span for span, places in found.items() if declaration in places]
        await _add_python_class(analysis, owner, sites)
        return sites
    require_own(analysis, target)
    name = source.spelling(class_around(source, declaration) or declaration)
    for span in sorted(await references(analysis, declaration, name) | target.declarations - {declaration}):
        user = analysis.source(span.path)
        word = user.word_at(span.start) or span
        if function_named_at(user.tree, word.start):
            sites.declarations += [] if word in sites.declarations else [word]
        elif argument_list(user.tree, word.end):
            sites.calls.append(word)
        elif (
            user.tree.is_code(word.start)
            and not user.tree.is_in_import(word.start)
            and word.path.endswith((".java", ".h", ".cc", ".cpp"))
        ):
            sites.values.append(word)
    return sites


async def _add_python_class(analysis: Analysis, owner: Span, sites: Sites) -> None:
    """Its calls, and those of the subclasses that have no `__init__` of their own."""
    source, target = analysis.source(owner.path), await target_at(analysis, owner)
    uses = await find_uses(analysis, target, PROBES_FOR_A_CHANGE)
    sites.uses.doubtful += uses.doubtful
    sites.uses.unasked += uses.unasked
    body = source.tree.enclosing(owner.start, source.tree.language.types)
    within = Span(owner.path, *body.byte_range) if body else owner
    inner = [span for word in _OWN_CLASS for span in source.in_code(word) if within.holds(span)]
    named = {span for span in uses.spans if analysis.source(span.path).tree.is_code(span.start)} - {owner}
    for span in sorted({*named, *await aliased_uses(analysis, target.name, named), *inner}):
        user = analysis.source(span.path)
        if span[1:] in base_names(user.tree, span.start):
            heir = class_around(user, span)
            if heir and not _constructors(user, user.spelling(heir)):
                await _add_python_class(analysis, heir, sites)
        elif argument_list(user.tree, span.end) and not function_named_at(user.tree, span.start):
            sites.calls += [] if span in sites.calls else [span]
        elif span in named and _is_passed_on(user, span):
            sites.values.append(span)


def _is_passed_on(source: Source, span: Span) -> bool:
    """A class is also named in types and tests, where nothing calls it."""
    tree = source.tree
    if _is_mere_mention(source, span) or source.content.startswith((".", "["), span.end):
        return False
    if tree.enclosing(span.start, {"type", "comparison_operator", "case_pattern"}):
        return False
    holder = tree.enclosing(span.start, {"call", "except_clause", "block"})
    head = tree.spelling(holder).partition("(")[0].rpartition(".")[2] if holder else ""
    is_harmless = head in ("isinstance", "issubclass", "cast", "super", "raises", "assertRaises", "TypeVar", "warns")
    return not (is_harmless or (holder and holder.type == "except_clause"))
