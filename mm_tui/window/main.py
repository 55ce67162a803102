"""The main screen: the conversation and the pane above the prompt, and where each key goes."""

import asyncio
import time
from typing import Literal

from textual.app import ComposeResult

from mm_tui.window import bars
from mm_tui.window.conversation import Conversation
from mm_tui.window.menu import MENU_ROWS, Menu, Picker
from mm_tui.window.prompt import MAX_PASTE, Prompt
from mm_tui.window.rows import Row, clean, rule, truncated
from mm_tui.window.surface import Pager, Surface
from mm_tui.window.view import Bar, Group
lazy from mm_tui.window.help import help_rows
lazy from mm_tui.window.pane.pane import Pane
lazy from mm_tui.window.session import Session

Focus = Literal["prompt", "conversation", "pane"]
WIDE = 110
"""From this many columns, the pane stands beside the conversation. Below it they take turns."""
_PROMPT_ROWS = 10
_FLASH_SECONDS = 4.0


class Main(Surface):
    DEFAULT_CSS = """
    Main > Group { height: 1fr; layout: horizontal; }
    Main #conversation { width: 11fr; height: 1fr; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.session: Session | None = None
        """None for the moment that the agent takes to load. Typing works before that."""
        self.conversation = Conversation()
        self.conversation.on_scrolled = self.redraw
        self.pane: Pane | None = None
        self.prompt = Prompt(self.redraw)
        self.picker: Picker | None = None
        self.place: Focus = "prompt"
        self.branch = ""
        self.flashed: tuple[str, str] | None = None
        self.last_typed = time.monotonic()  # the command that started mm
        self.early_prompts: list[str] = []
        self._is_pane_open = False
        self.is_pane_in_front = False
        """In a narrow window it covers the conversation, while the prompt keeps the keys."""
        self._body = Group(self.conversation)
        self._status = Bar(lambda width: [bars.status_row(self, width)], edge_roles="surface")
        self._shelf = Bar(self._shelf_rows, most=MENU_ROWS + 5)
        self._field = Bar(self._field_rows, most=_PROMPT_ROWS)
        self._hints = Bar(lambda width: bars.hint_rows(self, width), most=3)
        self._shelf.on_row_clicked, self._field.on_row_clicked = self._shelf_clicked, self._field_clicked
        self._flash_timer: asyncio.TimerHandle | None = None
        self._asked_to_quit = False
        self._field_top = 0
        self._picking = asyncio.Lock()

    def compose(self) -> ComposeResult:
        yield from (self._status, self._body, self._shelf, self._field, self._hints)

    def on_resize(self) -> None:
        self._arrange()

    def on_screen_resume(self) -> None:
        self.redraw()

    @property
    def is_at_prompt(self) -> bool:
        return self.place == "prompt" and not self.picker and self.app.screen is self

    @property
    def is_wide(self) -> bool:
        return self.app.size.width >= WIDE

    # Keys

    def press(self, key: str) -> None:
        self.flashed = None
        keymap, session = self.window.keymap, self.session
        if self.picker:
            self.picker.press(key)
        elif self.place == "prompt" and session and session.asker.press(key):
            pass
        elif self.place == "prompt":
            self._press_at_prompt(key)
        elif session and not (
            self.pane.press(key) if self.place == "pane" and self.pane else session.reader.press(key)
        ):
            self._act(keymap.action(key, "window"))
        self.redraw()

    def paste(self, text: str) -> None:
        if self.picker:
            self.picker.paste(text)
        elif len(text) > MAX_PASTE:
            self.flash(
                f"that paste is past the limit of {MAX_PASTE:,} characters; save it to a file and name it with @", "bad"
            )
        else:
            self.focus_on("prompt")
            self.prompt.paste(text)
            self.last_typed = time.monotonic()
        self.redraw()

    def _press_at_prompt(self, key: str) -> None:
        completion, draft = self.prompt.completion, self.prompt.draft
        action, before = self.window.keymap.action(key, "prompt", "window"), draft.text
        if completion.menu.items and self._press_in_menu(key, action):
            pass
        elif action == "send" and draft.text.endswith("\\", 0, draft.cursor):
            draft.replace(draft.cursor - 1, draft.cursor, "\n")
        elif action == "newline":
            draft.insert("\n")
        elif action == "send" or (action == "complete" and self.session and self.session.busy_since):
            self._send(queued=action == "complete")
        elif action in ("earlier", "later"):
            self._go_through_prompts(-1 if action == "earlier" else 1)
        elif key == "ctrl+d" and not draft.text:
            self.window.exit()
        elif action:
            self._act(action)
        elif draft.press(key):
            completion.update()
            if self.session:
                self.session.prewarm()
        if draft.text != before or not action:
            self.last_typed = time.monotonic()

    def _press_in_menu(self, key: str, action: str) -> bool:
        completion, draft = self.prompt.completion, self.prompt.draft
        if action == "stop":
            completion.close()
        elif action == "complete" or (action == "send" and not completion.is_exact):
            completion.accept()
            # Enter on a command that needs nothing more runs it.
            return not (action == "send" and self.session and self.session.is_whole_command(draft.text))
        else:
            return completion.menu.move(key)
        return True

    def _send(self, *, queued: bool) -> None:
        if not self.prompt.draft.text.strip():
            return
        text = self.prompt.take().strip()
        self.focus_on("prompt")
        self.conversation.follow()
        if self.session:
            self.session.submit(text, queued=queued)
        else:
            self.early_prompts.append(text)

    def _go_through_prompts(self, direction: int) -> None:
        if self.prompt.draft.move_vertically(direction):
            return
        if direction < 0 and self.session and self.session.waiting:
            self.prompt.hand_back(self.session.take_back())
        else:
            self.prompt.recall(direction)

    def _act(self, action: str) -> None:
        match action:
            case "stop" if self.place != "prompt" or (self.is_pane_in_front and not self.is_wide):
                self.focus_on("prompt")
            case "interrupt":
                self._interrupt()
            case "scroll_up" | "scroll_down":
                self.conversation.scroll_pages(-1 if action == "scroll_up" else 1)
            case "latest":
                self.conversation.follow()
            case "suspend":
                self.window.suspend_job()
            case "quit":
                self.window.exit()
            case _ if action and self.session:
                self.session.shortcuts.run(action)

    def _interrupt(self) -> None:
        if self.prompt.draft.text:
            self.prompt.take()
        elif self.session and self.session.is_working:
            self.session.stop()
        elif self._asked_to_quit:
            self.window.exit()
        else:
            self.flash(f"press {self.window.keymap.label('interrupt')} again to quit")
            self._asked_to_quit = True

    # What others ask of the screen

    def focus_on(self, place: Focus) -> None:
        self.place, self.is_pane_in_front = place, False
        self.conversation.is_active = place == "conversation"
        if place != "conversation":
            self.conversation.sought = None
        if place == "pane":
            self.open_pane()
        if self.pane:
            self.pane.activate(place == "pane")
        self._arrange()
        self.conversation.repaint()
        self.redraw()

    def open_pane(self) -> None:
        if self.pane and not self.pane.is_attached:
            self._body.mount(self.pane)
        self._is_pane_open = True
        self._arrange()

    def show_pane(self) -> None:
        """The keys stay where they are: only the user moves them."""
        self.is_pane_in_front = self.place == "prompt" and not (self.session and self.session.asker.entry)
        self.open_pane()
        self.redraw()

    def close_pane(self) -> None:
        self._is_pane_open = False
        self.focus_on("prompt")

    def _arrange(self) -> None:
        if self.pane and self.pane.is_attached:
            self.pane.display = self._is_pane_open and (self.is_wide or self.place == "pane" or self.is_pane_in_front)
            self.conversation.display = self.is_wide or not self.pane.display
            self.pane.set_edge("│" if self.is_wide else " ")

    async def pick(self, picker: Picker) -> str | None:
        async with self._picking:
            self.picker = picker
            picker.redraw = self.redraw
            self.redraw()
            try:
                return await picker.answer
            finally:
                picker.end(None)
                self.picker = None
                self.redraw()

    def flash(self, text: str, roles: str = "accent") -> None:
        """A word in place of the hints, until the next key or for a few seconds."""

        def end() -> None:
            self.flashed, self._asked_to_quit = None, False
            self.redraw()

        if self._flash_timer:
            self._flash_timer.cancel()
        self.flashed, self._asked_to_quit = (text, roles), False
        self._flash_timer = asyncio.get_running_loop().call_later(_FLASH_SECONDS + len(text) / 40, end)
        self.redraw()

    def show_help(self) -> None:
        commands = self.session.commands if self.session else ()
        self.window.spawn(
            self.window.visit(Pager("Help", lambda width: help_rows(commands, self.window.keymap, width)))
        )

    # Drawing

    def redraw(self) -> None:
        if self.session:
            self.session.asker.refresh()
        for bar in (self._shelf, self._field, self._hints):
            bar.redraw()

    def redraw_status(self) -> None:
        self._status.redraw()
        self._hints.redraw()

    @property
    def _menu(self) -> Menu:
        return self.picker.menu if self.picker else self.prompt.completion.menu

    def _shelf_rows(self, width: int) -> list[Row]:
        picker, menu = self.picker, self._menu
        room = max(1, min(MENU_ROWS, self.app.size.height // 2 - 1))
        position = [(f"  {menu.index + 1}/{len(menu.items)}", "muted")] if len(menu.items) > room else []
        if picker:
            note = "searching…" if picker.is_searching else "nothing fits" if picker.draft.text else "type to search"
            doubts = [Row(truncated([(clean(f"  {doubt}"), "warning")], width)) for doubt in picker.doubts[:1]]
            empty = [Row([(f"  {note}", "muted")])] if picker.is_list and (picker.is_searching or not doubts) else []
            return [
                rule(width, [(clean(picker.title), "bold"), *position], "accent"),
                *(menu.rows(width, max(1, room - len(doubts))) or empty),
                *doubts,
            ]
        if menu.items:
            return [rule(width), *menu.rows(width, room)]
        waiting = self.session.waiting if self.session else []
        rows = [
            Row(truncated([(f"{kind}  ", "accent"), (clean(" ".join(text[:300].split())), "muted")], width))
            for kind, text in waiting
        ]
        return [rule(width), *rows[-4:]]

    def _field_rows(self, width: int) -> list[Row]:
        if self.place != "prompt" and not self.picker:
            return [Row(truncated([(f"  The keys go to the {self.place}.", "accent")], width))]
        draft = self.picker.draft if self.picker else self.prompt.draft
        asking = self.session.asker.entry if self.session else None
        is_active = bool(self.picker) or (self.place == "prompt" and not (asking and asking.is_armed))
        rows = draft.rows(width, [("› ", "accent bold" if is_active else "muted")], shows_cursor=is_active)
        room = max(1, min(_PROMPT_ROWS, self.app.size.height // 3))
        self._field_top = max(0, min(self._field_top, draft.cursor_row, len(rows) - room), draft.cursor_row - room + 1)
        return rows[self._field_top : self._field_top + room]

    def _shelf_clicked(self, row: int, index: int) -> None:
        is_on_doubt = self.picker and self.picker.doubts and row == self._shelf.count() - 1
        if row and self._menu.items and not is_on_doubt:
            self._menu.point_at(row - 1)
            (self.picker.confirm if self.picker else self.prompt.completion.accept)()
            self.redraw()

    def _field_clicked(self, row: int, index: int) -> None:
        (self.picker.draft if self.picker else self.prompt.draft).point_at(self._field_top + row, index - 2)
        self.focus_on(self.place if self.picker else "prompt")
