"""How Python and TypeScript name one file from another, and how an import is written."""

import keyword
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import PurePath

lazy from tree_sitter import Node

from mm_tui.syntax.imports import Binding, bindings, uses_of
from mm_tui.syntax.tree import Tree, parse
from mm_tui.values.errors import ToolError
from mm_tui.workspace.snapshot import Snapshot

_SCRIPT_SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".d.ts", ".js", ".jsx", ".mjs", ".cjs")
_COMPILED = frozendict({".ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"})
_MAX_FILES_FOLLOWED = 3000


@dataclass(frozen=True)
class Wanted:
    """An import to be written."""

    name: str
    module: str
    original: str
    is_type: bool = False
    is_export: bool = False


class Modules(ABC):
    blank_lines: str
    """Between two definitions."""

    def __init__(self, snapshot: Snapshot, model: Tree) -> None:
        """New statements take their style from the `model`."""
        self._snapshot, self._model = snapshot, model

    @abstractmethod
    def resolve(self, importer: str, module: str) -> str | None:
        """The file in the project that it names."""

    @abstractmethod
    def spell(self, importer: str, target: str, like: Binding | None) -> str:
        """`like` is another import, whose way of naming files is kept where it can be."""

    @abstractmethod
    def statement(self, wanted: Wanted) -> str: ...

    @abstractmethod
    def runs_on_loading(self, tree: Tree, binding: Binding) -> bool: ...

    def loaded_by(self, snapshot: Snapshot, path: str) -> set[str]:
        tree, found = parse(path, snapshot.read(path) or ""), set()
        later = type(self)(snapshot, self._model)
        for binding in (it for it in bindings(tree) if self.runs_on_loading(tree, it)):
            found.add(later.submodule(path, binding) or later.resolve(path, binding.module))
        return {it for it in found if it and it != path}

    def submodule(self, importer: str, binding: Binding) -> str | None:
        return None

    def circle(self, after: Snapshot, changed: list[str]) -> list[str]:
        """A way by which a new import leads back to its own file, if there is one."""
        for start in changed:
            ways = {it: [start, it] for it in self.loaded_by(after, start) - self.loaded_by(self._snapshot, start)}
            waiting = sorted(ways)
            while waiting and len(ways) < _MAX_FILES_FOLLOWED:
                if (path := waiting.pop(0)) == start:
                    return ways[path]
                for following in sorted(self.loaded_by(after, path) - ways.keys()):
                    ways[following] = [*ways[path], following]
                    waiting.append(following)
        return []

    def with_import(self, tree: Tree, wanted: Wanted) -> str:
        """It joins a statement for the same module, or follows the file's first imports."""
        text = tree.text
        for it in reversed(bindings(tree)):
            is_alike = (it.module, it.is_export, it.is_type) == (wanted.module, wanted.is_export, wanted.is_type)
            are_named = not {it.original, wanted.original} & {"", "default", "*"}
            if (
                is_alike
                and are_named
                and it.statement.parent == tree.root
                and not text.endswith("lazy ", 0, it.statement.start_byte)
            ):
                line = text[text.rfind("\n", 0, it.item.start_byte) : it.item.start_byte]
                kind = "type " if tree.spelling(it.item).startswith("type ") else ""
                start, gap = it.item.start_byte, line if line.isspace() else " "
                return f"{text[:start]}{kind}{_item(wanted)},{gap}{text[start:]}"
        return self.with_lines(tree, self.statement(wanted))

    def with_lines(self, tree: Tree, lines: str) -> str:
        text, last, has_imports = tree.text, None, False
        for node in tree.root.named_children if tree.root else ():
            is_import = "import" in node.type or text.startswith("lazy ", node.start_byte)
            if is_import or (not has_imports and _is_heading(tree, node)):
                last, has_imports = node, has_imports or is_import
            elif node.type not in tree.language.comments:
                break
        start = text.find("\n", last.end_byte - 1) + 1 or len(text) if last else int(text.startswith("\ufeff"))
        ahead, behind = text[:start], text[start:]
        ahead += "\n" if ahead.strip("\ufeff") and not ahead.endswith("\n") else ""
        if has_imports:
            return f"{ahead}{lines}\n{behind}"
        gap = self.blank_lines if behind.strip() else ""
        return ahead + ("\n" if last else "") + f"{lines}\n{gap}" + behind.lstrip("\r\n")


def _is_heading(tree: Tree, node: Node) -> bool:
    """A docstring, a directive, or a comment that stands apart from the code below it."""
    if node.type in tree.language.comments:
        is_apart = tree.text.startswith(("\n\n", "\n\r\n", "\r\n\r\n"), node.end_byte)
        return is_apart or tree.spelling(node).startswith(("#!", "/// <"))
    return node.type == "expression_statement" and node.named_children[0].type == "string"


def _item(wanted: Wanted) -> str:
    return wanted.name if wanted.name == wanted.original else f"{wanted.original} as {wanted.name}"


