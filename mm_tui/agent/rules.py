"""Allow and deny rules: `bash(git status*)`, `read_file(secrets/**)`, or the bare name of a tool."""

import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase

lazy from pathspec import PathSpec

from mm_tui.config.rule_syntax import Subject, parse_rule
from mm_tui.values.paths import folded, is_outside
from mm_tui.workspace.project import Project


def joined(words: Iterable[str]) -> str:
    """A command as allow rules see it, in which `"git status"` differs from `git status`."""
    return " ".join(word.replace(" ", "\0") for word in words)


class RuleSet:
    """Each `on_` method gives the rule that matches, if any."""

    def __init__(self, project: Project, rules: Iterable[str], *, denies: bool) -> None:
        self._project, self._denies = project, denies
        self._tools: list[str] = []
        self._commands: dict[str, str] = {}
        self._paths: list[tuple[Subject, str, Callable[[str], bool]]] = []
        for rule in rules:
            subject, pattern = parse_rule(rule)
            if subject == "tool":
                self._tools.append(pattern)
            elif subject == "command":
                self._commands |= dict.fromkeys(self._command_patterns(" ".join(pattern.split())), rule)
            else:
                self._paths.append((subject, rule, self._path_matcher(pattern)))

    def _command_patterns(self, pattern: str) -> list[str]:
        """`pytest *` also covers a bare `pytest`. Other agents write it as `pytest:*`, which must not deny nothing."""
        if not self._denies:
            with suppress(ValueError):  # a lone quote
                pattern = joined(shlex.split(pattern.replace("\\", "\\\\")))
        pattern = re.sub("['\"]", "", pattern)  # commands are judged without their quotes
        if self._denies and pattern.endswith(":*"):
            return [pattern, *self._command_patterns(f"{pattern[:-2]} *")]
        return [pattern, pattern.removesuffix(" *")]

    def _path_matcher(self, pattern: str) -> Callable[[str], bool]:
        inside, outside = [], []
        if "/" not in pattern.removeprefix("**/").rstrip("/"):  # as in an ignore file, it holds at any depth
            inside.append(pattern)
            outside += [pattern] if self._denies else []
        fixed, wild = _split_at_wildcard(pattern)
        if fixed or not inside:
            real = self._project.path_of(fixed)  # paths are judged with their links resolved
            folder = "" if real == "." else re.sub(r"[][*?\\]", r"\\\g<0>", real)
            anchored = f"{folder}/{wild}".strip("/") or "**"
            (outside if is_outside(real) else inside).append(f"/{anchored}")
        fold = folded if self._denies else str  # on some disks, letter case does not tell files apart
        within, beyond = (PathSpec.from_lines("gitignore", map(fold, patterns)) for patterns in (inside, outside))
        return lambda path: (beyond if is_outside(path) else within).match_file(fold(path).lstrip("/"))

    @property
    def has_commands(self) -> bool:
        return bool(self._commands)

    def on_tool(self, tool: str) -> str | None:
        return next((pattern for pattern in self._tools if fnmatchcase(tool.lower(), pattern)), None)

    def on_path(self, subject: Subject, path: str) -> str | None:
        return next((rule for about, rule, matches in self._paths if about == subject and matches(path)), None)

    def on_command(self, command: str) -> str | None:
        """One simple command. Only `*` is special in its patterns."""
        for pattern, rule in self._commands.items():
            fits = fnmatchcase(command, re.sub(r"[?[]", r"[\g<0>]", pattern))
            if fits and (self._denies or not _makes_a_word_a_path(pattern, command)):
                return rule
        return None

    def on_beginning(self, beginning: str) -> str | None:
        """A rule that may match a command of which only the beginning is known."""
        for pattern, rule in self._commands.items():
            fixed = pattern.partition("*")[0]
            if fixed.startswith(beginning) or (beginning.startswith(fixed) and "*" in pattern):
                return rule
        return None


def _makes_a_word_a_path(pattern: str, command: str) -> bool:
    """Under `git status*`, the command `git status/run` would have git run the project's file `git-status/run`."""
    fixed = pattern.partition("*")[0]
    stem, rest = fixed.rpartition(" ")[2], command[len(fixed) :].partition(" ")[0]
    return bool(stem) and not {"/", "="} & set(stem) and "/" in rest


def _split_at_wildcard(pattern: str) -> tuple[str, str]:
    """`src/*.py` is `src` and `*.py`."""
    parts = pattern.split("/")
    wild = next((n for n, part in enumerate(parts) if re.search(r"[*?\[]", part)), len(parts))
    return "/".join(parts[:wild]) or "/" * pattern.startswith("/"), "/".join(parts[wild:])
