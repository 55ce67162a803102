"""Seeded edits of a source file. Each kind gives the change, or None if the file has no place for it."""

import os
import re

from mm_tui.syntax.declarations import declarations
from mm_tui.syntax.tree import descendants, parse
from mm_tui.values.changes import FileChange
from mm_tui.values.paths import extension

# By extension: a parameter, a type, a comment, a function that compiles, and one that does not.
_C = "int extra", "double", "/* A note. */", "typedef int fresh_type;", "static int fresh = nowhere;"
_SPELLINGS = {
    ".py": ("extra: int", "bytes", "# A note.", "def fresh() -> int:\n    return 1", "fresh: int = nowhere"),
    ".ts": ("extra: number", "symbol", "// A note.", "export const fresh = 1;", "export const fresh: number = 'a';"),
    ".go": (
        "extra int",
        "uint16",
        "// A note.",
        "func Fresh() int { return 1 }",
        "func Fresh() int { return nowhere }",
    ),
    ".rs": ("extra: u8", "u16", "// A note.", "const _: u8 = 1;", "const _: u8 = nowhere;"),
    ".java": ("int extra", "Long", "// A note.", "class Fresh {}", "class Fresh extends Nowhere {}"),
} | dict.fromkeys((".c", ".h", ".cc", ".cpp", ".hpp"), _C)
_TYPES = {"type", "predefined_type", "primitive_type", "type_identifier", "integral_type", "boolean_type"}
_EXPORTS = re.compile(r"^export |\bpub(?:\(crate\))? |\bpublic |\bstatic ", re.MULTILINE)


class File:
    def __init__(self, path, text, chance):
        self.path, self.text, self.chance = path, text, chance
        self.tree = parse(path, text)
        self.parameter, self.type, self.comment, self.good, self.bad = _SPELLINGS[extension(path)]

    def pick(self, items):
        items = list(items)
        return self.chance.choice(items) if items else None

    def node(self, *types):
        return self.pick(node for node in descendants(self.tree.root) if node.type in types)

    def parameter_list(self):
        functions = (node for node in descendants(self.tree.root) if node.type in self.tree.language.functions)
        lists = ((n.child_by_field_name("declarator") or n).child_by_field_name("parameters") for n in functions)
        return self.pick(found for found in lists if found and found.named_child_count)

    def replaced(self, start, end, text):
        return FileChange(self.path, self.text, self.text[:start] + text + self.text[end:])

    def without(self, node):
        return node and self.replaced(node.start_byte, node.end_byte, "")

    def sibling(self, stem):
        return os.path.join(os.path.dirname(self.path), stem + extension(self.path))


def add_parameter(file):
    if listed := file.parameter_list():
        end = listed.named_children[-1].end_byte
        return file.replaced(end, end, f", {file.parameter}")
    return None


def drop_parameter(file):
    if (listed := file.parameter_list()) and listed.named_child_count > 1:
        return file.replaced(listed.named_children[-2].end_byte, listed.named_children[-1].end_byte, "")
    return None


def change_type(file):
    node = file.node(*_TYPES)
    return node and file.replaced(node.start_byte, node.end_byte, file.type)


def rename_declaration(file):
    found = file.pick(it for it in declarations(file.tree) if not it.container)
    return found and file.replaced(*found.place, found.name + "Zq")


def rename_member(file):
    found = file.pick(it for it in declarations(file.tree) if it.container)
    return found and file.replaced(*found.place, found.name + "Zq")


def delete_declaration(file):
    found = file.pick(declarations(file.tree))
    return found and file.replaced(*found.whole, "")


def hide_export(file):
    found = file.pick(match for match in _EXPORTS.finditer(file.text) if file.tree.is_code(match.start()))
    return found and file.replaced(*found.span(), "")


def drop_import(file):
    return file.without(file.node(*file.tree.language.imports))


def drop_statement(file):
    return file.without(file.node("expression_statement", "return_statement", "let_declaration"))


def swap_name(file):
    node, other = file.node("identifier"), file.node("identifier")
    return node and file.replaced(node.start_byte, node.end_byte, file.tree.spelling(other))


def change_macro(file):
    if (node := file.node("preproc_arg", "macro_rule")) and (word := re.search(r"\w+", file.tree.spelling(node))):
        return file.replaced(node.start_byte + word.start(), node.start_byte + word.end(), "nowhere")
    return None


def add_comment(file):
    if found := file.pick(it for it in declarations(file.tree) if not it.container):
        start = file.text.rfind("\n", 0, found.whole[0]) + 1
        return file.replaced(start, start, file.comment + "\n")
    return None


def add_definition(file):
    return file.replaced(len(file.text), len(file.text), f"\n{file.good}\n")


def new_file(file):
    package = re.search(r"^package .*\n", file.text, re.MULTILINE)
    return FileChange(
        file.sibling("Fresh"), None, f"{package[0] if package else ''}{file.pick([file.good, file.bad])}\n"
    )


def move_file(file):
    return FileChange(file.path, file.text, file.text, file.sibling("Moved"))


def delete_file(file):
    return FileChange(file.path, file.text, None)


OF_A_TEXT = (
    add_parameter,
    drop_parameter,
    change_type,
    rename_declaration,
    rename_member,
    delete_declaration,
    hide_export,
    drop_import,
    drop_statement,
    swap_name,
    change_macro,
    add_comment,
    add_definition,
)
KINDS = (*OF_A_TEXT, *OF_A_TEXT, new_file, move_file, delete_file)
