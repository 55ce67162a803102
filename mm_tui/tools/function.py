"""A plain Python function as a tool, for programs that embed mm."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec

from mm_tui.tools.base import Action, Arguments, Context, Progress, Tool
from mm_tui.values.errors import ToolError, UsageError
from mm_tui.values.results import ToolKind, ToolResult
from mm_tui.workspace.snapshot import Snapshot


class FunctionTool(Tool[Any]):
    """Its name, docstring and annotations describe it. The program that offers it has thereby allowed it."""

    takes_null = True

    def __init__(self, context: Context, function: Callable[..., object]) -> None:
        super().__init__(context)
        self._function = function
        self.name = getattr(function, "__name__", "")
        if not (self.name.isidentifier() and self.name.isascii()):
            raise UsageError(f"{function!r} cannot be a tool; pass a function made with def, whose name the model uses")
        self.description = inspect.getdoc(function) or self.name
        hints, fields = get_type_hints(function, include_extras=True), []
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise UsageError(f"the tool {self.name} must take each of its arguments by name")
            default = msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default
            fields.append((name, hints.get(name, Any), default))
        self.arguments = msgspec.defstruct("Fields", fields, bases=(Arguments,), kw_only=True, frozen=True)
        try:
            self._definitions = msgspec.json.schema(self.arguments)["$defs"]
        except TypeError as error:
            raise UsageError(f"the tool {self.name} takes a type that JSON cannot carry: {error}") from None

    def parameters(self) -> dict[str, Any]:
        schema = {key: value for key, value in self._definitions["Fields"].items() if key != "title"}
        others = {name: definition for name, definition in self._definitions.items() if name != "Fields"}
        return schema | ({"$defs": others} if others else {})

    def kind(self, arguments: Any) -> ToolKind:
        return "other"

    def title(self, arguments: Any) -> str:
        return " ".join(map(str, msgspec.structs.astuple(arguments)))

    async def prepare(self, arguments: Any, snapshot: Snapshot) -> Action:
        async def run(progress: Progress) -> ToolResult:
            fields = msgspec.structs.asdict(arguments)
            try:
                value = await asyncio.to_thread(self._function, **fields)
                value = await value if inspect.isawaitable(value) else value
            except Exception as error:
                raise ToolError(f"{self.name} raised {type(error).__name__}: {error}") from error
            return ToolResult(value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=str).decode())

        return Action("other", run)
