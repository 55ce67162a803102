"""Reads and changes files by way of the editor, which knows their unsaved text."""

import asyncio
import errno
import heapq
import math
import os
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from copy import replace
from dataclasses import dataclass
from typing import Any

from acp import RequestError

from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.values.errors import StaleChange, ToolError
from mm_tui.values.events import Emit, Notice
from mm_tui.values.paths import is_outside
from mm_tui.values.words import encodable
from mm_tui.workspace.diff import hunks, rebased
from mm_tui.workspace.index import stamp
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.sources import word_pattern
from mm_tui.workspace.text import BOM, with_line_endings_of
from mm_tui.workspace.workspace import Workspace

type Request = Callable[[str, dict[str, Any]], Awaitable[Any]]
PATIENCE_SECONDS = 30
MAX_FILES_ASKED = 200
MAX_FILES_WATCHED = 20
_LARGE_BYTES = 1_000_000  # generated, not typed
_CLOCK_TICK = 0.01  # the times of files lag behind the clock by up to this


@dataclass(frozen=True)
class _Look:
    """One file at one moment."""

    text: str | None
    """What it really holds."""
    disk: str | None
    buffer: str | None = None
    """The editor's spelling of `text`. None if the editor must not write this file."""

    @property
    def is_unsaved(self) -> bool:
        return self.text != self.disk


