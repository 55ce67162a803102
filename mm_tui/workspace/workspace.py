"""What tools and language servers share of one project."""

import asyncio
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Protocol

from mm_tui.system.processes import ProcessManager
from mm_tui.system.sandbox.sandbox import Sandbox
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import StaleChange
from mm_tui.workspace.contents import ContentStore
from mm_tui.workspace.draft import Draft
from mm_tui.workspace.index import FileIndex
from mm_tui.workspace.journal import Journal
from mm_tui.workspace.project import Project
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.undo_log import UndoLog
lazy from mm_tui.workspace.commands.recorder import Recorder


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


class Drafted:
    """The files under a draft, into which every change goes."""

    def __init__(self, below: Files, draft: Draft, turn: int) -> None:
        self._below, self._draft, self._turn = below, draft, turn

    async def snapshot(self, named: Iterable[str] = ()) -> Snapshot:
        return (await self._below.snapshot(named)).with_change(self._draft.change)

    async def apply(self, change: ChangeSet) -> None:
        snapshot = await self.snapshot(change.paths)
        for file in change.changed:
            if (node.text if (node := snapshot.node(file.path)) else None) != file.before:
                raise StaleChange(f"{file.path} changed meanwhile")
        await asyncio.to_thread(self._draft.add, change, self._turn)


class Workspace:
    def __init__(
        self, root: Path, state_folder: Path, processes: ProcessManager, sandbox: Sandbox, contents: ContentStore
    ) -> None:
        self.project = Project(root)
        self.processes, self.sandbox, self.contents = processes, sandbox, contents
        self.index = FileIndex(self.project)
        self.undo_log = UndoLog(state_folder / "undo", contents)
        self.journal = Journal(self.project, state_folder / "journal", self.undo_log)
        self.real_files: Files = Disk(self.project, self.journal)
        self.drafts_folder = state_folder / "drafts"
        self.draft = Draft(self.drafts_folder, "none", contents)
        """That of the conversation."""
        self.is_drafting = False
        self.turn: Callable[[], int] = lambda: 0

    @property
    def files(self) -> Files:
        return Drafted(self.real_files, self.draft, self.turn()) if self.is_drafting else self.real_files

    def snapshot_of_draft(self) -> Snapshot:
        """The disk, under the draft while that is in use. It lacks an editor's unsaved text."""
        return Snapshot(self.project).with_change(self.draft.change) if self.is_drafting else Snapshot(self.project)

    @cached_property
    def recorder(self) -> Recorder:
        return Recorder(self.project, self.index)

    def close(self) -> None:
        self.processes.close()
        self.draft.close()
        if "recorder" in self.__dict__:
            self.recorder.close()
