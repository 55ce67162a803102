"""The system prompt. Every word of it is read again by a slow local model, so it is short."""

from collections.abc import Iterable
from pathlib import Path

from mm_tui.agent.skills import read_prose
from mm_tui.tools.read_skill import Skill
from mm_tui.values.errors import ToolError
from mm_tui.values.words import shorten
from mm_tui.workspace.project import instructions_in

MAX_INSTRUCTIONS = 32_000

_ROLE = """\
You are mm, a coding agent in the user's project. Paths are relative to it. Read before you edit, change only what \
was asked, fix the errors that an edit reports, and answer briefly."""

DRAFT_BEGINS = """\
[Draft mode. Your edits and commands go into a draft of the project, unasked, and the user reviews it once when you \
finish. So build and test as much as you need. Commands have no network and no secrets, and what they write to ignored \
files, caches and .git lasts only as long as the draft. For installs, commits and the network, set sandbox to false in \
bash; the user is then asked.]"""
DRAFT_ENDS = "[Draft mode has ended. You now see and change the real files, without what the draft still holds.]"

# A small model needs a whole call for each kind of question, and copies a name that all examples of a kind share.
# Small changes here move its score by a tenth: run benchmarks/small_model.
_EXAMPLES = """\
Use the lsp tool for every question about code. Examples:
Where is load declared? Locate it. On which line? -> {"name":"lsp","arguments":{"action":"definition","symbol":"load"}}
Who calls load? List its uses. -> {"name":"lsp","arguments":{"action":"references","symbol":"load"}}
What does load take or return? Its signature, type or docstring? -> \
{"name":"lsp","arguments":{"action":"hover","symbol":"load"}}
What is defined in db.go? Its outline? -> {"name":"lsp","arguments":{"action":"symbols","path":"db.go"}}
Type-check db.go. Does it compile? Any warnings or problems in it? -> \
{"name":"lsp","arguments":{"action":"diagnostics","path":"db.go"}}
Any errors in this project? -> {"name":"lsp","arguments":{"action":"diagnostics"}}
Rename load to fetch. Give load the name fetch everywhere. -> \
{"name":"lsp","arguments":{"action":"rename","symbol":"load","new_name":"fetch"}}
save should be called store. -> {"name":"lsp","arguments":{"action":"rename","symbol":"save","new_name":"store"}}"""


def system_prompt(own: str, project: Path, skills: Iterable[Skill], has_lsp: bool, warnings: list[str]) -> str:
    """`own` replaces the built-in part."""
    listing = "\n".join(f"{skill.name}: {skill.description}" for skill in skills)
    parts = [
        own.strip() or _ROLE,
        listing and f"Skills:\n{listing}",
        _EXAMPLES if has_lsp and not own else "",
        _instructions(project, warnings),
    ]
    return "\n\n".join(filter(None, parts))


def _instructions(project: Path, warnings: list[str]) -> str:
    if not (file := instructions_in(project)):
        return ""
    try:
        text = read_prose(file, within=project).strip()
    except ToolError as error:
        warnings.append(f"{file.name} is skipped: {error}")
        return ""
    if len(text) > MAX_INSTRUCTIONS:
        warnings.append(f"only the first {MAX_INSTRUCTIONS:,} characters of {file.name} are used")
    return text and f"The project's instructions ({file.name}):\n{shorten(text, MAX_INSTRUCTIONS)}"
