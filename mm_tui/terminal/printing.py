"""Events as lines of text."""

from typing import TextIO

from mm_tui.agent.checks import STILL_RUNNING
from mm_tui.agent.drafting import KEPT, KEPT_FOR_LATER
from mm_tui.api import wording
from mm_tui.api.agent import Agent
from mm_tui.tools.reports import command_title, effect_lines, late_heading, verdict_lines
from mm_tui.values import events
from mm_tui.values.changes import Verdict
from mm_tui.values.results import Changed, ToolResult
from mm_tui.values.words import encodable, printable


class Printer:
    """The answer goes to `answer`, and all else to `trail`. They may be one stream."""

    def __init__(self, answer: TextIO, trail: TextIO) -> None:
        self._answer, self._trail = answer, trail
        self._is_mid_line = False
        self._was_terminal = answer.isatty()
        self._titles: dict[str, str] = {}
        self._titles_of_unchecked: dict[str, str] = {}

    def line(self, text: str) -> None:
        self.end_answer()
        print(printable(text), file=self._trail, flush=True)

    def end_answer(self) -> None:
        if self._is_mid_line:
            self._is_mid_line = False
            print(file=self._answer, flush=True)

    def warnings(self, agent: Agent) -> None:
        for line in wording.warning_lines(agent):
            self.line(line)

    def banner(self, agent: Agent) -> None:
        self.warnings(agent)
        self.line(wording.banner(agent))

    async def emit(self, event: events.Event) -> None:
        match event:
            case events.TextDelta(text=text) if text:
                self._answer.write(printable(text.replace("\r", "")) if self._was_terminal else encodable(text))
                self._answer.flush()
                self._is_mid_line = not text.endswith("\n")
            case events.ReplyEnded():
                self.end_answer()
            case events.CallStarted():
                self._titles[event.call.id] = event.title
                self.line(wording.tool_line(event))
            case events.CallEnded():
                self._outcome(event.call_id, event.result)
            case events.CallChecked() if event.call_id in self._titles_of_unchecked:
                self.line(late_heading(self._titles_of_unchecked.pop(event.call_id)))
                self._verdict(event.verdict, applied=True)
            case events.Notice():
                self.line(f"[{event.text}]" if event.level == "info" else f"[{event.level}: {event.text}]")
            case events.TurnEnded():
                self.line(wording.recap_line(event.recap))

    def _outcome(self, call_id: str, result: ToolResult) -> None:
        title = self._titles.pop(call_id, "")
        if result.status != "done":
            self.line(f"   {wording.outcome(result) if result.data else wording.one_line(result.text, 300)}")
        for line in effect_lines(result.effects) if result.effects else ():
            self.line(f"   {line}")
        if result.verdict and (result.status == "done" or result.effects):
            self._verdict(result.verdict, applied=result.is_applied)
        if result.is_drafted and result.text.endswith((KEPT, KEPT_FOR_LATER)):
            self.line(f"[{result.text.rpartition(chr(10))[2]}]")
        if result.verdict == STILL_RUNNING:
            data = result.data
            self._titles_of_unchecked[call_id] = (
                data.change.title if isinstance(data, Changed) else command_title(title)
            )

    def _verdict(self, verdict: Verdict, *, applied: bool) -> None:
        for line in verdict_lines(verdict, applied=applied, most=5):
            self.line(f"   {line}")
