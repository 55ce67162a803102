"""Structural search and replace. ast-grep finds the matches; the replacing is done here, to keep each part whole."""

import asyncio
import re
import shutil
import sysconfig
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory

import msgspec

from mm_tui.lsp.client.source import Source, Span
from mm_tui.refactor.editing.outcome import Refactoring
from mm_tui.syntax.editing import indentation_at, parenthesized
from mm_tui.syntax.languages import language_of
from mm_tui.syntax.tree import Range, descendants, parse_as
from mm_tui.values.changes import ChangeSet, Edit, FileChange, edited
from mm_tui.values.content import decode
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import extension
from mm_tui.values.words import encodable, first_few
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import with_line_endings_of
from mm_tui.workspace.workspace import Workspace

MAX_MATCHES = 10_000
_VARIABLE = re.compile(r"\$(?:\$\$)?([A-Z_][A-Z0-9_]*)")
_LANGUAGES = frozendict(
    {
        suffix: name
        for name, suffixes in {
            "bash": ".sh .bash",
            "c": ".c",
            "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx",
            "go": ".go",
            "java": ".java",
            "javascript": ".js .jsx .mjs .cjs",
            "python": ".py .pyi",
            "rust": ".rs",
            "tsx": ".tsx",
            "typescript": ".ts .mts .cts",
        }.items()
        for suffix in suffixes.split()
    }
)
# By itself, a call reads as a conversion in Go and as a declaration in C.
_CONTEXTS = frozendict(go="func f() {{ _ = {} }}", c="void f() {{ x = {}; }}", cpp="void f() {{ x = {}; }}")
_CALL = re.compile(r"[\w$.:>-]+\(.*\)", re.DOTALL)


class _Offsets(msgspec.Struct):
    start: int
    end: int


class _Range(msgspec.Struct, rename="camel"):
    byte_offset: _Offsets


class _Part(msgspec.Struct):
    range: _Range


class _Variables(msgspec.Struct):
    single: dict[str, _Part] = {}
    multi: dict[str, list[_Part]] = {}


class _Found(msgspec.Struct, rename="camel"):
    file: str
    range: _Range
    meta_variables: _Variables = msgspec.field(default_factory=_Variables)


class Match(msgspec.Struct):
    range: Range
    parts: dict[str, Range | None]
    """By the name of each variable. None for a list with nothing in it."""


async def find_matches(
    workspace: Workspace, snapshot: Snapshot, pattern: str, paths: list[str]
) -> dict[Source, list[Match]]:
    """Files in a language in which the pattern does not parse are left out. Raises `ToolError` if that is all."""
    words = re.findall(r"\w+", _VARIABLE.sub(" ", pattern))
    by_language: defaultdict[str, list[str]] = defaultdict(list)
    for path in (path for path in paths if extension(path) in _LANGUAGES):
        by_language[_LANGUAGES[extension(path)]].append(path)
    if not by_language:
        raise ToolError("there is no file here in a language that has a grammar")

    def holders(own: list[str]) -> list[Source]:
        texts = ((path, snapshot.read(path) or "") for path in own)
        return [Source(path, text) for path, text in texts if all(word in text for word in words)]

    found: dict[Source, list[Match]] = {}
    refusals = []
    for language, own in by_language.items():
        try:
            found |= await _search(workspace, language, pattern, await asyncio.to_thread(holders, own))
        except ToolError as error:
            refusals.append(error)
    if len(refusals) == len(by_language):
        raise refusals[0]
    if (total := sum(len(matches) for matches in found.values())) > MAX_MATCHES:
        raise ToolError(f"the pattern has {total:,} matches, past the limit of {MAX_MATCHES:,}; give a path")
    return found


def rewrite(found: dict[Source, list[Match]], pattern: str, replacement: str) -> Refactoring:
    if unknown := set(_VARIABLE.findall(replacement)) - set(_VARIABLE.findall(pattern)):
        raise ToolError(f"the replacement has ${min(unknown)}, which is not in the pattern")
    files: list[FileChange] = []
    lost: list[object] = []
    for source, matches in sorted(found.items(), key=lambda item: item[0].path):
        edits = tuple(_edits(source, matches, replacement, (0, len(source.content)), lost.append))
        files.append(FileChange(source.path, source.content, edited(source.content, edits), edits=edits))
    objections = (f"it would drop the comment at {first_few(lost, 5)}",) if lost else ()
    return Refactoring(ChangeSet(f"rewrite {pattern} → {replacement}", tuple(files)), objections)


