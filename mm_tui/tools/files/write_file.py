"""Creates a file, or replaces one that the model has read."""

from mm_tui.tools.base import Arguments, Proposal, Tool
from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.values.errors import ToolError
from mm_tui.values.results import ToolKind
from mm_tui.values.words import encodable
from mm_tui.workspace.retyping import retyped
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import BOM, split_lines


class WriteArguments(Arguments, frozen=True):
    path: str
    content: str


class WriteFile(Tool[WriteArguments]):
    name = "write_file"
    description = "Create a file, or replace one you have read."
    arguments = WriteArguments
    synonyms = {"text": "content", "contents": "content"}
    joins_edits = True

    def kind(self, arguments: WriteArguments) -> ToolKind:
        return "edit"

    def title(self, arguments: WriteArguments) -> str:
        return self.short(arguments.path)

    def names(self, arguments: WriteArguments) -> list[str]:
        return [self.project.path_of(arguments.path)]

    async def prepare(self, arguments: WriteArguments, snapshot: Snapshot) -> Proposal:
        if arguments.path.endswith("/"):
            raise ToolError("path must name a file; the folders on its way are made")
        path = self.project.path_of(arguments.path)
        before, after = snapshot.read(path), encodable(arguments.content)
        # Earlier edits of the same reply are the model's own, so what it must have read is the text before them.
        if before and (current := (await self.context.workspace.files.snapshot([path])).read(path)):
            self.context.seen.require_whole(path, current)
        if before:
            text = retyped(before.removeprefix(BOM), after.removeprefix(BOM), "")
            after = BOM * before.startswith(BOM) + text
        summary = f"{'created' if before is None else 'wrote'} {path}: {len(split_lines(after))} line(s)"
        return Proposal(ChangeSet(f"write {path}", (FileChange(path, before, after),)), summary)
