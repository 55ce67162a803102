"""`mm lsp`: the lsp tool, with its fields as flags."""

import re
from argparse import Namespace
from typing import Any, get_args

from mm_tui.api.agent import Agent
from mm_tui.api.lsp_service import ask_service, open_service
from mm_tui.cli.output import print_result, print_warnings
from mm_tui.config.loading import Settings
from mm_tui.tools.lsp.arguments import LspAction, LspArguments, action_named
from mm_tui.values.errors import UsageError
from mm_tui.values.results import Problems
from mm_tui.values.words import did_you_mean


async def run(settings: Settings, arguments: Namespace) -> int:
    async with open_service(settings, force=arguments.force, tests=arguments.test, for_a_person=True) as agent:
        print_warnings(agent)
        fields = _fields(agent, arguments)
        if "lsp" in agent.tools:
            job = agent.read_call("lsp", fields)
            if job.result:
                raise UsageError(
                    job.result.text.removeprefix("error: ").partition(". Use {")[0] + "; see mm lsp --help"
                )
            if lack := _lack_in(job.arguments):
                raise UsageError(f"mm lsp {job.arguments.action} needs {lack}; see mm lsp --help")
        result = await ask_service(agent, fields, for_a_person=True)
        print_result(result, as_json=arguments.json)
    problems = result.data.diagnostics if isinstance(result.data, Problems) else ()
    return int(result.status != "done" or bool(result.partial) or any(p.severity == "error" for p in problems))


def _lack_in(call: LspArguments) -> str | None:
    if call.action in ("move", "code_actions", "symbols"):
        lack = None if call.path or (call.symbol and call.action != "move") else "a path"
    else:
        is_pointed = call.symbol or (call.path and call.line and call.column) or call.action in ("diagnostics", "check")
        lack = None if is_pointed else "a symbol, or a place as PATH:LINE:COLUMN"
    return lack or ("the new name" if call.action in ("rename", "move") and not call.new_name else None)


def _fields(agent: Agent, arguments: Namespace) -> dict[str, Any]:
    given = {name: value for name in LspArguments.__struct_fields__ if (value := getattr(arguments, name)) is not None}
    action, words = action_named(arguments.action), list(arguments.words)
    if action not in (actions := get_args(LspAction)):
        raise UsageError(f"mm lsp has no action {action}{did_you_mean(action, actions) or '; see mm lsp --help'}")
    slots = {"rename": ["symbol", "new_name"], "move": ["path", "new_name"], "code_actions": ["line"]}.get(
        action, ["symbol"]
    )
    slots = [slot for slot in ([] if action == "diagnostics" else slots) if slot not in given]

    def is_path(word: str) -> bool:
        name = re.sub(r"(:\d+){1,2}$", "", word)
        if len(words) > len(slots) and not any(_exists(agent, other) for other in words):
            return True
        return "/" in name or agent.servers.knows(name) or _exists(agent, name, folder_too=len(words) > len(slots))

    if action != "move" and "path" not in given and (path := next(filter(is_path, words), None)):
        given["path"] = words.pop(words.index(path))
        if re.search(r":\d+:\d+$", path) and len(words) < len(slots):
            slots = slots[1:]  # a position needs no name
    if len(words) > len(slots):
        raise UsageError(f"mm lsp {action} does not know what to do with {words[-1]}; see mm lsp --help")
    if slots == ["line"] and words and not words[0].isdigit():
        raise UsageError(f"mm lsp {action} needs a line number, not {words[0]}; see mm lsp --help")
    return given | dict(zip(slots, words, strict=False))


def _exists(agent: Agent, word: str, *, folder_too: bool = True) -> bool:
    file = agent.cwd / word
    return file.exists() if folder_too else bool(file.suffix) and file.is_file()
