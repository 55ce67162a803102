"""Where each key of the main screen goes."""

import time

from mm_tui.window.desktop_app import DesktopApp
from mm_tui.window.main import Main
lazy from mm_tui.window.control.controls import Controls
lazy from mm_tui.window.control.session import Session


class Keyboard:
    def __init__(self, main: Main) -> None:
        self._main, self._prompt = main, main.prompt
        self.controls: Controls | None = None
        """None until the agent has loaded."""
        self.early_prompts: list[str] = []
        """Those that were sent before that."""

    @property
    def _window(self) -> DesktopApp:
        return self._main.window

    @property
    def _session(self) -> Session | None:
        return self.controls.session if self.controls else None

    def press(self, key: str) -> None:
        main, controls = self._main, self.controls
        if main.picker:
            main.picker.press(key)
        elif main.place == "prompt":
            if not (controls and controls.session.asker.press(key)):
                self._press_at_prompt(key)
        elif controls:
            part = controls.pane_actions if main.place == "pane" else controls.browsing
            if not part.press(key):
                self._act(self._window.keymap.action(key, "window"))

    def _press_at_prompt(self, key: str) -> None:
        completion, field = self._prompt.completion, self._prompt.field
        action, before = self._window.keymap.action(key, "prompt", "window"), field.text
        if completion.menu.items and self._press_in_menu(key, action):
            pass
        elif action == "send" and field.text.endswith("\\", 0, field.cursor):
            field.replace(field.cursor - 1, field.cursor, "\n")
        elif action == "newline":
            field.insert("\n")
        elif action == "send" or (action == "complete" and self._session and self._session.busy_since):
            self._send(queued=action == "complete")
        elif action in ("earlier", "later"):
            self._go_through_prompts(-1 if action == "earlier" else 1)
        elif key == "ctrl+d" and not field.text:
            self._window.exit()
        elif action:
            self._act(action)
        elif field.press(key):
            completion.update()
            if self._session:
                self._session.prewarm()
        if field.text != before or not action:
            self._main.last_typed = time.monotonic()

    def _press_in_menu(self, key: str, action: str) -> bool:
        completion, field = self._prompt.completion, self._prompt.field
        if action == "stop":
            completion.close()
        elif action == "complete" or (action == "send" and not completion.is_exact):
            completion.accept()
            # Enter on a command that needs nothing more runs it.
            return not (action == "send" and self._session and self._session.is_whole_command(field.text))
        else:
            return completion.menu.move(key)
        return True

    def _send(self, *, queued: bool) -> None:
        if not self._prompt.field.text.strip():
            return
        text = self._prompt.take().strip()
        self._main.focus_on("prompt")
        self._main.conversation.follow()
        if self._session:
            self._session.submit(text, queued=queued)
        else:
            self.early_prompts.append(text)

    def _go_through_prompts(self, direction: int) -> None:
        if self._prompt.field.move_vertically(direction):
            return
        if direction < 0 and self._session and self._session.waiting:
            self._prompt.hand_back(self._session.take_back())
        else:
            self._prompt.recall(direction)

    def _act(self, action: str) -> None:
        match action:
            case "stop" if self._main.place != "prompt" or (self._main.is_pane_in_front and not self._main.is_wide):
                self._main.focus_on("prompt")
            case "interrupt":
                self._interrupt()
            case "scroll_up" | "scroll_down":
                self._main.conversation.scroll_pages(-1 if action == "scroll_up" else 1)
            case "latest":
                self._main.conversation.follow()
            case "suspend":
                self._window.suspend_job()
            case "quit":
                self._window.exit()
            case _ if action and self.controls:
                self.controls.shortcuts.run(action)

    def _interrupt(self) -> None:
        if self._prompt.field.text:
            self._prompt.take()
        elif self._session and self._session.is_working:
            self._session.stop()
        elif self._main.is_quit_armed:
            self._window.exit()
        else:
            self._main.flash(f"press {self._window.keymap.label('interrupt')} again to quit")
            self._main.is_quit_armed = True
