"""The uses of what a change alters that its judge cannot see, or that compile and mean something else.

Each place with such a name is covered by the judge, leads to another symbol, or is named in the verdict.
"""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from mm_tui.check.account import Account
from mm_tui.check.alterations import Alteration
from mm_tui.check.packages import folder_of_package
from mm_tui.check.reach import Unit
from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.doubts import raise_if_restarted
from mm_tui.lsp.navigate.places import leads_of_each
from mm_tui.syntax.calls import is_called, positional_arguments
from mm_tui.syntax.signatures import arguments_behind
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import extension, is_outside
from mm_tui.workspace.diff import line_map
from mm_tui.workspace.snapshot import Snapshot

MAX_PROBES = 400
_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
_WITH_UNKNOWN_TYPES = (".py", ".ts", ".tsx", ".mts", ".cts", *_JAVASCRIPT)
_CHECKS_JAVASCRIPT = re.compile(r'^\s*[{,]?.*"checkJs"\s*:\s*true', re.MULTILINE)


def is_plain_javascript(snapshot: Snapshot, path: str) -> bool:
    """Its server checks only the syntax."""
    if not path.endswith(_JAVASCRIPT) or "@ts-check" in (snapshot.read(path) or "")[:2000]:
        return False
    folder = path
    while folder != (folder := os.path.dirname(folder)):
        for name in ("tsconfig.json", "jsconfig.json"):
            if (settings := snapshot.read(os.path.join(folder, name))) is not None:
                return not _CHECKS_JAVASCRIPT.search(settings)
    return True


