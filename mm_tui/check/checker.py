"""Gives the verdict on a change: reach, judge, account."""

import asyncio
from contextlib import suppress
from importlib import import_module

from mm_tui.check.account import Account
from mm_tui.check.alterations import alterations, edited_branches
from mm_tui.check.baselines import Baselines, State
from mm_tui.check.go_entry_points import lost_main, wrong_test_signatures
from mm_tui.check.judges.base import Compiler, Judge, Unsuitable
from mm_tui.check.judges.server import ServerJudge
from mm_tui.check.other_files import OtherFiles
from mm_tui.check.packages import leading_to_sources
from mm_tui.check.reach import Unit, reach_of
from mm_tui.check.unseen import UnseenUses, is_plain_javascript
from mm_tui.lsp.client.pool import Pool
from mm_tui.lsp.navigate.analysis import MAX_SERVERS, Analysis, analyze
from mm_tui.lsp.navigate.problems import Findings
from mm_tui.syntax.tree import parse
from mm_tui.values.changes import ChangeSet, Verdict
from mm_tui.values.code import Diagnostic
from mm_tui.values.errors import ToolError
from mm_tui.workspace.index import MAX_FILES
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.text import Text
from mm_tui.workspace.watched import WatchedSources

_ATTEMPTS = 3  # a slow check may overlap with the writing of its change, or with a command
AFTER_APPLYING = "without a sandbox only files on disk can be judged here, so it is checked after applying"
_EARLIER_STATE_UNSEEN = (
    "without a sandbox the earlier files cannot be judged again, so new errors may pass for old ones"
)


