"""Undo and redo, which are change sets like any other and never overwrite what someone else wrote since."""

from collections.abc import Sequence
from copy import replace

from mm_tui.values.changes import ChangeSet, FileChange, combined
from mm_tui.values.errors import ToolError
from mm_tui.values.words import REDACTED
from mm_tui.workspace.diff import rebased
from mm_tui.workspace.project import Project, is_respelling
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.workspace import Files


async def reversal(files: Files, project: Project, steps: Sequence[ChangeSet], *, redo: bool = False) -> ChangeSet:
    """The change that undoes, or redoes, these steps in the order given, on the files as they now are."""
    snapshot = await files.snapshot([*step.paths for step in steps])
    whole = ChangeSet("", ())
    for step in steps:
        if lost := [file.path for file in step.files if not (file.old or file.new)]:
            raise ToolError(f"the stored text of {lost[0]} is lost, so nothing was changed")
        change, fitted = step if redo else step.inverse(""), []
        for file in change.changed:
            now = _text(snapshot, file.path)
            source, target = map(project.file, (file.path, file.final_path))
            if file.moved_to and snapshot.exists(file.moved_to) and not is_respelling(source, target):
                raise ToolError(f"{file.moved_to} exists again, so nothing was changed")
            if (after := _fitted(file, now)) is not None or now is not None:
                fitted.append(FileChange(file.path, now, after, file.moved_to, modes=file.modes))
        change = replace(change, files=tuple(fitted))
        snapshot, whole = snapshot.with_change(change), combined("", [whole, change])
    what = steps[0].title if len(steps) == 1 else f"{len(steps)} changes"
    return replace(whole, title=f"{'redo' if redo else 'undo'} {what}")


def _text(snapshot: Snapshot, path: str) -> str | None:
    node = snapshot.node(path)
    return node.text if node else None


def _fitted(file: FileChange, now: str | None) -> str | None:
    after = file.after
    if now not in (file.before, file.after):
        after = None if now is None or file.before is None or file.after is None else rebased(file, now)
        if after is None:
            raise ToolError(f"{file.path} was changed since, in the same place, so nothing was changed")
    if (after or "").count(REDACTED) > (now or "").count(REDACTED):
        raise ToolError(f"{file.path} held a key, which mm does not store, so nothing was changed")
    return after
