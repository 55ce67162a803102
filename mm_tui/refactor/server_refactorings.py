"""Finds the refactoring that is wanted among a server's code actions."""

import re
from collections.abc import Sequence

from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.refactor import code_actions
from mm_tui.values.changes import ChangeSet
from mm_tui.workspace.snapshot import Snapshot


async def by_server(analysis: Analysis, span: Span, wanted: Sequence[str], only: str = "refactor") -> ChangeSet | None:
    """`wanted` are patterns for `kind: title`, the best first. Servers agree on neither the kinds nor the titles."""
    offers = await code_actions.offered(analysis, span, only)
    for pattern in wanted:
        for offer in offers:
            if re.search(pattern, f"{offer.kind}: {offer.action.title}", re.IGNORECASE):
                try:
                    outcome = await code_actions.resolve(analysis, span.path, offer)
                except code_actions.NoEdits:
                    return None
                if isinstance(outcome, ChangeSet):
                    return outcome
                return await code_actions.run_command(analysis, span.path, outcome, offer.action.title)
    return None


def going_on(analysis: Analysis, snapshot: Snapshot) -> Analysis:
    """For the next step of a refactoring. The analysis must be an exclusive one."""
    following = Analysis(analysis.pool, snapshot)
    following.doubts = analysis.doubts
    following.show(snapshot)
    return following
