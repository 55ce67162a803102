"""The verdict on a change: which errors it adds and mends, in the changed files and in their users."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from mm_tui.lsp.dependents import dependents
from mm_tui.lsp.inference import Inference
from mm_tui.lsp.inquiry import Inquiry
from mm_tui.lsp.problems import diagnose
from mm_tui.lsp.syntax import module_name
from mm_tui.values.changes import ChangeSet, FileChange, Verdict
from mm_tui.values.code import Diagnostic
from mm_tui.values.errors import ToolError
from mm_tui.workspace.diff import line_map
from mm_tui.workspace.sources import word_pattern

MAX_USERS = 300
AFTER_APPLYING = "only files on disk can be judged here, so it is checked after applying"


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
    # No overlay can hide a file.
    return unseen or any((file.moved_to or file.after is None) and inquiry.shelf.on_disk(file.path) for file in served)


async def judge(inquiry: Inquiry, change: ChangeSet) -> Verdict:
    """Both states are laid over the disk, so this holds before and after the change is written."""
    if needs_disk(inquiry, change):
        return Verdict(unchecked=(AFTER_APPLYING,), after_applying=True)
    if not change.renames:
        return await _judge_edit(inquiry, change)
    # A rename is not made to mend errors, so the old ones matter only in the files that have some afterwards.
    paths, unchecked = await _affected(inquiry, change)
    verdict = await compare(inquiry, change, Baseline(paths, {path: [] for path in paths}, unchecked))
    if not (faulty := sorted({error.location.path for error in verdict.added})):
        return verdict
    before = await _errors_before(inquiry, change, faulty, list(verdict.unchecked))
    return _verdict(
        inquiry, change, before, {p: [e for e in verdict.added if e.location.path == p] for p in faulty}, []
    )


async def _judge_edit(inquiry: Inquiry, change: ChangeSet) -> Verdict:
    before, inference = await baseline(inquiry, change), Inference(inquiry, _served(inquiry, change))
    if not before.errors:  # the server has failed, and the verdict says how
        return await compare(inquiry, change, before)
    reached: set[str] = set()
    with _doubting(inquiry):
        await inference.note_before()
    verdict = await compare(inquiry, change, before)
    with _doubting(inquiry):
        states = partial(_lay_before, inquiry, change), partial(_lay_after, inquiry, change)
        reached = await inference.users(set(before.paths), *states)
    paths, unchecked = _bounded(inquiry, reached - {*before.paths, *change.paths}, MAX_USERS - len(before.paths))
    further = Verdict(unchecked=(*unchecked, *inquiry.doubts))
    if paths:
        further = await compare(inquiry, change, await _errors_before(inquiry, change, paths, unchecked))
    return Verdict(
        tuple(sorted(verdict.added + further.added)),
        tuple(sorted(verdict.mended + further.mended)),
        tuple(dict.fromkeys(verdict.unchecked + further.unchecked)),
    )


@contextmanager
def _doubting(inquiry: Inquiry) -> Iterator[None]:
    """A failure here must not lose the errors that were found."""
    try:
        yield
    except ToolError as error:
        inquiry.doubt(error)


async def baseline(inquiry: Inquiry, change: ChangeSet) -> Baseline:
    return await _errors_before(inquiry, change, *await _affected(inquiry, change))


def _served(inquiry: Inquiry, change: ChangeSet) -> list[FileChange]:
    return [file for file in change.changed if inquiry.pool.serves(file.path)]


def _is_unseen(inquiry: Inquiry, path: str) -> bool:
    """Whether the file is not on disk, where its server would look for it."""
    return not inquiry.shelf.on_disk(path) and not inquiry.pool.entry_for(path).sees_unsaved_files


def _lay_before(inquiry: Inquiry, change: ChangeSet) -> None:
    files = [file for file in _served(inquiry, change) if not _is_unseen(inquiry, file.path)]
    inquiry.lay({f.path: f.before or "" for f in files if f.before is not None or inquiry.shelf.on_disk(f.path)})


def _lay_after(inquiry: Inquiry, change: ChangeSet) -> None:
    files = [file for file in _served(inquiry, change) if inquiry.pool.serves(file.final_path)]
    inquiry.lay({file.final_path: file.after for file in files if file.after is not None})


async def _affected(inquiry: Inquiry, change: ChangeSet) -> tuple[list[str], list[str]]:
    """The files to look at, and why those may not be all."""
    pool, files = inquiry.pool, _served(inquiry, change)
    unserved = [file.path for file in change.changed if not pool.serves(file.path)]
    unchecked = [pool.why_unserved(path) for path in unserved if not files or pool.knows(path)]
    _lay_before(inquiry, change)
    users: set[str] = set()
    try:
        for word in change.renames or ():  # uses that it missed, and names that it now collides with
            users.update(await inquiry.in_code(word, like=files[0].path) if files else ())
        for file in (file for file in files if file.moved_to or not change.renames):
            users |= await dependents(inquiry, file, has_outline=not _is_unseen(inquiry, file.path))
    except ToolError as error:
        inquiry.raise_if_restarted(error)
        return [], [str(error)]
    others, too_many = _bounded(inquiry, users - set(change.paths), MAX_USERS)
    return [*(file.path for file in files), *others], unchecked + too_many


def _bounded(inquiry: Inquiry, users: set[str], most: int) -> tuple[list[str], list[str]]:
    """Those to check, and a word on the others."""
    paths, most = sorted(filter(inquiry.pool.may_read, users)), max(0, most)
    excess = [f"{len(paths) - most} of the {len(paths)} files that use what changed"] if len(paths) > most else []
    return paths[:most], excess


async def _errors_before(inquiry: Inquiry, change: ChangeSet, paths: list[str], unchecked: list[str]) -> Baseline:
    _lay_before(inquiry, change)
    files = _served(inquiry, change)
    blank = [file.path for file in files if file.path in paths and None in (file.before, file.after)]
    found, reasons = await diagnose(inquiry, [path for path in paths if path not in blank])
    errors = {path: _errors(problems) for path, problems in found.items()}
    for file in files:
        if file.after is None and _is_unseen(inquiry, file.path):
            # A command has deleted it, and the server cannot be shown it again: the errors about it are not old.
            names_it = word_pattern(module_name(file.path)).search
            errors = {path: [e for e in some if not names_it(e.location.source)] for path, some in errors.items()}
    return Baseline([*errors, *blank], errors | {path: [] for path in blank}, unchecked + reasons)


async def compare(inquiry: Inquiry, change: ChangeSet, before: Baseline) -> Verdict:
    files = [file for file in _served(inquiry, change) if file.after is not None]
    _lay_after(inquiry, change)
    final = {file.path: file.final_path for file in files}
    remaining = [final.get(path, path) for path in before.paths]
    found, reasons = await diagnose(
        inquiry, [p for p in remaining if inquiry.pool.serves(p) and inquiry.shelf.source(p)]
    )
    return _verdict(inquiry, change, before, found, reasons)


def _verdict(
    inquiry: Inquiry, change: ChangeSet, before: Baseline, after: dict[str, list[Diagnostic]], reasons: list[str]
) -> Verdict:
    files = {file.path: file for file in change.changed}
    added: list[Diagnostic] = []
    mended: list[Diagnostic] = []
    for path, old in before.errors.items():
        file = files.get(path)
        if (now := after.get(file.final_path if file else path)) is not None:
            new, gone = _difference(old, _errors(now), file, change)
            added += new
            mended += gone
    unchecked = tuple(dict.fromkeys([*before.unchecked, *reasons, *inquiry.doubts]))
    return Verdict(tuple(sorted(added)), tuple(sorted(mended)), unchecked)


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
        before = sorted([*olds for olds in waiting.values()])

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
