"""The verdict on a change: which errors it adds and mends, in the changed files and in their users."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from mm_tui.lsp.connection import Refusal
from mm_tui.lsp.inquiry import Inquiry
from mm_tui.lsp.outline import CALLABLE_KINDS, enclosing, outline
from mm_tui.lsp.queries import diagnose
from mm_tui.lsp.syntax import syntax_of
from mm_tui.lsp.uses import references
from mm_tui.values.changes import ChangeSet, FileChange, Verdict
from mm_tui.values.code import Diagnostic, Symbol
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.workspace.diff import hunks, line_map
from mm_tui.workspace.project import is_outside

MAX_USERS = 300
POPULAR = 12  # files; for a name in more, it pays to ask which of them really use the symbol
AFTER_APPLYING = "only files on disk can be judged here, so it is checked after applying"
_NAME = re.compile(r"[^\W\d]\w+")


@dataclass(frozen=True)
class Baseline:
    """The errors before a change, in the files that it may affect."""

    paths: list[str]
    errors: dict[str, list[Diagnostic]]
    unchecked: list[str]


def needs_disk(inquiry: Inquiry, change: ChangeSet) -> bool:
    """Whether the change can be judged only once it is made."""
    served = [file for file in change.changed if inquiry.pool.serves(file.path)]
    created = [file for file in served if file.before is None and not inquiry.shelf.on_disk(file.path)]
    unseen = any(not inquiry.pool.entry_for(file.path).sees_unsaved_files for file in created) and len(served) > 1
    return unseen or any(file.moved_to for file in served)


async def judge(inquiry: Inquiry, change: ChangeSet) -> Verdict:
    """Both states are laid over the disk, so this holds before and after the change is written."""
    if needs_disk(inquiry, change):
        return Verdict(unchecked=(AFTER_APPLYING,), after_applying=True)
    return await compare(inquiry, change, await baseline(inquiry, change))


async def baseline(inquiry: Inquiry, change: ChangeSet) -> Baseline:
    files, unchecked = [], []
    for file in change.changed:
        try:
            inquiry.pool.entry_for(file.path)
            files.append(file)
        except ServerError as error:
            if not any(inquiry.pool.serves(other.path) for other in change.changed) or inquiry.pool.knows(file.path):
                unchecked.append(str(error))
    inquiry.lay({f.path: f.before or "" for f in files if f.before is not None or inquiry.shelf.on_disk(f.path)})
    users: set[str] = set()
    try:
        for file in files:
            users |= await _users(inquiry, change, file)
    except ToolError as error:
        inquiry.raise_if_restarted(error)
        return Baseline([], {}, [str(error)])
    others = sorted(path for path in users - set(change.paths) if inquiry.pool.may_read(path))
    if len(others) > MAX_USERS:
        unchecked.append(f"{len(others) - MAX_USERS} of the {len(others)} files that use what changed")
    paths = [*(file.path for file in files if file.before is not None), *others[:MAX_USERS]]
    found, reasons = await diagnose(inquiry, paths)
    found |= {file.path: [] for file in files if file.before is None}
    return Baseline(list(found), {path: _errors(found[path]) for path in found}, unchecked + reasons)


async def compare(inquiry: Inquiry, change: ChangeSet, before: Baseline) -> Verdict:
    files = {file.path: file for file in change.changed if file.path in before.errors}
    inquiry.lay({f.final_path: f.after or "" for f in files.values() if f.after or inquiry.shelf.on_disk(f.final_path)})
    final = {path: files[path].final_path if path in files else path for path in before.paths}
    remaining = [
        final[path] for path in before.paths if inquiry.shelf.source(final[path]) and inquiry.pool.serves(final[path])
    ]
    found, reasons = await diagnose(inquiry, remaining)
    added: list[Diagnostic] = []
    mended: list[Diagnostic] = []
    for path in before.paths:
        file = files.get(path)
        if final[path] in found and not (file and file.after is None):
            new, gone = _difference(before.errors[path], _errors(found[final[path]]), file, change)
            added += new
            mended += gone
    return Verdict(tuple(added), tuple(mended), tuple(dict.fromkeys([*before.unchecked, *reasons, *inquiry.doubts])))


def _errors(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    return [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]


def _difference(
    before: list[Diagnostic], after: list[Diagnostic], file: FileChange | None, change: ChangeSet
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """The errors that are new, and those that are gone."""
    if not (before and after):
        return after, before
    moved, changed = line_map(file) if file else (None, set())
    reworded = bool(change.renames) or any(file.moved_to for file in change.changed)

    def shifted(old: Diagnostic) -> int | None:
        return old.location.line - 1 if moved is None else moved.get(old.location.line - 1)

    def line(new: Diagnostic) -> int:
        return new.location.line - 1

    def pair_off(old_key: Callable[[Diagnostic], Hashable], new_key: Callable[[Diagnostic], Hashable]) -> None:
        nonlocal before, after
        waiting = defaultdict(list)
        for old in before:
            waiting[old_key(old)].append(old)
        after = [new for new in after if not (waiting.get(new_key(new)) and waiting[new_key(new)].pop())]
        before = sorted(old for olds in waiting.values() for old in olds)

    pair_off(lambda d: (shifted(d), d.code, d.message), lambda d: (line(d), d.code, d.message))
    # The same fault in other words: a message names types and symbols that the change may have touched.
    pair_off(
        lambda d: (shifted(d), d.code, reworded or d.location.column),
        lambda d: (line(d), d.code, reworded or (d.location.column if line(d) not in changed else None)),
    )
    # Code that moved takes its errors along.
    pair_off(
        lambda d: (d.code, d.message, shifted(d) is None or shifted(d) in changed),
        lambda d: (d.code, d.message, line(d) in changed or None),
    )
    return after, before


async def _users(inquiry: Inquiry, change: ChangeSet, file: FileChange) -> set[str]:
    """The files that may be affected by what changed in this one."""
    *folders, name = file.path.split("/")
    stem = name.partition(".")[0]
    words: set[str] = set()
    symbols: set[Symbol] = set()
    if file.before is None or file.after is None or file.moved_to:
        words.update(_NAME.findall(folders[-1] if stem in ("__init__", "index", "mod") and folders else stem)[-1:])
    if change.renames:
        words.update(change.renames)  # uses that it missed, and names that it now collides with
    else:
        known = await _outline(inquiry, file.path) if file.before else []
        keywords = set(syntax_of(file.path).keywords.split())
        for hunk in hunks(file):
            first = hunk.first_line + 1
            # An insertion belongs to the symbols around both of its neighbours.
            lines = range(first, first + len(hunk.old)) if hunk.old else range(first - 1, first + 1)
            touched = [_touched(known, line) for line in lines]
            symbols.update(symbol for found in touched for symbol in found)
            if not all(found and found[0].kind in CALLABLE_KINDS for found in touched):
                old, new = ("\n".join(side) for side in (hunk.old, hunk.new))
                words.update(_loose_names(old, new) - keywords)
    users: set[str] = set()
    for word in words:
        users.update(await inquiry.in_code(word, like=file.path))
    for symbol in symbols:
        users |= await _users_of(inquiry, symbol)
    return {path for path in users if not is_outside(path) or path in inquiry.shelf.stamps}


def _loose_names(old: str, new: str) -> set[str]:
    """Outside a function: the names that are no longer imported or exported, and those that are newly declared."""
    exported = re.findall(r"^\s*(?:from|import|export|pub|#\s*define)\b.*|^\s*\w+,?$", old, re.MULTILINE)
    declared = re.findall(
        r"^(?:\w+ )*(?:def|class|func|function|fn|type|interface|struct|const|var) (\w+)", new, re.MULTILINE
    )
    return set(_NAME.findall(" ".join(exported))) - set(_NAME.findall(new)) - {"from", "import"} | set(declared)


async def _outline(inquiry: Inquiry, path: str) -> list[Symbol]:
    try:
        return await outline(inquiry, path)
    except Refusal as error:
        inquiry.doubt(f"the users of {path}, since {error}")
        return []


def _touched(symbols: list[Symbol], line: int) -> list[Symbol]:
    """The innermost declaration around a line; and its type, where callers may depend on it without naming it."""
    if not (around := enclosing(symbols, line)):
        return []
    inner = around[-1]
    is_implicit = inner.kind == "constructor" or inner.name.startswith("__")
    if inner.container and (is_implicit or inner.kind not in CALLABLE_KINDS or line <= inner.location.line):
        owners = [symbol for symbol in symbols if symbol.full_name == inner.container]
        return owners or [inner] if is_implicit else [inner, *owners]
    return [inner]


async def _users_of(inquiry: Inquiry, symbol: Symbol) -> set[str]:
    path = symbol.location.path
    if not _NAME.fullmatch(symbol.name) and len(symbol.name) > 1:
        return set()
    holders = set(await inquiry.in_code(symbol.name, like=path))
    if len(holders) <= POPULAR:
        return holders
    try:
        found = await references(inquiry, inquiry.source(path).span_at(symbol.location), symbol.name)
    except Refusal:
        return holders
    server = await inquiry.server(path)
    of_other_roots = {p for p in holders if inquiry.pool.root_for(server.entry, p) != server.site.root}
    # Where the name is not shared with other symbols, a holder that the server left out is one that it cannot see.
    seen = {span.path for span in found}
    return holders if len(seen) > len(holders) / 2 or not symbol.container else seen | of_other_roots
