"""The slash commands, defined once for every front end."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, get_args

from msgspec.structs import replace

from mm_tui.agent.prompt import PLAN_BEGINS, WRITE_INSTRUCTIONS
from mm_tui.agent.store import stored_conversations
from mm_tui.api import choice, drafts, revisions, usage, wording
from mm_tui.api.agent import Agent
from mm_tui.api.refactorings import fields_of_line
from mm_tui.api.replay import as_markdown
from mm_tui.config.schema import Config, Effort, Mode, ProviderName
from mm_tui.tools.read_skill import Skill
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import MmError
from mm_tui.values.events import Event, Notice
from mm_tui.values.words import did_you_mean, encodable, first_few, without_keys
from mm_tui.workspace.text import create
lazy from mm_tui.api.installing import Installation, installation_of
lazy from mm_tui.api.survey import survey
lazy from mm_tui.providers.local.hub import Download, download, pending_download
lazy from mm_tui.providers.local.model import server_program


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    detail: str = ""


class CommandHost(Protocol):
    """What a command needs of a front end."""

    async def emit(self, event: Event) -> None: ...

    async def choose(self, title: str, options: Sequence[Option]) -> str | None:
        """The value of the option that the user picks. A front end that cannot ask lists them, and gives None."""

    async def show_diff(self, change: ChangeSet) -> None: ...

    async def show_conversation(self, draft: str = "") -> None:
        """The history was replaced. `draft` is a prompt to hand back."""


@dataclass(frozen=True)
class Command:
    name: str
    usage: str
    """Its arguments; those in square brackets are optional."""
    description: str
    run: Callable[[Agent, CommandHost, str], Awaitable[object]] | None = None
    """None for a command that is about the front end itself, which offers it only if it can."""
    waits_for_turn: bool = False


def is_command(line: str) -> bool:
    """`/etc/hosts is wrong` is a prompt."""
    return bool(re.match(r"!\s*\S|/[\w-]+(\s|$)", line))


def commands(agent: Agent) -> dict[str, Command]:
    skills = [
        Command(name, "[TASK]", skill.description, partial(_use_skill, skill), True)
        for name, skill in agent.components.skills.items()
    ]
    return {c.name: c for c in BUILT_IN} | {c.name: c for c in skills if all(c.name != own.name for own in BUILT_IN)}


def parse(agent: Agent, line: str) -> tuple[Command, str]:
    """Raises `MmError` for an unknown command, or one that lacks an argument."""
    if line.startswith("!"):
        return _SHELL, line[1:].strip()
    name, argument = [*line[1:].strip().split(None, 1), ""][:2]
    known = commands(agent)
    if not (command := known.get(name.lower())):
        raise MmError(
            f"there is no command /{name}{did_you_mean(f'/{name}', (f'/{n}' for n in known)) or '; see /help'}"
        )
    if len(argument.split()) < len(re.sub(r"\[.*?\]", "", command.usage).split()):
        raise MmError(f"usage: /{command.name} {command.usage}")
    if command.waits_for_turn and agent.is_busy:
        raise MmError(f"/{command.name} has to wait until this turn ends")
    return command, argument


def _lsp(action: str, *fields: str) -> Callable[[Agent, CommandHost, str], Awaitable[object]]:
    async def run(agent: Agent, host: CommandHost, argument: str) -> object:
        if "lsp" not in agent.tools:
            raise MmError(wording.NO_SERVERS)
        given, rest = {"action": action}, argument
        for field in fields:  # the last takes all that is left, and so needs no quotes
            word = re.match(r"(?s).*" if field == fields[-1] else r'@?"[^"]*"|\S*', rest)
            if word and word[0]:
                given[field], rest = word[0].removeprefix("@").strip('"'), rest[word.end() :].lstrip()
        return await agent.call("lsp", given, host.emit)

    return run


async def _refactor(action: str, agent: Agent, host: CommandHost, argument: str) -> object:
    if "refactor" not in agent.tools:
        raise MmError(wording.NO_SERVERS)
    return await agent.call("refactor", fields_of_line(action, argument), host.emit)


async def _move(agent: Agent, host: CommandHost, argument: str) -> object:
    first = argument.split()[0]
    is_symbol = re.fullmatch(r"[\w$.]+", first) and not agent.servers.knows(first)
    if is_symbol and not agent.workspace.project.has(first):
        return await _refactor("move", agent, host, argument)
    return await _lsp("move", "path", "new_name")(agent, host, argument)


async def _shell(agent: Agent, host: CommandHost, argument: str) -> None:
    await agent.call("bash", {"command": argument, "timeout": 3600}, host.emit)


async def _use_skill(skill: Skill, agent: Agent, host: CommandHost, argument: str) -> object:
    agent.history.notes.append(f"[The skill {skill.name}]\n{skill.instructions}")
    return await agent.complete(f"Use the skill {skill.name}. {argument}".strip(), on_event=host.emit)


async def _changes(agent: Agent, host: CommandHost, argument: str) -> None:
    if not (change := revisions.all_changes(agent)).files:
        return await host.emit(Notice("this conversation has changed no file"))
    return await host.show_diff(change)


async def _undo(agent: Agent, host: CommandHost, argument: str, *, redo: bool = False) -> None:
    if argument not in ("", "turn"):
        raise MmError(f"usage: /{'redo' if redo else 'undo'} [turn]")
    if not await drafts.step_back(agent, host.emit, whole_turn=bool(argument), redo=redo):
        await agent.exclusively(revisions.undo(agent, host.emit, whole_turn=bool(argument), redo=redo))


async def _apply(agent: Agent, host: CommandHost, argument: str) -> None:
    await agent.exclusively(drafts.review(agent, host.emit))


async def _discard(agent: Agent, host: CommandHost, argument: str) -> None:
    await host.emit(Notice(await drafts.discard(agent)))


async def _rewind(agent: Agent, host: CommandHost, argument: str) -> None:
    if not (prompts := revisions.prompts(agent)):
        raise MmError("there is no prompt to rewind to")
    words = argument.split()
    points = [Option(str(number), wording.one_line(text, 100)) for number, (_, text) in enumerate(prompts, 1)]
    if not (point := await _pick(host, "Rewind to before which prompt?", points, words[:1])):
        return
    ways = [
        Option("both", "both", "the conversation and the files"),
        Option("conversation", "conversation", "the files stay as they are"),
        Option("files", "files", "the conversation stays as it is"),
    ]
    if not (way := await _pick(host, "Rewind what?", ways, words[1:])):
        return
    place, text = prompts[int(point) - 1]
    rewinding = revisions.rewind(agent, host.emit, place, conversation=way != "files", files=way != "conversation")
    if await agent.exclusively(rewinding) and way != "files":
        await host.show_conversation(text)


async def _pick(host: CommandHost, title: str, options: Sequence[Option], typed: Sequence[str]) -> str | None:
    """The option that the user named, or else picks."""
    if not (wanted := " ".join(typed).lower()):
        return await host.choose(title, options)
    if value := next((option.value for option in options if option.value.lower() == wanted), None):
        return value
    raise MmError(f"{wanted} is not one of {first_few([option.value for option in options], 12)}")


async def _new(agent: Agent, host: CommandHost, argument: str) -> None:
    await agent.reset()
    await host.show_conversation()


async def _compact(agent: Agent, host: CommandHost, argument: str) -> None:
    before = agent.tokens_in_use
    if (compacted := await agent.compact(argument)) is not None:
        done = f"compacted the conversation from about {before:,} to {agent.tokens_in_use:,} tokens"
        await host.emit(Notice(done if compacted else "there is nothing to compact yet"))


def conversation_options(agent: Agent) -> list[Option]:
    return [
        Option(stored.id, stored.title, time.strftime("%Y-%m-%d %H:%M", time.localtime(stored.updated)))
        for stored in stored_conversations(agent.cwd)
    ]


async def _resume(agent: Agent, host: CommandHost, argument: str) -> None:
    if not (options := conversation_options(agent)):
        raise MmError("there is no stored conversation for this folder")
    if chosen := argument or await host.choose("Resume which conversation?", options):
        known = len(agent.warnings)
        await agent.reset(chosen)
        await host.show_conversation()
        for warning in agent.warnings[known:]:
            await host.emit(Notice(warning, "warning"))


async def model_options(agent: Agent) -> list[Option]:
    """Each value can be given to `choose_model`."""
    options = [
        Option(
            " ".join(filter(None, (found.provider, found.model, found.base_url))),
            found.model,
            f"{found.provider}, {'hosted: your code is sent there' if hosted else 'on this machine'}",
        )
        for found, hosted in await choice.at_hand()
    ]
    if (model := agent.model) and model.name and all(option.label != model.name for option in options):
        options.insert(0, Option(model.name, model.name, f"{model.provider}, in use"))
    return [*options, Option("local", "local", "mm runs a model itself, with llama.cpp")]


async def choose_model(agent: Agent, host: CommandHost, argument: str) -> None:
    options = [] if argument else await model_options(agent)
    if len(options) == 1:  # only the one that mm would run itself
        await host.emit(Notice(choice.ways_to_a_model()))
    if not (words := (argument or await host.choose("Which model?", options) or "").split()):
        return
    fields: list[Any] = words[:3]
    if words[0] not in get_args(ProviderName):
        if not agent.model:
            raise MmError("name its provider too: /model PROVIDER NAME")
        fields = [agent.model.provider, words[0], agent.config.base_url]
    chosen = choice.Choice(*fields)
    if await _downloaded(agent, host, chosen):
        model = await agent.use_model(chosen)
        for warning in await model.inspect():
            await host.emit(Notice(warning, "warning"))
        await host.emit(Notice(f"using {model.name or 'the model'} on {model.provider}"))


async def _downloaded(agent: Agent, host: CommandHost, chosen: choice.Choice) -> bool:
    if not (wanted := download_to_offer(chosen.laid_over(agent.config))):
        return True
    options = [Option("no", "not now"), Option("yes", "download", about_download(wanted))]
    return await host.choose(f"Download {wanted.name}?", options) == "yes" and await fetch_model(agent, host, wanted)


def download_to_offer(config: Config) -> Download | None:
    """Raises `ModelError` if the model could not be run afterwards."""
    if wanted := pending_download(config):
        server_program()
    return wanted


def about_download(wanted: Download) -> str:
    return f"{f'about {wanted.size / 1e9:.1f} GB ' if wanted.size else ''}from Hugging Face, to {wanted.folder}"


async def fetch_model(agent: Agent, host: CommandHost, wanted: Download) -> bool:
    """False if it was cancelled."""
    percent = 0

    def note_progress(done: int, total: int) -> None:
        nonlocal percent
        percent = 10 * (10 * done // max(1, total))

    async def fetch() -> bool:
        fetching, shown = asyncio.create_task(download(wanted, note_progress)), -1
        try:
            while not fetching.done():
                if percent > shown:
                    await host.emit(Notice(f"downloading {wanted.name}: {(shown := percent)}%"))
                await asyncio.wait([fetching], timeout=0.5)
            await host.emit(Notice(f"downloaded {fetching.result()}"))
            return True
        finally:
            fetching.cancel()

    return bool(await agent.exclusively(fetch()))


async def _permissions(agent: Agent, host: CommandHost, argument: str) -> None:
    options = [Option(mode, mode, text + " (now)" * (mode == agent.mode)) for mode, text in wording.MODES.items()]
    chosen = await _pick(host, "Permissions", options, argument.split())
    for mode in get_args(Mode):
        if mode == chosen:
            agent.mode = mode
            await host.emit(Notice(f"permissions: {mode} — {wording.MODES[mode]}"))


async def _plan(agent: Agent, host: CommandHost, argument: str) -> object:
    agent.history.notes.append(PLAN_BEGINS)
    agent.permissions.is_planning = True
    try:
        ending = await agent.complete(argument, on_event=host.emit)
    finally:
        agent.permissions.is_planning = False
        agent.history.notes[:] = [note for note in agent.history.notes if note != PLAN_BEGINS]
        agent.history.notes.append("[Planning is over.]")
    interview = agent.components.context.interview
    if ending.stop_reason != "end_turn" or not interview:
        return ending
    yes, no = "Carry it out", "Not now"
    if (answer := await interview("Carry out this plan?", (yes, no))) in (None, "", no):
        return ending
    if answer == yes:
        return await agent.complete("Carry out the plan.", on_event=host.emit)
    return await _plan(agent, host, answer or "")


async def _effort(agent: Agent, host: CommandHost, argument: str) -> None:
    options = [Option(it, it, "now" if it == agent.config.effort else "") for it in get_args(Effort)]
    if chosen := await _pick(host, "How much should the model reason?", options, argument.split()):
        agent.config = replace(agent.config, effort=chosen)
        await host.emit(Notice(f"effort: {chosen}"))


async def _report(words: Callable[[Agent], str], agent: Agent, host: CommandHost, argument: str) -> None:
    await host.emit(Notice(words(agent)))


async def _init(agent: Agent, host: CommandHost, argument: str) -> object:
    return await agent.complete(WRITE_INSTRUCTIONS, on_event=host.emit)


async def _servers(agent: Agent, host: CommandHost, argument: str) -> None:
    if not (name := argument.removeprefix("install").strip()):
        found = await survey(agent.servers)
        rows = [f"{it.title}: {it.gap or it.entry.name}" for it in found]
        await host.emit(Notice("\n".join(rows) or "this folder has no source files of a language that mm knows"))
        name = next((it.entry.name for it in found if it.gap and it.entry.package), "")
    if name and (interview := agent.components.context.interview):
        installation = installation_of(name)
        question = f"Install {installation.entry.name}? This runs: {installation.shown}"
        if await interview(question, ("Install", "Not now")) == "Install":
            await install_server(agent, host, installation)


async def install_server(agent: Agent, host: CommandHost, installation: Installation) -> None:
    await host.emit(Notice(f"installing {installation.entry.name}…"))
    await installation.run(agent.workspace.processes)
    agent.servers.notice_new_servers(at_once=True)
    await host.emit(Notice(f"installed {installation.entry.name}"))


async def _export(agent: Agent, host: CommandHost, argument: str) -> None:
    path = agent.workspace.project.path_of(argument or f"mm-{agent.history.id}.md")
    try:
        create(agent.cwd / path, without_keys(encodable(as_markdown(agent)), agent.secrets))
    except OSError as error:
        raise MmError(f"cannot export to {path}: {error.strerror}") from None
    await host.emit(Notice(f"exported the conversation to {path}"))


_SHELL = Command("!", "COMMAND", "Run a command", _shell)
BUILT_IN = (
    Command("refs", "NAME [PATH]", "Find every use of a symbol", _lsp("references", "symbol", "path")),
    Command("def", "NAME [PATH]", "Go to a definition", _lsp("definition", "symbol", "path")),
    Command("callers", "NAME [PATH]", "See who calls a function", _lsp("callers", "symbol", "path")),
    Command("outline", "PATH", "List the symbols of a file", _lsp("symbols", "path")),
    Command("symbols", "QUERY", "Search the project's symbols", _lsp("symbols", "symbol")),
    Command("diag", "[PATH]", "List errors and warnings", _lsp("diagnostics", "path")),
    Command("rename", "OLD NEW [PATH]", "Rename a symbol everywhere", _lsp("rename", "symbol", "new_name", "path")),
    Command("move", "FILE|NAME PATH", "Move a file or a definition, and fix the imports", _move),
    Command(
        "signature", "NAME(PARAMETERS) [NEW=VALUE]", "Change parameters and all calls", partial(_refactor, "signature")
    ),
    Command("delete", "NAME [PATH]", "Delete a definition that nothing uses", partial(_refactor, "delete")),
    Command("extract", "PATH:FIRST-LAST NAME", "Extract a function or a variable", partial(_refactor, "extract")),
    Command("inline", "NAME [PATH]", "Inline a function or a variable", partial(_refactor, "inline")),
    Command("imports", "PATH", "Sort imports and drop unused ones", partial(_refactor, "imports")),
    Command(
        "rewrite", "PATTERN [REPLACEMENT] [PATH]", "Search and replace by structure", partial(_refactor, "rewrite")
    ),
    Command("changes", "", "Show all that this conversation changed", _changes),
    Command("diff", "", "The same as /changes", _changes),
    Command("apply", "", "Review the draft, and apply it", _apply, True),
    Command("discard", "", "Drop the draft", _discard, True),
    Command("undo", "[turn]", "Undo the last change, or the whole turn", _undo, True),
    Command("redo", "[turn]", "Make an undone change again", partial(_undo, redo=True), True),
    Command("rewind", "[NUMBER] [both|conversation|files]", "Go back to an earlier prompt", _rewind, True),
    Command("new", "", "Begin a new conversation", _new),
    Command("clear", "", "The same as /new", _new),
    Command("compact", "[FOCUS]", "Replace the conversation by a summary", _compact, True),
    Command("resume", "[ID]", "Go on with a stored conversation", _resume, True),
    Command("model", "[PROVIDER] [NAME]", "Switch the model", choose_model, True),
    Command("plan", "TASK", "Plan a task without changing anything, then choose to carry it out", _plan, True),
    Command("effort", "[off|low|medium|high]", "Choose how much the model reasons", _effort),
    Command("cost", "", "Show what this conversation has cost", partial(_report, usage.cost_report)),
    Command("context", "", "Show what fills the model's context", partial(_report, usage.context_report)),
    Command("init", "", "Have the model write an AGENTS.md for this project", _init, True),
    Command("permissions", "[MODE]", "Choose what runs without asking", _permissions),
    Command("servers", "[LANGUAGE]", "List the language servers, and install a missing one", _servers, True),
    Command("export", "[PATH]", "Save the conversation as Markdown", _export),
    Command("theme", "[NAME]", "Choose the colours"),
    Command("abort", "", "Stop what is running"),
    Command("help", "", "List the commands and keys"),
    Command("quit", "", "Leave mm"),
)
