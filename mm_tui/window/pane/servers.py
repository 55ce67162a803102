"""The tab of the language servers."""

from functools import partial

from mm_tui.lsp.client.server import Server
from mm_tui.window.pane.pages import STATE_COLOURS, title
from mm_tui.window.pane.tab import Tab
from mm_tui.window.pane.tree import Node, Page
from mm_tui.window.toolkit.rows import Runs, clean


class ServersTab(Tab):
    name = "Servers"
    hints = ("reload", "restart"), ("switch", "log")

    def page(self) -> Page:
        pool = self.host.agent.servers
        nodes = [Node(partial(_draw_server, it), it.name, subject=it, wraps=True) for it in pool.servers]
        installed = ", ".join(dict.fromkeys(entry.name for entry in pool.entries.values())) or "none"
        empty = f"none has been needed yet; installed: {installed}"
        return Page(title("Language servers", f"{len(nodes)} started"), nodes, empty=empty)


def _draw_server(server: Server, width: int) -> Runs:
    status = server.status
    name = [(clean(status.name), ""), (clean(f"  {status.root}") if status.root != "." else "", "muted")]
    return [*name, (f"  {status.state}", STATE_COLOURS[status.state]), (clean(f"  {status.detail}"), "muted")]
