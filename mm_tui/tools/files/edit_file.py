"""Replaces a piece of text, or a whole definition, in a file."""

import re
from itertools import islice
lazy from difflib import get_close_matches

from mm_tui.tools.base import Arguments, Proposal, Tool
from mm_tui.tools.files import loose_match
from mm_tui.tools.files.read_file import missing
from mm_tui.values.changes import ChangeSet, Edit, FileChange, edited
from mm_tui.values.errors import ToolError
from mm_tui.values.results import ToolKind
from mm_tui.values.words import encodable, shorten
from mm_tui.workspace.retyping import retyped
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import BOM, Text, usual_ending
lazy from mm_tui.lsp.navigate.definitions import find_definition, replacement

MAX_PLACES = 10_000
_PLACES_SHOWN = 5
_ANY_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"


class EditArguments(Arguments, frozen=True, kw_only=True):
    path: str
    old_text: str = ""
    new_text: str
    replace_all: bool = False
    symbol: str = ""


class EditFile(Tool[EditArguments]):
    name = "edit_file"
    description = "Replace old_text (exact, unique), or the whole definition of symbol, with new_text."
    arguments = EditArguments
    synonyms = {"old": "old_text", "new": "new_text", "old_string": "old_text", "new_string": "new_text"}
    joins_edits = True

    def kind(self, arguments: EditArguments) -> ToolKind:
        return "edit"

    def title(self, arguments: EditArguments) -> str:
        return f"{self.short(arguments.path)} {'' if arguments.old_text else arguments.symbol}".strip()

    def reads(self, arguments: EditArguments) -> list[str]:
        return [self.project.path_of(arguments.path)]

    async def prepare(self, arguments: EditArguments, snapshot: Snapshot) -> Proposal:
        path = self.project.path_of(arguments.path)
        if (before := snapshot.read(path)) is None:
            raise missing(snapshot, path)
        if arguments.old_text:
            spans, new_text = _matches(path, before, arguments)
        elif arguments.symbol:
            found = await find_definition(self.context.pool, snapshot, arguments.symbol, path, to_replace=True)
            span, new_text = replacement(found, arguments.new_text)
            spans = [span]
        else:
            raise ToolError(
                "give old_text (the text to replace) or symbol (the definition to replace), or use write_file"
            )
        ending = usual_ending(before)
        edits = [Edit(start, end, retyped(before[start:end], new_text, ending)) for start, end in spans]
        if (after := edited(before, edits)) == before:
            raise ToolError("new_text is the same as the text that it would replace")
        summary = f"edited {path}" + (f" in {len(edits)} places" if len(edits) > 1 else "")
        return Proposal(ChangeSet(f"edit {path}", (FileChange(path, before, after),)), summary)


def _matches(path: str, before: str, arguments: EditArguments) -> tuple[list[tuple[int, int]], str]:
    """The places to replace, and what to put there."""
    # The model sees neither carriage returns nor bytes that are not UTF-8.
    lines = re.split(r"\r?\n", encodable(arguments.old_text))
    pattern = re.compile(_ANY_LINE_END.join(map(re.escape, lines)))
    seen = encodable(before)
    spans = [match.span() for match in islice(pattern.finditer(seen), MAX_PLACES + 1)]
    if len(spans) > MAX_PLACES:
        raise ToolError(f"old_text is in {path} more than {MAX_PLACES:,} times, so nothing was changed; use bash")
    if len(spans) == 1 and not arguments.replace_all and (overlap := pattern.search(seen, spans[0][0] + 1)):
        spans.append(overlap.span())
    text = Text(seen)
    if not spans:
        return _apart_from_whitespace(path, text, lines, arguments.new_text)
    if len(spans) > 1 and not arguments.replace_all:
        numbers = dict.fromkeys(text.position(start)[0] for start, _ in spans[:_PLACES_SHOWN])
        places = "".join(f"\n{path}:{number + 1}  {shorten(text.line(number).strip(), 200)}" for number in numbers)
        raise ToolError(
            f"old_text is in {path} {len(spans)} times, so nothing was changed; add the lines around it, "
            f"or set replace_all{places}"
        )
    return spans, arguments.new_text


def _apart_from_whitespace(path: str, text: Text, typed: list[str], new_text: str) -> tuple[list[tuple[int, int]], str]:
    new = re.split(r"\r?\n", new_text)
    if takes_line_end := len(typed) > 1 and not typed[-1].strip():
        typed = typed[:-1]
    lines = [text.line(number).removeprefix(BOM) for number in range(len(text.line_starts))]
    if not (found := loose_match.places(lines, typed)):
        raise ToolError(f"old_text is not in {path}, so nothing was changed{_nearest(text, typed)}")
    first, end = found[0], found[0] + len(typed)
    if len(found) > 1 or (fitted := loose_match.reindented(new, typed, lines[first:end])) is None:
        where = ", ".join(str(number + 1) for number in found[:_PLACES_SHOWN])
        raise ToolError(
            f"old_text is not in {path}, so nothing was changed; it differs in whitespace (tabs or spaces) "
            f"from the text at line {where}; copy that exactly"
        )
    start = text.line_starts[first] + (first == 0 and text.content.startswith(BOM))
    stop = (text.line_starts[end - 1] if end > first + 1 else start) + len(lines[end - 1])
    if takes_line_end and end < len(lines):
        stop = text.line_starts[end]
    return [(start, stop)], "\n".join(fitted)


def _nearest(text: Text, wanted: list[str]) -> str:
    offset, longest = max(enumerate(line.strip()[:200] for line in wanted), key=lambda pair: len(pair[1]))
    numbers: dict[str, int] = {}
    for number in range(min(len(text.line_starts), 20_000)):
        numbers.setdefault(text.line(number).strip()[:200], number)
    places = []
    for close in get_close_matches(longest, numbers, 2, 0.5):
        first = max(0, numbers[close] - offset)
        lines = (shorten(text.line(number), 300) for number in range(first, first + min(len(wanted), 12)))
        places.append("\n".join([f"from line {first + 1}:", *lines]))
    return ". The nearest text is " + "\nand ".join(places) if places else "; read the file again"
