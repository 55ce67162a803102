"""The reasons why an answer may be incomplete. They become its `partial:` lines."""

from collections.abc import Iterable

from mm_tui.lsp.client.server import Restarted
from mm_tui.values.code import Location
from mm_tui.values.words import first_few


class Doubts:
    def __init__(self) -> None:
        self._places: dict[str, set[Location]] = {}

    def add(self, reason: object) -> None:
        raise_if_restarted(reason)
        self._places.setdefault(str(reason), set())

    def add_at(self, words: str, places: Iterable[Location]) -> None:
        """The places follow the words, in one line however many symbols they are in doubt for."""
        if new := set(places):
            self._places.setdefault(words, set()).update(new)

    def clear(self) -> None:
        self._places.clear()

    def lines(self) -> list[str]:
        return [f"{words} {first_few(sorted(at), 8)}" if at else words for words, at in self._places.items()]


def raise_if_restarted(reason: object) -> None:
    """That is no reason for a lesser answer: the question is put again."""
    if isinstance(reason, Restarted):
        raise reason
