"""Keeps the model's plan in view."""

from typing import Any

from mm_tui.tools.base import Action, Arguments, Progress, Tool
from mm_tui.values.errors import ToolError
from mm_tui.values.results import Plan, Step, ToolKind, ToolResult
from mm_tui.values.words import count
from mm_tui.workspace.snapshot import Snapshot

MAX_STEPS = 100
_TEXT_FIELDS = ("text", "content", "step", "title", "task", "description")
_STATUSES = frozendict(
    done="completed", complete="completed", doing="in_progress", active="in_progress", todo="pending"
)


class TodoArguments(Arguments, frozen=True):
    items: tuple[Step, ...]


class Todo(Tool[TodoArguments]):
    name = "todo"
    description = "Set the whole plan for a task of several steps. The user sees it; update it as you go."
    arguments = TodoArguments
    synonyms = {"todos": "items", "plan": "items", "steps": "items"}
    needs_full_profile = True

    def kind(self, arguments: TodoArguments) -> ToolKind:
        return "other"

    def title(self, arguments: TodoArguments) -> str:
        return count(len(arguments.items), "step")

    def repair(self, fields: dict[str, Any]) -> dict[str, Any]:
        items = fields.get("items")
        return fields | {"items": list(map(_as_step, items))} if isinstance(items, list) else fields

    async def prepare(self, arguments: TodoArguments, snapshot: Snapshot) -> Action:
        if len(arguments.items) > MAX_STEPS:
            raise ToolError(f"a plan can have {MAX_STEPS} steps at most")

        async def run(progress: Progress) -> ToolResult:
            plan = Plan(arguments.items)
            return ToolResult(plan.text or "the plan is empty", data=plan)

        return Action("other", run)


def _as_step(item: object) -> object:
    if not isinstance(item, dict):
        return {"text": item}
    status = str(item.get("status") or ("completed" if item.get("done") else "pending")).lower()
    status = status.replace("-", "_").replace(" ", "_")
    return {
        "text": next((item[key] for key in _TEXT_FIELDS if key in item), None),
        "status": _STATUSES.get(status, status),
    }
