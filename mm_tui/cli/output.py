"""What the commands that need no model print."""

import sys

from mm_tui.api.agent import Agent
from mm_tui.values.results import ToolResult
from mm_tui.values.serializing import to_json
from mm_tui.values.words import printable


def print_warnings(agent: Agent) -> None:
    for warning in agent.warnings:
        print(printable(f"[warning: {warning}]"), file=sys.stderr)


def print_result(result: ToolResult, *, as_json: bool) -> None:
    text = printable(result.text) if sys.stdout.isatty() else result.text
    print(to_json(result).decode() if as_json else text, flush=True)
