"""The tab of the files that this conversation has changed."""

from functools import partial

from mm_tui.api import revisions
from mm_tui.values.changes import FileChange
from mm_tui.values.words import count
from mm_tui.window.pane import pages
from mm_tui.window.pane.tab import Tab
from mm_tui.window.pane.tree import Node, Page
from mm_tui.window.review.diffs import file_name, line_counts
from mm_tui.window.toolkit.rows import Runs, spread


class ChangesTab(Tab):
    name = "Changes"
    hints = ("open", "review"), ("undo", "undo"), ("edit", "edit")

    def page(self) -> Page:
        files = revisions.all_changes(self.host.agent).files
        nodes = [Node(partial(_draw_change, file), file.final_path, subject=file) for file in files]
        title = [
            *pages.title(
                "The draft"
                if self.host.agent.workspace.draft.change.files and self.host.agent.mode == "draft"
                else "This conversation",
                f"{count(len(nodes), 'file')} ",
            ),
            *line_counts(*files),
        ]
        return Page(title, nodes, empty="no file has been changed")


def _draw_change(file: FileChange, width: int) -> Runs:
    return spread(file_name(file), line_counts(file), width)
