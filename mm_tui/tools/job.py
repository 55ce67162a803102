"""Reads a background command's output, writes to it, or ends it."""

from mm_tui.tools.base import Action, Arguments, Progress, Tool
from mm_tui.values.results import ToolKind, ToolResult
from mm_tui.workspace.snapshot import Snapshot


class JobArguments(Arguments, frozen=True):
    id: int
    input: str | None = None
    stop: bool = False


class JobTool(Tool[JobArguments]):
    name = "job"
    description = "Get a background command's new output. input is a line for its stdin; stop ends it."
    arguments = JobArguments
    synonyms = {"job": "id", "job_id": "id", "kill": "stop"}
    needs_full_profile = True

    def kind(self, arguments: JobArguments) -> ToolKind:
        return "other" if arguments.input is None else "execute"

    def title(self, arguments: JobArguments) -> str:
        sent = "" if arguments.input is None else f" < {arguments.input}"
        return f"{'stop ' * arguments.stop}{arguments.id}{sent}"

    async def prepare(self, arguments: JobArguments, snapshot: Snapshot) -> Action:
        command = self.context.background.get(arguments.id)

        async def run(progress: Progress) -> ToolResult:
            if arguments.input is not None:
                command.send(arguments.input)
            if arguments.input is not None or not arguments.stop:
                await command.wait_for_news()
            if arguments.stop:
                await command.stop()
            return command.report(self.context.result_bytes)

        # What a shell or an interpreter reads, it runs.
        if arguments.input is None or command.is_in_view:
            return Action("other", run)
        return Action("execute", run, detail=f"send this to `{command.command}`: {arguments.input}")
