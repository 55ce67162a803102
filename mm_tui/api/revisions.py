"""Going back: undo, redo and rewind."""

import asyncio
import os
from copy import replace

from mm_tui.agent.changing import Frontend
from mm_tui.agent.history import Made
from mm_tui.agent.jobs import NOT_RUN
from mm_tui.agent.permissions import Question
from mm_tui.agent.records import Reverted, Rewound
from mm_tui.agent.undo import reversal
from mm_tui.api.agent import Agent
from mm_tui.tools.base import Proposal
from mm_tui.tools.reports import tally
from mm_tui.values.changes import ChangeSet, combined
from mm_tui.values.errors import MmError, StaleChange, ToolError
from mm_tui.values.events import CallEnded, CallStarted, Emit, ignore
from mm_tui.values.messages import ToolCall, UserMessage
from mm_tui.values.results import Changed, ToolResult, failure

COMMANDS_STAY = "what commands did to ignored files, to .git or outside the project is not undone"


def all_changes(agent: Agent) -> ChangeSet:
    """All that this conversation changed, as one diff."""
    drafted = [agent.workspace.draft.change] if agent.workspace.is_drafting else []
    return combined("changes in this conversation", [*agent.history.on_disk, *drafted])


async def undo(agent: Agent, emit: Emit, *, whole_turn: bool = False, redo: bool = False) -> ToolResult:
    stack = agent.history.undone if redo else agent.history.made
    if not stack:
        raise MmError(f"there is nothing to {'redo' if redo else 'undo'}")
    steps = [step for step in stack if step.turn == stack[-1].turn] if whole_turn else stack[-1:]
    return await _revert(agent, emit, steps[::-1], {stack[-1].turn}, redo)


def prompts(agent: Agent) -> list[tuple[int, str]]:
    """The points to rewind to, the latest first: each prompt with its place in the history."""
    records = agent.history.records
    return [(place, record.text) for place, record in enumerate(records) if isinstance(record, UserMessage)][::-1]


async def rewind(agent: Agent, emit: Emit, place: int, *, conversation: bool, files: bool) -> bool:
    """Go back to just before a prompt. False if the user turned down the change to the files."""
    history = agent.history
    turn, draft = history.turn_of_prompt[place], agent.workspace.draft
    if files and (drafted := sum(step.turn >= turn for step in draft.steps)):
        await asyncio.to_thread(draft.take_back, drafted)
        history.notes.append(f"[The user took the last {drafted} change(s) out of the draft]")
    if files and (steps := [step for step in history.made if step.turn >= turn]):
        later = {number for number in history.turns_with_commands if number >= turn}
        if (await _revert(agent, emit, steps[::-1], later, redo=False)).status != "done":
            return False
    if conversation:
        history.add(Rewound(place))
        agent.components.context.seen.clear()
    return True


async def _revert(agent: Agent, emit: Emit, steps: list[Made], turns: set[int], redo: bool) -> ToolResult:
    history, name = agent.history, "redo" if redo else "undo"
    change = await reversal(
        agent.workspace.real_files, agent.workspace.project, [step.change for step in steps], redo=redo
    )
    call, title = ToolCall(f"own-{os.urandom(4).hex()}", name, "{}"), change.title.removeprefix(f"{name} ")
    warnings = (COMMANDS_STAY,) if turns & history.turns_with_commands and not redo else ()

    result = NOT_RUN

    def record(outcome: ToolResult) -> None:
        nonlocal result
        result = outcome
        made = result.data.change if isinstance(result.data, Changed) else change
        count = len(steps) if made.has_effect_of(change) else 0  # what the user left out can still be undone
        history.add(Reverted(-count if redo else count, made))

    await emit(CallStarted(call, "edit", title))
    try:
        question = Question(call, name, "edit", title, remarks=warnings)
        proposal = Proposal(change, "; ".join([f"{'redid' if redo else 'undid'} {title}", *warnings]))
        proposal = replace(proposal, undoes=() if redo else tuple(step.change for step in steps), is_verbatim=True)
        frontend = Frontend(emit, agent.ask, agent.reviews, own=True)
        result = await agent.components.runner.changer.carry_out(proposal, question, frontend, record)
        if not change.changed:
            record(result)
    except StaleChange as error:
        result = failure(f"{error}, so nothing was changed")
    except ToolError as error:
        result = failure(error)
    finally:
        await emit(CallEnded(call.id, result))
    return result


async def undo_last_in_project(agent: Agent, *, apply: bool) -> ToolResult:
    """Whichever conversation or front end made that change."""
    workspace = agent.workspace
    if not (last := await asyncio.to_thread(workspace.undo_log.last)):
        raise MmError("there is nothing to undo in this project")
    change = await reversal(workspace.real_files, workspace.project, [last])
    if apply and not change.changed:
        await asyncio.to_thread(workspace.undo_log.remove, last)
    summary = f"{'undid' if apply else 'would undo'} {last.title}: " + "\n".join(tally(change))
    summary += f"\n{COMMANDS_STAY}" if last.title.startswith("the command") else ""
    proposal = Proposal(change, summary, preview_only=not apply, undoes=(last,), is_verbatim=True)
    question = Question(ToolCall("", "undo", "{}"), "undo", "edit", last.title)
    frontend = Frontend(ignore, agent.ask, agent.reviews, own=True)
    return await agent.components.runner.changer.carry_out(proposal, question, frontend, lambda result: None)
