"""Whether a server can answer in full just now, by its own signs."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.protocol import Json

BEGINS_WITHIN = 5  # seconds; a server may ask for a progress token and never use it
_MAX_TASKS = 100


@dataclass
class _Task:
    title: str | None = None
    """None until it begins."""
    report: str = ""
    is_overdue: bool = False


class Readiness:
    def __init__(self, entry: Entry, on_change: Callable[[], None]) -> None:
        self._entry, self._on_change = entry, on_change
        self._tasks: dict[str, _Task] = {}  # by token
        self._health = ""
        self.was_announced = not (entry.ready_log or entry.ready_status)
        self.spells = 0
        """How often it has become busy."""

    @property
    def is_ready(self) -> bool:
        return self.was_announced and not any(map(self._holds_up, self._tasks.values()))

    @property
    def activity(self) -> str:
        task = next(reversed(self._tasks.values()), _Task())
        return f"{task.title or ''} {task.report}".strip()

    @property
    def doubts(self) -> list[str]:
        name = self._entry.name
        overdue = [f"{name} is still busy: {task.title}" for task in self._tasks.values() if task.is_overdue]
        return overdue + [f"{name}: {self._health}"] * bool(self._health)

    def stop_waiting(self) -> None:
        """What holds it up now becomes a doubt."""
        for task in filter(self._holds_up, self._tasks.values()):
            task.is_overdue = True

    def note_token(self, token: str) -> None:
        def forget_if_unused() -> None:
            if self._tasks.get(token) is task:
                del self._tasks[token]
                self._on_change()

        if self._add(token, task := _Task()):
            asyncio.get_running_loop().call_later(BEGINS_WITHIN, forget_if_unused)

    def note_progress(self, token: str, value: Json) -> None:
        if value.get("kind") == "end":
            self._tasks.pop(token, None)
        elif value.get("kind") == "begin":
            self._add(token, _Task(str(value.get("title") or "")[:200]))
        if task := self._tasks.get(token):
            share = f"{value['percentage']}%" if value.get("percentage") else ""
            task.report = str(value.get("message") or share)[:200]

    def note_status(self, status: Json) -> None:
        self.was_announced = bool(status.get("quiescent"))
        self.spells += not self.was_announced
        message = "" if status.get("health") == "ok" else " ".join(str(status.get("message")).split())
        known = (words for pattern, words in self._entry.status_hints.items() if re.search(pattern, message))
        self._health = next(known, message[:200])

    def note_message(self, message: str) -> None:
        if self._entry.ready_log and re.search(self._entry.ready_log, message):
            self.was_announced = True

    def _add(self, token: str, task: _Task) -> bool:
        if token not in self._tasks and len(self._tasks) >= _MAX_TASKS:
            return False
        was_ready = self.is_ready
        self._tasks[token] = task
        self.spells += was_ready and not self.is_ready
        return True

    def _holds_up(self, task: _Task) -> bool:
        pattern = self._entry.busy_progress
        return bool(pattern and not task.is_overdue and (not task.title or re.search(pattern, task.title)))
