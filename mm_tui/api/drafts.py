"""What a user does with a draft: review it, drop it, or take steps of it back."""

import asyncio

from mm_tui.agent.changing import Frontend
from mm_tui.api.agent import Agent
from mm_tui.values.errors import MmError
from mm_tui.values.events import Emit, Notice
from mm_tui.values.results import ToolResult
from mm_tui.values.words import count
from mm_tui.workspace.draft import Draft, stored_drafts


def take_up_latest(agent: Agent) -> None:
    """Without a draft of its own, the agent takes the one that an earlier conversation left."""
    workspace = agent.workspace
    if not workspace.draft.change.files:
        if not (names := stored_drafts(workspace.drafts_folder)):
            raise MmError("there is no draft in this project")
        workspace.draft = Draft(workspace.drafts_folder, names[0], workspace.contents)


async def review(agent: Agent, emit: Emit, *, asks: bool = True) -> ToolResult:
    await asyncio.to_thread(take_up_latest, agent)
    return await agent.drafts.review(Frontend(emit, agent.ask if asks else None, agent.reviews))


async def discard(agent: Agent) -> str:
    """Gives the words for what was done."""
    await asyncio.to_thread(take_up_latest, agent)
    files = len(agent.workspace.draft.change.files)
    await agent.drafts.discard()
    agent.components.context.seen.clear()
    agent.history.notes.append("[The user discarded the draft. The files are as they were before it.]")
    return f"discarded the draft of {count(files, 'file')}"


async def step_back(agent: Agent, emit: Emit, *, whole_turn: bool, redo: bool) -> bool:
    """False if the draft has no step to undo, or to redo."""
    draft = agent.workspace.draft
    if not (steps := list(draft.undone if redo else draft.steps)) or not agent.workspace.is_drafting:
        return False
    chosen = [step for step in steps if step.turn == steps[-1].turn] if whole_turn else steps[-1:]
    if redo:
        for step in reversed(chosen):
            await agent.workspace.files.apply(step.change)
        draft.undone = steps[: -len(chosen)]
    else:
        await asyncio.to_thread(draft.take_back, len(chosen))
    words = (
        f"{'redid' if redo else 'undid'} {chosen[0].change.title if len(chosen) == 1 else count(len(chosen), 'change')}"
    )
    agent.history.notes.append(f"[The user {words} in the draft]")
    await emit(Notice(f"{words} in the draft"))
    return True
