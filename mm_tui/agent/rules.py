"""Allow and deny rules: `bash(git status*)`, `read_file(secrets/**)`, or the bare name of a tool."""

import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from mm_tui.values.errors import UsageError
from mm_tui.values.words import did_you_mean
from mm_tui.workspace.project import Project, is_outside

_RULE = re.compile(r"\s*([\w.*-]+)\s*(?:\((.+)\))?\s*", re.DOTALL)
# A rule on a path holds for every tool that reads, or for every tool that writes.
_SUBJECTS = {
    "bash": "command",
    "read_file": "read",
    "search": "read",
    "lsp": "read",
    "edit_file": "write",
    "write_file": "write",
}


class RuleSet:
    def __init__(self, project: Project, rules: Iterable[str], *, denies: bool) -> None:
        self._project, self._denies = project, denies
        self._tools: list[str] = []
        self._commands: dict[str, str] = {}
        self._paths: dict[str, list[tuple[str, Callable[[str], bool]]]] = {"read": [], "write": []}
        for rule in rules:
            self.add(rule)

    def add(self, rule: str) -> None:
        if not (parts := _RULE.fullmatch(rule)):
            raise UsageError(f"rules: {rule!r} is not a rule; write tool or tool(pattern), as in bash(git status*)")
        tool, pattern = parts[1].lower(), parts[2]
        if not pattern:
            self._tools.append(tool)
        elif tool not in _SUBJECTS:
            raise UsageError(
                f"rules: {rule!r}: only {', '.join(_SUBJECTS)} take a pattern{did_you_mean(tool, _SUBJECTS)}"
            )
        elif tool == "bash":
            self._commands[" ".join(pattern.split())] = rule
        else:
            self._paths[_SUBJECTS[tool]].append((rule, self._path_matcher(rule, pattern.strip())))

    def _path_matcher(self, rule: str, pattern: str) -> Callable[[str], bool]:
        from pathspec import PathSpec

        pattern = os.path.expanduser(pattern)
        if fixed := re.match(r"[^*?\[]*/", pattern):  # paths are judged with their links resolved
            real = self._project.path_of(fixed[0])
            pattern = f"{real}/{pattern[fixed.end() :]}"
        outside = is_outside(pattern)
        pattern = pattern.replace("./", "/", 1) if pattern.startswith("./") else pattern
        fold = str.lower if self._denies else str  # on some disks, letter case does not tell files apart
        try:
            spec = PathSpec.from_lines("gitignore", [fold(pattern)])
        except ValueError:
            raise UsageError(f"rules: {rule!r} does not hold a valid path pattern") from None
        anywhere = self._denies and "/" not in pattern.removeprefix("**/")
        return lambda path: (anywhere or is_outside(path) == outside) and spec.match_file(fold(path).lstrip("/"))

    @property
    def has_commands(self) -> bool:
        return bool(self._commands)

    def on_tool(self, tool: str) -> str | None:
        return next((pattern for pattern in self._tools if fnmatchcase(tool.lower(), pattern)), None)

    def on_path(self, subject: str, path: str) -> str | None:
        return next((rule for rule, matches in self._paths[subject] if matches(path)), None)

    def on_command(self, command: str) -> str | None:
        """One simple command. `pytest *` also covers a bare `pytest`."""
        for pattern, rule in self._commands.items():
            if fnmatchcase(command, pattern) or (pattern.endswith(" *") and command == pattern[:-2]):
                return rule
        return None
