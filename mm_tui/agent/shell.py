"""Takes a shell command apart, so that rules can judge each command in it."""

import os
import re
import shlex
from collections.abc import Iterator
from functools import cache
from itertools import takewhile

import tree_sitter_bash
from msgspec import Struct, field
from tree_sitter import Language, Node, Parser

from mm_tui.agent.rules import joined

MAX_LENGTH = 100_000
MAX_NESTING = 3
# Nothing built from these alone can run, read or write anything that its words do not show.
_PLAIN_NODES = frozenset(
    """program list pipeline redirected_statement command command_name word number string string_content raw_string
    concatenation comment " && || ; |""".split()
)
# Expansions, and what the grammar and bash read differently: backslashes and odd white space.
_NOT_PLAIN = re.compile(r"[$`]|\\[^\w.|()*+?\[\]]|[^\S \t\n]|[\x00-\x08]")
_HARMLESS_REDIRECT = re.compile(r"[12]?>&[12]|[12&]?> ?/dev/null|< ?/dev/null")
_COMPUTED = re.compile(r"[$`*?{\[]")
_WRAPPERS = frozenset("builtin command doas env exec find nice nohup setsid stdbuf sudo time timeout xargs".split())
_SHELLS = frozenset("bash dash eval ksh sh zsh".split())
_WRAPPER_WORDS = 12
# Whoever allows one of these once has allowed the project's tests, build or linter, whatever follows.
_PREFIX = re.compile(
    r"""((?:uv|poetry)\ run\ |npx\ |(?:[\w./]*/)?python3?\ -m\ |\.?venv/bin/)?
    (pytest|unittest|tox|ruff\ (?:check|format)|mypy|ty\ check|pyright|black|tsc|eslint|prettier|vitest|jest|ctest|gofmt
    |go\ (?:test|build|vet)|cargo\ (?:test|build|check|clippy|fmt)|(?:npm|pnpm|yarn)\ (?:test|run\ [\w:-]+)
    |mvn\ (?:test|compile|verify)|(?:gradle|\./gradlew)\ (?:test|build|check)|make\ [a-z][\w-]*|cmake\ --build
    |git\ (?:status|diff|log|show))(?=\ |$)""",
    re.VERBOSE,
)


class Script(Struct):
    is_plain: bool = False
    """The commands are all that it does."""
    commands: list[str] = field(default_factory=list)
    """Each simple command, its words without their quotes. They keep their bounds."""
    disguises: list[str] = field(default_factory=list)
    """What those may amount to, for a deny rule: also the command behind `sudo`, or inside `sh -c`."""
    beginnings: list[str] = field(default_factory=list)
    """Of the commands whose other words are known only once they run. Empty text stands for any command."""


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def parse(text: str, depth: int = 0) -> Script:
    if len(text) > MAX_LENGTH or depth > MAX_NESTING:
        return Script(beginnings=[""])
    root = _parser().parse(text.replace("\\\n", "").encode(errors="replace")).root_node
    script = Script(is_plain=not _NOT_PLAIN.search(text))
    # The grammar misses backticks in a here-document.
    is_readable = not root.has_error and not ("<<" in text and "`" in text)
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type == "file_redirect":
            if _HARMLESS_REDIRECT.fullmatch(_spelling(node)):
                continue
            is_readable &= len(node.children_by_field_name("destination")) <= 1  # the others are arguments
        script.is_plain &= node.type in _PLAIN_NODES
        waiting += node.children
        if node.type == "command" and (words := _words(node)):
            script.commands.append(joined(words))
            script.disguises.append(" ".join(words))
            _look_behind(words, script, depth)
    script.beginnings += [] if is_readable else [""]
    script.is_plain &= "" not in script.beginnings
    return script


def prefix_of(command: str) -> str:
    """As `pytest *` is of `pytest -q`. Empty unless it is one plain command of a known kind."""
    script = parse(command)
    match = _PREFIX.match(script.commands[0]) if script.is_plain and len(script.commands) == 1 else None
    return f"{match[0]} *" if match else ""


def _spelling(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _words(command: Node) -> list[str]:
    parts = [_spelling(part) for part in command.children if part.type not in ("variable_assignment", "file_redirect")]
    try:
        return shlex.split(" ".join(parts))
    except ValueError:
        return parts


def _look_behind(words: list[str], script: Script, depth: int) -> None:
    for inner in _behind_wrappers(words):
        script.disguises.append(" ".join(inner))
        known = list(takewhile(lambda word: not _COMPUTED.search(word), inner))
        if len(known) < len(inner):
            script.beginnings.append("".join(f"{word} " for word in known))
        if inner[0] in _SHELLS:
            for text in [" ".join(inner[1:])] if inner[0] == "eval" else inner[1:]:
                nested = parse(text, depth + 1)
                script.disguises += nested.disguises
                script.beginnings += nested.beginnings


def _behind_wrappers(words: list[str]) -> Iterator[list[str]]:
    """Any of a wrapper's first words may be the program that it runs."""
    is_wrapper = os.path.basename(words[0]) in _WRAPPERS
    for start, word in enumerate(words[: _WRAPPER_WORDS if is_wrapper else 1]):
        if start == 0 or not re.search(r"[*?{=]", word):  # not `*.py`, `{}` or `A=$B`
            yield [word if _COMPUTED.search(word) else os.path.basename(word), *words[start + 1 :]]
