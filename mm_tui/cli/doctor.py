"""`mm doctor`: tries each part for real, and says how to fix what fails."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Literal

from msgspec import structs

from mm_tui.api.agent import Agent
from mm_tui.api.survey import survey
from mm_tui.config.loading import Settings
from mm_tui.config.schema import Sessions
from mm_tui.providers.base import Request
from mm_tui.values.errors import MmError
from mm_tui.values.events import ignore
from mm_tui.values.messages import ToolSpec, UserMessage
from mm_tui.values.words import count, printable, shorten

type Finding = tuple[Literal["ok", "warning", "failed"], str]
_PING = Request(
    "You call tools.",
    [UserMessage('Call the tool echo with the text "hello".')],
    [ToolSpec("echo", "Repeats a text.", {"type": "object", "properties": {"text": {"type": "string"}}})],
)


async def run(load: Callable[[], Settings]) -> int:
    """The status is 1 if anything failed; a mistake in the agent file is raised, as by every command."""
    settings = load()
    settings = structs.replace(settings, config=structs.replace(settings.config, sessions=Sessions(False)))
    has_failed = False
    async with Agent(settings) as agent:
        for examine in (_agent_file, _model, _sandbox, _language_servers, _mcp_servers):
            async for grade, text in examine(agent):
                has_failed |= grade == "failed"
                print(printable(f"{grade:9}{text}"), flush=True)
    return int(has_failed)


async def _agent_file(agent: Agent) -> AsyncIterator[Finding]:
    yield "ok", f"agent file: {', '.join(map(str, agent.settings.files)) or 'none, so the defaults hold'}"
    for warning in agent.warnings:
        yield "failed" if warning in agent.servers.warnings else "warning", warning


async def _model(agent: Agent) -> AsyncIterator[Finding]:
    try:
        model = agent.model or await agent.find_model(ignore)
        warnings = await model.inspect()
        reply = await model.reply(_PING, ignore)
    except MmError as error:
        yield "failed", f"model: {error}"
        return
    name = f"model: {model.name} on {model.provider}, context {model.context_window or 'unknown'},"
    if reply.calls:
        yield "ok", f"{name} answered with a tool call"
    else:
        yield "warning", f"{name} made no tool call but said {shorten(reply.text, 80)!r} — choose one trained for tools"
    for warning in warnings:
        yield "warning", warning


async def _sandbox(agent: Agent) -> AsyncIterator[Finding]:
    sandbox = agent.workspace.sandbox
    if problem := await asyncio.to_thread(lambda: sandbox.problem):
        yield "warning", f"sandbox: none, so most language servers need mm trust: {problem}"
        return
    if problem := await asyncio.to_thread(sandbox.why_no_view):
        yield "warning", f"sandbox: language servers run confined, but build tools need mm trust: {problem}"
    else:
        yield "ok", "sandbox: language servers run confined, and build tools in a copy-on-write view"


async def _language_servers(agent: Agent) -> AsyncIterator[Finding]:
    found = await survey(agent.servers)
    for entry, path in ((it.entry, it.sample) for it in found if not it.gap):
        result = await agent.call("lsp", {"action": "symbols", "path": path})
        if result.status != "done":
            yield "failed", f"lsp {entry.name}: {result.text.removeprefix('error: ')}"
        elif result.partial:
            yield "warning", f"lsp {entry.name}: {'; '.join(result.partial)}"
        else:
            yield "ok", f"lsp {entry.name}: outlined {path}"
    for gap in filter(None, (it.gap for it in found)):
        yield "warning", gap
    declared = {entry.name for entry in agent.servers.entries.values() if entry.declared}
    for name in sorted(declared - {it.entry.name for it in found}):
        yield "warning", f"lsp {name}: not tried, since this project has no file for it"


async def _mcp_servers(agent: Agent) -> AsyncIterator[Finding]:
    known = len(agent.tools)
    for warning in await agent.load_mcp_tools():
        yield "failed", warning
    if added := len(agent.tools) - known:
        yield "ok", f"MCP: {count(added, 'tool')}"
