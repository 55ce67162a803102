"""`mm mcp`: the lsp tool for other agents, over MCP on stdio."""

import asyncio
import gc
import sys
from importlib import import_module

from mm_tui.api.lsp_service import open_service
from mm_tui.api.stdio import Stdio, log
from mm_tui.api.wording import NO_SERVERS
from mm_tui.config.loading import Settings
lazy from mm_tui.mcp_server.protocol import speak


async def serve(settings: Settings) -> int:
    stdio = Stdio("mcp")
    async with open_service(settings, for_a_person=False) as agent:
        for warning in [*agent.warnings, *([] if "lsp" in agent.tools else [NO_SERVERS])]:
            log(f"[warning: {warning}]")
        # The SDK takes as long to load as a language server takes to boot, so they do that side by side.
        agent.prewarm()
        await _load_sdk()
        await speak(agent, stdio)
        await stdio.close()
    return 0


async def _load_sdk() -> None:
    """In a thread that gives way at once, or each step of the server's start would wait 5 ms for its turn."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0001)
    gc.disable()
    try:
        await asyncio.to_thread(import_module, "mm_tui.mcp_server.protocol")
    finally:
        gc.freeze()
        gc.enable()
        sys.setswitchinterval(interval)