class PythonModules(Modules):
    blank_lines = "\n\n"

    def resolve(self, importer: str, module: str) -> str | None:
        dots = len(module) - len(module.lstrip("."))
        parents = PurePath(importer).parents
        roots = [parents[min(dots, len(parents)) - 1]] if dots else self._roots(importer)
        stems = (root.joinpath(*module[dots:].split(".")) for root in roots)
        files = (os.path.normpath(f"{stem}{end}") for stem in stems for end in ("/__init__.py", ".py"))
        return next(filter(self._snapshot.exists, files), None)

    def submodule(self, importer: str, binding: Binding) -> str | None:
        dot = "" if binding.module.endswith(".") else "."
        return self.resolve(importer, f"{binding.module}{dot}{binding.original}") if binding.original else None

    def spell(self, importer: str, target: str, like: Binding | None) -> str:
        module = PurePath(target).parent if target.endswith("/__init__.py") else PurePath(target).with_suffix("")
        ups, common = next((n, f) for n, f in enumerate(PurePath(importer).parents, 1) if module.is_relative_to(f))
        if like and like.module.startswith(".") and self._is_package(common):
            return "." * ups + self._dotted(module.relative_to(common), target)
        roots = [root for root in self._roots(target) if not self._is_package(root)]
        if self._is_package(PurePath(target).parent):
            return self._dotted(module.relative_to(roots[0]), target)
        known = [root for root in roots if like and self._has(root, like.module)]
        usual = [root for root in roots if root.name == "src" or root == PurePath(".")]
        beside = [root for root in roots if root == PurePath(importer).parent and not like]
        return self._dotted(module.relative_to((known or beside or usual or roots)[0]), target)

    def statement(self, wanted: Wanted) -> str:
        if wanted.original:
            return f"from {wanted.module} import {_item(wanted)}"
        is_plain = wanted.name == wanted.module.partition(".")[0]
        return f"import {wanted.module}" + ("" if is_plain else f" as {wanted.name}")

    def runs_on_loading(self, tree: Tree, binding: Binding) -> bool:
        start = binding.statement.start_byte
        is_lazy = tree.text.endswith("lazy ", 0, start)
        return not (is_lazy or tree.enclosing(start, tree.language.functions) or type_guard(tree, binding))

    def _has(self, root: PurePath, module: str) -> bool:
        top = module.partition(".")[0]
        return bool(top) and any(self._snapshot.exists(os.path.normpath(root / f"{top}{end}")) for end in ("", ".py"))

    def _roots(self, path: str) -> list[PurePath]:
        folders = [folder for folder in PurePath(path).parents if not self._is_package(folder)]
        sources = [folder / "src" for folder in folders if self._snapshot.is_folder(os.path.normpath(folder / "src"))]
        return [*folders, *sources] or [PurePath(path).parents[-1]]

    def _is_package(self, folder: PurePath) -> bool:
        return self._snapshot.exists(os.path.normpath(folder / "__init__.py"))

    def _dotted(self, module: PurePath, target: str) -> str:
        if not all(part.isidentifier() and not keyword.iskeyword(part) for part in module.parts):
            raise ToolError(f"no import can name {target}, so nothing was moved")
        return ".".join(module.parts)


def type_guard(tree: Tree, binding: Binding) -> str:
    """The condition, if the import stands under `if TYPE_CHECKING`."""
    branch = tree.enclosing(binding.statement.start_byte, {"if_statement"})
    condition = branch.child_by_field_name("condition") if branch else None
    return tree.spelling(condition) if condition and tree.spelling(condition).endswith("TYPE_CHECKING") else ""


class ScriptModules(Modules):
    blank_lines = "\n"

    def resolve(self, importer: str, module: str) -> str | None:
        if not module.startswith("."):
            return None
        path = os.path.normpath(os.path.join(os.path.dirname(importer), module))
        stem = os.path.splitext(path)[0] if path.endswith(_SCRIPT_SUFFIXES) else path
        files = [base + end for base in (stem, f"{path}/index") for end in _SCRIPT_SUFFIXES] + [path]
        found = (os.path.normpath(file) for file in files)
        return next((it for it in found if self._snapshot.exists(it) and not self._snapshot.is_folder(it)), None)

    def spell(self, importer: str, target: str, like: Binding | None) -> str:
        stem, suffix = os.path.splitext(target)
        if target.endswith(_SCRIPT_SUFFIXES):
            model = like.module if like and like.module.startswith(".") else ""
            must_have_one = suffix in (".mjs", ".cjs", ".mts", ".cts") or (suffix == ".js" and not model)
            if model.endswith(tuple(_COMPILED)):
                pass
            elif model.endswith(_SCRIPT_SUFFIXES) or must_have_one:
                suffix = _COMPILED.get(suffix, suffix)
            else:
                stem, suffix = stem.removesuffix(".d"), ""
        relative = os.path.relpath(stem + suffix, os.path.dirname(importer) or ".")
        return relative if relative.startswith("../") else f"./{relative}"

    def statement(self, wanted: Wanted) -> str:
        model = next((self._model.spelling(it.statement) for it in bindings(self._model)), '";')
        quote, end = "'" if "'" in model else '"', ";" if model.endswith(";") else ""
        space = "" if "{" in model and "{ " not in model and "{\n" not in model else " "
        forms = {"": f"* as {wanted.name}", "default": wanted.name}
        names = forms.get(wanted.original, f"{{{space}{_item(wanted)}{space}}}")
        head = ("export" if wanted.is_export else "import") + (" type" if wanted.is_type else "")
        return f"{head} {names} from {quote}{wanted.module}{quote}{end}"

    def runs_on_loading(self, tree: Tree, binding: Binding) -> bool:
        """TypeScript leaves out an import that only types use."""
        if binding.is_type or binding.is_export or not binding.name:
            return not binding.is_type
        nodes = (tree.around(offset)[:2] for offset in uses_of(tree, binding.name) if tree.is_code(offset))
        return any(own.type != "type_identifier" and parent.type != "nested_type_identifier" for own, parent in nodes)
