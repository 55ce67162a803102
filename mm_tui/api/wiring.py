"""Puts together the parts of one agent."""

import json
import os
from collections.abc import Callable, Iterable
from typing import Any

from mm_tui.agent.calls import CallRunner
from mm_tui.agent.compaction import BYTES_PER_TOKEN
from mm_tui.agent.hooks import Hooks
from mm_tui.agent.permissions import Permissions
from mm_tui.agent.prompt import system_prompt
from mm_tui.agent.skills import find_skills
from mm_tui.config.folders import project_state_folder
from mm_tui.config.loading import Settings
from mm_tui.lsp.pool import Pool
from mm_tui.providers.models import key_variables
from mm_tui.tools.base import MAX_RESULT_BYTES, Context, Tool
from mm_tui.tools.bash import Bash
from mm_tui.tools.edit_file import EditFile
from mm_tui.tools.lsp import Lsp
from mm_tui.tools.other_agent import Delegate, OtherAgent
from mm_tui.tools.read_file import ReadFile
from mm_tui.tools.read_skill import ReadSkill
from mm_tui.tools.search import Search
from mm_tui.tools.write_file import WriteFile
from mm_tui.values.messages import ToolSpec
from mm_tui.workspace.processes import Children
from mm_tui.workspace.workspace import Workspace

_SHORTEST_KEY = 8  # anything shorter is a placeholder, and hiding it would garble ordinary text


class Parts:
    """An agent that another one started shares the `caller`'s files and language servers."""

    def __init__(
        self,
        settings: Settings,
        caller: "Parts | None",
        hook_basics: Callable[[], dict[str, object]],
        delegate: Delegate | None,
    ) -> None:
        config = settings.config
        self.warnings = list(settings.warnings)
        keys = key_variables(config)
        self.secrets = [key for name in sorted(keys) if len(key := os.environ.get(name, "").strip()) >= _SHORTEST_KEY]
        if caller:
            self.workspace: Workspace = caller.workspace
            self.pool: Pool = caller.pool
            self.secrets += caller.secrets
            self.workspace.children.hidden_variables |= keys - set(config.pass_env)
        else:
            children = Children(keys - set(config.pass_env))
            self.workspace = Workspace(settings.project, project_state_folder(settings.project), children)
            self.warnings += self.workspace.journal.recover()
            self.pool = Pool(self.workspace, config.lsp, trusted=settings.trusted or config.permissions == "allow")
            self.warnings += self.pool.warnings

        context = self.context = Context(self.workspace, self.pool)
        self.permissions: Permissions = Permissions(
            settings, self.workspace.project, context.free_to_read, caller.permissions if caller else None
        )
        context.may_read, context.denied = self.permissions.may_read, self.permissions.is_denied
        if not caller:
            self.pool.may_read = self.permissions.may_read
        self.skills = find_skills(settings.project, config.skills_dir, self.warnings)
        self.permissions.skill_folders = tuple(f"{skill.folder}/" for skill in self.skills.values())

        self.tools: dict[str, Tool[Any]] = {}
        self._specs: list[ToolSpec] = []
        self.add_tools([Bash(context)])
        self.add_tools([ReadSkill(context, self.skills)] if self.skills else [])
        self.add_tools(tool(context) for tool in (ReadFile, WriteFile, EditFile, Search))
        self.add_tools([Lsp(context)] if self.pool.entries else [])
        if config.agents and delegate:
            descriptions = {name: other.description for name, other in config.agents.items()}
            self.add_tools([OtherAgent(context, descriptions, delegate)])
        self.system = system_prompt(
            config.system, settings.project, self.skills.values(), "lsp" in self.tools, self.warnings
        )
        self.hooks = Hooks(config.hooks, self.workspace, hook_basics)
        self.runner = CallRunner(self.tools, context, self.permissions, self.hooks, self.secrets)

    def add_tools(self, tools: Iterable[Tool[Any]]) -> None:
        for tool in tools:
            self.tools[tool.name] = tool
        self._specs = []

    @property
    def specs(self) -> list[ToolSpec]:
        self._specs = self._specs or [tool.spec() for tool in self.tools.values()]
        return self._specs

    @property
    def overhead(self) -> int:
        """Roughly, the tokens that every request carries."""
        tools = sum(len(spec.description) + len(json.dumps(spec.parameters)) for spec in self.specs)
        return (len(self.system) + tools) // BYTES_PER_TOKEN

    def fit_results_to(self, context_window: int | None) -> None:
        """One result may fill about a quarter of the context."""
        self.context.result_bytes = max(2000, min(MAX_RESULT_BYTES, context_window or MAX_RESULT_BYTES))
