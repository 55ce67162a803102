"""The fields of the `lsp` tool."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from mm_tui.tools.base import Arguments

LspAction = Literal[
    "definition",
    "references",
    "hover",
    "symbols",
    "diagnostics",
    "rename",
    "implementation",
    "callers",
    "callees",
    "move",
    "code_actions",
    "check",
]
Number = Annotated[int, Meta(ge=1)]
_OTHER_NAMES = frozendict(
    {
        other: action
        for action, others in {
            "definition": "declaration navigate goto go_to jump locate open",
            "references": "usages uses refs",
            "hover": "signature type docs doc docstring documentation",
            "symbols": "outline functions classes methods members",
            "diagnostics": "errors problems warnings lint type_check typecheck",
            "implementation": "implementations",
        }.items()
        for other in others.split()
    }
)


def action_named(word: str) -> str:
    word = re.sub(r"^(find|get|go_?to)_", "", word.strip().lower().replace("-", "_"))
    return _OTHER_NAMES.get(word, word)


class LspArguments(Arguments, frozen=True):
    action: LspAction
    symbol: str = ""
    path: str = ""
    line: Number | None = None
    column: Number | None = None
    new_name: str = ""
    end_line: Number | None = None
    end_column: Number | None = None
    pick: Number | None = None
    apply: bool = True
    include_declaration: bool = True
    offset: Annotated[int, Meta(ge=0)] = 0

    @property
    def changes_files(self) -> bool:
        return self.action in ("rename", "move") or (self.action == "code_actions" and self.pick is not None)