class UnseenUses:
    """The analysis must be about the files as they are before the change."""

    def __init__(self, analysis: Analysis, unit: Unit, change: ChangeSet, account: Account, *, is_compiled: bool):
        self._analysis, self._unit, self._account, self._is_compiled = analysis, unit, account, is_compiled
        self._changed = {file.path: file for file in change.changed}

    async def audit(self, alteration: Alteration) -> None:
        name, analysis = alteration.name, self._analysis
        paths = await analysis.search.files_with(name, like=alteration.path)
        spans = [span for path in paths for span in self._uses(analysis.source(path), alteration)]
        neighbours = await analysis.search.in_neighbours(name, like=alteration.path)
        self._account.doubt(f"no checker reads the use of {name} at", map(self._place, neighbours))
        twins = map(self._place, self._twins(paths, alteration))
        self._account.doubt(f"another platform's {name} stays as it was, at", twins)
        if alteration.loses_its_body and self._unit.entry.headers and not self._account.added:
            is_shared = not alteration.is_static or extension(alteration.path) in self._unit.entry.headers
            linked = [self._place(span) for span in spans if is_shared or span.path == alteration.path]
            self._account.doubt(f"{name} has lost its definition, so linking may fail for", linked)
            if alteration.container:  # a virtual method is linked although nothing calls it
                declared = [*analysis.source(path).in_code(name) for path in paths if path not in self._changed]
                places = (self._place(span) for span in declared if self._declares(span, alteration))
                self._account.doubt(f"{name} has lost its definition, so linking may fail for", places)
        suspects = [span for span in spans if self._is_suspect(span, alteration)]
        try:
            found = await leads_of_each(analysis, suspects[:MAX_PROBES])
            for span in (span for span, places in found.items() if self._leads_to(alteration, places)):
                if await self._is_switched_off(span):
                    found[span] = []
        except ToolError as error:
            raise_if_restarted(error)
            found = {}
        for span in suspects:
            self._note(span, found.get(span, []), alteration)

    async def audit_branches(self, branches: list[list[Span]]) -> None:
        """An edit in code that the build leaves out was not compiled."""
        for names in branches:
            if names[0].path in self._account.checked and all([await self._is_switched_off(name) for name in names]):
                self._account.doubt("the build leaves out the edited code near", [self._place(names[0])])

    def _uses(self, source: Source, alteration: Alteration) -> Iterator[Span]:
        """Those on lines that stay as they are, in files that have no new error."""
        file = self._changed.get(source.path)
        final_path = file.final_path if file else source.path
        if (file and not file.new) or final_path in self._broken or not self._may_hide(source, alteration):
            return
        moved, edited = line_map(file) if file else (None, set())
        spans = source.occurrences(alteration.name) if alteration.is_module else source.in_code(alteration.name)
        for span in spans:
            statement = source.tree.enclosing(span.start, source.tree.language.imports) if file else None
            start, end = (statement.start_byte, statement.end_byte - 1) if statement else (span.start, span.start)
            end = (
                max(end, arguments.end_byte - 1)
                if file and (arguments := arguments_behind(source.tree, span.end))
                else end
            )
            lines = range(source.position(start)[0], source.position(end)[0] + 1)
            if moved is not None and any(line not in moved or moved[line] in edited for line in lines):
                continue
            if alteration.is_module:
                is_use = source.tree.is_in_import(span.start) or source.tree.is_in_module_path(span.start)
            else:
                is_use = all(it.place != span[1:] for it in source.declarations) and not source.is_keyword(span)
            if is_use:
                yield span

    def _may_hide(self, source: Source, alteration: Alteration) -> bool:
        """A quick look, which spares most files the parsing."""
        if not self._is_covered(source.path) or alteration.shifted_parameter is not None or alteration.loses_its_body:
            return True
        if self._is_compiled:
            return "#if" in source.content or "cfg(" in source.content or "# if" in source.content
        has_unknown_types = bool(alteration.container) and source.path.endswith(_WITH_UNKNOWN_TYPES)
        return alteration.is_gone or has_unknown_types or self._is_foreign(source.path, alteration)

    def _is_suspect(self, span: Span, alteration: Alteration) -> bool:
        source = self._analysis.source(span.path)
        if not self._is_covered(span.path) or self._is_shifted(span, alteration):
            return True
        if self._is_compiled:
            return source.tree.is_conditional(span.start)
        is_call_on_a_value = (
            bool(alteration.container) and source.follows_dot(span) and is_called(source.tree, span.end)
        )
        return alteration.is_gone or is_call_on_a_value or self._is_foreign(span.path, alteration)

    def _note(self, span: Span, places: list[Span], alteration: Alteration) -> None:
        account, name, at = self._account, alteration.name, [self._place(span)]
        source, is_covered = self._analysis.source(span.path), self._is_covered(span.path)
        own = self._leads_to(alteration, places)
        if not places and span not in self._analysis.leading_off_disk:
            if is_covered and span.path.endswith(_WITH_UNKNOWN_TYPES) and source.follows_dot(span):
                account.caution(f"a value of unknown type may be using {name}, which changes, at", at)
            elif self._is_compiled or not is_covered or source.tree.is_in_import(span.start):
                account.doubt(f"the build leaves out, or cannot resolve, the use of {name} at", at)
        elif any(self._is_a_copy(place.path, alteration) for place in places):
            account.doubt(f"a built or installed copy of {alteration.path} stands in for it at", at)
        elif own and not is_covered:
            account.doubt(f"no checker judges the use of {name} at", at)
        elif own and self._is_shifted(span, alteration):
            account.caution(f"an argument of {name} now lands on another parameter at", at)
        elif own and alteration.is_gone and not (self._is_compiled or self._moves_along(span.path, alteration)):
            account.caution(f"{name} is gone, so the name means something else at", at)

    def _leads_to(self, alteration: Alteration, places: list[Span]) -> bool:
        """A C function's prototype stands for its definition, and the other way round."""
        if self._unit.entry.headers and any(self._declares(place, alteration) for place in places):
            return True
        in_file = (place for place in places if place.path == alteration.path)
        return any(alteration.is_module or place.start <= alteration.start <= place.end for place in in_file)

    def _declares(self, place: Span, alteration: Alteration) -> bool:
        if place.path not in self._analysis.files.stamps:
            return False
        found = (it for it in self._analysis.source(place.path).declarations if it.place == place[1:])
        return any((it.name, it.container) == (alteration.name, alteration.container) for it in found)

    async def _is_switched_off(self, span: Span) -> bool:
        source = self._analysis.source(span.path)
        if not (self._unit.entry.compiler and source.tree.is_conditional(span.start)):
            return False
        await self._analysis.open([span.path])
        server = await self._analysis.server(span.path)
        return await server.dialect.is_switched_off(server, span.path, source.protocol_position(span.start))

    def _twins(self, paths: list[str], alteration: Alteration) -> Iterator[Span]:
        """In Go, two files of a folder can declare one name only for different builds."""
        folder = os.path.dirname(alteration.path)
        if self._unit.entry.imports_folders and not alteration.is_module and alteration.name != "init":
            for path in (path for path in paths if os.path.dirname(path) == folder and path not in self._changed):
                if not path.endswith("_test.go") and not alteration.path.endswith("_test.go"):
                    spans = self._analysis.source(path).occurrences(alteration.name)
                    yield from (span for span in spans if self._declares(span, alteration))

    @cached_property
    def _broken(self) -> set[str]:
        return {error.location.path for error in self._account.added}

    def _is_covered(self, path: str) -> bool:
        """Not if an import of the file cannot be found, since the old errors then hide the new ones."""
        final_path = self._changed[path].final_path if path in self._changed else path
        codes = {error.code for error in self._account.old_errors.get(final_path, ())}
        is_understood = codes.isdisjoint(self._unit.entry.unresolved_codes)
        is_reached = final_path in self._account.checked or final_path not in self._account.reached
        return is_reached and is_understood and not is_plain_javascript(self._analysis.snapshot, path)

    def _moves_along(self, path: str, alteration: Alteration) -> bool:
        """Then a relative import leads to the same file as before."""
        user, module = self._changed.get(path), self._changed[alteration.path]
        if not (user and alteration.is_module and module.moved_to):
            return False
        return os.path.relpath(module.path, user.path) == os.path.relpath(module.final_path, user.final_path)

    def _is_foreign(self, path: str, alteration: Alteration) -> bool:
        """Whether the file belongs to another package, which may know this one only as it was built."""
        pool, entry, pair = self._analysis.pool, self._unit.entry, (path, alteration.path)
        roots = {pool.root_for(entry, each) for each in pair}
        is_typescript = extension(path) in _WITH_UNKNOWN_TYPES and not path.endswith(".py")
        return len(roots) > 1 or (
            is_typescript and len({folder_of_package(self._analysis.snapshot, p) for p in pair}) > 1
        )

    def _is_a_copy(self, path: str, alteration: Alteration) -> bool:
        files = self._analysis.files
        if path in files.stamps and files.listing and path not in files.listing.ignored:
            return False
        own, other = (each.partition(".d.")[0].rsplit(".", 1)[0].split("/")[-2:] for each in (alteration.path, path))
        is_built_here = ".d." in path and not is_outside(path) and "node_modules/" not in path
        return own == other or (is_built_here and path not in files.layered)

    def _is_shifted(self, span: Span, alteration: Alteration) -> bool:
        if alteration.shifted_parameter is None:
            return False
        count = positional_arguments(self._analysis.source(span.path).tree, span.end)
        return count is not None and count > alteration.shifted_parameter

    def _place(self, span: Span) -> str:
        if self._analysis.pool.is_denied(span.path):
            return "a file that may not be read"
        return f"{span.path}:{self._analysis.location(span).line}"