def _edits(
    source: Source, matches: list[Match], replacement: str, within: Range, lose: Callable[[object], None]
) -> list[Edit]:
    """Of the outermost matches in that range. Those inside their parts are rewritten too."""
    edits: list[Edit] = []
    inside = sorted(
        (it for it in matches if within[0] <= it.range[0] and it.range[1] <= within[1]),
        key=lambda it: (it.range[0], -it.range[1]),
    )
    for match in inside:
        if edits and match.range[0] < edits[-1].end:
            continue
        inner = [
            it for it in inside if it is not match and match.range[0] <= it.range[0] and it.range[1] <= match.range[1]
        ]
        template = replacement.replace("\n", "\n" + indentation_at(source.content, match.range[0]))
        template = with_line_endings_of(source.content, template)
        # With a plain name for each variable, the grammar can tell which parts need parentheses.
        named = _VARIABLE.sub(lambda variable: "x" * len(variable[0]), template)
        single: list[Edit] = []
        lists: list[Edit] = []
        kept: list[Span] = []
        for variable in _VARIABLE.finditer(template):
            start, end = match.parts.get(variable[1]) or (0, 0)
            own = _edits(source, inner, replacement, (start, end), lose)
            text = edited(source.content[start:end], (Edit(e.start - start, e.end - start, e.text) for e in own))
            (lists if variable[0].startswith("$$$") else single).append(Edit(*variable.span(), text))
            kept.append(Span(source.path, start, end))
        ahead, _, behind = source.tree.language.call_template.partition("()")
        shift = len(ahead) + 1
        moved = [Edit(it.start + shift, it.end + shift, it.text) for it in single]
        wrapped = parenthesized(parse_as(source.tree.language, f"{ahead}({named}){behind}"), moved)
        single = [Edit(it.start - shift, it.end - shift, it.text) for it in wrapped]
        edits.append(Edit(*match.range, edited(template, sorted([*single, *_without_stray_commas(template, lists)]))))
        node = source.tree.node_at(*match.range)
        for comment in (it for it in descendants(node) if it.type in source.tree.language.comments) if node else ():
            if not any(part.holds(Span(source.path, *comment.byte_range)) for part in kept):
                lose(source.location(Span(source.path, *comment.byte_range)))
    return parenthesized(source.tree, edits) if edits else []


def _without_stray_commas(template: str, lists: list[Edit]) -> list[Edit]:
    """An empty list takes the comma beside it along."""
    result = []
    for edit in lists:
        behind, ahead = re.match(r"\s*,\s*", template[edit.end :]), re.search(r",\s*$", template[: edit.start])
        if not edit.text and behind:
            edit = Edit(edit.start, edit.end + behind.end(), "")
        elif not edit.text and ahead:
            edit = Edit(ahead.start(), edit.end, "")
        result.append(edit)
    return result


async def _search(
    workspace: Workspace, language: str, pattern: str, sources: list[Source]
) -> dict[Source, list[Match]]:
    """On copies, in a folder where no settings of a project can name a library to load."""
    suffix = next(suffix for suffix, name in _LANGUAGES.items() if name == language)
    if not (program := shutil.which("ast-grep", path=sysconfig.get_path("scripts")) or shutil.which("ast-grep")):
        raise ToolError("ast-grep is missing; install mm again")
    is_call = language in _CONTEXTS and _CALL.fullmatch(pattern.strip())
    query = (
        [f"--pattern={_CONTEXTS[language].format(pattern)}", "--selector=call_expression"]
        if is_call
        else [f"--pattern={pattern}"]
    )
    contents = [encodable(source.content).encode() for source in sources]
    with TemporaryDirectory(prefix="mm-rewrite-") as folder:
        Path(folder, "sgconfig.yml").write_text("ruleDirs: []\n")
        for number, content in enumerate([*contents, b""]):
            Path(folder, f"{number}{suffix}").write_bytes(content)
        words = [program, "run", f"--lang={language}", "--json=stream", "--no-ignore=parent", *query, "."]
        process = await workspace.processes.start(words, Path(folder), stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
        try:
            output, complaint = await process.communicate()
        finally:
            await workspace.processes.stop(process)
    if process.returncode not in (0, 1) or "ERROR" in decode(complaint) or _is_broken(suffix, pattern):
        raise ToolError(f"the pattern {pattern!r} does not parse as one piece of {language} code")
    found: defaultdict[Source, list[Match]] = defaultdict(list)
    for item in msgspec.json.Decoder(_Found).decode_lines(output):
        number = int(Path(item.file).stem)
        content, variables = contents[number], item.meta_variables
        parts = {name: [part] for name, part in variables.single.items()} | variables.multi
        ranges = {
            name: _characters(content, some[0].range, some[-1].range) if some else None for name, some in parts.items()
        }
        found[sources[number]].append(Match(_characters(content, item.range, item.range), ranges))
    return found


def _is_broken(suffix: str, pattern: str) -> bool:
    """ast-grep makes the best of a bracket that is not closed."""
    tree = parse_as(language_of(suffix.replace(".", "a.")), _VARIABLE.sub("x", pattern).replace("$$$", "x"))
    code = [character for offset, character in enumerate(tree.text) if tree.is_code(offset)]
    return any(code.count(opening) != code.count(closing) for opening, closing in ("()", "[]", "{}"))


def _characters(content: bytes, first: _Range, last: _Range) -> Range:
    start, end = first.byte_offset.start, last.byte_offset.end
    return (start, end) if content.isascii() else (len(content[:start].decode()), len(content[:end].decode()))
