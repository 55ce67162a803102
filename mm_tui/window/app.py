"""The window's life: it paints the prompt first, and loads the agent behind it."""

import asyncio
import gc
import math
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from textual import events
from textual.app import App
from textual.screen import Screen

from mm_tui.api.signals import STOPPING
from mm_tui.config.folders import make_private, state_folder
from mm_tui.config.loading import Settings
from mm_tui.values.errors import MmError
from mm_tui.values.statuses import status_after
from mm_tui.values.words import count, encodable, printable
from mm_tui.window import desktop, themes
from mm_tui.window.driver import Driver
from mm_tui.window.entries import Note
from mm_tui.window.keys import Keymap
from mm_tui.window.main import Main
from mm_tui.window.surface import Surface
from mm_tui.window.view import View
lazy from mm_tui.api.agent import Agent
lazy from mm_tui.api.wording import how_to_resume
lazy from mm_tui.window.session import Session

_MODIFIERS = ("_shift", "_control", "_alt", "_super", "_hyper", "_meta", "_lock")
_LATE_SIGNAL_SECONDS = 1  # mm may hear of a Ctrl+C after the editor has died of it


class Window(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    AUTO_FOCUS = None

    def __init__(
        self, settings: Settings, reload: Callable[[], Settings], resume: str | None = None, wants_picker: bool = False
    ) -> None:
        super().__init__(Driver, ansi_color=True)  # mm's views paint every cell themselves, in the theme's own colours
        self.settings, self._reload, self._resume, self._wants_picker = settings, reload, resume, wants_picker
        self.warnings: list[str] = []
        self.colours = themes.first_theme(settings.config.theme, self.warnings)
        self.keymap = Keymap(settings.config.keys, self.warnings)
        self.selecting: View | None = None
        self.failure: MmError | None = None
        """Why the window could not go on."""
        self.resumable = ""
        self.ready = asyncio.Event()
        self._editor_has_keys_until = 0.0
        self._unpainted: set[View] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    def get_default_screen(self) -> Screen[None]:
        self.main = Main()
        return self.main

    def on_load(self) -> None:
        # Textual has a task begin inside `create_task`. The core counts on it beginning later.
        asyncio.get_running_loop().set_task_factory(None)

    def on_ready(self) -> None:
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh())  # the terminal was cleared
        self.spawn(self._load())

    async def _load(self) -> None:
        def load_agent() -> Agent:
            import_module("mm_tui.window.session")  # off the event loop, so that keys echo meanwhile
            return Agent(self.settings, resume=self._resume)

        try:
            agent = await asyncio.to_thread(load_agent)
        except MmError as error:
            self.failure = error
            return self.exit()
        main = self.main
        session = main.session = main.prompt.completion.session = Session(main, agent)
        session.refresh()
        gc.freeze()
        gc.set_threshold(50_000)  # the default collects dozens of times while a long list is built
        gc.enable()
        for text in ["/resume"] * self._wants_picker + main.early_prompts:
            session.submit(text, queued=True)
        main.prompt.completion.update()
        main.redraw()
        self.ready.set()
        return await session.onboarding.begin()

    def reload_settings(self) -> Settings:
        self.settings, self.warnings = self._reload(), []
        self.keymap = Keymap(self.settings.config.keys, self.warnings)
        self.use_theme(themes.first_theme(self.settings.config.theme, self.warnings))
        return self.settings

    async def on_unmount(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if session := self.main.session:
            store = session.agent.history.store
            self.resumable = session.agent.history.id if store and store.exists else ""
            session.agent.parts.pool.on_status = lambda: None
            await session.agent.close()

    # Input

    async def on_event(self, event: events.Event) -> None:
        # Keys go straight to the screen. By way of Textual's queues they would take longer, and could pass each other.
        if not (isinstance(event, events.Key | events.Paste) and isinstance(screen := self.screen, Surface)):
            return await super().on_event(event)
        with self.guard():
            if isinstance(event, events.Paste):
                screen.paste(event.text)
            else:
                self._press(screen, event)
        for _ in range(3):  # what a key has set off, such as a picker, must be there for the next key
            await asyncio.sleep(0)
        return None

    def _press(self, screen: Surface, event: events.Key) -> None:
        if event.key.endswith(_MODIFIERS):  # some terminals report these by themselves too
            return
        is_typed = event.is_printable and event.key != "space" and not event.key.startswith(("alt+", "ctrl+", "super+"))
        key = event.character if is_typed and event.character else event.key
        selected = self.drop_selection()
        if selected and self.keymap.action(key, "window") == "interrupt":
            self.copy(selected)
        else:
            screen.press(key)

    def on_app_focus(self) -> None:
        if self.main.pane:
            self.main.pane.files_changed()  # perhaps, in another program

    def drop_selection(self) -> str:
        view, self.selecting = self.selecting, None
        return view.take_selection() if view else ""

    def hint_at_copying(self) -> None:
        self.main.flash(f"{self.keymap.label('interrupt')} copies the selection")

    # Services for all screens

    def spawn(self, work: Coroutine[None, None, object]) -> asyncio.Task[None]:
        """Run in the background. A failure is shown in the conversation."""

        async def guarded() -> None:
            with self.guard():
                await work

        self._tasks.add(task := asyncio.create_task(guarded()))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # it may have been cancelled before it began
        return task

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except (MmError, OSError) as error:
            self.main.conversation.add(Note(str(error), "error"))
        except Exception as error:
            if self.is_headless:
                self._handle_exception(error)
            self.main.conversation.add(Note(_report(error), "error"))

    async def visit(self, surface: Surface) -> None:
        """Show a screen until it closes."""
        self.push_screen(surface)
        try:
            await surface.closed.wait()
        finally:
            while surface in self.screen_stack and self.is_running:
                if isinstance(top := self.screen, Surface):
                    top.closed.set()
                self.pop_screen()

    def paint_soon(self, view: View) -> None:
        """`Widget.refresh` would go by way of three queues and a timer, and add up to 17 ms to the echo of a key."""
        if not self._unpainted:
            asyncio.get_running_loop().call_soon(self._paint)
        self._unpainted.add(view)

    def _paint(self) -> None:
        views, self._unpainted = self._unpainted, set()
        if self.screen_stack and not self._exit:
            try:
                self.screen._dirty_widgets.update(views)
                self.screen._on_timer_update()
            except Exception as error:
                self._handle_exception(error)

    def _update_mouse_over(self, screen: Screen[Any]) -> None:
        """Textual looks for the widget under the mouse after every frame, and nothing here changes under it."""

    def use_theme(self, theme: themes.Theme) -> None:
        self.colours = theme
        for view in (*screen.query(View) for screen in self.screen_stack):
            view.restyle()

    def copy(self, text: str) -> None:
        self.copy_to_clipboard(encodable(text))
        if not self.is_headless:
            self.spawn(asyncio.to_thread(desktop.copy_natively, text))
        lines = count(text.count("\n") + 1, "line")
        self.main.flash(f"copied {lines}; if it does not paste, hold shift while you drag")

    def call_for_attention(self, text: str) -> None:
        self.bell()
        if self._driver and not self.app_focus:
            self._driver.write(f"\x1b]9;{printable(text)}\x07")  # a desktop notification, where the terminal has them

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

    def hear_signal(self, number: int) -> None:
        is_for_the_editor = number == signal.SIGINT and time.monotonic() < self._editor_has_keys_until
        if not is_for_the_editor:
            self.exit(None, status_after(number))

    def _fatal_error(self) -> None:
        # Textual would print a traceback with every local variable, keys included.
        self.failure = MmError(_report(self._exception or RuntimeError()))
        self._close_messages_no_wait()


def _report(error: Exception) -> str:
    file = state_folder() / "fault.log"
    with suppress(OSError):
        make_private(file.parent)
        file.write_text("".join(traceback.format_exception(error)), errors="replace")
    return f"mm ran into a fault of its own ({type(error).__name__}: {error}); the details are in {file}"


def run_window(settings: Settings, reload: Callable[[], Settings], resume: str | None, wants_picker: bool) -> int:
    sys.setswitchinterval(0.001)  # a key must not wait for a thread that imports or searches
    window = Window(settings, reload, resume, wants_picker)

    async def run() -> None:
        for number in STOPPING:
            asyncio.get_running_loop().add_signal_handler(number, window.hear_signal, number)
        await window.run_async()

    asyncio.run(run())
    if window.resumable:
        print(how_to_resume(window.resumable, sys.argv[1:]))
    if window.failure:
        raise window.failure
    return window.return_code or 0
