"""What a stored conversation consists of. A `Header`, then one record a line, only ever appended."""

from msgspec import Struct

from mm_tui.values.changes import ChangeSet
from mm_tui.values.messages import Message, ToolCall
from mm_tui.values.results import ToolResult

FORMAT = 2
"""It differs from format 1 only in that a file's text may be named by its hash."""


class Header(Struct, frozen=True):
    format: int
    id: str = ""
    project: str = ""


class _Record(Struct, frozen=True, tag_field="role", omit_defaults=True):
    pass


class OwnCall(_Record, frozen=True, tag="own_call"):
    """A call that the user made, with a slash command or a key, or that another agent made."""

    call: ToolCall
    result: ToolResult
    note: str = ""
    """What the model is told of it, with the next prompt."""


class Summary(_Record, frozen=True, tag="summary"):
    """From here on, the model sees this text in place of all but the last `kept` messages."""

    text: str
    kept: int
    cost: float = 0.0


class Rewound(_Record, frozen=True, tag="rewound"):
    """The conversation goes on from its first `kept` records."""

    kept: int


class Reverted(_Record, frozen=True, tag="reverted"):
    """The last `count` changes were undone; or, if it is negative, so many were redone. It is 0 for a part of them."""

    count: int
    change: ChangeSet


class Lost(_Record, frozen=True, tag="lost"):
    """Never written. It stands for a damaged line, so that the records after it keep their numbers."""


Record = Message | OwnCall | Summary | Rewound | Reverted | Lost
