"""Refactorings as people type them: in a slash command, in the pane and in the shell."""

import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

from mm_tui.values.errors import UsageError

_PAIRS = re.compile(r",?\s+(?=[\w$]+=(?!=))")  # a value is code, and keeps its quotes and spaces

WORDS = frozendict(
    signature=("symbol", "parameters"),
    delete=("symbol",),
    move=("symbol", "destination"),
    extract=("path", "new_name"),
    inline=("symbol",),
    imports=("path",),
    rewrite=("pattern", "replacement", "path"),
)
"""The fields that each action takes without their names."""


def fields_of(action: str, words: Sequence[str]) -> dict[str, Any]:
    names = WORDS[action] if "path" in WORDS[action] else (*WORDS[action], "path")
    if len(words) > len(names):
        raise UsageError(f"{action} does not know what to do with {words[len(names)]}; put quotes around several words")
    return {"action": action} | dict(zip(names, words, strict=False))


def fields_of_line(action: str, line: str) -> dict[str, Any]:
    if action == "signature":
        symbol, bracket, rest = line.partition("(")
        return {"action": action, "symbol": symbol.strip()} | signature_fields(bracket + rest)
    return fields_of(action, [word.removeprefix("@") for word in _split(line)])


def signature_fields(text: str) -> dict[str, Any]:
    """Of `(items, tax) tax=0`: the new parameters, then what callers pass for the new ones."""
    depth = 0
    for offset, character in enumerate(text := text.strip()):
        depth += (character == "(") - (character == ")")
        if depth == 0 and offset:
            return {"parameters": text[1:offset], "arguments": values_of(_PAIRS.split(text[offset + 1 :].strip()))}
        if depth == 0:
            break
    raise UsageError("put the parameters in parentheses, and then the values for new ones: (items, tax) tax=0")


def values_of(pairs: Iterable[str]) -> dict[str, str]:
    values = {}
    for pair in filter(None, pairs):
        name, _, value = pair.partition("=")
        if not (name.strip() and value.strip()):
            raise UsageError(f"{pair} is not NAME=VALUE")
        values[name.strip()] = value.strip()
    return values


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise UsageError(f"the quotes in {line} do not match ({error})") from None
