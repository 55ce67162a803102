"""The `lsp` and `refactor` tools with no model, for the shell and `mm mcp`."""

import sys
from typing import Any

from msgspec import structs

from mm_tui.agent.permissions import Decision, Question
from mm_tui.api.agent import Agent
from mm_tui.api.wording import NO_SERVERS
from mm_tui.config.loading import Settings
from mm_tui.config.schema import Sessions
from mm_tui.values.events import Event, Notice
from mm_tui.values.results import ToolResult, failure
from mm_tui.values.words import printable


def open_service(settings: Settings, *, force: bool = False, tests: bool = False, for_a_person: bool) -> Agent:
    """Giving `apply` is the consent to a change. Only a person's consent reaches outside the project."""
    config = structs.replace(settings.config, sessions=Sessions(False), mcp_servers={})
    config = structs.replace(config, permissions="ask") if config.permissions == "draft" else config
    agent = Agent(structs.replace(settings, config=config))

    async def consent(question: Question) -> Decision:
        return Decision(for_a_person or not question.caution, reason=question.caution, overrule=force)

    agent.ask, agent.reviews = consent, True
    agent.components.runner.checks.patience = None  # there may be no later result to bring a slow verdict
    agent.components.runner.checks.runs_tests = tests
    return agent


async def ask_service(agent: Agent, fields: dict[str, Any], *, for_a_person: bool, tool: str = "lsp") -> ToolResult:
    if "lsp" not in agent.tools:
        return failure(NO_SERVERS)
    for path in () if for_a_person else map(fields.get, ("path", "destination")):
        if isinstance(path, str) and "\0" not in path:
            ruling = agent.permissions.on_read(agent.workspace.project.path_of(path))
            if ruling.outcome != "run":
                return failure(ruling.reason)
    return await agent.call(tool, fields | {"apply": fields.get("apply") or False}, _log_notices)


async def _log_notices(event: Event) -> None:
    if isinstance(event, Notice):
        print(printable(f"[{event.level}: {event.text}]"), file=sys.stderr)
