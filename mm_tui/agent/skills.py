"""Finds skills: folders with a SKILL.md."""

import re
from pathlib import Path

import yaml

from mm_tui.config.folders import bundled
from mm_tui.tools.read_skill import Skill
from mm_tui.values.errors import ToolError
from mm_tui.values.words import shorten
from mm_tui.workspace.text import read_bytes

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^(name|description)[ \t]*:[ \t]*(.*(?:\n(?:[ \t]+.*)?$)*)", re.MULTILINE | re.IGNORECASE)


def read_prose(file: Path) -> str:
    content = read_bytes(file, str(file)) or b""
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", errors="replace"))


def find_skills(project: Path, skills_dir: Path | None, warnings: list[str]) -> dict[str, Skill]:
    """Where two have one name, the project's wins."""
    own = project / ".agents/skills"
    if skills_dir and not skills_dir.is_dir():
        warnings.append(f"skillsDir {skills_dir} is not a folder")
    skills = {}
    for folder in filter(None, (bundled("skills"), Path.home() / ".agents/skills", own, skills_dir)):
        for file in sorted(folder.glob("*/[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]")):
            try:
                if folder == own != Path.home() / ".agents/skills" and not file.resolve().is_relative_to(project):
                    raise ToolError("it is a link that leads out of the project")
                skill = _read_skill(file)
                skills[skill.name] = skill
            except ToolError as error:
                warnings.append(f"skill {file.relative_to(project) if folder == own else file} is skipped: {error}")
    return skills


def _read_skill(file: Path) -> Skill:
    text = read_prose(file)
    if "\0" in text:
        raise ToolError("it is not saved as UTF-8")
    if not (front := _FRONT_MATTER.match(text)):
        raise ToolError("it must begin with name and description between two lines of ---")
    fields = {key.lower(): _value(key, value) for key, value in _FIELD.findall(front[1])}
    if not fields.get("description"):
        raise ToolError("add a description to its front matter")
    name = re.sub(r"[^\w-]+", "-", (fields.get("name") or file.parent.name).lower())
    return Skill(name, shorten(fields["description"], 1024), text[front.end() :].strip(), file.parent.resolve())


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
