"""`mm undo`: takes back the last change in the project."""

from argparse import Namespace

from mm_tui.api.lsp_service import open_service
from mm_tui.api.revisions import undo_last_in_project
from mm_tui.cli.output import print_result, print_warnings
from mm_tui.config.loading import Settings
from mm_tui.values.results import Changed


async def run(settings: Settings, arguments: Namespace) -> int:
    async with open_service(settings, for_a_person=True) as agent:
        print_warnings(agent)
        result = await undo_last_in_project(agent, apply=arguments.apply)
    print_result(result, as_json=arguments.json)
    if isinstance(result.data, Changed) and not (arguments.apply or arguments.json):
        print("To undo it, run mm undo --apply.")
    return int(result.status != "done")
