"""Fills in the opening screen. What needs the disk is looked up after the launch."""

import asyncio
import time
from contextlib import suppress

from mm_tui.agent.store import Stored, stored_conversations
from mm_tui.api import wording
from mm_tui.api.agent import Agent
from mm_tui.api.survey import Language, survey
from mm_tui.values.errors import ToolError
from mm_tui.values.words import count
from mm_tui.window.conversation.opening import Opening
from mm_tui.window.toolkit.rows import Runs, clean
lazy from mm_tui.syntax.declarations import declarations
lazy from mm_tui.syntax.tree import parse

_MOST_LANGUAGES, _MOST_RECENT = 4, 3
_LARGEST_SAMPLE = 50_000


class Welcome:
    def __init__(self) -> None:
        self.opening = Opening()
        self._languages: list[Language] = []
        self._recent: list[Stored] = []
        self._symbol = ""

    async def look_around(self, agent: Agent) -> None:
        self._languages = await survey(agent.servers)
        self._recent = await asyncio.to_thread(stored_conversations, agent.cwd, most=_MOST_RECENT + 1)
        self._symbol = await asyncio.to_thread(self._find_symbol, agent)

    def _find_symbol(self, agent: Agent) -> str:
        for path in (it.sample for it in self._languages[:1] if not it.gap and agent.permissions.may_read(it.sample)):
            with suppress(ToolError):
                text = (agent.workspace.project.read(path) or "")[:_LARGEST_SAMPLE]
                names = [it.name for it in declarations(parse(path, text)) if it.parameters is not None]
                return next((it for it in names if it.isidentifier() and 3 < len(it) < 20 and it[0] != "_"), "")
        return ""

    def update(self, agent: Agent, warnings: list[str]) -> None:
        opening, files = self.opening, agent.settings.files
        opening.warnings = [*(f"[warning: {it}]" for it in warnings), *wording.warning_lines(agent)]
        opening.facts = {
            "Project": [
                [(clean(agent.cwd.name), "bold"), (f"  {wording.name_of(files[-1])}" if files else "", "muted")]
            ],
            "Model": [_model(agent)],
            "Permissions": [[(agent.mode, "bold"), (f"  {wording.MODES[agent.mode]}", "muted")]],
            "Languages": [_language(language) for language in self._languages[:_MOST_LANGUAGES]],
        }
        recent = [it for it in self._recent if it.id != agent.history.id][:_MOST_RECENT]
        suggestions = {"Recent": list(map(_conversation, recent)), "Try": self._tips(agent)}
        opening.suggestions = {} if agent.history.records else dict(suggestions)

    def _tips(self, agent: Agent) -> list[Runs]:
        name, tips = self._symbol or "NAME", []
        if any(not language.gap for language in self._languages):
            tips = [(f"/refs {name}", "find every use"), (f"/rename {name} NEW", "review the diff first")]
            tips += [] if agent.model else [("/diag", "list the project's errors")]
        if any(language.gap and language.entry.package for language in self._languages):
            tips.insert(0, ("/servers", "install the missing language server"))
        if self._recent:
            tips.insert(2, ("/resume", "go on with a conversation"))
        if agent.model:
            tips += [("/permissions draft", "let it work unasked, and review once"), ("/init", "write an AGENTS.md")]
        tips = [*tips, ("/model", "choose a model"), ("/help", "list the commands and keys")][:3]
        width = max(len(command) for command, _ in tips) + 2
        return [[(clean(command).ljust(width), "accent bold"), (words, "muted")] for command, words in tips]


def _model(agent: Agent) -> Runs:
    if not (model := agent.model):
        return [("none yet", "warning"), ("  /model shows how to get one", "muted")]
    size = f", {model.context_window:,} tokens of context" if model.context_window else ""
    return [(clean(model.name or "not known yet"), "bold"), (f"  on {model.provider}{size}", "muted")]


def _language(language: Language) -> Runs:
    if not language.gap:
        return [(clean(language.title), "bold"), (f"  with {clean(language.entry.name)}", "muted")]
    remedy = "/servers installs one" if language.entry.package else language.entry.install
    return [(language.title, "bold"), ("  has no server", "warning"), (f"; {remedy}", "muted")]


def _conversation(stored: Stored) -> Runs:
    minutes = int(time.time() - stored.updated) // 60
    age = (
        count(minutes // 1440, "day")
        if minutes >= 1440
        else f"{minutes // 60} h"
        if minutes >= 60
        else f"{minutes} min"
    )
    return [(clean(wording.one_line(stored.title, 48)), ""), (f"  {age} ago", "muted")]
