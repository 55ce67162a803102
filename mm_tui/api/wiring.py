"""Puts together the parts of one agent."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from mm_tui.agent.calls import CallRunner
from mm_tui.agent.compaction import BYTES_PER_TOKEN
from mm_tui.agent.hooks import Hooks
from mm_tui.agent.instructions import instructions
from mm_tui.agent.permissions import Permissions
from mm_tui.agent.prompt import profile_for, surroundings, system_prompt
from mm_tui.agent.skills import find_skills
from mm_tui.config.folders import cache_folder, project_state_folder, state_folder
from mm_tui.config.loading import Settings
from mm_tui.config.schema import Config
from mm_tui.lsp.client.pool import Pool
from mm_tui.providers.base import Model
from mm_tui.providers.models import key_variables
from mm_tui.system import log
from mm_tui.system.processes import ProcessManager
from mm_tui.system.sandbox.sandbox import Sandbox
from mm_tui.tools.ask_user import AskUser
from mm_tui.tools.base import Context, Tool
from mm_tui.tools.bash import Bash
from mm_tui.tools.fetch import Fetch
from mm_tui.tools.files.apply_patch import ApplyPatch
from mm_tui.tools.files.edit_file import EditFile
from mm_tui.tools.files.read_file import ReadFile
from mm_tui.tools.files.search import Search
from mm_tui.tools.files.write_file import WriteFile
from mm_tui.tools.job import JobTool
from mm_tui.tools.lsp.tool import Lsp
from mm_tui.tools.other_agent import Delegate, OtherAgent
from mm_tui.tools.read_skill import ReadSkill
from mm_tui.tools.refactor.tool import Refactor
from mm_tui.tools.todo import Todo
from mm_tui.values.messages import ToolSpec
from mm_tui.values.words import nearest, without_keys
from mm_tui.workspace.contents import ContentStore
from mm_tui.workspace.workspace import Workspace
lazy from mm_tui.tools.function import FunctionTool
lazy from mm_tui.tools.mcp.servers import McpServers


class Components:
    """An agent that another one started shares the `caller`'s files and language servers."""

    def __init__(
        self,
        settings: Settings,
        caller: Components | None,
        hook_basics: Callable[[], dict[str, object]],
        delegate: Delegate | None,
        functions: Iterable[Callable[..., object]] = (),
    ) -> None:
        config = self._config = settings.config
        self._settings = settings
        self._owns_workspace = not caller
        self._mcp_servers: McpServers | None = None
        self.warnings = list(settings.warnings)
        self.context: Context = _shared_with(caller.context) if caller else self._new_context(settings)
        self.workspace, self.pool, self.secrets = self.context.workspace, self.context.pool, self.context.keys

        self.permissions: Permissions = Permissions(
            settings, self.workspace.project, self.context.free_to_read, caller.permissions if caller else None
        )
        self.context.may_read, self.context.denied = self.permissions.may_read, self.permissions.is_denied
        self.permissions.sets_up_a_server = self.pool.is_set_up_by
        if not caller:
            self.pool.may_read, self.pool.is_denied = self.permissions.may_read, self.permissions.is_denied
        self.skills = find_skills(settings.project, config.skills_dir, self.warnings)
        self.permissions.skill_folders = tuple(f"{skill.folder}/" for skill in self.skills.values())

        self.tools: dict[str, Tool[Any]] = {}
        self._specs: list[ToolSpec] | None = None
        self._skills_for_model = {name: skill for name, skill in self.skills.items() if not skill.is_for_user_only}
        self.add_tools(self._own_tools(delegate, functions))
        self._warn_of_misspelt_guards()
        self.instructions = instructions(settings.project, self.warnings)
        self.system, self._surroundings = "", ("", "")
        # The other events are those of the user's conversation.
        hooks = {event: listed for event, listed in config.hooks.items() if not caller or event.endswith("ToolUse")}
        self.hooks = Hooks(hooks, self.context, hook_basics)
        self.runner: CallRunner = CallRunner(
            self.tools, self.context, self.permissions, self.hooks, caller.runner.drafts if caller else None
        )

    def _new_context(self, settings: Settings) -> Context:
        config = settings.config
        variables = key_variables(config) | settings.key_variables
        processes = ProcessManager(variables - set(config.pass_env))
        keys = [key for name in sorted(variables) if (key := os.environ.get(name))]
        log.start(state_folder(), keys, traces_lsp=config.trace.lsp)
        workspace = open_workspace(settings.project, processes, config, keys)
        pool = Pool(workspace, config.lsp, trusted=settings.trusted or config.permissions == "allow")
        self.warnings += workspace.journal.recover(may_write=config.permissions != "readonly") + pool.warnings
        workspace.is_drafting = config.permissions == "draft"
        return Context(workspace, pool, keys=keys, test_command=config.test)

    def _own_tools(self, delegate: Delegate | None, functions: Iterable[Callable[..., object]]) -> Iterable[Tool[Any]]:
        context = self.context
        yield Bash(context)
        if self._skills_for_model:
            yield ReadSkill(context, self._skills_for_model)
        yield from (tool(context) for tool in (ReadFile, WriteFile, EditFile, Search))
        if self.pool.entries:
            yield from (Lsp(context), Refactor(context))
        yield from (tool(context) for tool in (ApplyPatch, JobTool, Todo, AskUser, Fetch))
        if self._config.agents and delegate:
            descriptions = {name: it.description for name, it in self._config.agents.items()}
            yield OtherAgent(context, descriptions, delegate, self._only_reads)
        for function in functions:
            yield FunctionTool(context, function)

    def _only_reads(self, name: str) -> bool:
        file = self._config.agents[name].config
        own_mode = self._settings.contents[file].get("permissions") if file else None
        return self.permissions.is_planning or "readonly" in (own_mode, self.permissions.mode)

    def fit_to(self, model: Model | None) -> None:
        """Chooses the prompt and the tools. They stay the same from turn to turn, so that the server's cache holds."""
        context, mode = self.context, self.permissions.mode
        context.profile, context.model_name = profile_for(self._config, model), model.name if model else ""
        if self.pool.entries and "lsp" not in self.tools:  # a server has been installed meanwhile
            self.tools |= {tool.name: tool for tool in (Lsp(context), Refactor(context))}
        if context.profile == "full" and self._surroundings[0] != mode:
            self._surroundings = mode, surroundings(self._settings.project, mode)
        self.system = system_prompt(
            self._config.system,
            context.profile,
            self._skills_for_model.values(),
            self._surroundings[1] if context.profile == "full" and not self._config.system else "",
            *(self._mcp_servers.instructions() if self._mcp_servers else ()),
            self.instructions,
            has_lsp="lsp" in self.tools,
        )
        self._specs = None

    @property
    def specs(self) -> list[ToolSpec]:
        if self._specs is None:
            self._specs = [tool.spec() for tool in self.tools.values() if tool.is_declared]
        return self._specs

    def _warn_of_misspelt_guards(self) -> None:
        matchers = [hook.matcher for hooks in self._config.hooks.values() for hook in hooks]
        for name in (*self._config.rules.deny, *"|".join(matchers).split("|")):
            if name.isidentifier() and name.lower() not in self.tools and (close := nearest(name, self.tools)):
                self.warnings.append(f"a rule or hook names {name}, which is no tool here; did you mean {close[0]}?")

    def add_tools(self, tools: Iterable[Tool[Any]]) -> None:
        if new := {tool.name: tool for tool in tools}:
            self.tools |= new
            self._specs = None

    @property
    def overhead(self) -> int:
        """Roughly, the tokens that every request carries."""
        tools = sum(len(spec.description) + len(json.dumps(spec.parameters)) for spec in self.specs)
        return (len(self.system) + tools) // BYTES_PER_TOKEN

    def start_mcp_servers(self) -> None:
        if self._config.mcp_servers and not self._mcp_servers:
            self._mcp_servers = McpServers(self._config.mcp_servers, self.context)

    async def add_mcp_tools(self, *, retry: bool = True) -> list[str]:
        """Of the servers that have come up. Gives warnings about the others."""
        self.start_mcp_servers()
        warnings: list[str] = []
        if self._mcp_servers:
            self.add_tools(await self._mcp_servers.arrivals(warnings, retry=retry))
            if [name for name in self._mcp_servers.withdrawn() if self.tools.pop(name, None)]:
                self._specs = None
        return [without_keys(warning, self.secrets) for warning in warnings]

    async def close(self) -> None:
        try:
            await self.context.background.close()
            await self.runner.checks.close()
            if self._mcp_servers:
                await self._mcp_servers.close()
            if self._owns_workspace:
                await self.runner.drafts.close_view()
                await self.pool.close()
        finally:
            if self._owns_workspace:
                self.workspace.close()


def open_workspace(project: Path, processes: ProcessManager, config: Config, keys: Sequence[str] = ()) -> Workspace:
    enabled, read, variables = config.sandbox.enabled, config.sandbox.read, config.sandbox.env
    sandbox = Sandbox(project, processes, cache_folder() / "sandbox", enabled=enabled, read=read, variables=variables)
    state = project_state_folder(project)
    contents = ContentStore(state / "contents", keys, lasting=config.sessions.enabled)
    return Workspace(project, state, processes, sandbox, contents)


def _shared_with(caller: Context) -> Context:
    return Context(
        caller.workspace,
        caller.pool,
        free_to_read=caller.free_to_read,
        keys=caller.keys,
        test_command=caller.test_command,
    )
