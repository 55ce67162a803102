"""Gives a function other parameters. Every call, override and implementation follows."""

from collections import defaultdict
from collections.abc import Mapping
from copy import replace

lazy from tree_sitter import Node

from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target
from mm_tui.lsp.navigate.places import leads_of_each
from mm_tui.lsp.navigate.uses import outside_of, report_doubts
from mm_tui.refactor.editing.arguments import Argument, Unmappable, bind, rearranged, value_of
from mm_tui.refactor.editing.edits import ordered
from mm_tui.refactor.editing.outcome import Objections, Refactoring
from mm_tui.refactor.editing.parameters import Header, counterparts, header_at, read_parameters, rewritten_list
from mm_tui.refactor.renaming import likely_misses
from mm_tui.refactor.uses.call_sites import Sites, sites_of, takes_receiver_first
from mm_tui.refactor.uses.proof import calls_that_stray
from mm_tui.syntax.declarations import decorators_of
from mm_tui.syntax.lists import CommaList, Item
from mm_tui.syntax.signatures import argument_list, parse_arguments
from mm_tui.syntax.tree import Range
from mm_tui.values.changes import ChangeSet, Edit, FileChange, edited
from mm_tui.values.errors import ToolError
from mm_tui.workspace.sources import word_pattern

HARMLESS_DECORATORS = frozenset(
    """staticmethod classmethod abstractmethod overload override final cache lru_cache contextmanager
    asynccontextmanager deprecated no_type_check Override Deprecated SuppressWarnings SafeVarargs Nullable NonNull
    Nonnull inline must_use cfg cfg_attr allow expect doc cold track_caller derive repr non_exhaustive dataclass
    property cached_property total_ordering runtime_checkable""".split()
)
"""They neither call a definition by themselves nor register it anywhere."""


async def change_signature(analysis: Analysis, target: Target, text: str, values: Mapping[str, str]) -> Refactoring:
    """`values` are what the callers pass for new parameters."""
    sites = await sites_of(analysis, target)
    rewriter = _Rewriter(analysis, sites, text, values)
    change = await rewriter.change()
    objections = rewriter.objections
    await rewriter.check_bodies()
    rewriter.check_other_callers()
    for miss in likely_misses(analysis, sites.target, sites.uses):
        objections.add(miss)
    report_doubts(analysis, sites.target, sites.uses)
    doubts = analysis.partial
    if sites.uses.namesakes and target.anchor.path.endswith((".java", ".h", ".hh", ".hpp", ".cc", ".cpp", ".cxx")):
        others = [span for span in sites.uses.namesakes if argument_list(analysis.source(span.path).tree, span.end)]
        others = outside_of([*sites.calls, *sites.declarations], others)
        analysis.show(analysis.snapshot.with_change(change))
        files = {file.path: file for file in change.changed}
        astray = await calls_that_stray(analysis, files, sites.declarations, sites.calls, others)
        analysis.show(analysis.snapshot)
        objections.add_at("another overload would be called at", *astray)
    return Refactoring(change, objections.lines, doubts)


