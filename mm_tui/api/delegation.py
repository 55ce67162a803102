"""Passes on what another agent does to the one that called it."""

from msgspec import structs

from mm_tui.agent.history import History
from mm_tui.agent.records import OwnCall
from mm_tui.tools.base import Progress
from mm_tui.values import events
from mm_tui.values.messages import ToolCall
from mm_tui.values.results import Ran, ToolResult

_PASSED_ON = events.CallProposed | events.CallChecked | events.CallRunning | events.CallOutput | events.Notice


class Relay:
    def __init__(self, history: History, progress: Progress, emit: events.Emit) -> None:
        """All three are the caller's."""
        self._history, self._progress, self._emit = history, progress, emit
        self._calls: dict[str, ToolCall] = {}
        self._replies = [""]

    async def handle(self, event: events.Event) -> None:
        match event:
            case events.TextDelta():
                self._replies[-1] += event.text
                await self._progress(event.text)
            case events.ReplyEnded():
                self._replies.append("")
            case events.CallStarted():
                self._calls[event.call.id] = event.call
                await self._emit(structs.replace(event, depth=event.depth + 1))
            case events.CallEnded():
                if event.result.change or isinstance(event.result.data, Ran):  # so that the caller's undo covers it
                    self._history.add(OwnCall(self._calls[event.call_id], event.result))
                await self._emit(event)
            case _ if isinstance(event, _PASSED_ON):
                await self._emit(event)

    def result(self, name: str, ending: events.TurnEnded) -> ToolResult:
        answer = next((text for text in reversed(self._replies) if text.strip()), f"{name} said nothing")
        if ending.stop_reason == "end_turn":
            return ToolResult(answer)
        return ToolResult(f"{answer}\n[{name} stopped early: {ending.stop_reason}]", "failed")
