"""A language server as the judge. For what no open document can show, a second one starts in a view."""

import asyncio
from collections.abc import Hashable

from mm_tui.check.judges.base import Judge
from mm_tui.lsp.client.pool import Pool
from mm_tui.lsp.navigate.analysis import Analysis, analyze
from mm_tui.lsp.navigate.problems import Findings, diagnose
from mm_tui.values.paths import module_name
from mm_tui.workspace.snapshot import Snapshot


class ServerJudge(Judge):
    @property
    def key(self) -> Hashable:
        return self.unit.entry.name, self.unit.root, self.pool.generation(self.unit.root)

    def can_see(self, snapshot: Snapshot) -> bool:
        return self._fits_in_documents(snapshot) or self._has_views()

    async def find(self, snapshot: Snapshot, paths: list[str]) -> Findings:
        if await asyncio.to_thread(lambda: self._fits_in_documents(snapshot) or not self._has_views()):
            return await _find(self.pool, snapshot, paths)
        async with self.pool.in_view(snapshot) as pool:
            return await _find(pool, snapshot, paths)

    def _has_views(self) -> bool:
        return not self.pool.workspace.sandbox.why_no_view()

    def _fits_in_documents(self, snapshot: Snapshot) -> bool:
        for path, node in snapshot.differences().items():
            if self.unit.entry.serves(path):
                if self.unit.entry.imports_only_from_disk:
                    return False
                if not node or not (self.project.file(path).is_file() or self._sees_new_file(snapshot, path)):
                    return False
            elif path in self.unit.inputs:
                return False
        return True

    def _sees_new_file(self, snapshot: Snapshot, path: str) -> bool:
        """Only gopls lets other files import a document that is not on disk."""
        entry = self.unit.entry
        if entry.imports_folders or not entry.checks_unsaved_files:
            return entry.imports_folders
        return set(self.pool.sources.containing_in(snapshot, module_name(path))) <= {path}


async def _find(pool: Pool, snapshot: Snapshot, paths: list[str]) -> Findings:
    async def ask(analysis: Analysis) -> Findings:
        findings = await diagnose(analysis, paths)
        findings.doubts += analysis.partial
        return findings

    return await analyze(pool, snapshot, ask, exclusive=True)
