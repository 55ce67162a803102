"""Finds what a few typed letters mean, among up to some hundred thousand names."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

_CANDIDATES = 300


class Finder:
    """All names stand in one string, so that the searching is done in C."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = [name.lower().replace("\n", " ") for name in names]
        self._all = "\n" + "\n".join(self._names) + "\n"
        self._starts = list(accumulate((len(name) + 1 for name in self._names), initial=0))
        self._progress: dict[str, tuple[str, list[int], int]] = {}

    def find(self, query: str, most: int, *, shortest_first: bool = True) -> list[int]:
        """The indices of the best names: the start of a name or of a part, then a piece, then scattered letters."""
        if not (query := query.lower().strip()):
            return list(range(min(most, len(self._names))))
        whole = re.escape(query)
        letters = [f"[^\\n{letter}]*+{letter}" for letter in map(re.escape, query.replace(" ", ""))]
        stretch = re.compile(re.escape(query[0]) + "".join(letters[1:])).search

        def rank(index: int) -> tuple[int, int, int]:
            match = stretch(self._names[index])
            spread = len(match[0]) if match and query not in self._names[index] else 0
            return spread, len(self._names[index]) * shortest_first, index

        found: dict[int, None] = {}
        for tier in (
            {"name": f"\n{whole}", "part": f"/{whole}"},
            {"piece": whole},
            {"letters": "\n" + "".join(letters)},
        ):
            if len(found) < most:
                matches = {*self._matches(kind, query, pattern) for kind, pattern in tier.items()}
                found |= dict.fromkeys(sorted(matches, key=rank))
        return list(found)[:most]

    def _matches(self, kind: str, query: str, pattern: str) -> list[int]:
        """One more letter only narrows the search, so it goes on where it stopped for the letters before."""
        search, starts = re.compile(pattern).search, self._starts
        earlier, found, position = self._progress.get(kind, ("", [], 0))
        if not query.startswith(earlier):
            found, position = [], 0
        found = [index for index in found if search(self._all, starts[index], starts[index + 1])]
        while len(found) < _CANDIDATES:
            if not (match := search(self._all, position)):
                position = len(self._all)
                break
            found.append(bisect_right(starts, match.start()) - 1)
            position = starts[found[-1] + 1]
        self._progress[kind] = query, found, position
        return found
