"""The words that all front ends share."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from mm_tui.config.folders import config_folder
from mm_tui.values.events import CallStarted, Recap
from mm_tui.values.results import Actions, Changed, Excerpt, Outline, Places, Plan, Problems, Ran, ToolResult
from mm_tui.values.version import VERSION
from mm_tui.values.words import count, printable, shorten
lazy from mm_tui.api.agent import Agent
lazy from mm_tui.providers.trace import trace_folder

VERSION_LINE = f"mm v{VERSION}"
NO_SERVERS = "lsp: none of the configured servers is on the PATH — the lsp tool is not declared"
MODES = frozendict(
    ask="asks before every edit and command",
    draft="edits and commands go into a draft, unasked, which you review once",
    edits="edits inside the project run; commands ask",
    allow="everything runs without asking",
    readonly="edits and commands are refused",
)
_ICONS = frozendict(
    bash="⚙",
    lsp="🔎",
    read_file="📖",
    read_skill="📖",
    search="🔍",
    edit_file="📝",
    write_file="📝",
)


def warning_lines(agent: Agent) -> list[str]:
    lines = [f"[warning: {warning}]" for warning in agent.warnings]
    return lines if "lsp" in agent.tools else [*lines, NO_SERVERS]


def banner(agent: Agent) -> str:
    model, files = agent.model, agent.settings.files
    if not agent.is_busy:
        agent.components.fit_to(model)
    fields = {
        "config": name_of(files[-1]) if files else "none",
        "provider": model.provider if model else "none",
        "model": (model.name or "unknown") if model else "none",
        "ctx": (model and model.context_window) or "unknown",
        "tools": ", ".join(spec.name for spec in agent.components.specs),
        "skills": len(agent.components.skills),
    }
    if agent.config.trace.enabled:
        fields["trace"] = str(trace_folder(agent.cwd))
    return " | ".join([VERSION_LINE, *(f"{name}: {value}" for name, value in fields.items())])


def name_of(agent_file: Path) -> str:
    """The user's own file must not pass for the project's."""
    return f"your own {agent_file.name}" if agent_file.parent == config_folder() else agent_file.name


def how_to_resume(conversation_id: str, command_line: Iterable[str]) -> str:
    """With the arguments of this run, since the conversation needs its folder and may need its agent file."""
    kept, arguments = [], iter(command_line)
    for argument in arguments:
        if argument == "--resume":
            if (following := next(arguments, "")).startswith("-"):
                kept.append(following)
        elif argument not in ("-c", "--continue") and not argument.startswith("--resume="):
            kept.append(argument)
    return f"To go on: {shlex.join(['mm', *kept, '--resume', conversation_id])}"


def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.01 else f"${cost:.4f}"


def icon(tool: str) -> str:
    return _ICONS.get(tool, "🔧")


def one_line(text: str, limit: int = 200) -> str:
    return printable(shorten(" ".join(text[: 4 * limit].split()), limit))


def call_title(title: str) -> str:
    """A second line of a command must not pass for the rest of a comment."""
    return one_line(title.strip().replace("\n", " ⏎ "))


def tool_line(event: CallStarted) -> str:
    return f"{'  ' * event.depth}{icon(event.call.name)} {one_line(event.call.name, 60)}: {call_title(event.title)}"


def recap_line(recap: Recap) -> str:
    parts = [f"⚙ {recap.commands} command(s)", f"🔎 {recap.lsp_calls} lsp call(s)"]
    parts += [f"{recap.files_changed} file(s) changed"] if recap.files_changed else []
    parts += [f"{recap.tokens:,} tokens"] if recap.tokens else []
    return " · ".join(parts)


def outcome(result: ToolResult) -> str:
    """What happened, in a few words."""
    data = result.data
    if isinstance(data, Ran) and data.job_state:
        return data.job_state
    if isinstance(data, Ran) and result.status != "cancelled":
        ending = (
            "timed out"
            if data.exit_code is None
            else f"failed, exit code {data.exit_code}"
            if data.exit_code
            else "done"
        )
        return f"{ending} · {data.seconds:.1f} s"
    if result.status != "done":
        return "refused" if isinstance(data, Changed) else result.status
    match data:
        case Places(locations=locations) if locations:
            words = f"{len(locations)} in {count(len({place.path for place in locations}), 'file')}"
        case Places():
            words = "none"
        case Outline():
            words = count(len(data.symbols), "symbol")
        case Problems():
            words = count(len(data.diagnostics), "problem") if data.diagnostics else "" if result.partial else "clean"
        case Actions():
            words = count(len(data.actions), "action")
        case Excerpt():
            words = count(data.lines, "line")
        case Plan(steps=steps):
            words = f"{sum(step.status == 'completed' for step in steps)} of {len(steps)} done"
        case Changed():
            words = "applied" if data.applied else "in the draft" if data.drafted else "preview"
        case _:
            words = "done"
    doubt = "not checked" if isinstance(data, Problems) and not data.diagnostics else "partial"
    return " · ".join(filter(None, (words, doubt if result.partial else "")))
