"""Applies a patch in OpenAI's format: all of it, or nothing."""

import re
from typing import Any

from mm_tui.tools.base import Arguments, Proposal, Tool
from mm_tui.tools.files import loose_match
from mm_tui.tools.files.patch_format import Chunk, FilePatch, parse
from mm_tui.tools.files.read_file import missing
from mm_tui.values.changes import ChangeSet, FileChange, combined
from mm_tui.values.errors import ToolError
from mm_tui.values.results import ToolKind
from mm_tui.values.words import encodable, first_few, shorten
from mm_tui.workspace.retyping import retyped
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import BOM, split_lines, usual_ending

_TRAINED_ON_IT = re.compile(r"(?i)gpt-(4\.1|[5-9]|oss)|codex|(^|/)o[34]\b")


class PatchArguments(Arguments, frozen=True):
    input: str


class ApplyPatch(Tool[PatchArguments]):
    name = "apply_patch"
    description = "Change files with a patch, from *** Begin Patch to *** End Patch."
    arguments = PatchArguments
    synonyms = {"patch": "input", "patch_text": "input"}
    joins_edits = True

    @property
    def is_declared(self) -> bool:
        return self.context.profile == "full" and bool(_TRAINED_ON_IT.search(self.context.model_name))

    def kind(self, arguments: PatchArguments) -> ToolKind:
        return "edit"

    def title(self, arguments: PatchArguments) -> str:
        return first_few([self.short(file.path) for file in parse(arguments.input)], 3)

    def reads(self, arguments: PatchArguments) -> list[str]:
        return [self.project.path_of(file.path) for file in parse(arguments.input) if file.action != "Add"]

    def names(self, arguments: PatchArguments) -> list[str]:
        return [self.project.path_of(it) for file in parse(arguments.input) for it in (file.path, file.moved_to) if it]

    def equivalents(self, arguments: PatchArguments) -> list[tuple[str, dict[str, Any]]]:
        calls: list[tuple[str, dict[str, Any]]] = []
        for file in parse(arguments.input):
            old, new = "\n".join([*it.old for it in file.chunks]), "\n".join([*it.new for it in file.chunks])
            if file.action != "Add":
                calls.append(("edit_file", {"path": file.path, "old_text": old, "new_text": new}))
            if file.action == "Add" or file.moved_to:
                calls.append(("write_file", {"path": file.moved_to or file.path, "content": new}))
        return calls

    async def prepare(self, arguments: PatchArguments, snapshot: Snapshot) -> Proposal:
        steps = []
        for file in parse(arguments.input):
            steps.append(ChangeSet("", (self._change(file, snapshot),)))
            snapshot = snapshot.with_change(steps[-1])
        names = first_few(list(dict.fromkeys(step.files[0].final_path for step in steps)), 10)
        return Proposal(combined(f"patch {names}", steps), f"patched {names}")

    def _change(self, file: FilePatch, snapshot: Snapshot) -> FileChange:
        path = self.project.path_of(file.path)
        if file.action == "Add":
            if snapshot.exists(path):
                raise ToolError(f"{path} exists, so nothing was changed; use *** Update File")
            return FileChange(path, None, encodable("".join(f"{line}\n" for line in file.chunks[0].new)))
        if (before := snapshot.read(path)) is None:
            raise missing(snapshot, path)
        if file.action == "Delete":
            if self.project.file(file.path).is_symlink():
                raise ToolError(f"{file.path} is a link, so nothing was changed; remove it with bash")
            return FileChange(path, before, None)
        target = self.project.path_of(file.moved_to) if file.moved_to else path
        if target != path and snapshot.exists(target):
            raise ToolError(f"{target} exists, so nothing was changed")
        return FileChange(path, before, _patched(path, before, file.chunks), target if target != path else None)


def _patched(path: str, before: str, chunks: list[Chunk]) -> str:
    whole, ending = split_lines(before.removeprefix(BOM)), usual_ending(before)
    lacks_last_end = bool(whole) and not whole[-1].endswith(("\n", "\r"))
    if lacks_last_end:
        whole[-1] += ending
    lines = [encodable(line.rstrip("\r\n")) for line in whole]
    pieces, done = [], 0
    for number, chunk in enumerate(chunks, 1):
        if chunk.old or chunk.new:
            start, length, new = _place(lines, chunk, done, f"hunk {number} of {path}")
            replaced = "".join(whole[start : start + length])
            pieces += [*whole[done:start], retyped(replaced, "".join(f"{line}\n" for line in new), ending)]
            done = start + length
    after = "".join([*pieces, *whole[done:]])
    return BOM * before.startswith(BOM) + (after.removesuffix(ending) if lacks_last_end else after)


def _place(lines: list[str], chunk: Chunk, first: int, name: str) -> tuple[int, int, list[str]]:
    """Where the chunk's old lines begin, how many they are, and the lines for that place."""
    old, new = chunk.old, chunk.new
    for anchor in chunk.anchors:
        if (found := next((n for n in range(first, len(lines)) if anchor in lines[n]), None)) is None:
            raise ToolError(f"{name} does not fit, so nothing was changed: no line after {first} has @@ {anchor}")
        first = found
    if not old:
        return first + 1 if chunk.anchors and not chunk.is_at_end else len(lines), 0, new
    while True:
        near = [first + n for n in loose_match.places(lines[first:], old)]
        near = [n for n in near if not chunk.is_at_end or n + len(old) == len(lines)]
        if exact := [n for n in near if lines[n : n + len(old)] == old]:
            return exact[0], len(old), new
        if len(near) == 1 and (fitted := loose_match.reindented(new, old, lines[near[0] :][: len(old)])) is not None:
            return near[0], len(old), fitted
        if len(old) == 1 or old[-1] or new[-1:] != [""]:
            wanted = "\n".join(shorten(line, 200) for line in old[:8])
            raise ToolError(f"{name} does not fit, so nothing was changed: after line {first} there is no\n{wanted}")
        old, new = old[:-1], new[:-1]  # a blank line that only parts two hunks
