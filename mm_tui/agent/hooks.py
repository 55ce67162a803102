"""Runs the user's commands at fixed points of a conversation. They get JSON on stdin, and exit status 2 blocks."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from subprocess import PIPE

from msgspec import Struct

from mm_tui.config.schema import Hook, HookEvent
from mm_tui.system.pipes import OutputPipe
from mm_tui.tools.base import Context
from mm_tui.values.events import Emit, Notice
from mm_tui.values.words import encodable, shorten, without_keys

MAX_SAID_CHARACTERS = 10_000
_KEPT_BYTES = 1_000_000  # a decision in JSON can only be read whole
_BLOCKS = 2
_NOT_STARTED = (126, 127)  # the shell could not run the program
_GUARDS = ("UserPromptSubmit", "PreToolUse")
_NOTHING_TO_BLOCK = ("SessionStart", "SessionEnd")


class Outcome(Struct, frozen=True):
    objection: str = ""
    """The reasons of the hooks that blocked."""
    output: str = ""
    """What the hooks that passed wrote to stdout."""
    context: str = ""
    """What they gave as `additionalContext`."""


class Hooks:
    def __init__(
        self, hooks: Mapping[HookEvent, Sequence[Hook]], context: Context, basics: Callable[[], dict[str, object]]
    ) -> None:
        self._hooks, self._context, self._basics = hooks, context, basics
        self.stop_reason = ""
        """Set by a hook that wants the turn to end."""

    def has(self, event: HookEvent) -> bool:
        return bool(self._hooks.get(event))

    async def run(self, event: HookEvent, emit: Emit, **details: object) -> Outcome:
        outcomes = []
        for hook in self._hooks.get(event, ()):
            if "tool_name" in details and not _matches(hook, str(details["tool_name"])):
                continue
            outcomes.append(await self._outcome(hook, event, emit, details))
            if outcomes[-1].objection and event in _GUARDS:
                break
        return Outcome(*(_joined(getattr(it, name) for it in outcomes) for name in Outcome.__struct_fields__))

    async def _outcome(self, hook: Hook, event: HookEvent, emit: Emit, details: dict[str, object]) -> Outcome:
        code, stderr, unexplained = None, "", f"the hook {hook.command} gave no reason"
        try:
            code, stdout, stderr = await self._run(hook, {**self._basics(), "hook_event_name": event, **details})
            problem = f"did not end within {hook.timeout:g} s" if code is None else f"failed with exit code {code}"
        except (OSError, ValueError) as error:
            problem = f"could not be started ({error})"
        if code == 0:
            return self._decision(stdout, event, unexplained)
        if code == _BLOCKS and event not in _NOTHING_TO_BLOCK:
            return Outcome(stderr or unexplained)
        said = f": {shorten(stderr, 300)}" if stderr else ""
        await emit(Notice(f"the {event} hook {hook.command} {problem}{said}", "warning"))
        # A guard that has not spoken has not agreed.
        is_silent_guard = event == "PreToolUse" and code in (None, *_NOT_STARTED)
        return Outcome(f"the hook {hook.command} {problem}" if is_silent_guard else "")

    async def _run(self, hook: Hook, message: dict[str, object]) -> tuple[int | None, str, str]:
        """The exit code, which is None after a time-out; stdout; and stderr."""
        processes, root = self._context.workspace.processes, self._context.workspace.project.root
        stdout, stderr = bytearray(), bytearray()
        with _keeping_head(stdout) as out, _keeping_head(stderr) as err:
            words, env = (
                ["/bin/sh", "-c", hook.command],
                dict.fromkeys(("MM_PROJECT_DIR", "CLAUDE_PROJECT_DIR"), str(root)),
            )
            process = await processes.start(words, root, env, stdin=PIPE, stdout=out.writing, stderr=err.writing)
            assert process.stdin
            process.stdin.write(self._clean(json.dumps(message, ensure_ascii=False)).encode() + b"\n")
            process.stdin.close()
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), hook.timeout)
                code = process.returncode
            finally:
                if process.returncode is None:
                    await processes.stop(process)
                processes.forget_ended()
        return code, self._clean(stdout.decode(errors="replace")), self._clean(stderr.decode(errors="replace"))

    def _clean(self, text: str) -> str:
        return encodable(without_keys(text, self._context.keys)).strip()

    def _decision(self, stdout: str, event: HookEvent, unexplained: str) -> Outcome:
        """Hooks that were written for other agents block with exit status 0, and say so in JSON."""
        try:
            said = json.loads(stdout)
        except ValueError, RecursionError:
            said = None
        match said:
            case {"continue": False, **more}:
                self.stop_reason = shorten(str(more.get("stopReason") or unexplained), 1000)
                return Outcome(self.stop_reason if event in _GUARDS else "")
            case {"hookSpecificOutput": {"permissionDecision": "deny" | "ask", **more}}:
                return Outcome(str(more.get("permissionDecisionReason") or unexplained))
            case {"decision": "block", **more}:
                return Outcome(str(more.get("reason") or unexplained))
            case {"hookSpecificOutput": {"additionalContext": str(context)}}:
                return Outcome(output=context, context=context)
        return Outcome(output=stdout)


def _joined(texts: Iterable[str]) -> str:
    return "\n".join(shorten(encodable(text), MAX_SAID_CHARACTERS) for text in texts if text)


def _matches(hook: Hook, tool: str) -> bool:
    return hook.matcher in ("", "*") or bool(re.fullmatch(hook.matcher, tool, re.IGNORECASE))


def _keeping_head(head: bytearray) -> OutputPipe:
    return OutputPipe(lambda chunk: head.extend(chunk[: _KEPT_BYTES - len(head)]))
