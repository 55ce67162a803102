"""Runs another agent on behalf of one."""

from msgspec import structs

from mm_tui.agent.records import OwnCall
from mm_tui.api.agent import Agent
from mm_tui.config.loading import with_file
from mm_tui.tools.base import Progress
from mm_tui.values import events
from mm_tui.values.messages import ToolCall
from mm_tui.values.results import Changed, Ran, ToolResult


async def delegate(caller: Agent, name: str, task: str, progress: Progress, emit: events.Emit) -> ToolResult:
    """Its calls are shown and asked about as the caller's are; only its last words go back."""
    own_settings = structs.replace(caller.settings, config=structs.replace(caller.config, permissions=caller.mode))
    calls: dict[str, ToolCall] = {}
    said = [""]

    async def hear(event: events.Event) -> None:
        match event:
            case events.TextDelta():
                said[-1] += event.text
                await progress(event.text)
            case events.ReplyEnded():
                said.append("")
            case events.CallStarted():
                calls[event.call.id] = event.call
                await emit(structs.replace(event, depth=event.depth + 1))
            case events.CallEnded():
                if isinstance(event.result.data, Changed | Ran):  # so that the caller's undo covers it
                    caller.history.add(OwnCall(calls[event.call_id], event.result))
                await emit(event)
            case (
                events.CallProposed()
                | events.CallChecked()
                | events.CallRunning()
                | events.CallOutput()
                | events.Notice()
            ):
                await emit(event)

    async with Agent(with_file(own_settings, caller.config.agents[name].config), caller=caller) as other:
        other.ask, other.reviews = caller.ask, caller.reviews
        for warning in other.warnings:
            if warning not in caller.warnings:
                await emit(events.Notice(warning, "warning"))
        pool = caller.parts.pool
        pool.may_read = other.parts.permissions.may_read  # its own deny rules hold for the shared servers too
        try:
            ending = await other.complete("", pasted=task, on_event=hear)  # only the user attaches files
        finally:
            pool.may_read = caller.parts.permissions.may_read
    answer = next((text for text in reversed(said) if text.strip()), f"{name} said nothing")
    if ending.stop_reason == "end_turn":
        return ToolResult(answer)
    return ToolResult(f"{answer}\n[{name} stopped early: {ending.stop_reason}]", "failed")
