"""Reads OpenAI's patch format."""

import re

from msgspec import Struct

from mm_tui.values.errors import ToolError
from mm_tui.values.words import shorten

_HEREDOC = re.compile(r"""\s*apply_?patch\s*<<-?\s*(['"]?)(\w+)\1[ \t]*\r?\n(.*)\n\s*\2\s*""", re.DOTALL)
_HEADER = re.compile(r"\*\*\* (Add|Delete|Update) File: *(.+)")
_BEGIN, _END = "*** Begin Patch", "*** End Patch"


class Chunk(Struct):
    anchors: list[str] = []
    """The lines after `@@`, each of which comes before the next, and before the old lines."""
    old: list[str] = []
    new: list[str] = []
    is_at_end: bool = False


class FilePatch(Struct):
    action: str
    """Add, Delete or Update."""
    path: str
    moved_to: str = ""
    chunks: list[Chunk] = []


def in_heredoc(command: str) -> str | None:
    """The patch, if the command does nothing but pass one to `apply_patch`."""
    return found[3] if (found := _HEREDOC.fullmatch(command)) and f"\n{found[2]}\n" not in found[3] else None


def parse(patch: str) -> list[FilePatch]:
    lines = re.split(r"\r?\n", (in_heredoc(patch) or patch).strip())
    if lines[0].strip() != _BEGIN or lines[-1].strip() != _END:
        raise ToolError(f"a patch begins with the line {_BEGIN} and ends with the line {_END}")
    files: list[FilePatch] = []
    for number, line in enumerate(lines[1:-1], 2):
        if header := _HEADER.fullmatch(line):
            files.append(FilePatch(header[1], header[2].strip(), chunks=[Chunk()]))
        elif (files or line.strip()) and not (files and _take(files[-1], line)):
            raise ToolError(f"line {number} of the patch is not valid there: {shorten(line, 100)}")
    if not files:
        raise ToolError("the patch names no file")
    return files


def _take(file: FilePatch, line: str) -> bool:
    chunk, sign = file.chunks[-1], line[:1]
    if file.action != "Update":
        is_content = file.action == "Add" and sign == "+"
        chunk.new += [line[1:]] * is_content
        return is_content or not line
    if line.startswith("*** Move to:"):
        file.moved_to = line.partition(":")[2].strip()
    elif line.strip() == "*** End of File":
        chunk.is_at_end = True
    elif line.startswith("@@"):
        if chunk.old or chunk.new:
            file.chunks.append(chunk := Chunk())
        anchor = re.sub(r"^-\d[\d,]* \+\d[\d,]* @@.*", "", line[2:].strip())
        chunk.anchors += [anchor] * bool(anchor)
    elif sign in ("", " ", "-", "+"):
        chunk.old += [line[1:]] * (sign != "+")
        chunk.new += [line[1:]] * (sign != "-")
    else:
        return False
    return True
