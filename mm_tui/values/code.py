"""What language servers say about code.

A `path` is relative to the project, or absolute for a file outside it. Lines and columns count from 1, and columns
count characters.
"""

from typing import Literal

from msgspec import Struct

Severity = Literal["error", "warning"]


class Location(Struct, frozen=True, order=True, omit_defaults=True):
    path: str
    line: int
    column: int
    length: int = 0
    source: str = ""
    """The line that it stands on, untrimmed."""
    label: str = ""
    """What is there, if the line does not say: the calling function, say."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


class Diagnostic(Struct, frozen=True, order=True):
    location: Location
    severity: Severity
    message: str
    code: str = ""


class Symbol(Struct, frozen=True):
    name: str
    kind: str
    location: Location
    """Where its name stands."""
    first_line: int
    last_line: int
    container: str = ""
    """The dotted names of the symbols around it."""
    depth: int = 0
    local: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.container}.{self.name}" if self.container else self.name


class CodeAction(Struct, frozen=True):
    kind: str
    title: str


class ServerStatus(Struct, frozen=True):
    name: str
    root: str
    state: Literal["starting", "indexing", "ready", "stopped", "failed"]
    detail: str = ""
