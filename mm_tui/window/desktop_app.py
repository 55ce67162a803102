"""The window among the user's other programs: the clipboard, the editor, notifications and job control."""

import asyncio
import math
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mm_tui.config.loading import Settings
from mm_tui.values.statuses import status_after
from mm_tui.values.words import count, encodable, printable
from mm_tui.window import desktop
from mm_tui.window.toolkit import themes
from mm_tui.window.toolkit.base_app import BaseApp
from mm_tui.window.toolkit.driver import Driver
from mm_tui.window.toolkit.keys import Keymap
from mm_tui.window.toolkit.view import View

_LATE_SIGNAL_SECONDS = 1  # mm may hear of a Ctrl+C after the editor has died of it


class DesktopApp(BaseApp, inherit_bindings=False):
    def __init__(self, settings: Settings, reload: Callable[[], Settings]) -> None:
        self.warnings: list[str] = []
        colours = themes.first_theme(settings.config.theme, self.warnings)
        super().__init__(Driver, colours, Keymap(settings.config.keys, self.warnings))
        self.settings, self._reload = settings, reload
        self._editor_has_keys_until = 0.0

    def reload_settings(self) -> Settings:
        self.settings, self.warnings = self._reload(), []
        self.keymap = Keymap(self.settings.config.keys, self.warnings)
        self.use_theme(themes.first_theme(self.settings.config.theme, self.warnings))
        return self.settings

    def use_theme(self, theme: themes.Theme) -> None:
        self.colours = theme
        for view in (*screen.query(View) for screen in self.screen_stack):
            view.restyle()

    def copy(self, text: str) -> None:
        self.copy_to_clipboard(encodable(text))
        if not self.is_headless:
            self.spawn(asyncio.to_thread(desktop.copy_natively, text))
        lines = count(text.count("\n") + 1, "line")
        self.flash(f"copied {lines}; if it does not paste, hold shift while you drag")

    def call_for_attention(self, text: str) -> None:
        self.bell()
        if not self.app_focus:
            self.write_to_terminal(f"\x1b]9;{printable(text)}\x07")  # a notification, where the terminal has them

    async def edit(self, file: Path, line: int | None = None) -> None:
        command = desktop.editor_command(file, line)
        self._editor_has_keys_until = math.inf
        try:
            with self.batch_update(), self.suspend(), suppress(OSError):  # a turn goes on meanwhile, undrawn
                await asyncio.to_thread(subprocess.run, command, cwd=self.settings.project, check=False)
        finally:
            self._editor_has_keys_until = time.monotonic() + _LATE_SIGNAL_SECONDS

    def suspend_job(self) -> None:
        """Textual would stop mm alone, and leave the shell waiting for a `make` or `uv run` around it."""
        with self.suspend():
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            os.killpg(0, signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, handler)

    def handle_signal(self, number: int) -> None:
        is_for_the_editor = number == signal.SIGINT and time.monotonic() < self._editor_has_keys_until
        if not is_for_the_editor:
            self.exit(None, status_after(number))
