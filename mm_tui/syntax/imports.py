"""The names that a file imports, in one form for every language."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

lazy from tree_sitter import Node

from mm_tui.syntax.editing import with_attachments, without_item, without_statement
from mm_tui.syntax.tree import Tree, descendants, parse_as

EVERYTHING = "*"
_GO_VERSION = re.compile(r"[/.]v\d+$")


@dataclass(frozen=True)
class Binding:
    name: str
    """What the file calls it. It is `EVERYTHING` for a star, and empty for an import that gives no name."""
    module: str
    original: str
    """What the module calls it. It is empty for the module itself."""
    item: Node
    statement: Node
    is_export: bool = False
    """The name is passed on, and the file itself cannot use it."""
    is_type: bool = False


def bindings(tree: Tree) -> list[Binding]:
    kinds = tree.language.imports | {"export_statement"}
    nodes = descendants(tree.root, {"expression_statement"}) if tree.root else ()
    return [*_READERS[node.type](tree, node) for node in nodes if node.type in kinds]


def uses_of(tree: Tree, name: str) -> list[int]:
    """Where the word stands outside imports, comments and member accesses. A string may name a type or an export."""
    offsets = (
        match.start() for match in re.finditer(rf"(?<![\w$])(?<![\w)\]]\.){re.escape(name)}(?![\w$])", tree.text)
    )
    return [at for at in offsets if not (tree.is_in_import(at) or tree.enclosing(at, tree.language.comments))]


def without_binding(tree: Tree, binding: Binding) -> str:
    others = [it for it in bindings(tree) if it.statement == binding.statement and it.item != binding.item]
    if others and binding.item.type == "import_spec":
        return without_statement(tree, *with_attachments(tree, binding.item.byte_range))
    if others:
        parent = binding.item.parent
        is_last_in_braces = parent and parent.type in ("named_imports", "use_list") and parent.named_child_count == 1
        item = parent if parent and is_last_in_braces else binding.item
        item = item.parent if item.type == "use_list" and item.parent else item
        return without_item(tree, *item.byte_range)
    start, end = binding.statement.byte_range
    start -= len("lazy ") if tree.text.endswith("lazy ", 0, start) else 0
    has_attribute = (earlier := binding.statement.prev_named_sibling) and earlier.type in tree.language.decorators
    whole = with_attachments(tree, (start, end))
    return without_statement(tree, whole[0] if has_attribute else start, whole[1])


def without_unused(tree: Tree, names: Iterable[str]) -> str:
    """The text less the imports of those of the names that nothing uses."""
    for name in sorted(set(names)):
        while unused := [it for it in bindings(tree) if it.name == name and not it.is_export]:
            uses = uses_of(tree, name)
            if unused[0].item.type == "import_spec":  # in Go an unused import is an error, so this must be exact
                uses = [at for at in uses if tree.is_code(at) and tree.text.startswith(".", at + len(name))]
            if uses:
                break
            tree = parse_as(tree.language, without_binding(tree, unused[0]))
    return tree.text


def _field(tree: Tree, node: Node, name: str) -> str:
    child = node.child_by_field_name(name)
    return tree.spelling(child) if child else ""


def _import_statement(tree: Tree, statement: Node) -> Iterator[Binding]:
    return (_script if statement.child_by_field_name("source") else _python)(tree, statement)


def _import_declaration(tree: Tree, statement: Node) -> Iterator[Binding]:
    return (_java if tree.spelling(statement).endswith(";") else _go)(tree, statement)


def _python(tree: Tree, statement: Node) -> Iterator[Binding]:
    module = _field(tree, statement, "module_name")
    for item in statement.children_by_field_name("name"):
        original, alias = _field(tree, item, "name") or tree.spelling(item), _field(tree, item, "alias")
        if module:
            yield Binding(alias or original, module, original, item, statement)
        else:
            yield Binding(alias or original.partition(".")[0], original, "", item, statement)
    for star in (child for child in statement.named_children if child.type == "wildcard_import"):
        yield Binding(EVERYTHING, module, EVERYTHING, star, statement)


def _script(tree: Tree, statement: Node) -> Iterator[Binding]:
    if not (module := _field(tree, statement, "source")[1:-1]):
        return
    is_export = statement.type == "export_statement"
    only_types, found = any(child.type == "type" for child in statement.children), []
    for item in descendants(statement):
        if item.type in ("import_specifier", "export_specifier"):
            original, is_type = _field(tree, item, "name"), only_types or item.children[0].type == "type"
            found.append((_field(tree, item, "alias") or original, original, item, is_type))
        elif item.type in ("namespace_import", "namespace_export"):
            found.append((tree.spelling(item.named_children[0]), "", item, only_types))
        elif item.type == "identifier" and item.parent and item.parent.type == "import_clause":
            found.append((tree.spelling(item), "default", item, only_types))
    star = EVERYTHING if any(child.type == "*" for child in statement.children) else ""
    for name, original, item, is_type in found or [(star, star, statement, only_types)]:
        yield Binding(name, module, original, item, statement, is_export, is_type)


def _go(tree: Tree, statement: Node) -> Iterator[Binding]:
    for item in (node for node in descendants(statement) if node.type == "import_spec"):
        module = _field(tree, item, "path")[1:-1]
        usual = _GO_VERSION.sub("", module).rpartition("/")[2].removeprefix("go-").removesuffix("-go")
        name = _field(tree, item, "name") or usual
        yield Binding({"_": "", ".": EVERYTHING}.get(name, name), module, "", item, statement)


def _java(tree: Tree, statement: Node) -> Iterator[Binding]:
    module, _, name = tree.spelling(statement).rstrip("; ").split()[-1].rpartition(".")
    yield Binding(name, module, name, statement, statement)


def _rust(tree: Tree, statement: Node) -> Iterator[Binding]:
    is_export = statement.children[0].type == "visibility_modifier"
    waiting = list(filter(None, [statement.child_by_field_name("argument")]))
    while waiting:
        item = waiting.pop()
        if inner := item if item.type == "use_list" else item.child_by_field_name("list"):
            waiting += [child for child in inner.named_children if child.type not in tree.language.comments]
        else:
            module, _, original = (_field(tree, item, "path") if _field(tree, item, "alias") else "").rpartition("::")
            name = _field(tree, item, "alias") or tree.spelling(item).rpartition("::")[2]
            yield Binding("" if name == "self" else name, module, original or name, item, statement, is_export)


def _include(tree: Tree, statement: Node) -> Iterator[Binding]:
    yield Binding("", _field(tree, statement, "path")[1:-1], "", statement, statement)


_READERS = frozendict(
    import_statement=_import_statement,
    import_from_statement=_python,
    export_statement=_script,
    import_declaration=_import_declaration,
    use_declaration=_rust,
    preproc_include=_include,
)