class Checker:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._baselines = pool, Baselines()
        self._every_file = WatchedSources(pool.project, pool.sources.index, lambda path: True)
        self._other_files = OtherFiles(pool)

    async def judge(self, change: ChangeSet, snapshot: Snapshot, *, names_prose: bool = True) -> Verdict:
        """Both states are laid over the snapshot, so this holds before and after the change is written.

        With `names_prose`, a change that reaches no code says that it was not checked.
        """
        for _ in range(_ATTEMPTS):
            await self._pool.look_at_disk()
            has_changed = self._pool.sources.watch_for_changes()
            account = await self._account_of(change, snapshot, names_prose)
            if not await asyncio.to_thread(has_changed):
                return account.verdict()
        account.doubt("source files kept changing on disk during the check")
        return account.verdict()

    async def _account_of(self, change: ChangeSet, snapshot: Snapshot, names_prose: bool) -> Account:
        pool, account = self._pool, Account(change, self._pool.is_denied)
        before = leading_to_sources(snapshot.with_change(change.inverse("")), change.paths)
        after = before.with_change(change)
        units = await asyncio.to_thread(reach_of, pool, change, before, after)
        self._note_what_has_no_judge(change, units, account, names_prose)
        judges = [await self._settle(unit, before, after, account) for unit in units[:MAX_SERVERS]]
        for unit, judge in zip(units, judges, strict=False):
            if judge and not account.needs_disk:
                await self._audit(unit, judge, change, before, after, account)
        return account

    async def compile(self, snapshot: Snapshot, paths: list[str]) -> Findings | None:
        """The compiler's findings in files of one language and root, or None if it cannot be run."""
        entry = self._pool.entry_for(paths[0])
        unit = Unit(entry, self._pool.root_for(entry, paths[0]), paths=set(paths))
        if compiler := await asyncio.to_thread(self._compiler, unit, snapshot):
            with suppress(Unsuitable):
                return await compiler.find(snapshot, paths)
        return None

    def _note_what_has_no_judge(
        self, change: ChangeSet, units: list[Unit], account: Account, names_prose: bool
    ) -> None:
        pool = self._pool
        others = [path for path in change.paths if not pool.serves(path)]
        account.excuse(others)
        for path in others:
            if pool.knows(path) or (names_prose and not units):
                account.doubt(pool.why_unserved(path))
        for unit in units[MAX_SERVERS:]:
            account.doubt(f"one verdict covers at most {MAX_SERVERS} projects, which leaves out", [unit.root.name])
        if pool.sources.cut_short:
            account.doubt(f"only the first {MAX_FILES:,} files were looked at")

    def _compiler(self, unit: Unit, snapshot: Snapshot) -> Compiler | None:
        """The language's own, if it can be run on that snapshot."""
        if not unit.entry.compiler:
            return None
        compiler: Compiler = import_module(f"mm_tui.check.judges.{unit.entry.compiler}").CompilerJudge(self._pool, unit)
        return compiler if compiler.can_see(snapshot) else None

    async def _settle(self, unit: Unit, before: Snapshot, after: Snapshot, account: Account) -> Judge | None:
        """Gives the judge, unless it has failed."""
        paths = sorted(path for path in unit.paths if path not in after.layer or after.exists(path))
        account.expect(paths)
        server = ServerJudge(self._pool, unit)
        try:
            if compiler := await asyncio.to_thread(self._compiler, unit, Snapshot(self._pool.project)):
                with suppress(Unsuitable):
                    return await self._compare(compiler, server, paths, before, after, account)
            return await self._compare(server, server, paths, before, after, account)
        except ToolError as error:
            account.doubt(str(error))
            account.excuse(paths)
            return None

    async def _compare(
        self, judge: Judge, server: ServerJudge, paths: list[str], before: Snapshot, after: Snapshot, account: Account
    ) -> Judge | None:
        earlier_paths = [p for p in sorted(judge.unit.paths) if p not in before.layer or before.layer[p]]
        old = await self._findings(judge, before, earlier_paths)
        if old and earlier_paths and old.failed.keys() >= set(earlier_paths):  # one timeout is enough to wait for
            raise ToolError(next(iter(old.failed.values())))
        if old and (wider := await asyncio.to_thread(judge.widened, after)):
            with suppress(ToolError):
                if (more := await self._findings(wider, before, earlier_paths)) and not more.errors:
                    judge, old = wider, more
        if not (new := await self._findings(judge, after, paths)):
            account.needs_disk = True
            account.doubt(AFTER_APPLYING)
            account.excuse(paths)
            return None
        if not old and new.errors:  # a command has made the change, so the nearest thing to the old files is an overlay
            account.doubt(_EARLIER_STATE_UNSEEN)
            old, new = await server.find(before, earlier_paths), await server.find(after, paths)
        account.settle(paths, old or Findings(), new)
        if old and (judge.stops_at_errors or judge.unit.entry.imports_folders) and new.errors:
            self._note_hidden_errors(judge, old, account)
        return judge

    async def _findings(self, judge: Judge, snapshot: Snapshot, paths: list[str]) -> Findings | None:
        """None if the judge cannot see that snapshot."""
        await asyncio.to_thread(self._every_file.refresh)
        state = State(snapshot, self._every_file.stamps | self._pool.stamps_in_ignored_folders())
        if known := await asyncio.to_thread(self._baselines.find, judge.key, state, set(paths)):
            return known
        if not await asyncio.to_thread(judge.can_see, snapshot):
            return None
        has_changed = self._every_file.watch_for_changes()
        findings = await judge.find(snapshot, paths)
        if not await asyncio.to_thread(has_changed):
            self._baselines.keep(judge.key, state, set(paths), findings)
        return findings

    def _note_hidden_errors(self, judge: Judge, old: Findings, account: Account) -> None:
        """A compiler stops at an error, and gopls at one in the syntax, which has no code."""
        if first := min((error for error in old.errors if judge.stops_at_errors or not error.code), default=None):
            place = "a file that may not be read" if self._pool.is_denied(first.location.path) else first.location
            account.doubt(f"the project did not compile before, and old errors can hide new ones; fix {place} first")

    async def _audit(
        self, unit: Unit, judge: Judge, change: ChangeSet, before: Snapshot, after: Snapshot, account: Account
    ) -> None:
        own = [
            f
            for f in change.changed
            if unit.entry.serves(f.path) and self._pool.root_for(unit.entry, f.path) == unit.root
        ]
        for path in (file.final_path for file in own if file.new):
            if is_plain_javascript(after, path):
                account.doubt("only the syntax of plain JavaScript is checked; set checkJs for", [path])
            unresolved = (e for e in account.old_errors.get(path, ()) if e.code in unit.entry.unresolved_codes)
            places = [f"{path}:{error.location.line}" for error in unresolved if not _is_optional(after, error)]
            account.doubt("what comes from a missing dependency cannot be judged; install the one imported at", places)
        account.added += [*wrong_test_signatures(file) for file in own if file.final_path in account.checked]
        if not account.added:
            account.added += {*lost_main(file, after) for file in own}
        altered = await asyncio.to_thread(alterations, own)
        branches = [*edited_branches(file) for file in own] if unit.entry.compiler and not account.added else []
        if not (altered or branches):
            return

        async def audit(analysis: Analysis) -> None:
            uses = UnseenUses(analysis, unit, change, account, is_compiled=isinstance(judge, Compiler))
            await uses.audit_branches(branches)
            for alteration in altered:
                await uses.audit(alteration)

        try:
            await analyze(self._pool, before, audit, exclusive=True)
            await asyncio.to_thread(self._other_files.audit, altered, account)
        except ToolError as error:
            account.doubt(str(error))


def _is_optional(snapshot: Snapshot, error: Diagnostic) -> bool:
    """As an import under `try` or `if` is, in Python."""
    text, at = snapshot.read(error.location.path) or "", error.location
    return parse(at.path, text).is_conditional(Text(text).offset(at.line - 1, at.column - 1))
