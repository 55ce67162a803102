"""What tools and language servers share of one project."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from mm_tui.system.processes import ProcessManager
from mm_tui.system.sandbox.sandbox import Sandbox
from mm_tui.values.changes import ChangeSet
from mm_tui.workspace.contents import ContentStore
from mm_tui.workspace.index import FileIndex
from mm_tui.workspace.journal import Journal
from mm_tui.workspace.project import Project
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.undo_log import UndoLog


class Files(Protocol):
    """Where text is changed: on the disk, or in an editor with its unsaved buffers."""

    async def snapshot(self, named: Iterable[str] = ()) -> Snapshot:
        """The project as the user sees it. An editor is asked about the `named` files, and those named lately."""

    async def apply(self, change: ChangeSet) -> None:
        """All of it or nothing. Raises `StaleChange` if a file is no longer as the change expects."""


class Disk:
    def __init__(self, project: Project, journal: Journal) -> None:
        self._project, self._journal = project, journal

    async def snapshot(self, named: Iterable[str] = ()) -> Snapshot:
        return Snapshot(self._project)

    async def apply(self, change: ChangeSet) -> None:
        await asyncio.to_thread(self._journal.apply, change)


class Workspace:
    def __init__(
        self, root: Path, state_folder: Path, processes: ProcessManager, sandbox: Sandbox, contents: ContentStore
    ) -> None:
        self.project = Project(root)
        self.processes, self.sandbox, self.contents = processes, sandbox, contents
        self.index = FileIndex(self.project)
        self.undo_log = UndoLog(state_folder / "undo", contents)
        self.journal = Journal(self.project, state_folder / "journal", self.undo_log)
        self.files: Files = Disk(self.project, self.journal)
