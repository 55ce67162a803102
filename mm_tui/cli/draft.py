"""`mm draft`: the latest draft that nobody was there to review."""

from argparse import Namespace

from mm_tui.api import drafts
from mm_tui.api.lsp_service import open_service
from mm_tui.cli.output import print_result, print_warnings
from mm_tui.config.loading import Settings
from mm_tui.values.events import ignore
from mm_tui.values.results import ToolResult


async def run(settings: Settings, arguments: Namespace) -> int:
    async with open_service(settings, tests=arguments.test, for_a_person=True) as agent:
        print_warnings(agent)
        if arguments.action == "discard":
            result = ToolResult(await drafts.discard(agent))
        else:
            result = await drafts.review(agent, ignore, asks=arguments.action == "apply")
    print_result(result, as_json=arguments.json)
    return int(result.status != "done")
