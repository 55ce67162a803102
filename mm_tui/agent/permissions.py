"""Decides whether a plan runs, asks or is refused. The same for every front end."""

import re
from collections.abc import Awaitable, Callable, Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from mm_tui.agent.rules import RuleSet
from mm_tui.config.folders import cache_folder, config_folder, data_folder, state_folder
from mm_tui.config.grants import read_grant, write_grant
from mm_tui.config.loading import Settings
from mm_tui.config.schema import Mode
from mm_tui.values.changes import ChangeSet, FileChange, Verdict
from mm_tui.values.messages import ToolCall
from mm_tui.values.paths import folded, is_outside, is_secret
from mm_tui.values.results import ToolKind, ToolResult
from mm_tui.workspace.project import Project
lazy from mm_tui.agent.shell import parse, prefix_of

Scope = Literal["tool", "edits", "command", "saved", "prefix", "saved_prefix"]
"""What an answer also holds for: this tool, all edits, this command, or commands that begin like it.

The saved ones hold in this project from now on, and the others in this conversation.
"""
_AGENT_FILE = re.compile(r"(^|/)agent(\.[^/]+)?\.ya?ml$", re.IGNORECASE)


class Question(Struct, frozen=True):
    """A call that waits for the user's permission."""

    call: ToolCall
    tool: str
    kind: ToolKind
    title: str
    caution: str = ""
    """Why this always asks. No answer to such a question is remembered."""
    command: str = ""
    host: str = ""
    """The server that the call would contact. An answer for the tool holds for this host alone."""
    change: ChangeSet | None = None
    judge: Callable[[ChangeSet], Awaitable[Verdict]] | None = None
    """Gives the verdict on `change`, or on a part of it."""
    verdict: Verdict | None = None
    """Set for a front end that cannot fill it in later."""
    objections: tuple[str, ...] = ()
    partial: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    """What else the user should know before answering."""
    changed_on_disk: bool = False
    joined: tuple[ToolCall, ...] = ()
    """The edits just before `call` that are part of the change."""
    own: bool = False
    """The user made the call."""
    is_refactoring: bool = False
    """A new error is then an objection too."""
    test: Callable[[ChangeSet], Awaitable[Verdict]] | None = None
    """Like `judge`, and it also runs the project's tests on the change."""
    trial: Callable[[], Awaitable[ToolResult]] | None = None
    """Runs the command in a view. A yes after that applies what it did there, and does not run it again."""
    further_commands: tuple[str, ...] = ()
    """Those that follow in the same reply. The answer holds for them too, unless there was a trial."""

    @property
    def prefix(self) -> str:
        """A pattern such as `pytest *` that covers the commands, if they are of a kind that can be allowed so."""
        prefixes = {prefix_of(command) for command in (self.command, *self.further_commands)} if self.command else ()
        return "" if len(prefixes) != 1 else next(iter(prefixes))

    def objections_given(self, verdict: Verdict | None) -> tuple[str, ...]:
        return self.objections + (verdict.objections if verdict and self.is_refactoring else ())


class Decision(Struct, frozen=True):
    allow: bool
    scope: Scope | None = None
    reason: str = ""
    """Passed on to the model with a denial."""
    change: ChangeSet | None = None
    """What to apply in place of the whole change."""
    overrule: bool = False
    new_name: str = ""
    """Prepare the rename again with this name, and ask again."""
    runs_for_real: bool = False
    """Run the command on the disk although it has had a trial."""


type Ask = Callable[[Question], Awaitable[Decision]]


class Ruling(Struct, frozen=True):
    outcome: Literal["run", "ask", "refuse"]
    reason: str = ""


RUN, ASK = Ruling("run"), Ruling("ask")
_BY_STRICTNESS = ("run", "ask", "refuse")


def strictest(rulings: Iterable[Ruling]) -> Ruling:
    return max(rulings, key=lambda ruling: (_BY_STRICTNESS.index(ruling.outcome), bool(ruling.reason)), default=RUN)


