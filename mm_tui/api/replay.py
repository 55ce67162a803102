"""A stored conversation as the events that made it, so that front ends show it with the code for a live one."""

from collections.abc import Iterator

from mm_tui.agent.history import INTERRUPTED
from mm_tui.agent.records import Lost, OwnCall, Reverted, Summary
from mm_tui.api import wording
from mm_tui.api.agent import Agent
from mm_tui.values import events
from mm_tui.values.messages import Reply, ToolCall, ToolMessage, UserMessage
from mm_tui.values.results import Changed, ToolResult
from mm_tui.values.words import count, fenced
from mm_tui.workspace.diff import unified


def replay(agent: Agent) -> Iterator[events.Event]:
    waiting: dict[str, ToolCall] = {}

    def call(call: ToolCall, result: ToolResult) -> Iterator[events.Event]:
        announcement = agent.components.runner.read(call).announcement
        is_draft = call.name == "draft" and result.change
        yield (
            events.CallStarted(call, "edit", count(len(result.change.files), "file"))
            if is_draft and result.change
            else announcement
        )
        if isinstance(result.data, Changed):
            yield events.CallProposed(call.id, result.data.change)
        yield events.CallEnded(call.id, result)

    def interrupted() -> Iterator[events.Event]:
        while waiting:
            yield from call(waiting.pop(next(iter(waiting))), INTERRUPTED)

    for record in agent.history.records:
        match record:
            case UserMessage():
                yield from interrupted()
                yield events.Prompted(record.text)
            case Reply():
                yield from interrupted()
                yield from [events.ThoughtDelta(record.thought)] if record.thought else []
                yield from [events.TextDelta(record.text)] if record.text else []
                yield events.ReplyEnded(record.usage)
                waiting.update((made.id, made) for made in record.calls)
            case ToolMessage() if record.call_id in waiting:
                yield from call(waiting.pop(record.call_id), record.result)
            case OwnCall():
                yield from call(record.call, record.result)
            case Summary():
                yield events.Notice("compacted the conversation")
            case Lost():
                yield events.Notice("a damaged line of the stored conversation was skipped", "warning")
            case Reverted():
                yield events.Notice(record.change.title)
    yield from interrupted()


def as_markdown(agent: Agent) -> str:
    parts = [f"# mm conversation {agent.history.id}"]
    for event in replay(agent):
        match event:
            case events.Prompted():
                parts += ["## You", event.text, "## mm"]
            case events.TextDelta():
                parts.append(event.text)
            case events.CallStarted():
                parts.append(wording.tool_line(event))
            case events.CallProposed():
                parts.append(fenced(unified(event.change), "diff"))
            case events.CallEnded():
                parts.append(fenced(event.result.text))
            case events.Notice():
                parts.append(f"*{event.text}*")
    return "\n\n".join(parts) + "\n"
