"""One call on its way from the model's words to its result."""

import time
from collections.abc import Mapping
from typing import Any

from msgspec import Struct, structs, to_builtins

from mm_tui.agent.permissions import Decision, Question
from mm_tui.tools.base import Tool
from mm_tui.tools.bash import command_result
from mm_tui.tools.parsing import find_tool, patch_in, read_arguments
from mm_tui.tools.reports import effect_lines
from mm_tui.values.errors import ToolError
from mm_tui.values.events import CallStarted
from mm_tui.values.messages import ToolCall
from mm_tui.values.results import Effects, ToolKind, ToolResult, failure
from mm_tui.values.words import encodable, shorten, unmistakable, without_escapes

NOT_RUN = ToolResult("cancelled by the user", "cancelled")
_OUTPUT_KEPT = 2000


class Job(Struct):
    call: ToolCall
    tool: Tool[Any] | None = None
    arguments: Any = None
    kind: ToolKind = "other"
    title: str = ""
    result: ToolResult | None = None
    """Known, though perhaps not yet announced."""
    started: bool = False
    ended: bool = False
    running_since: float | None = None
    """Set once a call that may have effects has begun to run."""
    last_output: str = ""
    decision: Decision | None = None
    """The answer to an earlier question that showed this call too."""
    effects: Effects | None = None

    @classmethod
    def read(cls, call: ToolCall, tools: Mapping[str, Tool[Any]]) -> Job:
        """A call that cannot be read has its result already."""
        job = cls(call)
        try:
            job.tool, implied = find_tool(call, tools)
            job.take(read_arguments(call, job.tool, implied))
            if job.name == "bash" and "apply_patch" in tools and (patch := patch_in(job.arguments.command)):
                job.tool = tools["apply_patch"]
                job.take(job.tool.arguments(patch))
        except ToolError as error:
            job.title, job.result = encodable(shorten(call.arguments, 200)), failure(error)
        return job

    def take(self, arguments: Any) -> None:
        assert self.tool
        self.kind, self.title = self.tool.kind(arguments), unmistakable(encodable(self.tool.title(arguments)))
        self.arguments = arguments

    def note_output(self, text: str) -> None:
        self.last_output = (self.last_output + text)[-_OUTPUT_KEPT:]

    @property
    def name(self) -> str:
        return self.tool.name if self.tool else self.call.name

    @property
    def announcement(self) -> CallStarted:
        return CallStarted(structs.replace(self.call, name=self.name), self.kind, self.title)

    @property
    def question(self) -> Question:
        return Question(self.announcement.call, self.name, self.kind, self.title)

    @property
    def for_hooks(self) -> dict[str, object]:
        return {"tool_name": self.name, "tool_input": to_builtins(self.arguments), "tool_use_id": self.call.id}

    @property
    def as_calls(self) -> list[dict[str, object]]:
        """As hooks are told of it, and of each call that it amounts to."""
        others = self.tool.equivalents(self.arguments) if self.tool else []
        return [
            self.for_hooks,
            *(self.for_hooks | {"tool_name": name, "tool_input": fields} for name, fields in others),
        ]

    @property
    def cancellation(self) -> ToolResult:
        if self.running_since is None:
            return NOT_RUN
        ending, seconds = "cancelled by the user while it ran", time.monotonic() - self.running_since
        if self.name == "bash":
            result = command_result(without_escapes(self.last_output).rstrip("\n"), ending, "cancelled", None, seconds)
        else:
            result = ToolResult(ending, "cancelled")
        lines = [result.text, *(effect_lines(self.effects) if self.effects else ())]
        return structs.replace(result, text="\n".join(lines), effects=self.effects)
