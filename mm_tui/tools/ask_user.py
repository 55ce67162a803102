"""Puts a question to the user."""

from typing import Annotated, Any

from msgspec import Meta

from mm_tui.tools.base import Action, Arguments, Progress, Tool
from mm_tui.values.results import ToolKind, ToolResult
from mm_tui.workspace.snapshot import Snapshot


class AskArguments(Arguments, frozen=True):
    question: Annotated[str, Meta(min_length=1, max_length=2000)]
    options: Annotated[tuple[Annotated[str, Meta(min_length=1, max_length=500)], ...], Meta(max_length=9)] = ()


class AskUser(Tool[AskArguments]):
    name = "ask_user"
    description = (
        "Ask the user, when the choice is theirs and the code cannot tell. They may answer in their own words."
    )
    arguments = AskArguments
    synonyms = {"choices": "options"}
    needs_full_profile = True

    def kind(self, arguments: AskArguments) -> ToolKind:
        return "other"

    def title(self, arguments: AskArguments) -> str:
        return arguments.question

    def repair(self, fields: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(options := fields.get("options"), list):
            return fields
        return fields | {"options": [it.get("label", it) if isinstance(it, dict) else it for it in options]}

    async def prepare(self, arguments: AskArguments, snapshot: Snapshot) -> Action:
        async def run(progress: Progress) -> ToolResult:
            if not self.context.interview:
                return ToolResult("nobody can be asked here; choose what is safest, and say what you assumed", "failed")
            answer = await self.context.interview(arguments.question, arguments.options)
            return ToolResult(f"the user answers: {answer}" if answer else "the user gave no answer; end your turn")

        return Action("other", run)
