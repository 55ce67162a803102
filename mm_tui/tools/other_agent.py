"""Hands a task to another agent, which has a context of its own."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from mm_tui.tools.base import Action, Arguments, Context, Progress, Tool
from mm_tui.values.errors import ToolError
from mm_tui.values.results import ToolKind, ToolResult
from mm_tui.workspace.snapshot import Snapshot

type Delegate = Callable[[str, str, Progress], Awaitable[ToolResult]]
"""Runs the agent of that name on a task."""


class AgentArguments(Arguments, frozen=True):
    name: str
    task: str


class OtherAgent(Tool[AgentArguments]):
    name = "agent"
    arguments = AgentArguments
    synonyms = {"agent": "name", "prompt": "task"}

    def __init__(
        self, context: Context, descriptions: Mapping[str, str], delegate: Delegate, only_reads: Callable[[str], bool]
    ) -> None:
        super().__init__(context)
        self._names, self._delegate = list(descriptions), delegate
        self._only_reads = only_reads
        agents = "; ".join(f"{name}: {description}" for name, description in descriptions.items())
        self.description = f"Give a task to another agent, which sees only the task. {agents}"

    def parameters(self) -> dict[str, Any]:
        parameters = super().parameters()
        parameters["properties"]["name"]["enum"] = self._names
        return parameters

    def kind(self, arguments: AgentArguments) -> ToolKind:
        """Calls that only read run side by side."""
        return "read" if arguments.name in self._names and self._only_reads(arguments.name) else "other"

    def title(self, arguments: AgentArguments) -> str:
        return f"{arguments.name}: {arguments.task}"

    async def prepare(self, arguments: AgentArguments, snapshot: Snapshot) -> Action:
        if arguments.name not in self._names:
            raise ToolError(f"there is no agent {arguments.name}; the agents are {', '.join(self._names)}")
        # Starting it needs no permission, since each of its own calls does.
        return Action("other", lambda progress: self._delegate(arguments.name, arguments.task, progress))
