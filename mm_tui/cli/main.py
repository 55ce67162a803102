"""The `mm` command."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Coroutine
from io import TextIOWrapper
from pathlib import Path
from typing import get_args
lazy import asyncio

from mm_tui.cli.arguments import parse
from mm_tui.values.errors import MmError, UsageError
from mm_tui.values.statuses import FAILED, INTERRUPTED, WRONG_USAGE
from mm_tui.values.version import VERSION
from mm_tui.values.words import did_you_mean, printable
lazy from mm_tui.acp.server import serve as serve_acp
lazy from mm_tui.api.agent import Agent
lazy from mm_tui.api.signals import STOPPING, Stoppable
lazy from mm_tui.cli import check, completion, doctor, draft, init, lsp, refactor, servers, trust, undo
lazy from mm_tui.config.loading import Settings, load
lazy from mm_tui.config.schema import Mode, ProviderName
lazy from mm_tui.mcp_server.server import serve as serve_mcp
lazy from mm_tui.terminal import one_turn, plain
lazy from mm_tui.window.app import run_window

MAX_PIPED_BYTES = 10_000_000


def main() -> None:
    gc.disable()  # importing makes no garbage, and collecting meanwhile costs a tenth of the launch
    if isinstance(sys.stdout, TextIOWrapper):  # a locale that lacks a character must not end the run
        sys.stdout.reconfigure(errors="replace")
    try:
        status = _dispatch(parse(sys.argv[1:]))
    except MmError as error:
        print(f"mm: {printable(str(error))}", file=sys.stderr)
        status = WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:  # as in `mm ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = FAILED
    except OSError as error:
        print(f"mm: {printable(str(error))}", file=sys.stderr)
        status = FAILED
    gc.freeze()  # or Python would take a third of a second to collect lsprotocol's classes
    sys.exit(status)


def _dispatch(arguments: Namespace) -> int:
    match arguments.command:
        case "lsp":
            return run(lsp.run(settings_of(arguments), arguments))
        case "refactor":
            return run(refactor.run(settings_of(arguments), arguments))
        case "check":
            return run(check.run(settings_of(arguments), arguments))
        case "draft":
            return run(draft.run(settings_of(arguments), arguments))
        case "undo":
            return run(undo.run(settings_of(arguments), arguments))
        case "servers":
            return run(servers.run(settings_of(arguments), arguments))
        case "completion":
            print(completion.script(arguments.shell))
            return 0
        case "trust":
            return trust.run(Path(arguments.dir))
        case "mcp":
            return run(serve_mcp(settings_of(arguments)))
        case "init":
            return run(init.run(Path(arguments.dir), overrides_of(arguments)))
        case "doctor":
            return run(doctor.run(lambda: settings_of(arguments)))
    if arguments.version:
        print(f"mm v{VERSION}")
        return 0
    if arguments.acp:
        return run(serve_acp(lambda project: settings_of(arguments, project), Path(arguments.dir)))
    if " " in arguments.dir and not os.path.lexists(arguments.dir):
        raise UsageError(f"{arguments.dir} is not a folder; to send it as a prompt, put -p before it")
    settings, resume = settings_of(arguments), "" if arguments.latest else arguments.resume or None
    wants_picker = arguments.resume == ""
    if arguments.prompt is not None:
        if wants_picker:
            raise UsageError("with -p, --resume needs an id; -c takes the last conversation")
        return _one_turn(settings, arguments, resume)
    if arguments.plain or (not arguments.tui and os.environ.get("TERM") == "dumb"):
        _start_collecting()
        return plain.run(settings, resume, wants_picker)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("the window needs a terminal; use -p for one turn, or --plain for line mode")
    return run_window(settings, lambda: settings_of(arguments), resume, wants_picker)


def _one_turn(settings: Settings, arguments: Namespace, resume: str | None) -> int:
    piped = b"" if not sys.stdin or sys.stdin.isatty() else sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)
    if len(piped) > MAX_PIPED_BYTES:
        raise UsageError(f"the piped input is past the limit of {MAX_PIPED_BYTES:,} bytes")
    data = piped.decode("utf-8-sig", "replace").strip("\r\n")
    if not (arguments.prompt.strip() or data.strip()):
        raise UsageError("-p needs a prompt, as an argument or piped in")
    return run(one_turn.run(Agent(settings, resume=resume), arguments.prompt, data, as_json=arguments.json))


def settings_of(arguments: Namespace, project: Path | None = None) -> Settings:
    named_file = Path(arguments.config) if arguments.config else None
    return load(project or Path(arguments.dir), named_file, overrides_of(arguments))


def overrides_of(arguments: Namespace) -> dict[str, str]:
    """The keys of the agent file that the command line sets."""
    overrides = {"model": arguments.model} if arguments.model else {}
    for key, choices in (("provider", get_args(ProviderName)), ("permissions", get_args(Mode))):
        if value := getattr(arguments, key):
            if value.lower() not in choices:
                raise UsageError(f"--{key} {value} is not one of {', '.join(choices)}{did_you_mean(value, choices)}")
            overrides[key] = value.lower()
    return overrides


def run(work: Coroutine[None, None, int]) -> int:
    async def guarded() -> int:
        running = Stoppable(asyncio.create_task(work))
        for number in STOPPING:
            asyncio.get_running_loop().add_signal_handler(number, running.stop, number)
        await asyncio.wait([running.task])
        return running.status

    _start_collecting()
    return asyncio.run(guarded())


def _start_collecting() -> None:
    gc.freeze()
    gc.enable()
