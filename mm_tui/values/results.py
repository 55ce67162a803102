"""What a tool call comes to: text for the model, and typed data for people."""

from typing import Literal

from msgspec import Struct

from mm_tui.values.changes import ChangeSet, Verdict
from mm_tui.values.code import CodeAction, Diagnostic, Location, Symbol

ToolKind = Literal["read", "search", "edit", "execute", "other"]
Status = Literal["done", "failed", "denied", "cancelled"]


MAX_IMAGE_BYTES = 5_000_000


class Image(Struct, frozen=True):
    media_type: str
    base64: str


class _Data(Struct, frozen=True, tag=str.lower, omit_defaults=True):
    pass


class Places(_Data, frozen=True):
    action: str
    subject: str
    locations: tuple[Location, ...]


class Outline(_Data, frozen=True):
    subject: str
    symbols: tuple[Symbol, ...]


class Problems(_Data, frozen=True):
    paths: tuple[str, ...]
    """The files that were checked, the clean ones too."""
    diagnostics: tuple[Diagnostic, ...]


class Hover(_Data, frozen=True):
    subject: str
    markdown: str
    location: Location


class Actions(_Data, frozen=True):
    location: Location
    actions: tuple[CodeAction, ...]


class Ran(_Data, frozen=True):
    exit_code: int | None
    """None if the command was stopped."""
    seconds: float
    output_lines: int = 0
    """How many lines at the start of the result's text the command printed."""
    job_state: str = ""
    """For a background command."""


class Step(Struct, frozen=True):
    text: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class Plan(_Data, frozen=True):
    steps: tuple[Step, ...]

    @property
    def text(self) -> str:
        marks = {"pending": " ", "in_progress": ">", "completed": "x"}
        return "\n".join(f"[{marks[step.status]}] {step.text}" for step in self.steps)


class Changed(_Data, frozen=True):
    change: ChangeSet
    applied: bool
    drafted: bool = False
    """It went into the draft, and the disk is as it was."""


class Excerpt(_Data, frozen=True):
    path: str
    first_line: int
    lines: int


class Effects(Struct, frozen=True, omit_defaults=True):
    """What a command did to the project's files."""

    change: ChangeSet
    drafted: bool = False
    uncovered: tuple[str, ...] = ()
    """Files that it changed too, and whose text mm does not keep: secrets, and very large ones."""


class ToolResult(Struct, frozen=True, omit_defaults=True):
    text: str
    status: Status = "done"
    data: Places | Outline | Problems | Hover | Actions | Ran | Changed | Excerpt | Plan | None = None
    partial: tuple[str, ...] = ()
    """Why the answer may be incomplete. The text says so too."""
    verdict: Verdict | None = None
    images: tuple[Image, ...] = ()
    effects: Effects | None = None

    @property
    def change(self) -> ChangeSet | None:
        """Whether it was made or not."""
        return self.data.change if isinstance(self.data, Changed) else self.effects.change if self.effects else None

    @property
    def is_drafted(self) -> bool:
        return self.data.drafted if isinstance(self.data, Changed) else bool(self.effects and self.effects.drafted)

    @property
    def written(self) -> ChangeSet | None:
        """The change that it made on the disk."""
        is_written = self.data.applied if isinstance(self.data, Changed) else not self.is_drafted
        return self.change if is_written and self.change and self.change.files else None

    @property
    def is_applied(self) -> bool:
        """Whether what its verdict is about has happened. It has for a command that failed, and not for a preview."""
        if isinstance(self.data, Changed):
            return self.data.applied
        return self.verdict is not None and self.status != "denied" and not self.is_drafted


def failure(reason: object) -> ToolResult:
    return ToolResult(f"error: {reason}", "failed")
