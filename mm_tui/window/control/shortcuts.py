"""What the window itself does, by a key, the palette or a slash command."""

import tempfile
from contextlib import suppress
from pathlib import Path

from mm_tui.api import wording
from mm_tui.config.schema import Mode
from mm_tui.values.code import Symbol
from mm_tui.values.errors import UsageError
from mm_tui.values.results import Outline, ToolResult
from mm_tui.window.control.browsing import Browsing
from mm_tui.window.control.session import Session
from mm_tui.window.toolkit import themes
from mm_tui.window.toolkit.keys import ACTIONS
from mm_tui.window.toolkit.menu import Item, Picker

# A slip of the hand must not allow everything, so that mode takes /permissions.
_NEXT_MODE: frozendict[Mode, Mode] = frozendict(
    {"ask": "draft", "draft": "edits", "edits": "readonly", "readonly": "ask", "allow": "ask"}
)
_IN_THE_PALETTE = ("pane", "symbols", "mode", "conversation", "find", "copy_answer", "history", "compose")


class Shortcuts:
    def __init__(self, session: Session, browsing: Browsing) -> None:
        self._browsing = browsing
        self._session, self._main, self._window = session, session.main, session.window

    def run(self, action: str, argument: str = "") -> None:
        session, main = self._session, self._main
        match action:
            case "stop" | "abort":
                session.asker.withdraw_offer()
                session.stop()
            case "quit":
                self._window.exit()
            case "help":
                self._window.show_help()
            case "pane" if main.place == "pane":
                main.close_pane()
            case "pane":
                main.focus_on("pane")
            case "mode":
                mode = session.agent.mode = _NEXT_MODE[session.agent.mode]
                main.flash(f"{mode}: {wording.MODES[mode]}")
                main.redraw_status()
            case "conversation":
                self._browsing.enter()
            case "copy_answer":
                self._browsing.copy_answer()
            case "find":
                session.spawn(self._browsing.find())
            case "palette":
                session.spawn(self._palette())
            case "symbols":
                session.spawn(self._symbols())
            case "history":
                session.spawn(self._history())
            case "compose":
                session.spawn(self._compose())
            case "theme":
                session.spawn(self._theme(argument))

    async def _palette(self) -> None:
        session, label = self._session, self._window.keymap.label
        actions = [action for group in ACTIONS.values() for action in group if action.name in _IN_THE_PALETTE]
        items = [Item(f"/{command.name}", f"/{command.name}", command.description) for command in session.commands]
        items += [Item(a.name, label(a.name), a.description[0].upper() + a.description[1:]) for a in actions]
        if not (chosen := await self._main.pick(Picker("Commands and actions", items))):
            return
        if not chosen.startswith("/"):
            self.run(chosen)
        elif session.is_whole_command(chosen):
            session.submit(chosen)
        elif argument := await self._main.pick(
            Picker(next(f"{chosen} {c.usage}" for c in session.commands if c.name == chosen[1:]))
        ):
            session.submit(f"{chosen} {argument}")

    async def _symbols(self) -> None:
        found: list[Symbol] = []

        async def search(query: str) -> list[Item]:
            found[:], picker.doubts = await self._session.search_symbols(query)
            places = (f"{s.kind}  {s.location.path}:{s.location.line}" for s in found)
            return [Item(str(n), s.full_name, place) for n, (s, place) in enumerate(zip(found, places, strict=True))]

        picker = Picker("Find a symbol", search=search)
        if chosen := await self._main.pick(picker):
            result = ToolResult("", data=Outline(picker.field.text, tuple(found)), partial=picker.doubts)
            self._session.pane.show(result, int(chosen))
            self._main.focus_on("pane")

    async def _history(self) -> None:
        prompts = dict.fromkeys(reversed(self._main.prompt.earlier))
        if chosen := await self._main.pick(Picker("Earlier prompts", [Item(text, text[:500]) for text in prompts])):
            self._main.prompt.show(chosen)
            self._main.focus_on("prompt")

    async def _compose(self) -> None:
        with tempfile.TemporaryDirectory(prefix="mm-") as folder:
            file = Path(folder, "prompt.md")
            file.write_text(self._main.prompt.text, errors="replace")
            await self._window.edit(file)
            self._main.prompt.show(file.read_text("utf-8-sig", "replace").rstrip("\n"))
        self._main.focus_on("prompt")

    async def _theme(self, name: str) -> None:
        window, before = self._window, self._window.colours

        def preview(name: str) -> None:
            with suppress(UsageError):
                window.use_theme(themes.load_theme(name, []))

        items = [Item(name, name, "in use" * (name == before.name)) for name in themes.theme_files()]
        picker = Picker("Theme", items, on_change=preview)
        picker.menu.index = next((n for n, item in enumerate(items) if item.detail), 0)
        chosen = name or await self._main.pick(picker)
        window.use_theme(before)
        if chosen:
            window.use_theme(themes.load_theme(chosen, window.warnings))
            themes.remember(window.colours)
            self._session.refresh()
