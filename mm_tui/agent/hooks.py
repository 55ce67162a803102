"""Runs the user's commands at fixed points of a conversation. They get JSON on stdin, and exit status 2 blocks."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from subprocess import PIPE

from mm_tui.config.schema import Hook, HookEvent
from mm_tui.values.errors import UsageError
from mm_tui.values.events import Emit, Notice
from mm_tui.values.words import shorten
from mm_tui.workspace.workspace import Workspace

MAX_OUTPUT_BYTES = 10_000
_BLOCKS = 2


@dataclass(frozen=True)
class Outcome:
    objection: str = ""
    """What a hook that blocked wrote to stderr."""
    output: str = ""
    """What the hooks that passed wrote to stdout."""


class Hooks:
    def __init__(
        self, hooks: Mapping[HookEvent, Sequence[Hook]], workspace: Workspace, basics: Callable[[], dict[str, object]]
    ) -> None:
        self._hooks, self._workspace, self._basics = hooks, workspace, basics
        for event, hook in ((name, hook) for name in hooks for hook in hooks[name]):
            try:
                re.compile(_matcher(hook))
            except re.error as error:
                raise UsageError(f"hooks.{event}: the matcher {hook.matcher!r} is not a valid regex: {error}") from None

    def has(self, event: HookEvent) -> bool:
        return bool(self._hooks.get(event))

    async def run(self, event: HookEvent, emit: Emit, **details: object) -> Outcome:
        outputs = []
        for hook in self._hooks.get(event, ()):
            if "tool_name" in details and not re.fullmatch(_matcher(hook), str(details["tool_name"]), re.IGNORECASE):
                continue
            message = {**self._basics(), "hook_event_name": event, **details}
            code, stdout, stderr = await self._run(hook, json.dumps(message).encode())
            if code == _BLOCKS:
                return Outcome(stderr or f"the hook {hook.command} gave no reason")
            if code == 0:
                outputs.append(stdout)
                continue
            problem = f"did not end within {hook.timeout:g} s" if code is None else f"failed with exit code {code}"
            await emit(
                Notice(f"the {event} hook {hook.command} {problem}: {shorten(stderr, 300)}".rstrip(": "), "warning")
            )
            if code is None and event == "PreToolUse":  # a guard that has not spoken has not agreed
                return Outcome(f"the hook {hook.command} {problem}")
        return Outcome(output="\n".join(filter(None, outputs)))

    async def _run(self, hook: Hook, message: bytes) -> tuple[int | None, str, str]:
        children, root = self._workspace.children, self._workspace.project.root
        process = await children.start(
            ["/bin/sh", "-c", hook.command], root, {"MM_PROJECT_DIR": str(root)}, stdin=PIPE, stdout=PIPE, stderr=PIPE
        )
        assert process.stdin and process.stdout and process.stderr
        stdout, stderr = bytearray(), bytearray()
        process.stdin.write(message)
        process.stdin.close()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(hook.timeout):
                    await asyncio.gather(_keep_head(process.stdout, stdout), _keep_head(process.stderr, stderr))
                    await process.wait()
            return process.returncode, stdout.decode(errors="replace").strip(), stderr.decode(errors="replace").strip()
        finally:
            if process.returncode is None:
                await children.stop(process)
            children.forget_ended()


def _matcher(hook: Hook) -> str:
    return ".*" if hook.matcher in ("", "*") else hook.matcher


async def _keep_head(stream: asyncio.StreamReader, head: bytearray) -> None:
    while chunk := await stream.read(1 << 16):
        head += chunk[: MAX_OUTPUT_BYTES - len(head)]