class _Rewriter:
    def __init__(self, analysis: Analysis, sites: Sites, text: str, values: Mapping[str, str]) -> None:
        self._analysis, self._sites, self._values = analysis, sites, values
        self.objections = Objections(analysis, sites.objections)
        headers = {span: header_at(analysis.source(span.path), span) for span in sites.declarations}
        self._headers = list(filter(None, headers.values()))
        if not self._headers:
            place = analysis.location(sites.target.anchor)
            raise ToolError(f"{sites.target.label} at {place} is not a function with a parameter list")
        self.objections.add_at("there is no parameter list to change at", *(s for s, h in headers.items() if not h))
        self._primary = max(self._headers, key=lambda header: self._rank(header, text))
        self._old, self._new = self._primary.parameters, read_parameters(self._primary, text, values)
        for header in (it for it in self._headers if not it.body and len(it.parameters) == len(self._old)):
            pairs = zip(self._old, header.parameters, strict=True)  # in C++ only the first declaration has the defaults
            self._old = [replace(own, default=own.default or other.default) for own, other in pairs]
        self._require_values()
        self._edits: defaultdict[str, list[Edit]] = defaultdict(list)
        self._dropped: list[Span] = []

    def _rank(self, header: Header, text: str) -> tuple[int, ...]:
        """The user names the parameters as one of the declarations does."""
        has_defaults = any(it.default for it in header.parameters) and not header.body
        is_named = all(it.name or it.kind != "plain" for it in header.parameters)
        strangers = sum(not word_pattern(it.name).search(text) for it in header.parameters if it.name)
        # Types are spelt as in one file, and the others keep their own spelling only if that one is taken as the old.
        as_typed = sum(" ".join(it.text.split()) in " ".join(text.split()) for it in header.parameters)
        return is_named, -strangers, as_typed, has_defaults, header.name == self._sites.target.anchor, bool(header.body)

    def _require_values(self) -> None:
        tree, known = self._primary.source.tree, {it.key for it in self._old}
        for name, value in self._values.items():
            if not (listed := parse_arguments(tree, value)) or len(listed.elements) != 1:
                raise ToolError(f"the value {value!r} for {name} is not an expression")
        needy = (it for it in self._new if it.default is None and it.kind not in ("rest", "keyword rest", "marker"))
        lacking = next((it.key for it in needy if it.key not in known and it.key not in self._values), None)
        if lacking and self._sites.calls:
            raise ToolError(
                f"the new parameter {lacking} needs a value for the {len(self._sites.calls)} call(s), the first at "
                f"{self._analysis.location(self._sites.calls[0])}; give it as the argument {lacking}=VALUE. "
                "To give a parameter another name, use rename"
            )

    async def change(self) -> ChangeSet:
        # From the end of each file, so that a call is rewritten before one that has it as an argument.
        for span in sorted(self._sites.calls, reverse=True):
            try:
                self._put(span.path, *await self._rewritten_call(span))
            except Unmappable as reason:
                self.objections.add_at(str(reason), span)
        for header in self._headers:
            if not _takes_anything(header) or header is self._primary:
                text = rewritten_list(header, self._old, self._new, has_defaults=self._has_defaults(header))
                self._put(header.source.path, header.range, text)
        offers: defaultdict[str, list[Edit]] = defaultdict(list)
        for span in sorted(set(self._sites.uses.doubtful)):
            try:
                (start, end), text = await self._rewritten_call(span, is_sure=False)
            except Unmappable:
                continue
            taken = [Span(span.path, it.start, it.end) for it in (*self._edits[span.path], *offers[span.path])]
            if outside_of(taken, [Span(span.path, start, end)]):
                offers[span.path].append(Edit(start, end, text))
        files = []
        for path in sorted(self._edits.keys() | offers.keys()):
            before = self._analysis.source(path).content
            edits = ordered(path, (it for it in self._edits[path] if it.text != before[it.start : it.end]))
            files.append(FileChange(path, before, edited(before, edits), edits=edits, offers=tuple(offers[path])))
        title = f"signature of {self._sites.target.label}"
        return ChangeSet(title, tuple(file for file in files if file.edits or file.offers))

    def _has_defaults(self, header: Header) -> bool:
        """In C++ only the first declaration has them."""
        is_c = bool(self._analysis.pool.entry_for(header.source.path).headers)
        return not (is_c and header.body and any(not it.body for it in self._headers) and not _is_in_class(header))

    async def _rewritten_call(self, span: Span, *, is_sure: bool = True) -> tuple[Range, str]:
        if not (listed := argument_list(self._analysis.source(span.path).tree, span.end)):
            raise Unmappable("there is no call at")
        primary = self._primary
        is_method = primary.receiver or (span.path.endswith(".go") and self._sites.target.is_member)
        is_variadic = any(it.kind == "rest" for it in self._old)
        surplus = 0 if is_variadic else len(listed.elements) - len(self._old)
        is_named = not self._sites.is_constructor or self._analysis.source(span.path).spelling(span) == "__init__"
        has_receiver = bool(is_method and is_named) and await takes_receiver_first(
            self._analysis, span, primary.name, surplus
        )
        call = bind(listed, self._old, has_receiver=has_receiver)
        arguments = rearranged(call, self._old, self._new, self._values)
        kept = [it.node for it in arguments]
        if is_sure:
            self._dropped += [Span(span.path, *listed.range_of(it)) for it in listed.elements if it not in kept]
        items = [self._item(span.path, listed, argument) for argument in arguments]
        if listed.node.type == "generator_expression":
            return listed.range, items[0].text if kept == [listed.node] else f"({', '.join(it.text for it in items)})"
        return listed.range, listed.rewritten(items)

    def _item(self, path: str, listed: CommaList, argument: Argument) -> Item:
        node, prefix = argument.node, f"{argument.keyword}=" if argument.keyword else ""
        if not node:
            return Item(prefix + argument.text)
        is_as_written = node.type == "keyword_argument" and (
            argument.keyword or all(it.name != listed.tree.spelling(node.children[0]) for it in self._old)
        )
        text = self._text(path, listed, node) if is_as_written else prefix + self._text(path, listed, value_of(node))
        return listed.item(node, text)

    def _text(self, path: str, listed: CommaList, node: Node) -> str:
        """With the calls inside it rewritten."""
        start, end = listed.range_of(node)
        inner = sorted(it for it in self._edits[path] if start <= it.start and it.end <= end)
        text = self._analysis.source(path).content[start:end]
        return edited(text, (Edit(it.start - start, it.end - start, it.text) for it in inner))

    def _put(self, path: str, where: Range, text: str) -> None:
        outside = [it for it in self._edits[path] if not (where[0] <= it.start and it.end <= where[1])]
        self._edits[path] = [*outside, Edit(*where, text)]

    async def check_bodies(self) -> None:
        """A name in a body must mean what it meant."""
        analysis, kept, known = self._analysis, {it.key for it in self._new}, {it.key for it in self._old}
        for header in (header for header in self._headers if header.body):
            source, body = header.source, Span(header.source.path, *header.body or (0, 0))
            removed = [it.name for key, it in counterparts(header, self._old).items() if key not in kept and it.name]
            added = [it.name for it in self._new if it.key not in known and it.name]
            for name in (*removed, *added):
                spans = [it for it in source.in_code(name) if body.holds(it) and not source.follows_dot(it)]
                spans = [it for it in spans if not any(dropped.holds(it) for dropped in self._dropped)]
                found = (await leads_of_each(analysis, spans)).items()
                if name in removed:
                    own = Span(source.path, *header.range)
                    used = (span for span, places in found if not places or any(map(own.holds, places)))
                    self.objections.add_at(f"the parameter {name} is still used at", *used)
                elif self._values.get(name) != name:
                    hidden = (span for span, places in found if places and not any(map(body.holds, places)))
                    hidden = (span for span in hidden if not source.content.startswith("=", span.end))
                    self.objections.add_at(f"the new parameter would hide another {name} at", *hidden)

    def check_other_callers(self) -> None:
        """Those that mm cannot rewrite are safe only if every call that was right stays right."""
        old, new = ([(it.key, it.kind) for it in side] for side in (self._old, self._new))
        only_appends = new[: len(old)] == old and all(it.default or it.kind != "plain" for it in self._new[len(old) :])
        is_python = self._primary.source.path.endswith((".py", ".pyi"))
        if old == new or (only_appends and is_python and not self._values):
            self._sites.uses.doubtful = []
            return
        name = self._sites.target.name
        self.objections.add_at(f"{name} is passed as a value, and so is called elsewhere, at", *self._sites.values)
        if name.startswith("__") and name.endswith("__") and name != "__init__":
            self.objections.add(f"Python itself calls {name}")
        for header in self._headers:
            for decorator in set(decorators_of(header.source.tree, header.name.start)) - HARMLESS_DECORATORS:
                self.objections.add_at(f"{decorator} may call it with the old parameters, at", header.name)


def _takes_anything(header: Header) -> bool:
    return [it.kind for it in header.parameters] == ["rest", "keyword rest"]


def _is_in_class(header: Header) -> bool:
    return bool(header.source.tree.enclosing(header.name.start, {"field_declaration_list"}))
