"""Asks the language servers about code, and has them change it."""

import os
import re
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta

from mm_tui.lsp.catalogue import extension
from mm_tui.tools.base import Action, Arguments, Proposal, Staged, Tool
from mm_tui.values.results import ToolKind
lazy from mm_tui.tools.lsp_changes import propose
lazy from mm_tui.tools.lsp_queries import answer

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
]
Number = Annotated[int, Meta(ge=1)]
_OTHER_NAMES = frozendict(
    {
        other: action
        for action, others in {
            "definition": "declaration",
            "references": "usages uses refs",
            "hover": "signature type docs doc docstring documentation",
            "symbols": "outline functions classes methods members",
            "diagnostics": "errors check problems warnings lint type_check typecheck",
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


class Lsp(Tool[LspArguments]):
    name = "lsp"
    arguments = LspArguments
    synonyms = {"name": "symbol", "query": "symbol", "old": "symbol", "old_name": "symbol", "new": "new_name"}

    @property
    def description(self) -> str:  # type: ignore[override]
        return (
            f"Ask the language server ({' '.join(self.context.pool.entries)}). symbol: a name or Class.name; "
            "path is optional. move: path to new_name. code_actions: path, line, then pick. apply false: preview."
        )

    def kind(self, arguments: LspArguments) -> ToolKind:
        return "edit" if arguments.changes_files and arguments.apply else "read"

    def title(self, arguments: LspArguments) -> str:
        place = ":".join(str(part) for part in (self.short(arguments.path), arguments.line, arguments.column) if part)
        outcome = f"→ {arguments.new_name}" if arguments.action in ("rename", "move") else ""
        pick = f"pick {arguments.pick}" if arguments.pick else ""
        return " ".join(filter(None, (arguments.action, place, arguments.symbol, outcome, pick)))

    def reads(self, arguments: LspArguments) -> list[str]:
        return [self.project.path_of(arguments.path)] if arguments.path else []

    def mend(self, fields: dict[str, Any]) -> dict[str, Any]:
        fields = {
            key: value for key, value in fields.items() if value != "" and not (value == 0 and value is not False)
        }
        if (action := action_named(str(fields.get("action")))) in get_args(LspAction):
            fields["action"] = action
        for key in ("symbol", "new_name"):
            if isinstance(fields.get(key), str) and action != "move":
                fields[key] = fields[key].strip().strip("`'\"").removesuffix("()")
        if action == "diagnostics" and "*" in str(fields.get("path")):
            fields["path"] = os.path.dirname(str(fields["path"]).partition("*")[0]) or "."
        path, symbol = fields.get("path"), fields.get("symbol")
        if isinstance(path, str) and (place := re.fullmatch(r"(.+?):(\d+)(?::(\d+))?", path)):
            path = place[1]
            fields = {"line": place[2], "column": place[3]} | fields | {"path": path}
        if isinstance(path, str) and not self.project.has(path) and re.fullmatch(r"[\w.]+", path) and action != "move":
            if symbol in (None, path) and not self.context.pool.knows(path):
                fields["symbol"] = fields.pop("path")
        elif not path and isinstance(symbol, str) and extension(symbol) and self.project.has(symbol):
            fields["path"] = fields.pop("symbol")
        return fields

    async def prepare(self, arguments: LspArguments, staged: Staged) -> Action | Proposal:
        # Loaded here, so that a launch does not wait for them.
        if arguments.changes_files:
            return await propose(self.context, arguments)
        return Action("read", lambda progress: answer(self.context, arguments))
