"""Fixes Python's imports after a move to another folder, for which no tested server has edits."""

import keyword
import re
from collections.abc import Iterator
from pathlib import Path

from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.places import leads
from mm_tui.refactor.editing.edits import ordered
from mm_tui.syntax.python_imports import Import, Imported, imports
from mm_tui.values.changes import Edit
from mm_tui.values.errors import ToolError
from mm_tui.workspace.text import usual_ending

SUFFIXES = (".py", ".pyi")


async def import_edits(analysis: Analysis, old: str, new: str, moved: list[str]) -> dict[str, tuple[Edit, ...]]:
    """By file, as they stand before the move. `moved` are the Python files that go along."""
    root = (await analysis.server(moved[0])).site.root
    move = _Move(analysis, analysis.project.file(old), analysis.project.file(new), root)
    users = await analysis.search.files_with(move.old.name, like=moved[0])
    edits = {path: ordered(path, await move.edits(analysis.source(path))) for path in dict.fromkeys([*moved, *users])}
    strings = [*move.in_strings(analysis.source(path)) for path in users]
    analysis.doubt_at("strings that name the module are left as they are:", strings)
    return {path: some for path, some in edits.items() if some}


def _module(file: Path) -> Path:
    """A module goes by its file without the suffix, or by its package's folder."""
    if file.suffix not in SUFFIXES:
        return file
    return file.parent if file.stem == "__init__" else file.with_suffix("")


