"""Notices a model that goes in circles."""

from collections import Counter
from collections.abc import Iterable

from mm_tui.values.messages import ToolCall
from mm_tui.values.results import ToolResult

MAX_REPEATS = 3
LOOP_LENGTH = 4000
_SHORTEST_PASSAGE = 16  # rules, padding and tables of numbers repeat less than this
_LONGEST_PASSAGE = LOOP_LENGTH // 4


class RepeatedCalls:
    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._repeats: Counter[int] = Counter()

    def is_stuck_after(self, step: Iterable[tuple[ToolCall, ToolResult]]) -> bool:
        """Whether these calls have now had the same results `MAX_REPEATS` more times, with nothing new between."""
        signature = hash(frozenset((call.name, call.arguments, result.text) for call, result in step))
        if signature in self._seen:
            self._repeats[signature] += 1
        else:
            self._seen.add(signature)
            self._repeats.clear()
        return self._repeats[signature] >= MAX_REPEATS


class RepeatedWords:
    def __init__(self) -> None:
        self._tail = ""

    def is_stuck_after(self, text: str) -> bool:
        """Whether the last `LOOP_LENGTH` characters are one passage over and over."""
        self._tail += text
        if len(self._tail) < LOOP_LENGTH + _LONGEST_PASSAGE:
            return False
        tail = self._tail = self._tail[-LOOP_LENGTH:]
        period = tail.find(tail[:-_LONGEST_PASSAGE], 1)
        return period >= _SHORTEST_PASSAGE and tail[period:] == tail[:-period]
