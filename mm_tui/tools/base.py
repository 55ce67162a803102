"""What a tool is. Preparing a call has no effect and gives a plan, on which permission is decided."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from msgspec import Struct, field, inspect

from mm_tui.config.schema import Profile
from mm_tui.lsp.client.pool import Pool
from mm_tui.tools.background import BackgroundCommands
from mm_tui.tools.seen import SeenFiles
from mm_tui.values.changes import ChangeSet, Tests, Verdict
from mm_tui.values.messages import ToolSpec
from mm_tui.values.results import ToolKind, ToolResult
from mm_tui.workspace.snapshot import Snapshot
from mm_tui.workspace.workspace import Workspace
lazy from mm_tui.check.checker import Checker
lazy from mm_tui.check.testing import run_tests
lazy from mm_tui.workspace.commands.command_view import CommandView

MAX_RESULT_BYTES = 50_000
type Progress = Callable[[str], Awaitable[None]]
"""Takes the output of a running call."""
type RunInView = Callable[[CommandView, Progress], Awaitable[ToolResult]]
type Interview = Callable[[str, Sequence[str]], Awaitable[str | None]]
"""Puts a question with its options to the user. Gives an option, their own words, or None."""


class Arguments(Struct, frozen=True, kw_only=True):
    pass


class Action(Struct, frozen=True):
    """A plan to read or to run something. It may lead on to a change, which needs its own permission."""

    kind: ToolKind
    run: Callable[[Progress], Awaitable[ToolResult | Proposal | Action]]
    command: str = ""
    """The shell command, for the rules to judge."""
    detail: str = ""
    """What a person should see before allowing it, if the title does not say."""
    run_in: RunInView | None = None
    """For a command that can run in a view."""
    outlasts_call: bool = False
    """It goes on in the background, and takes its view over."""
    host: str = ""
    """The server that it contacts, which needs permission."""


class Proposal(Struct, frozen=True):
    """A plan to change files."""

    change: ChangeSet
    summary: str
    """What the model is told once all of it is applied."""
    objections: tuple[str, ...] = ()
    """It is refused for these, unless a person overrules them."""
    partial: tuple[str, ...] = ()
    preview_only: bool = False
    undoes: tuple[ChangeSet, ...] = ()
    is_refactoring: bool = False
    """A new error is then an objection too."""
    is_verbatim: bool = False
    """Its texts are those of real files, as in an undo or a whole draft. It goes to the disk in every mode."""
    tests: Tests | None = None

    def objections_given(self, verdict: Verdict | None) -> tuple[str, ...]:
        return self.objections + (verdict.objections if verdict and self.is_refactoring else ())


class Context(Struct, dict=True):
    """What the tools of one conversation share."""

    workspace: Workspace
    pool: Pool
    may_read: Callable[[str], bool] = lambda path: True
    """Whether a file can be shown to the model without asking."""
    denied: Callable[[str], bool] = lambda path: False
    free_to_read: set[str] = field(default_factory=set)
    """Files outside the project that the user or mm itself has named."""
    seen: SeenFiles = field(default_factory=SeenFiles)
    keys: list[str] = field(default_factory=list)
    """The model keys, which no result may show."""
    result_bytes: int = MAX_RESULT_BYTES
    """Less for a model with a small context."""
    test_command: str = ""
    profile: Profile = "small"
    model_name: str = ""
    interview: Interview | None = None

    @cached_property
    def background(self) -> BackgroundCommands:
        return BackgroundCommands(self.workspace.processes)

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.pool)

    async def judge(self, change: ChangeSet) -> Verdict:
        return await self.checker.judge(change, await self.workspace.files.snapshot())

    def open_view(self) -> CommandView:
        """It blocks, and raises `NoSandbox`. The caller must close the view."""
        return CommandView(self.workspace.project, self.workspace.sandbox, self.pool.sources.index, self.denied)

    async def test(self, change: ChangeSet) -> Tests:
        before = (await self.workspace.files.snapshot()).with_change(change.inverse(""))
        return await run_tests(self.workspace, self.open_view, self.test_command, before, change)


class Tool[A](ABC):
    name: str
    description: str
    full_description = ""
    """In its place, under the full profile."""
    needs_full_profile = False
    arguments: type[A]
    synonyms: ClassVar[Mapping[str, str]] = {}
    """Field names that models use, and the field that each can only mean."""
    joins_edits = False
    """Consecutive calls of such tools make one change."""
    takes_null = False
    """Otherwise a field that is null counts as left out."""

    def __init__(self, context: Context) -> None:
        self.context, self.project = context, context.workspace.project

    @abstractmethod
    def kind(self, arguments: A) -> ToolKind: ...

    @abstractmethod
    def title(self, arguments: A) -> str: ...

    @abstractmethod
    async def prepare(self, arguments: A, snapshot: Snapshot) -> Action | Proposal:
        """Raises `ToolError` if the call cannot work."""

    def reads(self, arguments: A) -> list[str]:
        """The files that the call names and looks into. These are cleared before it is prepared.

        Raises `ToolError` if the call cannot work.
        """
        return []

    def names(self, arguments: A) -> list[str]:
        """The files that it reads or replaces."""
        return self.reads(arguments)

    def equivalents(self, arguments: A) -> list[tuple[str, dict[str, Any]]]:
        """The calls of other tools that this one amounts to. Their deny rules and hooks hold for it too."""
        return []

    @property
    def is_declared(self) -> bool:
        """A tool that the model is not told of can still be called."""
        return self.context.profile == "full" or not self.needs_full_profile

    def hidden_fields(self) -> tuple[str, ...]:
        return ()

    def short(self, path: str) -> str:
        """A path as the model spelt it, less the project's folder."""
        return path.removeprefix(f"{self.project.root}/")

    def repair(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Put right what a small model got wrong, where it can mean only one thing."""
        return fields

    def parameters(self) -> dict[str, Any]:
        """As short as JSON Schema allows, since a local model reads it at some 40 tokens a second."""
        schema = _schema(inspect.type_info(self.arguments))
        for name in self.hidden_fields():
            del schema["properties"][name]
        return schema

    def spec(self) -> ToolSpec:
        description = self.full_description if self.context.profile == "full" else ""
        return ToolSpec(self.name, description or self.description, self.parameters())


def _schema(kind: inspect.Type) -> dict[str, Any]:
    if isinstance(kind, inspect.UnionType):
        return _schema(next(t for t in kind.types if not isinstance(t, inspect.NoneType)))
    if isinstance(kind, inspect.LiteralType):
        return {"type": "string", "enum": list(kind.values)}
    if isinstance(kind, inspect.StructType):
        properties = {field.name: _schema(field.type) for field in kind.fields}
        required = [field.name for field in kind.fields if field.required]
        return {"type": "object", "properties": properties} | ({"required": required} if required else {})
    if isinstance(kind, inspect.VarTupleType):
        return {"type": "array", "items": _schema(kind.item_type)}
    if isinstance(kind, inspect.DictType):
        return {"type": "object", "additionalProperties": _schema(kind.value_type)}
    names = {
        inspect.StrType: "string",
        inspect.IntType: "integer",
        inspect.FloatType: "number",
        inspect.BoolType: "boolean",
    }
    return {"type": names[type(kind)]}


def fitting(lines: list[str], budget: int) -> int:
    """How many of the lines fit in so many bytes; at least one."""
    for number, line in enumerate(lines):
        if (budget := budget - len(line.encode(errors="replace")) - 1) < 0:
            return max(1, number)
    return len(lines)
