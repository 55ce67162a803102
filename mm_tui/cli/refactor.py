"""`mm refactor`: the refactor tool in the shell."""

from argparse import Namespace

from mm_tui.api.lsp_service import ask_service, open_service
from mm_tui.api.refactorings import WORDS, fields_of, values_of
from mm_tui.cli.output import print_result, print_warnings
from mm_tui.config.loading import Settings
from mm_tui.values.errors import UsageError
from mm_tui.values.words import did_you_mean


async def run(settings: Settings, arguments: Namespace) -> int:
    if (action := arguments.action.lower()) not in WORDS:
        raise UsageError(
            f"mm refactor has no action {action}{did_you_mean(action, WORDS) or '; see mm refactor --help'}"
        )
    fields = fields_of(action, arguments.words) | {"arguments": values_of(arguments.argument), "apply": arguments.apply}
    fields |= {name: value for name in ("path", "line") if (value := getattr(arguments, name))}
    async with open_service(settings, force=arguments.force, tests=arguments.test, for_a_person=True) as agent:
        print_warnings(agent)
        job = agent.read_call("refactor", fields)
        if job.arguments and job.arguments.lack:
            raise UsageError(f"mm refactor {action} needs {job.arguments.lack}; see mm refactor --help")
        result = await ask_service(agent, fields, for_a_person=True, tool="refactor")
        print_result(result, as_json=arguments.json)
    return int(result.status != "done" or bool(result.partial))
