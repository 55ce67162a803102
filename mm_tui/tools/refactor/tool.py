"""Changes code by its structure."""

import json
import re
from typing import Any

from mm_tui.tools.base import Action, Proposal, Tool
from mm_tui.tools.refactor.arguments import RefactorArguments
from mm_tui.values.errors import ToolError
from mm_tui.values.results import ToolKind
from mm_tui.workspace.snapshot import Snapshot
lazy from mm_tui.tools.refactor.plans import propose, search

_PLACE = re.compile(r"(?P<path>.+?):(?P<line>\d+)(?::(?P<column>\d+))?(?:-(?P<end_line>\d+)(?::(?P<end_column>\d+))?)?")


class Refactor(Tool[RefactorArguments]):
    name = "refactor"
    needs_full_profile = True
    description = (
        "Change code by its structure; every use follows. "
        "signature: symbol, its whole new parameters, and arguments (name: what callers pass for a new one). "
        "delete, inline: symbol. move: symbol to the file destination. "
        "extract: path, line to end_line (columns for an expression), new_name. imports: path. "
        "rewrite: an ast-grep pattern with $X and $$$ARGS, and replacement; or a search. "
        "apply false: preview."
    )
    arguments = RefactorArguments
    synonyms = {"name": "symbol", "to": "destination", "params": "parameters", "start_line": "line"}

    def kind(self, arguments: RefactorArguments) -> ToolKind:
        return "search" if arguments.is_search else "edit" if arguments.apply else "read"

    def title(self, arguments: RefactorArguments) -> str:
        place = ":".join(str(part) for part in (self.short(arguments.path), arguments.line, arguments.column) if part)
        place += f"-{arguments.end_line}" if arguments.end_line not in (None, arguments.line) else ""
        subject = arguments.pattern or arguments.symbol
        subject += "" if arguments.parameters is None else f"({arguments.parameters})"
        outcome = arguments.destination or arguments.new_name or arguments.replacement
        return " ".join(filter(None, (arguments.action, place, subject, outcome and f"→ {outcome}")))

    def reads(self, arguments: RefactorArguments) -> list[str]:
        return [self.project.path_of(path) for path in (arguments.path, arguments.destination) if path]

    def repair(self, fields: dict[str, Any]) -> dict[str, Any]:
        for key in ("path", "symbol"):
            if isinstance(fields.get(key), str) and (place := _PLACE.fullmatch(fields[key])):
                fields = {name: value for name, value in fields.items() if name != key}
                fields |= {name: value for name, value in place.groupdict().items() if value}
        if isinstance(values := fields.get("arguments"), dict):
            fields["arguments"] = {name: it if isinstance(it, str) else json.dumps(it) for name, it in values.items()}
        return fields

    async def prepare(self, arguments: RefactorArguments, snapshot: Snapshot) -> Action | Proposal:
        if arguments.lack:
            raise ToolError(f"{arguments.action} needs {arguments.lack}")
        if arguments.is_search:
            return Action("search", lambda progress: search(self.context, snapshot, arguments))
        return await propose(self.context, snapshot, arguments)
