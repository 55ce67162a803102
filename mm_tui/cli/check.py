"""`mm check`: the verdict on the working tree, against a git revision."""

from argparse import Namespace

from mm_tui.api.lsp_service import ask_service, open_service
from mm_tui.cli.output import print_result, print_warnings
from mm_tui.config.loading import Settings


async def run(settings: Settings, arguments: Namespace) -> int:
    async with open_service(settings, for_a_person=True) as agent:
        print_warnings(agent)
        result = await ask_service(agent, {"action": "check", "symbol": arguments.revision}, for_a_person=True)
    print_result(result, as_json=arguments.json)
    return int(not result.verdict or bool(result.verdict.added or result.verdict.unchecked))
