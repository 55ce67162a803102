"""`mm -p`: one turn, with nobody to ask."""

import sys

from mm_tui.api.agent import Agent
from mm_tui.terminal.printing import Printer
from mm_tui.values.errors import MmError
from mm_tui.values.events import CallEnded, Event, Notice
from mm_tui.values.serializing import to_json
from mm_tui.values.statuses import FAILED


async def run(agent: Agent, prompt: str, piped: str, *, as_json: bool) -> int:
    printer = Printer(sys.stdout, sys.stderr)
    was_refused = False

    async def handle(event: Event) -> None:
        nonlocal was_refused
        was_refused |= isinstance(event, CallEnded) and event.result.status == "denied"
        if as_json:
            sys.stdout.buffer.write(to_json(event, agent.secrets) + b"\n")
            sys.stdout.buffer.flush()
        else:
            await printer.emit(event)

    async with agent:
        has_banner = False
        try:
            agent.start_mcp_servers()
            model = agent.model or await agent.find_model(printer.emit)
            agent.warnings += await model.inspect() if not (model.name and model.context_window) else []
            agent.warnings += await agent.load_mcp_tools()
            printer.banner(agent)
            has_banner = True
            ending = await agent.complete(prompt, pasted=piped, on_event=handle)
        except MmError as error:
            printer.end_answer()
            if not has_banner:  # a warning may be the cause, as that of an agent file which is not trusted
                printer.warnings(agent)
            if as_json:
                await handle(Notice(str(error), "error"))
            raise
    return 0 if ending.stop_reason == "end_turn" and not was_refused else FAILED
