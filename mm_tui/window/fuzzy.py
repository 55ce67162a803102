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

    def find(self, query: str, most: int, *, shortest_first: bool = True) -> list[int]:
        """The indices of the best names: the start of a name, then of a part, then a piece, then scattered letters."""
        if not (query := query.lower().strip()):
            return list(range(min(most, len(self._names))))
        whole = re.escape(query)
        first, *rest = (re.escape(letter) for letter in query.replace(" ", ""))
        scattered = first + "".join(f"[^\\n{letter}]*+{letter}" for letter in rest)
        found: dict[int, None] = {}
        for tier in ([f"\n{whole}", f"/{whole}"], [whole], [scattered]):
            if len(found) < most:
                matches = {index: length for pattern in tier for index, length in self._matches(pattern)}
                order = sorted(matches, key=lambda i: (matches[i], shortest_first and len(self._names[i]), i))
                found |= dict.fromkeys(order)
        return list(found)[:most]

    def _matches(self, pattern: str) -> list[tuple[int, int]]:
        search, position = re.compile(pattern).search, 0
        found: list[tuple[int, int]] = []
        while len(found) < _CANDIDATES and (match := search(self._all, position)):
            index = bisect_right(self._starts, match.start()) - 1
            found.append((index, match.end() - match.start()))
            position = self._starts[index + 1]
        return found
