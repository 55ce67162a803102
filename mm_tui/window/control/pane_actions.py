"""What the keys do in the pane. Each question or change is the same call that the model would make."""

from collections.abc import Sequence

from mm_tui.api import revisions
from mm_tui.lsp.client.server import Server
from mm_tui.values.changes import FileChange
from mm_tui.values.code import Location
from mm_tui.values.results import Hover, Places, ToolResult
from mm_tui.window.control.pane_changes import PaneChanges, name_at, position_of, symbol_of
from mm_tui.window.control.session import Session
from mm_tui.window.pane.changes import ChangesTab
from mm_tui.window.pane.tree import Node
from mm_tui.window.toolkit.menu import Picker
from mm_tui.workspace.snapshot import Snapshot

_QUERIES = ("definition", "references", "callers", "callees", "implementation", "hover")


class PaneActions:
    def __init__(self, session: Session) -> None:
        self._session, self._main, self._pane = session, session.main, session.pane
        self._changes = PaneChanges(session)
        self._pane.on_clicked = lambda: self._main.focus_on("pane")
        self._pane.on_action, self._pane.calls_of = self.run, self.calls_of

    def press(self, key: str) -> bool:
        if action := self._session.window.keymap.action(key, "pane", "moving"):
            self.run(action)
        return bool(action)

    def run(self, action: str) -> None:
        if not (self._navigate(action) or self._act_on_tab(action)):
            if at := self._location():
                self._act_on_place(action, at)
            else:
                self._main.flash("there is no place in the code here")
        self._pane.redraw()

    def _navigate(self, action: str) -> bool:
        pane, node = self._pane, self._pane.list.current
        match action:
            case "next_tab" | "previous_tab":
                pane.go_through_tabs(1 if action == "next_tab" else -1)
            case "back" | "forward":
                pane.go_through_results(-1 if action == "back" else 1)
            case "switch":
                pane.in_source = not pane.in_source
            case "select" | "select_lines":
                pane.in_source = True
                pane.source.select(lines=action == "select_lines")
            case "filter":
                self._session.spawn(self._filter())
            case "expand" | "collapse" if pane.in_source:
                pane.source.step(1 if action == "expand" else -1)
            case "expand" | "collapse":
                self._fold(node, is_open=action == "expand")
            case "open" if not pane.in_source and node and node.children and not node.location:
                self._fold(node, is_open=not node.is_open)
            case "open" if not pane.in_source and not isinstance(pane.tab, ChangesTab):
                pane.follow_list()
                pane.in_source = True
            case _ if pane.in_source:
                return pane.source.move(action)
            case _ if pane.list.move(action):
                pane.follow_list()
            case _:
                return False
        return True

    def _act_on_tab(self, action: str) -> bool:
        session, pane = self._session, self._pane
        subject = pane.list.current.subject if pane.list.current else None
        match action:
            case "open" if isinstance(subject, FileChange):
                session.spawn(session.show_diff(revisions.all_changes(session.agent)))
            case "reload" if isinstance(subject, Server):
                session.agent.servers.restart(subject.name)
                session.spawn(self._start_again(subject))
            case "reload":
                pane.problems.check(everything=True)
                pane.open_tab(pane.problems)
            case "undo":
                session.submit("/undo")
            case _:
                return False
        return True

    def _act_on_place(self, action: str, at: Location) -> None:
        session = self._session
        match action:
            case "edit":
                session.spawn(self._edit(at))
            case "to_prompt":
                self._main.prompt.field.insert(self._as_words(at) + " ")
                self._main.focus_on("prompt")
            case "fix":
                session.run_own(self._changes.offer(at))
            case "move":
                session.run_own(self._changes.move_file(at))
            case _ if not at.length:
                self._main.flash("there is no name here: go into the source and step to one")
            case "rename":
                session.run_own(self._changes.rename(at))
            case _:
                session.run_own(self._query(action if action in _QUERIES else "definition", at))

    def _location(self) -> Location | None:
        pane, node = self._pane, self._pane.list.current
        if node and isinstance(node.subject, FileChange):
            return Location(node.subject.final_path, 1, 1)
        return (pane.in_source and pane.source.location) or pane.place_of(node)

    def _as_words(self, at: Location) -> str:
        node = self._pane.list.current
        if self._pane.tab is self._pane.problems and node and node.location and not self._pane.in_source:
            return f"{self._session.mention_of_place(at)} has the {node.words.replace(' ', ' “', 1)}”"
        return self._session.mention_of_place(at, name_at(at)) if at.length else self._session.mention(at.path)

    def _fold(self, node: Node | None, *, is_open: bool) -> None:
        tree = self._pane.list

        async def load(node: Node) -> None:
            assert node.load
            node.children, node.load, node.is_open = await node.load(), None, True
            tree.relist()

        if node and node.load and is_open:
            self._session.run_own(load(node))
        elif node and node.children and node.is_open != is_open:
            node.is_open = is_open
            tree.relist()
        elif node and not is_open:
            tree.go_to_parent()
            self._pane.follow_list()

    async def _filter(self) -> None:
        pane, before = self._pane, self._pane.list.page.filter

        def narrow(text: str) -> None:
            pane.in_source = False
            pane.list.filter(text)
            pane.follow_list()

        if (text := await self._main.pick(Picker("Filter", text=before, on_change=narrow))) is None:
            narrow("")
        elif not pane.list.current and any(
            command.name == text.partition(" ")[0] for command in self._session.commands
        ):
            narrow("")  # the slash was meant for the prompt
            self._main.focus_on("prompt")
            self._session.submit(f"/{text}")

    async def _ask(self, **arguments: object) -> ToolResult | None:
        self._main.flash("asking the language server…", "muted")
        result = await self._session.ask_lsp(**arguments)
        self._main.flashed = None
        if result.status != "done":
            self._main.flash(result.text, "bad")
        return result if result.status == "done" else None

    async def _query(self, action: str, at: Location) -> None:
        pane, was_in_source = self._pane, self._pane.in_source
        if not (result := await self._ask(action=action, **symbol_of(at))):
            return None
        if isinstance(result.data, Hover):
            pane.in_source = False
            return pane.show_hover(result.data)
        if was_in_source:  # so that going back leads to where the user was, and not only to the list
            pane.show(ToolResult("", data=Places("visited", name_at(at), (at,))))
        pane.show(result)
        pane.in_source = was_in_source and action == "definition"
        return pane.redraw()

    async def calls_of(self, action: str, at: Location) -> Sequence[Location]:
        if at.label == "top level":
            return ()
        target = {"path": at.path, "symbol": at.label} if action == "callers" else position_of(at)
        result = await self._ask(action=action, **target)
        if result and result.partial:
            self._main.flash(f"partial: {result.partial[0]}", "warning")
        return result.data.locations if result and isinstance(result.data, Places) else ()

    async def _edit(self, at: Location) -> None:
        await self._session.window.edit(self._session.agent.cwd / at.path, at.line)
        self._pane.files_changed()

    async def _start_again(self, server: Server) -> None:
        pool = self._session.agent.servers
        async with pool.access(Snapshot(pool.project), exclusive=False):
            await pool.server(pool.entries[next(iter(server.entry.languages))], server.site.root)
