"""Asks the language servers about code, and has them change it."""

import os
import re
from pathlib import Path
from typing import Any, get_args

from mm_tui.tools.base import Action, Proposal, Tool
from mm_tui.tools.lsp.arguments import LspAction, LspArguments, action_named
from mm_tui.values.paths import extension
from mm_tui.values.results import ToolKind
from mm_tui.workspace.snapshot import Snapshot
lazy from mm_tui.tools.lsp.changes import propose
lazy from mm_tui.tools.lsp.queries import answer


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

    def parameters(self) -> dict[str, Any]:
        """`check` is for other agents. mm's own model gets a verdict with each change."""
        parameters = super().parameters()
        parameters["properties"]["action"]["enum"].remove("check")
        return parameters

    def kind(self, arguments: LspArguments) -> ToolKind:
        return "edit" if arguments.changes_files and arguments.apply else "read"

    def title(self, arguments: LspArguments) -> str:
        place = ":".join(str(part) for part in (self.short(arguments.path), arguments.line, arguments.column) if part)
        outcome = f"→ {arguments.new_name}" if arguments.action in ("rename", "move") else ""
        pick = f"pick {arguments.pick}" if arguments.pick else ""
        return " ".join(filter(None, (arguments.action, place, arguments.symbol, outcome, pick)))

    def reads(self, arguments: LspArguments) -> list[str]:
        return [self.project.path_of(arguments.path)] if arguments.path else []

    def repair(self, fields: dict[str, Any]) -> dict[str, Any]:
        fields = {
            key: value for key, value in fields.items() if value != "" and not (value == 0 and value is not False)
        }
        action = action_named(str(fields.get("action")))
        if action == "check" and fields.get("path"):  # a check of one file is its diagnostics
            action = "diagnostics"
        if action in get_args(LspAction):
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
        elif (
            action != "check"
            and not path
            and isinstance(symbol, str)
            and extension(symbol)
            and self.project.has(symbol)
        ):
            fields["path"] = fields.pop("symbol")
        if action == "hover" and isinstance(path := fields.get("path"), str) and not fields.get("line"):
            is_about_the_file = fields.get("symbol") in (None, path, *Path(path).parts[:-1])
            if is_about_the_file and self.context.pool.serves(path):
                return {"action": "symbols", "path": path}
        return fields

    async def prepare(self, arguments: LspArguments, snapshot: Snapshot) -> Action | Proposal:
        if arguments.changes_files:
            return await propose(self.context, snapshot, arguments)
        return Action("read", lambda progress: answer(self.context, snapshot, arguments))
