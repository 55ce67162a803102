"""Moves a top-level definition to another file, in Python, TypeScript and JavaScript."""

import re

from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target
from mm_tui.lsp.navigate.mentions import mentions_of
from mm_tui.lsp.navigate.places import leads, leads_of_each
from mm_tui.lsp.navigate.uses import PROBES_FOR_A_CHANGE, Uses, find_uses, report_doubts
from mm_tui.refactor.deleting import forms_of
from mm_tui.refactor.editing.definitions import declaration_at, extent_of, names_within, without_definitions
from mm_tui.refactor.editing.go_packages import move_in_go
from mm_tui.refactor.editing.modules import Modules, PythonModules, ScriptModules, Wanted, type_guard
from mm_tui.refactor.editing.outcome import Objections, Refactoring, change_to
from mm_tui.refactor.renaming import likely_misses
from mm_tui.refactor.signature import HARMLESS_DECORATORS
from mm_tui.refactor.uses.family import require_own
from mm_tui.refactor.uses.hidden_ties import strings_that_name
from mm_tui.syntax.declarations import declarations, decorators_of
from mm_tui.syntax.editing import indentation_at, with_attachments
from mm_tui.syntax.imports import EVERYTHING, Binding, bindings, uses_of, without_binding, without_unused
from mm_tui.syntax.tree import Tree, descendants, parse
from mm_tui.values.changes import Edit, edited
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import module_name

SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs")
_TYPES = ("interface ", "type ")
_DEPENDS_ON_ITS_FILE = re.compile(r"\b(?:__file__|__dirname|__filename|import\.meta|global|globals\(\))(?!\w)")


async def move_definition(analysis: Analysis, target: Target, destination: str) -> Refactoring:
    require_own(analysis, target)
    source = analysis.source(target.anchor.path)
    if declaration_at(source, target.anchor).container and not source.path.endswith(".go"):
        raise ToolError(f"{target.label} is not at the top level of its file, so nothing was moved")
    if destination == source.path:
        raise ToolError(f"{target.label} is in {destination} already")
    family = next((it for it in ((".py",), (".go",), SCRIPTS) if source.path.endswith(it)), None)
    if not family:
        raise ToolError("definitions can be moved only in Python, TypeScript, JavaScript and Go")
    if not destination.endswith(family):
        raise ToolError(f"{destination} is not a file in the language of {source.path}")
    uses = await find_uses(analysis, target, PROBES_FOR_A_CHANGE)
    objections = Objections(analysis, likely_misses(analysis, target, uses))
    if family == (".go",):
        texts = await move_in_go(analysis, target, uses, destination, objections)
    else:
        texts = await _Relocation(analysis, target, uses, destination, objections).texts()
    report_doubts(analysis, target, uses)
    strings = strings_that_name(analysis, target, await mentions_of(analysis, target))
    analysis.doubt_at(f"a string may stand for {target.name} at", strings)
    change = change_to(analysis, f"move {target.label} → {destination}", texts)
    return Refactoring(change, objections.lines, analysis.partial)


