"""Walking through the conversation: unfolding, copying, searching, and following the places that it names."""

import re

from mm_tui.values.code import Location
from mm_tui.values.errors import MmError
from mm_tui.values.results import Places, ToolResult
from mm_tui.values.words import count
from mm_tui.window.control.session import Session
from mm_tui.window.conversation.cards import Card
from mm_tui.window.conversation.entries import Answer, Entry
from mm_tui.window.toolkit.menu import Item, Picker
from mm_tui.workspace.text import Text
lazy from mm_tui.window.code.markdown import PLACE
lazy from mm_tui.window.review.screen import Review


class Browsing:
    def __init__(self, session: Session) -> None:
        self._session, self._main, self._view = session, session.main, session.conversation
        self._view.on_entry_clicked = self._clicked

    def enter(self) -> None:
        self._main.focus_on("conversation")
        self._view.move_to(self._view.count() - 1)

    def press(self, key: str) -> bool:
        view, action = self._view, self._session.window.keymap.action(key, "conversation", "moving")
        entry = view.entries[view.cursor or 0]
        match action:
            case "page_up" | "page_down":
                return False  # these scroll, as they do at the prompt
            case "down" if view.cursor == view.count() - 1:
                self._main.focus_on("prompt")
                view.follow()
            case "unfold" if isinstance(entry, Answer):
                self._show_places(entry.text)
            case "unfold":
                view.unfold(entry)
            case "copy":
                self._session.window.copy(entry.text)
            case "copy_code":
                self._session.spawn(self._copy_code(entry))
            case "show_diff" if isinstance(entry, Card) and entry.change:
                self._session.spawn(self._session.window.visit(Review(entry.change, None, entry.verdict)))
            case "next_match" | "previous_match" if view.sought:
                view.find(view.sought, -1 if action == "next_match" else 1)
            case _:
                return view.move(action)
        return True

    async def find(self) -> None:
        view, top = self._view, self._view.top

        def look_for(text: str) -> None:
            # Capitals are meant, small letters match either.
            view.cursor, view.sought = None, None
            is_found = not text or view.find(re.compile(re.escape(text), 0 if text != text.lower() else re.I), -1)
            picker.title = "Search the conversation" + ("" if is_found else ": not found")

        picker = Picker("Search the conversation", on_change=look_for)
        if await self._main.pick(picker) and view.cursor is not None:
            self._main.focus_on("conversation")
        else:
            view.top = top
            self._main.focus_on("prompt")

    def copy_answer(self) -> None:
        if not (answer := next((e for e in reversed(self._view.entries) if isinstance(e, Answer)), None)):
            return self._main.flash("there is no answer to copy yet")
        return self._session.window.copy(answer.text)

    async def _copy_code(self, entry: Entry) -> None:
        if not (blocks := entry.markdown.code_blocks() if isinstance(entry, Answer) else []):
            return self._main.flash("this entry has no code block")
        items = [
            Item(block, block.strip().partition("\n")[0], count(block.count("\n") + 1, "line")) for block in blocks
        ]
        if block := blocks[0] if len(blocks) == 1 else await self._main.pick(Picker("Copy which block?", items)):
            self._session.window.copy(block)
        return None

    def _clicked(self, entry: Entry, text: str, index: int) -> None:
        if place := next((match for match in PLACE.finditer(text) if match.start() <= index < match.end()), None):
            self._show_places(place[0])
        elif not isinstance(entry, Answer):
            self._view.unfold(entry)

    def _show_places(self, text: str) -> None:
        project, found = self._session.agent.workspace.project, []
        for spelling, line, column in dict.fromkeys(PLACE.findall(text)[:200]):
            try:
                content = self._session.agent.workspace.snapshot_of_draft().read(path := project.path_of(spelling))
            except MmError:
                continue
            if content is not None:
                found.append(Location(path, int(line), int(column or 1), 0, Text(content).line(int(line) - 1)))
        if not found:
            return self._main.flash("it names no place in a file that exists")
        self._session.pane.show(ToolResult("", data=Places("places", "named in the conversation", tuple(found))))
        return self._main.focus_on("pane")
