"""A plain Python function as a tool, for programs that embed mm."""

import asyncio
import inspect
import json
from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec

from mm_tui.tools.base import Action, Arguments, Context, Progress, Staged, Tool
from mm_tui.values.errors import ToolError, UsageError
from mm_tui.values.results import ToolKind, ToolResult


class FunctionTool(Tool[Any]):
    """Its name, docstring and annotations describe it. The program that offers it has thereby allowed it."""

    def __init__(self, context: Context, function: Callable[..., object]) -> None:
        super().__init__(context)
        self._function = function
        self.name, self.description = function.__name__, inspect.getdoc(function) or function.__name__
        hints, fields = get_type_hints(function, include_extras=True), []
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise UsageError(f"the tool {self.name} must take each of its arguments by name")
            default = msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default
            fields.append((name, hints.get(name, Any), default))
        self.arguments = msgspec.defstruct("Fields", fields, bases=(Arguments,), kw_only=True, frozen=True)

    def parameters(self) -> dict[str, Any]:
        definitions = msgspec.json.schema(self.arguments)["$defs"]
        schema: dict[str, Any] = definitions.pop("Fields")
        del schema["title"]
        return schema | ({"$defs": definitions} if definitions else {})

    def kind(self, arguments: Any) -> ToolKind:
        return "other"

    def title(self, arguments: Any) -> str:
        return " ".join(map(str, msgspec.structs.astuple(arguments)))

    async def prepare(self, arguments: Any, staged: Staged) -> Action:
        async def run(progress: Progress) -> ToolResult:
            fields = msgspec.structs.asdict(arguments)
            try:
                value = await asyncio.to_thread(self._function, **fields)
                value = await value if inspect.isawaitable(value) else value
            except Exception as error:
                raise ToolError(f"{self.name} raised {type(error).__name__}: {error}") from error
            return ToolResult(value if isinstance(value, str) else json.dumps(value, default=str))

        return Action("other", run)
