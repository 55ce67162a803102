"""The fields of the `refactor` tool."""

from typing import Literal

from mm_tui.tools.base import Arguments
from mm_tui.tools.lsp.arguments import Number

RefactorAction = Literal["signature", "delete", "move", "extract", "inline", "imports", "rewrite"]

_NEEDS = frozendict(
    signature=("parameters",),
    move=("destination",),
    extract=("path", "line", "new_name"),
    imports=("path",),
    rewrite=("pattern",),
)


class RefactorArguments(Arguments, frozen=True):
    action: RefactorAction
    symbol: str = ""
    path: str = ""
    line: Number | None = None
    column: Number | None = None
    end_line: Number | None = None
    end_column: Number | None = None
    parameters: str | None = None
    arguments: dict[str, str] = {}
    destination: str = ""
    new_name: str = ""
    pattern: str = ""
    replacement: str | None = None
    apply: bool = True

    @property
    def is_search(self) -> bool:
        return self.action == "rewrite" and self.replacement is None

    @property
    def lack(self) -> str | None:
        """The first field that the action needs and does not have."""
        is_pointed = self.symbol or (self.path and self.line and self.column)
        if self.action in ("signature", "delete", "move", "inline") and not is_pointed:
            return "symbol"
        is_given = {name: getattr(self, name) not in ("", None) for name in _NEEDS.get(self.action, ())}
        is_given |= {"parameters": True} if self.parameters == "" else {}
        return next((name for name, given in is_given.items() if not given), None)
