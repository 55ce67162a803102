"""Takes a shell command apart, so that rules can judge each command in it."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_LENGTH = 100_000
# Nothing built from these alone can run, read or write anything that its words do not show.
_PLAIN = frozenset(
    """program list pipeline redirected_statement command command_name word number string string_content raw_string
    concatenation comment " && || ; |""".split()
)
_HARMLESS_REDIRECTS = frozenset({"2>&1", "1>&2", ">&2", ">/dev/null", "2>/dev/null", "&>/dev/null", "</dev/null"})
_WRAPPERS = frozenset("builtin command doas env exec nice nohup setsid stdbuf sudo time timeout xargs".split())
_SHELLS = frozenset("bash dash eval ksh sh zsh".split())


@dataclass(frozen=True)
class Script:
    commands: list[str]
    """Each simple command, its words without their quotes."""
    disguises: list[str]
    """What those may also amount to: the command behind `sudo`, or inside `sh -c`."""
    is_plain: bool
    """The commands are all that it does."""
    is_readable: bool
    """It parses, and no program's name is computed."""


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def parse(text: str, depth: int = 0) -> Script:
    if len(text) > MAX_LENGTH or depth > 5:
        return Script([], [], False, False)
    root = _parser().parse(text.encode(errors="replace")).root_node
    commands, disguises = [], []
    # The grammar and bash disagree on these: a continued line, odd white space, and backticks in a here-document.
    is_plain = not root.has_error and not any(mark in text for mark in ("\\\n", "\r", "\f", "\v", "`", "$"))
    is_readable = not root.has_error and not ("<<" in text and "`" in text)
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type == "file_redirect" and _spelling(node).replace(" ", "") in _HARMLESS_REDIRECTS:
            continue
        is_plain &= node.type in _PLAIN
        waiting += node.children
        if node.type == "command" and (words := _words(node)):
            commands.append(" ".join(words))
            is_readable &= not set(words[0]) & set("$`*?{")
            for inner in _behind_wrappers(words):
                disguises.append(" ".join(inner))
                for script in (
                    parse(word, depth + 1) for word in (*inner[1:], " ".join(inner[1:])) if inner[0] in _SHELLS
                ):
                    disguises += script.commands + script.disguises
    return Script(commands, disguises, is_plain and is_readable, is_readable)


def _spelling(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _words(command: Node) -> list[str]:
    parts = [_spelling(part) for part in command.children if part.type not in ("variable_assignment", "file_redirect")]
    try:
        return shlex.split(" ".join(parts))
    except ValueError:
        return parts


def _behind_wrappers(words: list[str]) -> Iterator[list[str]]:
    starts = range(len(words)) if os.path.basename(words[0]) in _WRAPPERS else [0]
    for start in starts[:12]:
        yield [os.path.basename(words[start]), *words[start + 1 :]]
