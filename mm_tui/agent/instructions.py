"""The AGENTS.md and CLAUDE.md files that hold for a project."""

import os
from pathlib import Path

from mm_tui.agent.skills import read_prose
from mm_tui.config.folders import config_folder
from mm_tui.system.git import repository_of
from mm_tui.system.home import home_folder
from mm_tui.values.errors import ToolError
from mm_tui.values.words import shorten
from mm_tui.workspace.project import all_instructions_in

MAX_INSTRUCTIONS = 32_000


def instructions(project: Path, warnings: list[str]) -> str:
    """The user's own first, then those of the folders on the way down to the project."""
    own_folders = config_folder(), *(home_folder() / name for name in (".agents", ".claude", ".codex"))
    own = next(filter(None, map(all_instructions_in, own_folders)), [])
    sections = {_read(file, str(file), None, warnings): "The user's own instructions" for file in own}
    top = repository_of(project)
    for folder in (*reversed(project.parents), project):
        for file in all_instructions_in(folder):
            is_ours = folder.is_relative_to(top)
            if is_ours or file.lstat().st_uid == os.getuid():  # anyone can write to a folder such as /tmp
                name = os.path.relpath(file, project)
                text = _read(file, name, top if is_ours else folder, warnings)
                sections.setdefault(text, f"The project's instructions ({name})")
    return "\n\n".join(f"{heading}:\n{text}" for text, heading in sections.items() if text not in ("", "@AGENTS.md"))


def _read(file: Path, name: str, within: Path | None, warnings: list[str]) -> str:
    try:
        text = read_prose(file, within).strip()
    except ToolError as error:
        warnings.append(f"{name} is skipped: {error}")
        return ""
    if len(text) > MAX_INSTRUCTIONS:
        warnings.append(f"only the first {MAX_INSTRUCTIONS:,} characters of {name} are used")
    return shorten(text, MAX_INSTRUCTIONS)
