"""Finds skills: folders with a SKILL.md."""

import os
import re
from pathlib import Path
from textwrap import dedent

import yaml

from mm_tui.config.folders import bundled
from mm_tui.system.home import home_folder
from mm_tui.tools.read_skill import Skill
from mm_tui.values.content import decode
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import is_secret
from mm_tui.values.words import encodable, shorten
from mm_tui.workspace.text import BOM, LINE_END, read_bytes

MAX_DESCRIPTION = 1024
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(
    r"^(name|description|disable-model-invocation)[ \t]*:[ \t]*(.*(?:\n(?:[ \t]+.*)?$)*)", re.MULTILINE | re.IGNORECASE
)


def read_prose(file: Path, within: Path | None = None) -> str:
    """`within` is the project that brought the file, whose links must not lead to the user's own files."""
    real, real_folder = (Path(os.path.realpath(name)) for name in (file, file.parent))
    if within and not (real.is_relative_to(within) and real_folder.is_relative_to(within)):
        raise ToolError("it is a link that leads out of the project")
    if within and (is_secret(str(inner := real.relative_to(within))) or ".git" in inner.parts):
        raise ToolError("it is a link to a file that may hold secrets")
    text = decode(read_bytes(file, file.name) or b"").removeprefix(BOM)
    if "\0" in text or encodable(text) != text:
        raise ToolError("it is not UTF-8 text; save it as UTF-8")
    return LINE_END.sub("\n", text)


def find_skills(project: Path, skills_dir: Path | None, warnings: list[str]) -> dict[str, Skill]:
    """Where two have one name, the later folder's wins."""
    if skills_dir and not skills_dir.is_dir():
        warnings.append(f"skillsDir {skills_dir} is not a folder")
    users, projects = ([base / ".claude/skills", base / ".agents/skills"] for base in (home_folder(), project))
    skills = {}
    for folder in dict.fromkeys(filter(None, (bundled("skills"), *users, *projects, skills_dir))):
        within = project if folder.is_relative_to(project) and folder not in users else None
        for file in sorted(folder.glob("*/[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]")):
            try:
                skill = _read_skill(read_prose(file, within), file.parent)
                skills[skill.name] = skill
            except ToolError as error:
                warnings.append(f"skill {file.relative_to(project) if within else file} is skipped: {error}")
    return skills


def _read_skill(text: str, folder: Path) -> Skill:
    if not (front := _FRONT_MATTER.match(text)):
        raise ToolError("it must begin with name and description between two lines of ---")
    fields = {key.lower(): _value(key, value) for key, value in _FIELD.findall(dedent(front[1]))}
    if not fields.get("description"):
        raise ToolError("add a description to its front matter")
    name = re.sub(r"[^\w-]+", "-", (fields.get("name") or folder.name).lower())
    is_for_user_only = fields.get("disable-model-invocation", "").lower() in ("true", "yes")
    description = shorten(fields["description"], MAX_DESCRIPTION)
    return Skill(name, description, text[front.end() :].strip(), folder.resolve(), is_for_user_only)


def _value(key: str, spelling: str) -> str:
    """People write colons into a description without quoting it, so only what asks for YAML's rules gets them."""
    if spelling.startswith(("'", '"', "|", ">")):
        try:
            spelling = yaml.load(f"{key}: {spelling}", yaml.CBaseLoader)[key]
        except yaml.YAMLError:
            raise ToolError(f"its {key} is not valid YAML; check the quotes") from None
    else:
        spelling = re.sub(r"(?m)(^|\s)# .*", "", spelling)
    return " ".join(str(spelling).split())
