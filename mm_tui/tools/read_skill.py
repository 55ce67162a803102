"""Loads a skill: instructions for one kind of task, kept out of the prompt until they are needed."""

from pathlib import Path

from msgspec import Struct

from mm_tui.tools.base import Action, Arguments, Context, Progress, Tool
from mm_tui.values.errors import ToolError
from mm_tui.values.results import ToolKind, ToolResult
from mm_tui.workspace.snapshot import Snapshot


class Skill(Struct, frozen=True):
    name: str
    description: str
    body: str
    folder: Path
    is_for_user_only: bool = False

    @property
    def instructions(self) -> str:
        has_files = any(file.name.upper() != "SKILL.MD" for file in self.folder.iterdir())
        return self.body + (f"\n\n[The files of this skill are in {self.folder}]" if has_files else "")


class SkillArguments(Arguments, frozen=True):
    name: str


class ReadSkill(Tool[SkillArguments]):
    name = "read_skill"
    description = "Load a listed skill's instructions. Not for code or files."
    arguments = SkillArguments
    synonyms = {"skill": "name"}

    def __init__(self, context: Context, skills: dict[str, Skill]) -> None:
        super().__init__(context)
        self._skills = skills

    def kind(self, arguments: SkillArguments) -> ToolKind:
        return "read"

    def title(self, arguments: SkillArguments) -> str:
        return arguments.name

    async def prepare(self, arguments: SkillArguments, snapshot: Snapshot) -> Action:
        if not (skill := self._skills.get(arguments.name.strip().lower())):
            raise ToolError(f"there is no skill {arguments.name}; the skills are {', '.join(self._skills)}")

        async def run(progress: Progress) -> ToolResult:
            return ToolResult(skill.instructions)

        return Action("read", run)
