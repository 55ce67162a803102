"""The conversation: one view of all entries, fed with events and drawn at a capped rate."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence

from mm_tui.values import events
from mm_tui.values.words import count
from mm_tui.window.conversation.entries import Answer, Entry, Note, Said, Thought
from mm_tui.window.toolkit.rows import Row
from mm_tui.window.toolkit.view import View
lazy from mm_tui.window.conversation.cards import Card

FRAME_SECONDS = 0.06
_REST_AFTER_A_FRAME = 15  # times what it cost, so that a slow frame makes the next one later and never the keys


def _recap(recap: events.Recap) -> str:
    parts = [f"{count(recap.files_changed, 'file')} changed"] if recap.files_changed else []
    parts += [count(recap.commands, "command")] if recap.commands else []
    return " · ".join([*parts, f"{recap.tokens:,} tokens"] if recap.tokens else parts or ["done"])


class Conversation(View):
    follows_end = True

    def __init__(self) -> None:
        super().__init__(id="conversation")
        self.entries: list[Entry] = []
        self.cards: dict[str, Card] = {}
        self.on_entry_clicked: Callable[[Entry, str, int], None] = lambda entry, text, index: None
        self.on_scrolled: Callable[[], None] = lambda: None
        self._streaming: Answer | Thought | None = None
        self._unfinished: set[Card] = set()
        self._frame: asyncio.TimerHandle | None = None
        self._next_frame = 0.0

    def count(self) -> int:
        return len(self.entries)

    def rows_of(self, item: int) -> Sequence[Row]:
        entry = self.entries[item]
        entry.room = self.lines
        return entry.rows(self.columns, gap=item > 0 and not (entry.is_brief and self.entries[item - 1].is_brief))

    def cursor_look(self, item: int, row: int) -> tuple[str, str]:
        is_current = self.is_active and item == self.cursor and (row > 0 or bool(self.rows_of(item)[0].runs))
        return "", "▌" if is_current else " "

    def clicked(self, item: int, row: int, index: int, *, twice: bool) -> None:
        self.cursor = item
        self.on_entry_clicked(self.entries[item], self.rows_of(item)[row].text, index)

    def scroll_rows(self, rows: int) -> None:
        super().scroll_rows(rows)
        self.on_scrolled()

    def follow(self) -> None:
        self.top = None
        self.repaint()

    def clear(self) -> None:
        self.entries, self.cards, self._streaming, self.cursor = [], {}, None, None
        self.reset()

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        self.repaint_soon()

    def update(self, entry: Entry) -> None:
        entry.changed()
        self.repaint()

    def unfold(self, entry: Entry) -> None:
        self.top = self.top or next(iter(self._places()), None)  # what unfolds must not push itself out of sight
        entry.is_unfolded = not entry.is_unfolded
        self.update(entry)

    def tick(self) -> None:
        """Bring the running times up to date."""
        for card in self._unfinished:
            card.changed()
        self.repaint_soon()

    def repaint_soon(self) -> None:
        if not self._frame:
            self._frame = asyncio.get_running_loop().call_later(
                max(0.004, self._next_frame - time.monotonic()), self._draw
            )

    def _draw(self) -> None:
        started, self._frame = time.thread_time(), None
        with self.window.guard():
            self.repaint()
        rest = _REST_AFTER_A_FRAME * (time.thread_time() - started)
        self._next_frame = time.monotonic() + min(0.5, max(FRAME_SECONDS, rest))

    def handle(self, event: events.Event) -> None:
        match event:
            case events.TextDelta() | events.ThoughtDelta():
                kind = Answer if isinstance(event, events.TextDelta) else Thought
                if not isinstance(streaming := self._streaming, kind):
                    self.end_stream()
                    self.entries.append(streaming := kind())
                    self._streaming = streaming
                streaming.feed(event.text)
            case events.Prompted():
                self.entries.append(Said(event.text))
            case events.ReplyEnded():
                self.end_stream()
            case events.Notice():
                self.end_stream()
                self.entries.append(Note(event.text, event.level))
            case events.TurnEnded():
                self.end_stream()
                stopped = "cancelled · " if event.stop_reason == "cancelled" else ""
                self.entries.append(Note(stopped + _recap(event.recap)))
            case events.CallStarted():
                self.entries.append(card := Card(event))
                self.cards[event.call.id] = card
                self._unfinished.add(card)
            case _ if event.call_id in self.cards:
                self._update_card(self.cards[event.call_id], event)
        self.repaint_soon()

    def _update_card(self, card: Card, event: events.Event) -> None:
        match event:
            case events.CallProposed():
                card.change, card.verdict = event.change, None
                waiting = [
                    it for it in self._unfinished if it is not card and it.started.kind == "edit" and not it.change
                ]
                card.joined = len(waiting) if card.started.call.name.endswith(("_file", "_patch")) else 0
                for other in waiting if card.joined else ():
                    other.is_joined = True
                    other.changed()
            case events.CallChecked():
                card.verdict = event.verdict
            case events.CallRunning():
                card.run()
            case events.CallOutput():
                card.add_output(event.text)
            case events.CallEnded():
                card.end(event.result)
                self._unfinished.discard(card)
        card.changed()

    def end_stream(self) -> None:
        if isinstance(self._streaming, Thought):
            self._streaming.is_live = False
            self._streaming.changed()
        self._streaming = None

    def find(self, pattern: re.Pattern[str], direction: int) -> bool:
        """Put the cursor on the next entry that matches, wrapping around."""
        self.sought, total = pattern, len(self.entries)
        start = total if self.cursor is None else self.cursor
        for item in ((start + direction * step) % total for step in range(1, total + 1)):
            entry = self.entries[item]
            if pattern.search(entry.text):
                if not any(pattern.search(row.text) for row in self.rows_of(item)) and not entry.is_unfolded:
                    entry.is_unfolded = True
                    entry.changed()
                self.cursor = item
                row = next((n for n, row in enumerate(self.rows_of(item)) if pattern.search(row.text)), 0)
                self.reveal(item, row, centred=True)
                return True
        self.repaint()
        return False
