"""Undo and redo, which are change sets like any other and never overwrite what someone else wrote since."""

from collections.abc import Sequence

from mm_tui.agent.history import Made
from mm_tui.values.changes import ChangeSet, FileChange, combined
from mm_tui.values.errors import ToolError
from mm_tui.values.words import REDACTED
from mm_tui.workspace.diff import rebased
from mm_tui.workspace.workspace import Files


async def reversal(files: Files, steps: Sequence[Made], *, redo: bool) -> ChangeSet:
    """The change that undoes, or redoes, these steps in the order given, on the files as they now are."""
    staged: dict[str, str | None] = {}
    changes = []
    for step in steps:
        fitted = []
        for file in (step.change if redo else step.change.inverse("")).changed:
            now = staged[file.path] if file.path in staged else await files.read(file.path)
            if (
                file.moved_to
                and (staged[file.moved_to] if file.moved_to in staged else await files.read(file.moved_to)) is not None
            ):
                raise ToolError(f"{file.moved_to} exists again, so nothing was changed")
            fitted.append(FileChange(file.path, now, _fitted(file, now), file.moved_to))
        staged |= {file.path: None for file in fitted} | {file.final_path: file.after for file in fitted}
        changes.append(ChangeSet("", tuple(fitted)))
    what = steps[0].change.title if len(steps) == 1 else f"{len(steps)} changes"
    return combined(f"{'redo' if redo else 'undo'} {what}", changes)


def _fitted(file: FileChange, now: str | None) -> str | None:
    after = file.after
    if now not in (file.before, file.after):
        after = None if now is None or file.before is None or file.after is None else rebased(file, now)
        if after is None:
            raise ToolError(f"{file.path} was changed since, in the same place, so nothing was changed")
    if (after or "").count(REDACTED) > (now or "").count(REDACTED):
        raise ToolError(f"{file.path} held a key, which mm does not store, so nothing was changed")
    return after
