"""All that the window uses of Textual's private names, which a new release of Textual may change."""

import asyncio
from collections.abc import Iterable
from typing import Any, cast

from textual._xterm_parser import XTermParser as XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.geometry import Region
from textual.screen import Screen
from textual.widget import Widget


def mark_dirty(widget: Widget, region: Region) -> None:
    widget._set_dirty(region)


class OpenApp(App[None], inherit_bindings=False):
    def paint_now(self, widgets: Iterable[Widget]) -> None:
        if self.screen_stack and not self._exit:
            try:
                self.screen._dirty_widgets.update(widgets)
                self.screen._on_timer_update()
            except Exception as error:
                self.crash(error)

    def write_to_terminal(self, text: str) -> None:
        if self._driver:
            self._driver.write(text)

    def crash(self, error: Exception) -> None:
        self._handle_exception(error)

    def crashed(self, error: Exception) -> None:
        """The app is about to end."""

    def _fatal_error(self) -> None:
        # Textual would print a traceback with every local variable, keys included.
        self.crashed(self._exception or RuntimeError())
        self._close_messages_no_wait()

    def _update_mouse_over(self, screen: Screen[Any]) -> None:
        """Textual looks for the widget under the mouse after every frame, and nothing here changes under it."""


class OpenDriver(LinuxDriver):
    @property
    def app(self) -> App[Any]:
        return self._app

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        return self._loop

    @property
    def has_the_terminal(self) -> bool:
        return bool(self._writer_thread and self._writer_thread.is_alive())

    def draw_on(self, file: object) -> None:
        self._file = cast(Any, file)