class EditorFiles:
    """Where a buffer and the disk differ, the newer one counts. If both have news, the buffer is left alone."""

    def __init__(self, workspace: Workspace, request: Request, emit: Emit, *, reads: bool, writes: bool) -> None:
        self._project, self._journal = workspace.project, workspace.journal
        self._index = workspace.index
        self._request, self._emit, self._reads, self._writes = request, emit, reads, writes
        self._bases: dict[str, str] = {}
        """The saved text that each buffer is known to stem from."""
        self._commands: dict[str, tuple[float, float]] = {}
        self._warned: set[str] = set()
        self._lately_named: list[str] = []
        self._unsaved: set[str] = set()
        self._not_writing = asyncio.Lock()

    def command_began(self, call_id: str) -> None:
        self._commands[call_id] = time.time() - _CLOCK_TICK, math.inf

    def call_ended(self, call_id: str) -> None:
        if call_id in self._commands:
            self._commands[call_id] = self._commands[call_id][0], time.time()

    def watch(self, path: str) -> None:
        """The protocol has no list of unsaved files, so mm asks about those that its calls name."""
        self._lately_named = [path, *(other for other in self._lately_named if other != path)][:MAX_FILES_WATCHED]

    async def snapshot(self, named: Iterable[str] = ()) -> Snapshot:
        named = [path for path in named if self._project.file(path).is_file()]
        for path in named:
            self.watch(path)
        paths = sorted({*named, *filter(self._is_small, {*self._lately_named, *self._unsaved})})
        async with self._not_writing:
            looks = dict(zip(paths, await asyncio.gather(*map(self._look, paths)), strict=True))
        texts = {path: look.text for path, look in looks.items() if look.is_unsaved and look.text is not None}
        self._unsaved, snapshot = set(texts), Snapshot(self._project)
        for path, text in texts.items():
            snapshot = snapshot.with_text(path, text)
        return snapshot

    async def apply(self, change: ChangeSet) -> None:
        async with self._not_writing:
            await self._apply(change)

    async def _apply(self, change: ChangeSet) -> None:
        if change.renames and self._reads:
            await self._refuse_to_miss_a_use(change)
        looks = await asyncio.gather(*(self._look(file.path) for file in change.changed))
        steps = [(_fitted(change, file, look), look) for file, look in zip(change.changed, looks, strict=True)]
        # Checked once more, since the editor took its time to answer.
        await asyncio.to_thread(self._journal.verify, _from_disk(change, steps))
        by_editor = [(file, look) for file, look in steps if self._is_for_editor(file, look)]
        by_mm = [(file, look) for file, look in steps if not self._is_for_editor(file, look)]
        for file, look in by_mm:  # their buffers are about to fall behind
            self._bases.setdefault(file.path, _plain(look.disk or ""))
        if not by_editor:
            return await asyncio.to_thread(self._journal.apply, _from_disk(change, by_mm))
        with self._journal.guarding(ChangeSet(change.title, tuple(file for file, _ in steps))):
            begun: list[tuple[FileChange, _Look]] = []
            try:
                for file, look in by_editor:
                    begun.append((file, look))
                    await self._write(file.path, _styled_like(look.buffer or "", file.after or ""))
                rest = [*by_mm, *self._not_saved_as_sent(by_editor)]
                await asyncio.to_thread(self._journal.apply, _from_disk(change, rest))
            except (OSError, ToolError) as error:
                for file, look in begun:
                    if file.before is not None:
                        with suppress(OSError):
                            await self._write(file.path, look.buffer or "")
                if isinstance(error, OSError):
                    raise
                raise OSError(errno.EIO, str(error), self._project.root) from None
        self._bases |= {file.path: _plain(file.after or "") for file, _ in by_editor}
        return None

    async def _refuse_to_miss_a_use(self, change: ChangeSet) -> None:
        """No server knows of one that was typed into another file. An editor can only be asked file by file."""
        for path in await asyncio.to_thread(self._files_like, change.paths):
            if _names_in_unsaved_text(change, path, await self._look(path)):
                raise _must_be_saved(path, f" that name {' or '.join(change.renames or ())}")

    def _files_like(self, paths: list[str]) -> list[str]:
        """The others with their extensions that were saved last."""
        extensions = tuple({os.path.splitext(path)[1] for path in paths} - {""})
        others = [path for path in self._index.listing().files if path.endswith(extensions) and path not in paths]
        small = filter(self._is_small, others)
        return heapq.nlargest(MAX_FILES_ASKED, small, key=lambda path: stamp(self._project.file(path)) or ())

    def _is_small(self, path: str) -> bool:
        """And a file that can be read."""
        file = self._project.file(path)
        return os.path.isfile(file) and os.access(file, os.R_OK) and os.path.getsize(file) < _LARGE_BYTES

    def _is_for_editor(self, file: FileChange, look: _Look) -> bool:
        is_plain_edit = file.new is not None and not file.moved_to and not any(file.modes)
        return self._writes and look.buffer is not None and is_plain_edit

    def _not_saved_as_sent(self, steps: list[tuple[FileChange, _Look]]) -> list[tuple[FileChange, _Look]]:
        """An editor may keep the text in its buffer, or save it with other line endings. Commands need it on disk."""
        found = []
        for file, look in steps:
            now = self._project.read(file.path)
            if now != file.after and (now == look.disk or _plain(now or "") == _plain(file.after or "")):
                found.append((file, _Look(now, now)))
        return found

    async def _look(self, path: str) -> _Look:
        disk = self._project.read(path)
        if is_outside(path) or (disk and ("\0" in disk or encodable(disk) != disk)):
            return _Look(disk, disk)
        if not self._reads:
            return _Look(disk, disk, disk or "")
        buffer = await self._buffer(path)
        if (disk := self._project.read(path)) is None:  # a buffer that was never saved must not be written over
            return _Look(None, None, None if buffer else "")
        if buffer is None:
            return _Look(disk, disk)
        if _plain(buffer) == _plain(disk):
            self._bases[path] = _plain(disk)
            keeps_every_byte = buffer == disk or _styled_like(disk, buffer) == disk
            return _Look(disk, disk, buffer if keeps_every_byte else None)
        if self._has_seen_the_disk(path, _plain(buffer), _plain(disk)):
            self._bases[path] = _plain(disk)
            self._unsaved.add(path)
            return _Look(_styled_like(disk, buffer), disk, buffer)
        if self._bases.get(path) != _plain(buffer) and path not in self._warned:
            self._warned.add(path)
            text = f"{path} changed on disk behind the editor's copy; mm uses the disk, and leaves that copy alone"
            await self._emit(Notice(text, "warning"))
        self._bases.setdefault(path, _plain(buffer))
        return _Look(disk, disk)

    def _has_seen_the_disk(self, path: str, buffer: str, disk: str) -> bool:
        if (base := self._bases.get(path)) is None:
            changed = self._project.file(path).stat().st_ctime
            return not any(start <= changed <= end for start, end in self._commands.values())
        return set(hunks(FileChange(path, base, disk))) <= set(hunks(FileChange(path, base, buffer)))

    async def _buffer(self, path: str) -> str | None:
        try:
            answer = await self._call("fs/read_text_file", path)
        except RequestError:  # Zed keeps private and excluded files to itself
            return None
        except OSError as error:
            raise ToolError(f"cannot read {path}: {error.strerror}") from None
        content = answer.get("content") if isinstance(answer, dict) else None
        return encodable(content) if isinstance(content, str) else None

    async def _write(self, path: str, content: str) -> None:
        file = self._project.file(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            await self._call("fs/write_text_file", path, content=content)
        except RequestError as error:
            raise OSError(errno.EIO, f"the editor says: {error}", file) from None

    async def _call(self, method: str, path: str, **more: str) -> Any:
        file = self._project.file(path)
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                return await self._request(method, {"path": str(file), **more})
        except TimeoutError, ConnectionError:
            raise OSError(errno.EIO, "the editor does not answer", file) from None


def _fitted(change: ChangeSet, file: FileChange, look: _Look) -> FileChange:
    """The file's change on top of its unsaved text, which language servers may not have seen."""
    if look.is_unsaved and (file.moved_to or file.after is None):
        raise _must_be_saved(file.path)
    if file.before == look.text:
        return file
    if file.before != look.disk or look.text is None:
        raise StaleChange(f"{file.path} changed {'in the editor' if look.is_unsaved else 'on disk'}")
    if not _names_in_unsaved_text(change, file.path, look) and (after := rebased(file, look.text)) is not None:
        return FileChange(file.path, look.text, after)
    if file.edits:  # a server would only propose the same again
        raise _must_be_saved(file.path, " that this touches")
    raise StaleChange(f"{file.path} has unsaved changes in the editor")


def _names_in_unsaved_text(change: ChangeSet, path: str, look: _Look) -> bool:
    """Whether the old or the new name of a rename stands there."""
    typed = "\n".join([*hunk.new for hunk in hunks(FileChange(path, look.disk, look.text))])
    return any(word_pattern(name).search(typed) for name in change.renames or ())


def _must_be_saved(path: str, which: str = "") -> ToolError:
    return ToolError(f"{path} has unsaved changes in the editor{which}, so nothing was changed; it must be saved first")


def _from_disk(change: ChangeSet, steps: list[tuple[FileChange, _Look]]) -> ChangeSet:
    return replace(change, files=tuple(replace(file, before=look.disk, edits=()) for file, look in steps))


def _plain(text: str) -> str:
    """As most editors hold it."""
    return text.removeprefix(BOM).replace("\r\n", "\n")


def _styled_like(model: str, text: str) -> str:
    is_mixed = 0 < model.count("\r\n") < model.count("\n")
    body = text.removeprefix(BOM)
    return BOM * model.startswith(BOM) + (body if is_mixed and "\r\n" in body else with_line_endings_of(model, body))