class _Relocation:
    def __init__(self, analysis: Analysis, target: Target, uses: Uses, destination: str, objections: Objections):
        self._analysis, self._target, self._uses, self._objections = analysis, target, uses, objections
        source = self._source = analysis.source(target.anchor.path)
        self._name, self._destination, self._is_python = target.name, destination, source.path.endswith(".py")
        self._modules: Modules = (PythonModules if self._is_python else ScriptModules)(analysis.snapshot, source.tree)
        forms = [span for span in forms_of(analysis, target) if span.path == source.path]
        self._extents = sorted({extent_of(source, span) for span in forms})
        self._is_type = not self._is_python and all(self._declares_a_type(span.start) for span in forms)
        self._texts: dict[str, str] = {}

    async def texts(self) -> dict[str, str]:
        source, path = self._source, self._source.path
        self._refuse_if_impossible()
        needs, words = await self._needs(), {*re.findall(r"[\w$]+", source.content[a:b]) for a, b in self._extents}
        users = sorted({span.path for span in self._uses.spans} | set(await self._barrels()))
        for user in (user for user in users if user != path):
            await self._redirect(user)
        self._texts[path] = without_unused(without_definitions(source.tree, self._extents), words)
        is_still_used = any(
            span.path == path and not self._is_moved(span) for span in self._uses.spans if self._counts(span)
        )
        self._place(must_export=is_still_used)
        for binding, name in needs:
            self._provide(binding, name)
        if is_still_used:
            self._import(path, Wanted(self._name, self._spell(path, self._destination), self._name, self._is_type))
        after = self._analysis.snapshot.with_change(change_to(self._analysis, "", self._texts))
        if circle := self._modules.circle(after, sorted(self._texts)):
            self._objections.add(f"it would make an import circle: {' → '.join(circle)}")
        return self._texts

    def _refuse_if_impossible(self) -> None:
        source, tree, place = self._source, self._source.tree, self._analysis.location(self._target.anchor)
        moved = "\n".join(source.content[start:end] for start, end in self._extents)
        if any(indentation_at(source.content, start) for start, _ in self._extents):
            raise ToolError(f"{self._name} at {place} is not at the top level of its file, so nothing was moved")
        if not self._is_python and re.search(r"^export default\b", moved, re.MULTILINE):
            raise ToolError(f"{self._name} is the default export of {source.path}; give it a named export first")
        if not self._is_python and not any(
            node.type.endswith("port_statement") for node in descendants(tree.root or tree.around(0)[0])
        ):
            raise ToolError(f"{source.path} is not an ES module, so nothing was moved")
        there = self._tree(self._destination)
        if any(it.name == self._name and not it.container for it in declarations(there)):
            raise ToolError(f"the name {self._name} is taken in {self._destination}, so nothing was moved")
        for start, end in self._extents:
            found = (m for m in _DEPENDS_ON_ITS_FILE.finditer(source.content, start, end) if tree.is_code(m.start()))
            self._objections.add_at(
                "it depends on the file that it stands in, at", *(Span(source.path, *m.span()) for m in found)
            )
        for span in source.in_code(self._name):
            if tree.enclosing(span.start, {"global_statement"}):
                self._objections.add_at("its file gives it a new value at", span)
        for decorator in set(decorators_of(tree, self._target.anchor.start)) - HARMLESS_DECORATORS:
            if not any(span != self._target.anchor for span in self._uses.spans):
                self._objections.add(f"nothing would import it, so {decorator} would no longer run")

    async def _needs(self) -> list[tuple[Binding | None, str]]:
        """Each name that it takes from its file, with the import that brings it there."""
        source, tree = self._source, self._source.tree
        imported = [
            it
            for it in bindings(tree)
            if not it.is_export and not tree.enclosing(it.item.start_byte, tree.language.functions)
        ]
        spans = [Span(source.path, *node.byte_range) for node in names_within(tree, self._extents)]
        for start, end in self._extents:  # a Python type may be quoted
            words = re.finditer(r"(?<![\w.])[^\W\d]\w*", source.content[start:end])
            quoted = (Span(source.path, start + word.start(), start + word.end()) for word in words)
            spans += [it for it in quoted if not tree.is_code(it.start) and tree.enclosing(it.start, {"type"})]
        elsewhere = {word for word in map(source.spelling, spans) if not all(map(self._is_moved, source.in_code(word)))}
        spans = [span for span in spans if source.spelling(span) in elsewhere - {self._name}]
        needs: dict[tuple[Binding | None, str], None] = {}
        for span, places in (await leads_of_each(self._analysis, spans)).items():
            name = source.spelling(span)
            if places and all(map(self._is_moved, places)):
                continue
            own = [it for it in imported if it.name == name]
            is_plain = own and all(it.statement.parent == tree.root or type_guard(tree, it) for it in own)
            if is_plain and not any(it.name == name and not it.container for it in source.declarations):
                needs |= {(binding, name): None for binding in own}
            elif own or any(place.path == source.path and not _is_local(tree, place) for place in places):
                needs[None, name] = None
        needs |= {(it, it.name): None for it in imported if it.name == EVERYTHING}
        return sorted(needs, key=lambda need: (need[0] is None, need[0].item.start_byte if need[0] else 0))

    def _place(self, *, must_export: bool) -> None:
        """At the end, or ahead of the first statement that uses it."""
        source, there, gap = self._source, self._tree(self._destination), self._modules.blank_lines
        pieces = []
        for start, end in self._extents:
            header = next(it.whole[0] for it in source.declarations if start <= it.whole[0] < end)
            is_hidden = must_export and not self._is_python and not source.content.startswith("export ", header)
            pieces.append(source.content[start:header] + ("export " if is_hidden else "") + source.content[header:end])
        between = [source.content[a[1] : b[0]] for a, b in zip(self._extents, self._extents[1:], strict=False)]
        moved = pieces[0] + "".join(
            (it if it.isspace() else f"\n{gap}") + piece for it, piece in zip(between, pieces[1:], strict=True)
        )
        firsts = [at for at in uses_of(there, self._name) if there.is_code(at)] + uses_of(there, "__main__")
        statement = there.around(min(firsts))[-2] if firsts else None
        if statement:
            start = with_attachments(there, statement.byte_range)[0]
            text = f"{there.text[:start]}{moved}\n{gap}{there.text[start:]}"
        else:
            text = f"{there.text.rstrip()}\n{gap}{moved}\n" if there.text.strip() else f"{moved}\n"
        future = "from __future__ import annotations"
        if future in source.content and future not in text:
            first = (
                next((node for node in descendants(there.root) if "import" in node.type), None) if there.root else None
            )
            text = (
                f"{text[: first.start_byte]}{future}\n\n{text[first.start_byte :]}"
                if first
                else self._modules.with_lines(parse(self._destination, text), future)
            )
        self._texts[self._destination] = text

    def _provide(self, binding: Binding | None, name: str) -> None:
        path, destination, modules = self._source.path, self._destination, self._modules
        origin = modules.resolve(path, binding.module) if binding else path
        if binding:
            module = (
                modules.spell(destination, origin, binding)
                if origin and binding.module.startswith(".")
                else binding.module
            )
            wanted = Wanted(name, module, binding.original, binding.is_type)
        else:
            wanted = Wanted(name, self._spell(destination, path), name, self._export(name))
        there = self._tree(destination)
        known = [
            it
            for it in bindings(there)
            if it.name == name
            and not it.is_export
            and not there.enclosing(it.item.start_byte, there.language.functions)
        ]
        is_declared = any(it.name == name and not it.container for it in declarations(there))
        if (origin == destination and wanted.original == name) or any(self._is_same(it, wanted) for it in known):
            return
        if (is_declared or any(it.original for it in known)) and name != EVERYTHING:
            raise ToolError(
                f"{self._name} needs {name}, which means something else in {destination}, so nothing was moved"
            )
        if binding and (guard := type_guard(self._source.tree, binding)):
            self._provide_for_types(wanted, guard)
        else:
            self._import(destination, wanted)

    def _provide_for_types(self, wanted: Wanted, guard: str) -> None:
        word = guard.partition(".")[0]
        self._provide(next((it for it in bindings(self._source.tree) if it.name == word), None), word)
        there, line = self._tree(self._destination), self._modules.statement(wanted)
        if guarded := next((it.statement for it in bindings(there) if type_guard(there, it)), None):
            start = guarded.start_byte
            text = f"{there.text[:start]}{line}\n{indentation_at(there.text, start)}{there.text[start:]}"
        else:
            text = self._modules.with_lines(there, f"\nif {guard}:\n    {line}")
        self._texts[self._destination] = text

    def _is_same(self, binding: Binding, wanted: Wanted) -> bool:
        one, other = (self._modules.resolve(self._destination, it) or it for it in (binding.module, wanted.module))
        is_as_good = wanted.is_type or not binding.is_type
        return binding.original == wanted.original and (one == other or bool(binding.original)) and is_as_good

    def _export(self, name: str) -> bool:
        """Has the file that it leaves export that name. Gives whether it is only a type."""
        if self._is_python:
            return False
        tree = self._tree(self._source.path)
        own = [it for it in declarations(tree) if it.name == name and not it.container]
        is_listed = any(tree.enclosing(at, {"export_specifier"}) for at in uses_of(tree, name))
        hidden = [it.whole[0] for it in own if not tree.text.startswith("export ", it.whole[0]) and not is_listed]
        self._texts[self._source.path] = edited(tree.text, (Edit(at, at, "export ") for at in sorted(set(hidden))))
        return bool(own) and all(tree.text.endswith(_TYPES, 0, it.place[0]) for it in own)

    async def _barrels(self) -> list[str]:
        paths = await self._analysis.search.files_with(module_name(self._source.path), like=self._source.path)
        return [path for path in paths if not self._is_python and self._stars(path)]

    def _stars(self, path: str) -> list[Binding]:
        stars = (it for it in bindings(self._analysis.source(path).tree) if it.name == EVERYTHING)
        return [it for it in stars if self._modules.resolve(path, it.module) == self._source.path]

    async def _redirect(self, path: str) -> None:
        user, name = self._analysis.source(path), self._name
        spans = sorted(span for span in self._uses.spans if span.path == path and user.tree.is_code(span.start))
        named = [it for it in bindings(user.tree) if it.original == name]
        modules = {it.module for it in named if await self._leads_to_source(path, it)}
        qualified = [span for span in spans if user.follows_dot(span) and await self._is_via_source(span)]
        if qualified and any(
            span not in self._uses.spans and not user.follows_dot(span) for span in user.in_code(name)
        ):
            raise ToolError(f"the name {name} is taken in {path}, so nothing was moved")
        holders = [user.tree.around(span.start)[1] for span in qualified]
        self._texts[path] = edited(user.content, (Edit(*node.byte_range, name) for node in holders))
        like = next(iter(bindings(user.tree)), None)
        if path != self._destination or self._stars(path):
            star = next(iter(self._stars(path)), None)
            is_exported = not (star and star.is_export) or self._source.content.startswith(
                "export ", declaration_at(self._source, self._target.anchor).whole[0]
            )
            if (qualified and not any(it.name == name and not it.is_export for it in named)) or (
                star and is_exported and path != self._destination and (spans or star.is_export)
            ):
                module = self._spell(path, self._destination, star or like)
                self._import(
                    path, Wanted(name, module, name, self._is_type, bool(star and star.is_export and not qualified))
                )
        while binding := next(
            (it for it in bindings(self._tree(path)) if it.original == name and it.module in modules), None
        ):
            self._texts[path] = self._with_new_module(path, binding)
        roots = {user.tree.spelling(node).partition(".")[0] for node in holders}
        self._texts[path] = without_unused(self._tree(path), roots)

    def _with_new_module(self, path: str, binding: Binding) -> str:
        tree = self._tree(path)
        if path == self._destination:
            if binding.name != self._name:
                raise ToolError(f"{path} imports {self._name} as {binding.name}; rename that first")
            return without_binding(tree, binding)
        module, start = self._spell(path, self._destination, binding), binding.statement.start_byte
        if sum(it.statement == binding.statement for it in bindings(tree)) == 1:
            node = binding.statement.child_by_field_name("module_name" if self._is_python else "source")
            first, last = node.byte_range if node else (start, start)
            return tree.text[:first] + tree.text[first:last].replace(binding.module, module) + tree.text[last:]
        line = self._modules.statement(Wanted(binding.name, module, self._name, binding.is_type, binding.is_export))
        lazy = "lazy " if tree.text.endswith("lazy ", 0, start) else ""
        text = without_binding(tree, binding)
        return f"{text[:start]}{line}\n{indentation_at(text, start)}{lazy}{text[start:]}"

    async def _leads_to_source(self, path: str, binding: Binding) -> bool:
        """The server knows the aliases that a project's settings give to its folders."""
        if found := self._modules.resolve(path, binding.module):
            return found == self._source.path
        node = binding.statement.child_by_field_name("module_name" if self._is_python else "source")
        places = await leads(self._analysis, Span(path, node.end_byte - 2, node.end_byte)) if node else []
        return any(place.path == self._source.path for place in places)

    async def _is_via_source(self, span: Span) -> bool:
        """Whether what stands ahead of the dot is the file that it leaves."""
        user = self._analysis.source(span.path)
        qualifier = user.word_at(span.start - 2)
        own = [
            it for it in bindings(user.tree) if qualifier and it.name == user.spelling(qualifier) and not it.original
        ]
        if own and not self._is_python:
            return await self._leads_to_source(span.path, own[0])
        return bool(qualifier) and any(
            it.path == self._source.path for it in await leads(self._analysis, qualifier or span)
        )

    def _import(self, path: str, wanted: Wanted) -> None:
        self._texts[path] = self._modules.with_import(self._tree(path), wanted)

    def _spell(self, importer: str, target: str, like: Binding | None = None) -> str:
        if not like or not self._modules.resolve(importer, like.module):
            own = (it for it in bindings(self._source.tree) if self._modules.resolve(self._source.path, it.module))
            used = (
                it
                for path in sorted({s.path for s in self._uses.spans})
                for it in bindings(self._analysis.source(path).tree)
            )
            like = next(own, None) or next((it for it in used if it.original == self._name), None)
        return self._modules.spell(importer, target, like)

    def _tree(self, path: str) -> Tree:
        return parse(path, self._texts[path] if path in self._texts else self._analysis.snapshot.read(path) or "")

    def _counts(self, span: Span) -> bool:
        return span in self._uses.listed or self._source.tree.is_code(span.start) or self._is_python

    def _is_moved(self, span: Span) -> bool:
        return any(Span(self._source.path, *extent).holds(span) for extent in self._extents)

    def _declares_a_type(self, start: int) -> bool:
        return self._source.content.endswith(_TYPES, 0, start)


def _is_local(tree: Tree, place: Span) -> bool:
    """ty may lead from a parameter that a closure captures to a namesake in another function."""
    functions = [node for node in tree.around(place.start) if node.type in tree.language.functions]
    names = (node.child_by_field_name("name") for node in functions)
    return any(name and name.end_byte <= place.start for name in names)
