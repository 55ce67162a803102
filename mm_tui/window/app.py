"""Joins the parts of the window. It paints the prompt first, and loads the agent behind it."""

import asyncio
import gc
import sys
from collections.abc import Callable
from importlib import import_module

from textual.screen import Screen

from mm_tui.api.signals import STOPPING
from mm_tui.config.folders import state_folder
from mm_tui.config.loading import Settings
from mm_tui.system import log
from mm_tui.values.errors import MmError
from mm_tui.window.control import bars
from mm_tui.window.control.keyboard import Keyboard
from mm_tui.window.conversation.entries import Note
from mm_tui.window.desktop_app import DesktopApp
from mm_tui.window.main import Main
from mm_tui.window.toolkit.surface import Pager
lazy from mm_tui.api.agent import Agent
lazy from mm_tui.api.wording import how_to_resume
lazy from mm_tui.window.control.controls import Controls
lazy from mm_tui.window.control.help import help_rows
lazy from mm_tui.window.control.session import Session


class Window(DesktopApp, inherit_bindings=False):
    def __init__(
        self, settings: Settings, reload: Callable[[], Settings], resume: str | None = None, wants_picker: bool = False
    ) -> None:
        super().__init__(settings, reload)
        self._resume, self._wants_picker = resume, wants_picker
        self.session: Session | None = None
        """None for the moment that the agent takes to load. Typing works before that."""
        self.failure: MmError | None = None
        """Why the window could not go on."""
        self.resumable = ""
        self.ready = asyncio.Event()

    def get_default_screen(self) -> Screen[None]:
        main = self.main = Main(
            lambda width: [bars.status_row(main, self.session, width)],
            lambda width: bars.hint_rows(main, self.session, width),
        )
        self._keyboard = Keyboard(main)
        main.on_key_pressed = self._keyboard.press
        return main

    def on_ready(self) -> None:
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh())  # the terminal was cleared
        self.spawn(self._load())

    async def _load(self) -> None:
        def load_agent() -> Agent:
            import_module("mm_tui.window.control.controls")  # off the event loop, so that keys echo meanwhile
            return Agent(self.settings, resume=self._resume)

        try:
            agent = await asyncio.to_thread(load_agent)
        except MmError as error:
            self.failure = error
            return self.exit()
        session = self.session = Session(self.main, agent)
        controls = self._keyboard.controls = Controls(session)
        session.refresh()
        gc.freeze()
        gc.set_threshold(50_000)  # the default collects dozens of times while a long list is built
        gc.enable()
        if self._wants_picker:
            session.submit("/resume")
        for text in self._keyboard.early_prompts:
            session.submit(text, queued=True)
        self.main.prompt.completion.update()
        self.main.redraw()
        self.ready.set()
        return await controls.onboarding.begin()

    async def on_unmount(self) -> None:
        await self.end_workers()
        if self.session:
            agent = self.session.agent
            self.resumable = agent.history.id if agent.history.store and agent.history.store.exists else ""
            agent.servers.on_status = lambda: None
            await agent.close()

    def on_app_focus(self) -> None:
        if self.main.pane:
            self.main.pane.files_changed()  # perhaps, in another program

    def flash(self, text: str) -> None:
        self.main.flash(text)

    def show_help(self) -> None:
        commands = self.session.commands if self.session else ()
        self.spawn(self.visit(Pager("Help", lambda width: help_rows(commands, self.keymap, width))))

    def show_error(self, error: Exception) -> None:
        is_expected = isinstance(error, MmError | OSError)
        if self.is_headless and not is_expected:
            self.crash(error)
        self.main.conversation.add(Note(str(error) if is_expected else _report(error), "error"))

    def crashed(self, error: Exception) -> None:
        self.failure = MmError(_report(error))


def _report(error: Exception) -> str:
    log.start(state_folder(), (), traces_lsp=False)  # the agent may not have loaded yet
    return f"mm ran into a fault of its own ({log.fault(error)})"


def run_window(settings: Settings, reload: Callable[[], Settings], resume: str | None, wants_picker: bool) -> int:
    sys.setswitchinterval(0.001)  # a key must not wait for a thread that imports or searches
    window = Window(settings, reload, resume, wants_picker)

    async def run() -> None:
        for number in STOPPING:
            asyncio.get_running_loop().add_signal_handler(number, window.handle_signal, number)
        await window.run_async()

    asyncio.run(run())
    if window.resumable:
        print(how_to_resume(window.resumable, sys.argv[1:]))
    if window.failure:
        raise window.failure
    return window.return_code or 0
