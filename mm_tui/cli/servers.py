"""`mm servers`: lists the project's languages with their servers, and installs one."""

import sys
from argparse import Namespace

from mm_tui.api.installing import installation_of
from mm_tui.api.survey import survey
from mm_tui.api.wiring import open_workspace
from mm_tui.config.loading import Settings
from mm_tui.lsp.client.pool import Pool
from mm_tui.providers.models import key_variables
from mm_tui.system.processes import ProcessManager
from mm_tui.values.errors import UsageError
from mm_tui.values.statuses import FAILED
from mm_tui.values.words import printable


async def run(settings: Settings, arguments: Namespace) -> int:
    processes = ProcessManager(key_variables(settings.config))
    try:
        if arguments.action:
            return await _install(arguments.name, processes, is_agreed=arguments.yes)
        pool = Pool(
            open_workspace(settings.project, processes, settings.config), settings.config.lsp, trusted=settings.trusted
        )
        rows = [f"{it.title:12}{it.gap or f'{it.entry.name} is installed'}" for it in await survey(pool)]
        print(printable("\n".join(rows)) or "this folder has no source files of a language that mm knows")
        return 0
    finally:
        processes.close()


async def _install(name: str | None, processes: ProcessManager, *, is_agreed: bool) -> int:
    if not name:
        raise UsageError("name a server or a language, as in mm servers install go")
    installation = installation_of(name)
    print(installation.shown, flush=True)
    if not is_agreed:
        print("Run this command? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            print("nothing was installed; --yes answers the question")
            return FAILED
    await installation.run(processes, lambda chunk: (sys.stderr.buffer.write(chunk), sys.stderr.flush()))
    print(f"installed {installation.entry.name}")
    return 0
