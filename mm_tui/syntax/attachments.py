"""What is attached to a definition: the comments above it, and its decorators, annotations or attributes."""

from typing import NamedTuple

from mm_tui.syntax.tree import Tree


class Attachments(NamedTuple):
    """The offsets at which each part begins. One that is missing begins where the next does."""

    comments: int
    decorators: int
    definition: int


def attachments(tree: Tree, start: int) -> Attachments:
    """`start` is the first character of the definition, or of anything that is attached to it."""
    language, text = tree.language, tree.text
    attached = language.comments | language.decorators
    while (end := _previous_end(text, start)) and (node := tree.enclosing(end - 1, attached)):
        if text[text.rfind("\n", 0, node.start_byte) + 1 : node.start_byte].strip("\ufeff \t"):
            break  # it belongs to the code ahead of it on its line
        start = node.start_byte
    decorators, position = None, start
    while (node := tree.enclosing(position, attached)) and node.start_byte == position:
        if decorators is None and node.type in language.decorators:
            decorators = position
        position = node.end_byte
        while text[position : position + 1].isspace():
            position += 1
    return Attachments(start, position if decorators is None else decorators, position)


def _previous_end(text: str, start: int) -> int:
    """Of the text before, or 0 if a blank line lies between."""
    end = start
    while end and text[end - 1].isspace():
        end -= 1
    return end if text.count("\n", end, start) <= 1 else 0