class Permissions:
    def __init__(
        self, settings: Settings, project: Project, free_to_read: set[str], caller: Permissions | None
    ) -> None:
        """An agent that another one started has no right that its `caller` lacks."""
        config = settings.config
        self.mode: Mode = config.permissions
        self._project, self._free_to_read, self._caller = project, free_to_read, caller
        self._allow = RuleSet(project, config.rules.allow, denies=False)
        self._deny = RuleSet(project, config.rules.deny, denies=True)
        self._guarded_files = {folded(project.path_of(file)) for file in settings.guarded_files}
        own_folders = config_folder(), state_folder(), cache_folder(), data_folder()
        self._own_folders = tuple(folded(f"{project.path_of(folder)}/") for folder in own_folders)
        self.is_planning = False
        self.skill_folders: tuple[str, ...] = ()
        self.sets_up_a_server: Callable[[str], bool] = lambda path: False
        self._answers: dict[tuple[Scope, str], bool] = caller._answers if caller else {}

    def forget(self) -> None:
        self._answers.clear()

    def remember(self, question: Question, decision: Decision) -> None:
        if not decision.scope or (question.caution and decision.allow):
            return
        commands = [question.command, *question.further_commands]
        if decision.scope in ("saved", "saved_prefix"):
            new = [f"bash({question.prefix})"] if decision.scope == "saved_prefix" else list(map(ascii, commands))
            if decision.allow:
                write_grant(self._project.root, "allowed-commands", "\n".join([*self._saved_commands(), *new, ""]))
            return
        if question.host and not decision.allow:
            question = replace(question, host="")
        subjects = {
            "tool": [f"//{question.host}" if question.host else question.tool],
            "edits": [""],
            "command": commands,
        }
        for subject in subjects.get(decision.scope) or [question.prefix]:
            self._answers[decision.scope, subject] = decision.allow

    def is_denied(self, path: str) -> bool:
        return bool(self._deny.on_path("read", path) or (self._caller and self._caller.is_denied(path)))

    def may_read(self, path: str) -> bool:
        """Whether a file may turn up in an answer although the call did not name it."""
        if path not in self._free_to_read and is_secret(path):
            return False
        return self.on_read(path) == RUN

    def on_tool(self, tool: str) -> Ruling:
        if rule := self._deny.on_tool(tool):
            return Ruling("refuse", f"the rule {rule} denies this tool")
        if self._answers.get(("tool", tool)) is False and tool != "lsp":  # its queries are never asked about
            return Ruling("refuse", f"the user refused {tool} for this conversation")
        return self._caller.on_tool(tool) if self._caller else RUN

    def on_read(self, path: str) -> Ruling:
        ruling = RUN
        if rule := self._deny.on_path("read", path):
            ruling = Ruling("refuse", f"the rule {rule} denies reading {path}")
        elif self.mode != "allow" and path not in self._free_to_read:
            if is_secret(path):
                ruling = Ruling("ask", f"{path} may hold secrets")
            elif is_outside(path) and not f"{path}/".startswith(self.skill_folders):
                ruling = Ruling("ask", f"{path} is outside the project")
        return strictest([ruling, self._caller.on_read(path)]) if self._caller else ruling

    def on_change(self, tool: str, change: ChangeSet) -> Ruling:
        rulings = [self._on_write(tool, path) for path in change.paths]
        return strictest([*rulings, self._caller.on_change(tool, change)] if self._caller else rulings)

    def _on_write(self, tool: str, path: str) -> Ruling:
        if rule := self._deny.on_path("write", path) or self._deny.on_path("read", path):
            return Ruling("refuse", f"the rule {rule} denies changing {path}")
        if refusal := self._refusal(tool):
            return refusal
        if self.mode == "allow":
            return RUN
        if is_outside(path):
            return Ruling("ask", f"{path} is outside the project")
        if ".git" in path.lower().split("/"):
            return Ruling("ask", f"{path} is part of git's own files")
        if self._is_guarded(path):
            return Ruling("ask", f"{path} is an agent file, or is run by one")
        if self.sets_up_a_server(path):
            return Ruling("ask", f"{path} can make a language server run programs, and there is no sandbox")
        allowed = self.mode in ("edits", "draft") or self._answers.get(("edits", "")) or self._allows_tool(tool)
        return RUN if allowed or self._allow.on_path("write", path) else ASK

    def _is_guarded(self, path: str) -> bool:
        """By any spelling, since some disks ignore letter case."""
        name = folded(path)
        return name in self._guarded_files or bool(_AGENT_FILE.search(name)) or name.startswith(self._own_folders)

    def may_write(self, path: str) -> bool:
        """With the user's consent, if need be."""
        return self.on_change("bash", ChangeSet("", (FileChange(path, None, ""),))).outcome != "refuse"

    def on_execute(self, tool: str, command: str, *, in_view: bool = False) -> Ruling:
        ruling = self._on_execute(tool, command, in_view)
        return strictest([ruling, self._caller.on_execute(tool, command, in_view=in_view)]) if self._caller else ruling

    def _on_execute(self, tool: str, command: str, in_view: bool) -> Ruling:
        script = None
        if command and (self._deny.has_commands or self._allow.has_commands):
            script = parse(command)
            if rule := next(filter(None, map(self._deny.on_command, script.disguises)), None):
                return Ruling("refuse", f"the rule {rule} denies this command")
        if refusal := self._refusal(tool):
            return refusal
        if script and (rule := next(filter(None, map(self._deny.on_beginning, script.beginnings)), None)):
            return Ruling("ask", f"mm cannot tell whether the rule {rule} denies this command")
        # The server's commands come by way of lsp, whose other calls are far less than running a program.
        if self.mode == "allow" or (self.mode == "draft" and in_view) or (tool != "lsp" and self._allows_tool(tool)):
            return RUN
        if script and script.is_plain and script.commands and all(map(self._allow.on_command, script.commands)):
            return RUN
        return RUN if command and self._was_allowed(command) else ASK

    def on_contact(self, tool: str, host: str) -> Ruling:
        ruling = (
            RUN
            if self.mode == "allow" or self._answers.get(("tool", f"//{host}")) or self._allow.on_tool(tool)
            else ASK
        )
        return strictest([ruling, self._caller.on_contact(tool, host)]) if self._caller else ruling

    def _refusal(self, tool: str) -> Ruling | None:
        if self.is_planning:
            return Ruling("refuse", "this turn only plans, so it can read but not change or run anything")
        if self.mode == "readonly":
            return Ruling("refuse", "permissions are readonly")
        if self._answers.get(("tool", tool)) is False:
            return Ruling("refuse", f"the user refused {tool} for this conversation")
        return None

    def _allows_tool(self, tool: str) -> bool:
        return bool(self._answers.get(("tool", tool)) or self._allow.on_tool(tool))

    def _was_allowed(self, command: str) -> bool:
        saved = self._saved_commands()
        if self._answers.get(("command", command)) or ascii(command) in saved:
            return True
        has_prefixes = any(line.startswith("bash(") for line in saved) or any(it[0] == "prefix" for it in self._answers)
        prefix = prefix_of(command) if has_prefixes else ""
        return bool(prefix) and (bool(self._answers.get(("prefix", prefix))) or f"bash({prefix})" in saved)

    def _saved_commands(self) -> list[str]:
        return (read_grant(self._project.root, "allowed-commands") or "").splitlines()
