"""The draft of a conversation: the view in which its commands run, its review, and its end."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from copy import replace

from mm_tui.agent.changing import Changer, Frontend
from mm_tui.agent.jobs import NOT_RUN
from mm_tui.agent.permissions import Decision, Question
from mm_tui.agent.records import OwnCall
from mm_tui.agent.undo import reversal
from mm_tui.tools.base import Context, Proposal
from mm_tui.tools.reports import tally
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import StaleChange, ToolError
from mm_tui.values.events import CallEnded, CallStarted
from mm_tui.values.messages import ToolCall
from mm_tui.values.results import Changed, ToolResult, failure
from mm_tui.values.words import count
from mm_tui.workspace.draft import TITLE
lazy from mm_tui.workspace.commands.command_view import CommandView

KEPT = "the draft is kept; /apply reviews it again, and /discard drops it"
KEPT_FOR_LATER = "the draft is kept; mm draft shows it, and mm draft apply or mm draft discard ends it"


class Drafts:
    def __init__(self, context: Context, changer: Changer) -> None:
        self._context, self._workspace, self._changer = context, context.workspace, changer
        self.record: Callable[[OwnCall], None] = lambda call: None
        self.objection = ""
        """What the user wants changed, from the last review."""
        self._reviewed: ChangeSet | None = None
        self._view: CommandView | None = None
        self._view_is_free = asyncio.Lock()

    @property
    def has_news(self) -> bool:
        change = self._workspace.draft.change
        return bool(change.files) and change is not self._reviewed

    @asynccontextmanager
    async def view(self) -> AsyncIterator[CommandView]:
        async with self._view_is_free:
            self._view = self._view or await asyncio.to_thread(self._context.open_view)
            yield self._view

    async def close_view(self) -> None:
        """What commands have built goes with it."""
        async with self._view_is_free:
            if view := self._view:
                self._view = None
                await asyncio.to_thread(view.close)

    async def discard(self) -> None:
        await asyncio.to_thread(self._workspace.draft.clear)
        await self.close_view()

    async def is_out_of_the_way(self, frontend: Frontend) -> bool:
        if self._workspace.draft.change.files and frontend.ask:
            await self.review(frontend)
        return not self._workspace.draft.change.files

    async def review(self, frontend: Frontend) -> ToolResult:
        """With nobody to ask, it is only shown."""
        workspace, draft = self._workspace, self._workspace.draft
        call, title = ToolCall(f"own-{os.urandom(4).hex()}", "draft", "{}"), count(len(draft.change.files), "file")
        self._reviewed, self.objection, result = draft.change, "", NOT_RUN

        async def ask(question: Question) -> Decision:
            assert frontend.ask
            decision = await frontend.ask(question)
            self.objection = "" if decision.allow else decision.reason
            return decision

        def note_applied(outcome: ToolResult) -> None:
            nonlocal result
            result = outcome
            self.record(OwnCall(call, outcome, f"[The user reviewed the draft]\n{outcome.text[-4000:]}"))
            draft.clear()

        await frontend.emit(CallStarted(call, "edit", title))
        try:
            change = replace(
                await reversal(workspace.real_files, workspace.project, [draft.change], redo=True), title=TITLE
            )
            summary = f"{'applied the draft' if frontend.ask else 'the draft has'}: " + "\n".join(tally(change))
            proposal = Proposal(change, summary, preview_only=not frontend.ask, is_verbatim=True, tests=draft.tests)
            reviewer = replace(frontend, ask=frontend.ask and ask, own=True)
            result = await self._changer.carry_out(
                proposal, Question(call, "draft", "edit", title), reviewer, note_applied
            )
            if not change.files or result.written:
                await self.discard()
            elif result.status == "denied" and result.text.startswith("denied: the user"):
                result = ToolResult(KEPT, data=Changed(change, False, True), verdict=result.verdict)
            elif not frontend.ask:
                result = replace(result, text=f"{result.text}\n{KEPT_FOR_LATER}", data=Changed(change, False, True))
        except StaleChange as error:
            result = failure(f"{error}, so nothing was changed; {KEPT}")
        except ToolError as error:
            result = failure(f"{error}; {KEPT}")
        finally:
            await frontend.emit(CallEnded(call.id, result))
        return result