class _Move:
    def __init__(self, analysis: Analysis, old: Path, new: Path, root: Path) -> None:
        self._analysis, self._from, self._to = analysis, old, new
        self.old = old.with_suffix("") if old.suffix in SUFFIXES else old  # an __init__.py leaves its package behind
        self._new = _module(new)
        self._roots = [folder for folder in (root / "src", root) if folder == root or not _is_package(folder)]

    async def edits(self, source: Source) -> list[Edit]:
        statements = imports(source.tree)
        edits: list[Edit] = []
        prefixes: dict[str, str] = {}
        for statement in statements:
            if statement.module:
                edits += await self._from_import(source, statement)
                continue
            for imported in statement.names:
                if root := await self._root_of(source, imported, imported.name):
                    before, after = ".".join(self.old.relative_to(root).parts), self._absolute(self._new, root)
                    keeps_name = not imported.alias and imported.name == self.old.name
                    if before != after:
                        text = f"{after} as {before}" if keeps_name else after
                        edits.append(Edit(imported.start, imported.start + len(before), text))
                        prefixes |= {} if keeps_name or imported.alias else {before: after}
        for before, after in prefixes.items():  # after `import a.b`, the code says `a.b` too
            for use in source.in_code(before):
                is_qualifier = "." in before or source.content.startswith(".", use.end)
                if is_qualifier and not source.follows_dot(use) and not source.tree.is_in_import(use.start):
                    edits += [] if await self._is_shadowed(source, use) else [Edit(use.start, use.end, after)]
        return edits

    async def _is_shadowed(self, source: Source, use: Span) -> bool:
        """Whether the first name is a variable or a parameter there."""
        places = await leads(self._analysis, use)
        return any(it.path == source.path and it.end and not source.tree.is_in_import(it.start) for it in places)

    def in_strings(self, source: Source) -> list[Span]:
        """As in `patch("package.module.name")`."""
        root = next((root for root in self._roots if self.old.is_relative_to(root)), self.old.parent)
        name = re.escape(".".join(self.old.relative_to(root).parts))
        found = re.finditer(rf"""(?<=["'])(?=\w+[.:]){name}(?!\.pyi?\b)(?:[.:][\w.]+)?(?=["'])""", source.content)
        return [Span(source.path, *match.span()) for match in found if self._new != self.old]

    async def _from_import(self, source: Source, statement: Import) -> list[Edit]:
        aliases = statement.names
        file, spelling = self._analysis.project.file(source.path), statement.module
        dots = len(spelling) - len(spelling.lstrip("."))
        own = next((alias for alias in aliases if alias.name == self.old.name), None)
        if dots:
            root = file.parents[min(dots, len(file.parents)) - 1]
        elif found := await self._root_of(source, statement, f"{spelling}.{own.name}" if own else spelling):
            root = found
        else:
            return []
        module = root.joinpath(*spelling.split("."))
        folder = (self._to / file.relative_to(self._from) if file.is_relative_to(self._from) else file).parent

        def spelt(target: Path) -> str:
            return (dots and self._relative(target, folder)) or self._absolute(target, None if dots else root)

        def importing(alias: Imported, target: Path) -> str:
            local = alias.alias or alias.name
            name = target.name if local == target.name else f"{target.name} as {local}"
            package, lazy = spelt(target.parent), "lazy " if statement.is_lazy else ""
            return f"{lazy}from {package} import {name}" if package else f"{lazy}import {name}"

        if module.is_relative_to(self.old):
            return _replaced(source, statement, spelt(self._new / module.relative_to(self.old)))
        # What is left is `from package import module`, and the relative imports of a file that moves.
        own = own if own and module / own.name == self.old and self._new != self.old else None
        if not own and folder == file.parent:
            return []
        if not aliases or (spelt(module) and len(aliases) > bool(own)):  # the statement stays, for the other names
            edits = _replaced(source, statement, spelt(module)) if folder != file.parent else []
            return edits + (list(_split_off(source, statement, own, importing(own, self._new))) if own else [])
        each = (importing(alias, self._new if alias is own else module / alias.name) for alias in aliases)
        return [Edit(statement.start, statement.end, _separator(source, statement).join(each))]

    async def _root_of(self, source: Source, written: Import | Imported, dotted: str) -> Path | None:
        """The folder from which an absolute name counts, if it names what moves or something inside that."""
        parts = tuple(dotted.split("."))
        if not (size := next((n for n in range(len(parts), 0, -1) if self.old.parts[-n:] == parts[:n]), 0)):
            return None
        root = self.old.parents[size - 1]
        within = Span(source.path, written.start, written.end)
        names = [span for span in source.in_code(self.old.name) if within.holds(span)]
        places = [place for name in names for place in await leads(self._analysis, name)]
        files = (_module(self._analysis.project.file(place.path)) for place in places)
        # A package with no __init__.py leads nowhere.
        is_ours = any(file.is_relative_to(self.old) for file in files) if places else root in self._roots
        return root if is_ours else None

    def _absolute(self, module: Path, root: Path | None) -> str:
        if not (roots := [folder for folder in (*self._roots, root) if folder and module.is_relative_to(folder)]):
            raise ToolError(f"no import can name {module}, which lies outside the project, so nothing was moved")
        return self._dotted(module.relative_to(max(roots)).parts)

    def _relative(self, module: Path, folder: Path) -> str:
        """Empty if no package holds both."""
        ups, common = next((n, f) for n, f in enumerate((folder, *folder.parents), 1) if module.is_relative_to(f))
        if not (_is_package(common) or (common not in self._roots and common.is_relative_to(self._roots[-1]))):
            return ""
        return "." * ups + self._dotted(module.relative_to(common).parts)

    def _dotted(self, parts: tuple[str, ...]) -> str:
        if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
            new = self._analysis.project.path_of_real(str(self._to))
            raise ToolError(f"no import can name {new}, so nothing was moved")
        return ".".join(parts)


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").exists()


def _replaced(source: Source, statement: Import, module: str) -> list[Edit]:
    code, (start, end) = source.content, statement.module_range  # `from.import a` needs no spaces
    ahead, behind = " " if code.endswith("from", 0, start) else "", " " if code.startswith("import", end) else ""
    return [Edit(start, end, ahead + module + behind)] if module != statement.module else []


def _separator(source: Source, statement: Import) -> str:
    line, column = source.position(statement.start)
    ahead = source.line(line)[:column]
    return "; " if ahead.strip() else (usual_ending(source.content) or "\n") + ahead


def _split_off(source: Source, statement: Import, alias: Imported, replacement: str) -> Iterator[Edit]:
    """One of several names gets a statement of its own."""
    yield Edit(statement.start, statement.start, replacement + _separator(source, statement))
    text = source.content
    if comma := re.compile(r"\s*,(?:\s|\\\r?\n)*").match(text, alias.end, statement.end):
        yield Edit(alias.start, comma.end(), "")
    else:
        ahead = re.search(r",[\s\\]*$", text[statement.start : alias.start])
        yield Edit(alias.start - (len(ahead[0]) if ahead else 0), alias.end, "")
