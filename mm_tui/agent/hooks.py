"""Runs the user's commands at fixed points of a conversation. They get JSON on stdin, and exit status 2 blocks."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping, Sequence
from subprocess import PIPE

from msgspec import Struct

from mm_tui.config.schema import Hook, HookEvent
from mm_tui.tools.base import Context
from mm_tui.values.events import Emit, Notice
from mm_tui.values.words import encodable, shorten, without_keys
from mm_tui.workspace.pipes import OutputPipe

MAX_OUTPUT_BYTES = 10_000
_BLOCKS = 2


class Outcome(Struct, frozen=True):
    objection: str = ""
    """What a hook that blocked wrote to stderr."""
    output: str = ""
    """What the hooks that passed wrote to stdout."""


class Hooks:
    def __init__(
        self, hooks: Mapping[HookEvent, Sequence[Hook]], context: Context, basics: Callable[[], dict[str, object]]
    ) -> None:
        self._hooks, self._context, self._basics = hooks, context, basics

    def has(self, event: HookEvent) -> bool:
        return bool(self._hooks.get(event))

    async def run(self, event: HookEvent, emit: Emit, **details: object) -> Outcome:
        outputs = []
        for hook in self._hooks.get(event, ()):
            if "tool_name" in details and not _matches(hook, str(details["tool_name"])):
                continue
            code, stdout, stderr = await self._run(hook, {**self._basics(), "hook_event_name": event, **details})
            if code == _BLOCKS:
                return Outcome(stderr or f"the hook {hook.command} gave no reason")
            if code == 0:
                outputs.append(stdout)
                continue
            problem = f"did not end within {hook.timeout:g} s" if code is None else f"failed with exit code {code}"
            said = f": {shorten(stderr, 300)}" if stderr else ""
            await emit(Notice(f"the {event} hook {hook.command} {problem}{said}", "warning"))
            if code is None and event == "PreToolUse":  # a guard that has not spoken has not agreed
                return Outcome(f"the hook {hook.command} {problem}")
        return Outcome(output="\n".join(filter(None, outputs)))

    async def _run(self, hook: Hook, message: dict[str, object]) -> tuple[int | None, str, str]:
        """The exit code, which is None after a time-out; stdout; and stderr."""
        children, root = self._context.workspace.children, self._context.workspace.project.root
        stdout, stderr = bytearray(), bytearray()
        with _keeping_head(stdout) as out, _keeping_head(stderr) as err:
            streams = {"stdin": PIPE, "stdout": out.writing, "stderr": err.writing}
            process = await children.start(
                ["/bin/sh", "-c", hook.command], root, {"MM_PROJECT_DIR": str(root)}, **streams
            )
            assert process.stdin
            process.stdin.write(self._clean(json.dumps(message, ensure_ascii=False)).encode() + b"\n")
            process.stdin.close()
            try:
                code: int | None = await asyncio.wait_for(process.wait(), hook.timeout)
            except TimeoutError:
                code = None
            finally:
                if process.returncode is None:
                    await children.stop(process)
                children.forget_ended()
        return code, self._clean(stdout.decode(errors="replace")), self._clean(stderr.decode(errors="replace"))

    def _clean(self, text: str) -> str:
        return encodable(without_keys(text, self._context.keys)).strip()


def _matches(hook: Hook, tool: str) -> bool:
    return hook.matcher in ("", "*") or bool(re.fullmatch(hook.matcher, tool, re.IGNORECASE))


def _keeping_head(head: bytearray) -> OutputPipe:
    return OutputPipe(lambda chunk: head.extend(chunk[: MAX_OUTPUT_BYTES - len(head)]))
