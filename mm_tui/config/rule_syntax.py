"""The form of a rule: `bash(git status*)`, `read_file(secrets/**)`, or the bare name of a tool."""

import re
from typing import Literal

from mm_tui.values.words import did_you_mean

Subject = Literal["tool", "command", "read", "write"]
_RULE = re.compile(r"\s*([\w.*-]+)\s*(?:\((.+)\))?\s*", re.DOTALL)
# A rule on a path holds for every tool that reads, or for every tool that writes.
_SUBJECTS: dict[str, Subject] = {
    "bash": "command",
    "read_file": "read",
    "search": "read",
    "lsp": "read",
    "edit_file": "write",
    "write_file": "write",
}


def parse_rule(rule: str) -> tuple[Subject, str]:
    """What it is about, and its pattern. Raises `ValueError` with the mend."""
    if not (parts := _RULE.fullmatch(rule)):
        raise ValueError(f'{rule!r} is not a rule; write tool or tool(pattern) in quotes, as in "bash(git status*)"')
    tool, pattern = parts[1].lower(), (parts[2] or "").strip()
    if not pattern:
        return "tool", tool
    if tool not in _SUBJECTS:
        raise ValueError(f"only {', '.join(_SUBJECTS)} take a pattern, not {parts[1]}{did_you_mean(tool, _SUBJECTS)}")
    if tool != "bash" and (pattern.startswith(("!", "#")) or pattern.endswith("\\")):
        raise ValueError(f"{rule!r} would match no file; write a path pattern, as in {tool}(secrets/**)")
    return _SUBJECTS[tool], pattern
