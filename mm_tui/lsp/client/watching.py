"""Finds out which of the files that a server reads have changed on disk."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import translate

from mm_tui.workspace.index import Listing, Stamp, stamp
from mm_tui.workspace.project import Project

CREATED, CHANGED, DELETED = 1, 2, 3  # as the protocol numbers them


def changes(before: Mapping[str, Stamp], after: Mapping[str, Stamp]) -> dict[str, int]:
    paths = sorted({path for path, _ in before.items() ^ after.items()})
    return {path: DELETED if path not in after else CHANGED if path in before else CREATED for path in paths}


class OtherFiles:
    """The files that a server reads and that are not its sources, such as imported JSON or ignored, generated code."""

    def __init__(self, project: Project, is_source: Callable[[str], bool]) -> None:
        self._project, self._is_source = project, is_source
        self._names: set[str] = set()
        self._listing: Listing | None = None
        self._files: dict[str, str] = {}
        self._stamps: dict[str, Stamp] = {}

    def watch(self, globs: Iterable[str], listing: Listing | None) -> None:
        """Only a glob's last part counts: to hear of a file too many does a server no harm."""
        if (names := {*_last_parts(glob) for glob in globs}) != self._names or not self._listing:
            earlier, self._names, self._listing = self._stamps, names, None
            self.changes(listing)
            self._stamps |= earlier

    def changes(self, listing: Listing | None) -> dict[str, int]:
        """Since this was last asked."""
        if not listing:
            return {}
        if listing is not self._listing:
            fits = re.compile("|".join(map(translate, self._names)) or "(?!)").match
            paths = [path for path in listing.files + listing.ignored if fits(path.rpartition("/")[2])]
            paths += filter(self._is_source, listing.in_ignored_folders)
            self._listing, self._files = listing, {path: os.path.join(self._project.root, path) for path in paths}
        before = self._stamps
        self._stamps = {path: now for path, file in self._files.items() if (now := stamp(file))}
        return changes(before, self._stamps)


def _last_parts(glob: str) -> list[str]:
    """`**/*.{mod,sum}` gives `*.mod` and `*.sum`."""
    if not (choice := re.search(r"\{([^{}]*)\}(?=[^{]*$)", glob)):
        return [glob.rpartition("/")[2]]
    spelt = (glob[: choice.start()] + option + glob[choice.end() :] for option in choice[1].split(","))
    return [re.sub(r"\{.*\}", "*", each).rpartition("/")[2] for each in spelt]
