"""The form of a rule: `bash(git status*)`, `read_file(secrets/**)`, or the bare name of a tool."""

import re
import warnings
from itertools import accumulate
from typing import Literal

lazy from pathspec import PathSpec

from mm_tui.values.words import did_you_mean

Subject = Literal["tool", "command", "read", "write"]
_RULE = re.compile(r"\s*([\w*][\w.*-]*)(?:\s*\((.+)\))?\s*", re.DOTALL)
# A negation or comment, a backslash between folders, and lists of paths, which ignore files do not know.
_MATCHES_NOTHING = r"\A[!#]|\\(?![][?!#])|, |\{[^{},]*,|\n"
# A rule on a path holds for every tool that reads, or for every tool that writes.
_SUBJECTS: frozendict[str, Subject] = frozendict(
    bash="command",
    read_file="read",
    search="read",
    lsp="read",
    refactor="write",
    edit_file="write",
    write_file="write",
)


def parse_rule(rule: str) -> tuple[Subject, str]:
    """What it is about, and its pattern. Raises `ValueError` with the remedy."""
    if not (parts := _RULE.fullmatch(rule)):
        raise ValueError(f'{rule!r} is not a rule; write tool or tool(pattern) in quotes, as in "bash(git status*)"')
    tool, pattern = parts[1].lower(), (parts[2] or "").strip()
    if not pattern:
        return "tool", tool.replace(".", "_")  # as an MCP tool is offered
    if tool not in _SUBJECTS:
        raise ValueError(f"only {', '.join(_SUBJECTS)} take a pattern, not {parts[1]}{did_you_mean(tool, _SUBJECTS)}")
    if _runs_into_another(pattern):
        raise ValueError(f'{rule!r} is several rules in one; write a list, as in ["bash(a)", "bash(b)"]')
    if tool != "bash":
        pattern = re.sub(r"""\A(["'])(.+)\1\Z""", r"\2", pattern)
        if re.search(_MATCHES_NOTHING, pattern) or ("[" in pattern and not _has_sound_ranges(pattern)):
            remedy = f"write one path pattern a rule, with / between folders, as in {tool}(secrets/**)"
            raise ValueError(f"{rule!r} would match no file; {remedy}")
    return _SUBJECTS[tool], pattern


def _runs_into_another(pattern: str) -> bool:
    """YAML reads `bash(a), bash(b)`, or lines without dashes, as one text, whose pattern is `a), bash(b`."""
    before_last_opening = pattern.rpartition("(")[0]
    return -1 in accumulate((sign == "(") - (sign == ")") for sign in before_last_opening)


def _has_sound_ranges(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="error", category=FutureWarning):
            PathSpec.from_lines("gitignore", [pattern, pattern.lower()])
    except ValueError, re.error, FutureWarning:
        return False
    return True
