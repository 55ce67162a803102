"""The changes that can be asked for in the pane: refactorings, and the server's quick fixes."""

import asyncio

from mm_tui.api.refactorings import signature_fields
from mm_tui.syntax.signatures import parameter_list
from mm_tui.syntax.tree import parse
from mm_tui.values.changes import ChangeSet
from mm_tui.values.code import Location
from mm_tui.values.errors import MmError
from mm_tui.values.results import Actions, Places
from mm_tui.window.control.session import Session
from mm_tui.window.toolkit.base_app import Work
from mm_tui.window.toolkit.menu import Item, Picker
from mm_tui.workspace.text import Text

_PAUSE_BEFORE_A_PREVIEW = 0.15


def position_of(at: Location) -> dict[str, object]:
    return {"path": at.path, "line": at.line, "column": at.column}


def symbol_of(at: Location) -> dict[str, object]:
    """With its name, so that a row from before a change cannot point at another symbol."""
    return position_of(at) | ({"symbol": name_at(at)} if name_at(at).isidentifier() else {})


def name_at(at: Location) -> str:
    return at.source[at.column - 1 : at.column - 1 + at.length]


class PaneChanges:
    def __init__(self, session: Session) -> None:
        self._session, self._main, self._pane = session, session.main, session.pane
        self._previewing: Work | None = None

    async def rename(self, at: Location) -> None:
        name = await self._main.pick(Picker(f"Rename {name_at(at)} to", text=name_at(at)))
        if name and name.strip() != name_at(at):
            await self._change("lsp", action="rename", new_name=name, **symbol_of(at))

    async def move_file(self, at: Location) -> None:
        path = await self._main.pick(Picker(f"Move {at.path} to", text=at.path))
        if path and path.strip() != at.path:
            await self._change("lsp", action="move", path=at.path, new_name=path.strip())

    async def offer(self, at: Location) -> None:
        """What can be done with the selection, or else with the name."""
        where = position_of(at) | {"end_column": at.column + at.length}
        if selection := self._pane.source.selection if self._pane.in_source else None:
            numbers = (number + 1 for number in selection)
            where = {"path": at.path} | dict(zip(("line", "column", "end_line", "end_column"), numbers, strict=True))
        self._main.flash("asking the language server…", "muted")
        result = await self._session.ask_lsp(action="code_actions", **where)
        actions = result.data.actions if isinstance(result.data, Actions) else ()
        offers = [Item(str(number), action.title, action.kind) for number, action in enumerate(actions, 1)]
        fixes = [item for item in offers if item.detail.startswith("quickfix")]
        parameters = None if selection or not at.length else await self._parameters_of(at)
        own = [Item("extract", "Extract a function or a variable")] if selection else _for_name(at, parameters)
        self._main.flashed = None
        match await self._main.pick(Picker(f"At {at}", [*fixes, *own, *(it for it in offers if it not in fixes)])):
            case "signature":
                await self._signature(at, parameters or "()")
            case "extract":
                if name := await self._main.pick(Picker("Extract it, under the name")):
                    await self._change("refactor", action="extract", new_name=name.strip(), **where)
            case "move":
                if path := await self._main.pick(Picker(f"Move {name_at(at)} to the file", text=at.path)):
                    await self._change("refactor", action="move", destination=path.strip(), **symbol_of(at))
            case "imports":
                await self._change("refactor", action="imports", path=at.path)
            case "delete" | "inline" as action:
                await self._change("refactor", action=action, **symbol_of(at))
            case str(pick):
                await self._change("lsp", action="code_actions", pick=int(pick), **where)

    async def _parameters_of(self, at: Location) -> str | None:
        """None unless it is a function."""
        result = await self._session.ask_lsp(action="definition", **symbol_of(at))
        for place in result.data.locations if isinstance(result.data, Places) else ():
            content = (await self._session.agent.workspace.files.snapshot()).read(place.path) or ""
            tree = parse(place.path, content)
            if listed := parameter_list(tree, Text(content).offset(place.line - 1, place.column - 1)):
                return f"({', '.join(' '.join(tree.spelling(node).split()) for node in listed.elements)})"
        return None

    async def _signature(self, at: Location, parameters: str) -> None:
        async def preview(text: str) -> None:
            await asyncio.sleep(_PAUSE_BEFORE_A_PREVIEW)
            try:
                fields = {"action": "signature", **symbol_of(at), **signature_fields(text)}
                proposal = await self._session.agent.preview("refactor", fields)
                self._pane.show_change(proposal.change, (*proposal.objections, *proposal.partial))
            except MmError as error:
                self._pane.show_change(ChangeSet("", ()), [str(error)])

        def typed(text: str | None) -> None:
            if self._previewing:
                self._previewing.cancel()
            self._previewing = None if text is None else self._session.spawn(preview(text))

        picker = Picker(f"Parameters of {name_at(at)}, then NAME=VALUE for new ones", text=parameters, on_change=typed)
        picker.field.cursor -= 1
        try:
            text = await self._main.pick(picker)
        finally:
            typed(None)
            self._pane.show_place(at)
            self._pane.redraw()
        if text and text.strip() != parameters:
            await self._change("refactor", action="signature", **symbol_of(at), **signature_fields(text))

    async def _change(self, tool: str, **arguments: object) -> None:
        self._main.flash("preparing the change…", "muted")
        result = await self._session.agent.call(tool, arguments, self._session.emit)
        verdict = f"; {result.verdict.headline(applied=result.is_applied)}" if result.verdict else ""
        words = {"done": result.text.partition("\n")[0] + verdict, "failed": result.text}
        roles = "bad" if result.status == "failed" else "accent"
        self._main.flash(words.get(result.status, "nothing was changed"), roles)


def _for_name(at: Location, parameters: str | None) -> list[Item]:
    name = name_at(at)
    items = [Item("signature", f"Change the signature of {name}", parameters)] if parameters else []
    if name:
        items += [
            Item("inline", f"Inline {name}"),
            Item("move", f"Move {name} to another file"),
            Item("delete", f"Delete {name}"),
        ]
    return [*items, Item("imports", "Organize the imports of this file")]
