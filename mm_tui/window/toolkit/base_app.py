"""What every screen can count on: colours, keys in order, quick painting, the selection, and background work."""

import asyncio
import weakref
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Protocol

from textual import events
from textual.driver import Driver
from textual.screen import Screen
from textual.widget import Widget
from textual.worker import Worker

from mm_tui.window.toolkit.internals import OpenApp
from mm_tui.window.toolkit.keys import Keymap
from mm_tui.window.toolkit.themes import Theme

_MODIFIERS = ("_shift", "_control", "_alt", "_super", "_hyper", "_meta", "_lock")
type Work = Worker[None]


class Selectable(Protocol):
    def take_selection(self) -> str: ...


class KeyScreen(Screen[None]):
    """It takes its keys straight from the app, in the order in which they were typed."""

    def __init__(self) -> None:
        super().__init__()
        self.closed = asyncio.Event()

    def press(self, key: str) -> None:
        raise NotImplementedError

    def paste(self, text: str) -> None:
        pass


class BaseApp(OpenApp, inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    AUTO_FOCUS = None

    def __init__(self, driver: type[Driver], colours: Theme, keymap: Keymap) -> None:
        super().__init__(driver, ansi_color=True)  # the views paint every cell themselves, in the theme's own colours
        self.colours, self.keymap = colours, keymap
        self.selecting: Selectable | None = None
        self._unpainted: set[Widget] = set()
        self._unstarted: set[asyncio.Future[None]] = set()

    # For a subclass to fill in

    def show_error(self, error: Exception) -> None:
        raise NotImplementedError

    def show_help(self) -> None:
        raise NotImplementedError

    def flash(self, text: str) -> None:
        raise NotImplementedError

    def copy(self, text: str) -> None:
        raise NotImplementedError

    # Input

    async def on_event(self, event: events.Event) -> None:
        # Keys go straight to the screen. By way of Textual's queues they would take longer, and could pass each other.
        if not (isinstance(event, events.Key | events.Paste) and isinstance(screen := self.screen, KeyScreen)):
            return await super().on_event(event)
        with self.guard():
            if isinstance(event, events.Paste):
                screen.paste(event.text)
            else:
                self._press(screen, event)
        return await self._until_settled()

    def _press(self, screen: KeyScreen, event: events.Key) -> None:
        if event.key.endswith(_MODIFIERS):  # some terminals report these by themselves too
            return
        is_typed = event.is_printable and event.key != "space" and not event.key.startswith(("alt+", "ctrl+", "super+"))
        key = event.character if is_typed and event.character else event.key
        selected = self.drop_selection()
        if selected and self.keymap.action(key, "window") == "interrupt":
            self.copy(selected)
        else:
            screen.press(key)

    async def _until_settled(self) -> None:
        """What a key has set off, such as a picker, must be there for the next key."""
        await asyncio.sleep(0)  # the tasks that the key has woken are ahead in the loop's queue
        while self._unstarted:
            await asyncio.wait(self._unstarted)

    def drop_selection(self) -> str:
        view, self.selecting = self.selecting, None
        return view.take_selection() if view else ""

    # Work

    def on_load(self) -> None:
        # Textual has a task begin inside `create_task`. The core counts on it beginning later.
        asyncio.get_running_loop().set_task_factory(None)

    def spawn(self, work: Coroutine[None, None, object]) -> Work:
        """Run as a worker. A failure is shown to the user."""
        loop = asyncio.get_running_loop()
        self._unstarted.add(started := loop.create_future())

        def note_start() -> None:
            self._unstarted.discard(started)
            started.set_result(None)

        async def guarded() -> None:
            with self.guard():
                await work

        worker: Work = self.run_worker(guarded, description="work", exit_on_error=False)
        loop.call_soon(note_start)  # behind the worker's first step, which does not come if it is cancelled before
        weakref.finalize(worker, work.close).atexit = False
        return worker

    async def end_workers(self) -> None:
        workers = list(self.workers)
        for worker in workers:
            if not worker.is_cancelled:  # a second cancel would cut short its cleaning up
                worker.cancel()
        await asyncio.gather(*(worker.wait() for worker in workers), return_exceptions=True)

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.show_error(error)

    # Screens

    async def visit(self, screen: KeyScreen) -> None:
        """Show a screen until it closes."""
        self.push_screen(screen)
        try:
            await screen.closed.wait()
        finally:
            while screen in self.screen_stack and self.is_running:
                if isinstance(top := self.screen, KeyScreen):
                    top.closed.set()
                self.pop_screen()

    def paint_soon(self, widget: Widget) -> None:
        """`Widget.refresh` would go by way of three queues and a timer, and add up to 17 ms to the echo of a key."""
        if not self._unpainted:
            asyncio.get_running_loop().call_soon(self._paint)
        self._unpainted.add(widget)

    def _paint(self) -> None:
        widgets, self._unpainted = self._unpainted, set()
        self.paint_now(widgets)
