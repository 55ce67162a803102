"""The files that git tracks although an ignore rule covers them. They belong to the project all the same."""

import os
from pathlib import Path

from mm_tui.system.git import git, repository_of
from mm_tui.values.errors import ToolError
from mm_tui.workspace.project import Project


class TrackedFiles:
    def __init__(self, project: Project, top: Path) -> None:
        self._project, self._top = project, top
        self._asked_at: list[int] | None = None
        self._files: list[str] = []

    def ignored(self) -> frozenset[str]:
        """git is asked again only when its index or the ignore rules have changed. It blocks."""
        repository = repository_of(self._top)
        marks = (repository / ".git/index", repository / ".git", repository / ".gitignore", self._top / ".gitignore")
        now = [mark.stat().st_mtime_ns for mark in marks if mark.is_file()]
        if now != self._asked_at and (repository / ".git").exists():
            try:
                names = git(self._top, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard").split(b"\0")
            except ToolError:
                names = []
            self._asked_at, self._files = now, [os.path.join(self._top, os.fsdecode(name)) for name in names if name]
        present = (file for file in self._files if os.path.isfile(file) and not os.path.islink(file))
        return frozenset(map(self._project.path_of_real, present))
