"""Python's import statements."""

from dataclasses import dataclass

lazy from tree_sitter import Node

from mm_tui.syntax.tree import Range, Tree, descendants

_LAZY = "lazy "


@dataclass(frozen=True)
class Imported:
    name: str
    alias: str | None
    start: int
    end: int


@dataclass(frozen=True)
class Import:
    start: int
    end: int
    is_lazy: bool
    module: str
    """What follows `from`, and empty for a plain `import`."""
    module_range: Range
    names: tuple[Imported, ...]
    """Empty for `*`."""


def imports(tree: Tree) -> list[Import]:
    nodes = descendants(tree.root, {"expression_statement"}) if tree.root else ()
    return [_import(tree, node) for node in nodes if node.type in tree.language.imports]


def _import(tree: Tree, node: Node) -> Import:
    names = []
    for item in node.children_by_field_name("name"):
        name, alias = item.child_by_field_name("name") or item, item.child_by_field_name("alias")
        names.append(
            Imported(tree.spelling(name), tree.spelling(alias) if alias else None, item.start_byte, item.end_byte)
        )
    module = node.child_by_field_name("module_name")
    module_range = (module.start_byte, module.end_byte) if module else (node.start_byte, node.start_byte)
    is_lazy = tree.text.endswith(_LAZY, 0, node.start_byte)
    start = node.start_byte - len(_LAZY) if is_lazy else node.start_byte
    return Import(start, node.end_byte, is_lazy, tree.text[slice(*module_range)], module_range, tuple(names))
