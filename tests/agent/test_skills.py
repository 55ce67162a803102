import pytest

from mm_tui.agent.skills import find_skills
from tests.support.model import call
from tests.support.projects import lay

CLEAN = "---\nname: ship\ndescription: Release it: tag, café.\n---\n\n1. Tag.\n2. Push.\n"


def found(project, text, name="SKILL.md"):
    warnings = []
    return find_skills(lay(project, {f".agents/skills/ship/{name}": text}), None, warnings).get("ship"), warnings


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        "\n" + CLEAN.replace("\n---", "  \n--- ").rstrip(),
        CLEAN.replace("name: ship", "Name: Ship  # mine\nmetadata:\n  description: other"),
        CLEAN.replace("name: ship\n", ""),
        CLEAN.replace("name", "  name").replace("description", "  description"),
        CLEAN.replace("Release it: tag, café.", '"Release it: tag, café."'),
        CLEAN.replace("Release it: tag, ", ">\n  Release it:\n  tag, "),
        CLEAN.replace("Release it: tag, ", "\n  Release it:\n  tag, "),
    ],
)
def test_every_ordinary_way_of_saving_a_skill_reads_the_same(project, saved):
    skill, warnings = found(project, saved)
    assert (skill.description, skill.body, warnings) == ("Release it: tag, café.", "1. Tag.\n2. Push.", [])


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (CLEAN.encode("cp1252"), "save it as UTF-8"),
        ("# Ship\n", "between two lines of ---"),
        ("---\nname: ship\n---\n", "add a description"),
        ('---\ndescription: "open\n---\n', "check the quotes"),
    ],
)
def test_a_malformed_skill_is_skipped_with_its_cause(project, saved, cause):
    skill, (warning,) = found(project, saved, "skill.md")
    assert skill is None
    assert warning.startswith("skill .agents/skills/ship/skill.md is skipped")
    assert cause in warning


async def test_skills_come_from_every_folder_and_their_files_are_free_to_read(project, home, model, converse):
    lay(home, {".agents/skills/a/SKILL.md": CLEAN.replace("ship", "mine"), ".agents/skills/a/notes": "Notes"})
    lay(project, {".agents/skills/b/SKILL.md": CLEAN.replace("ship", "debugging")})
    lay(project.parent, {"more/c/SKILL.md": CLEAN})
    talk = converse(skillsDir="more")
    assert set(talk.agent.components.skills) == {
        "code-review",
        "debugging",
        "lsp-navigation",
        "refactoring",
        "mine",
        "ship",
    }
    mine, notes = await talk.results(
        call("read_skill", name="mine"), call("read_file", path="~/.agents/skills/a/notes")
    )
    assert (mine.text.endswith(f"are in {home}/.agents/skills/a]"), notes.text) == (True, "Notes")
    assert "debugging: Release it" in model.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize("name", ["AGENTS.md", "agents.md"])
def test_the_projects_instructions_join_the_prompt(project, converse, name):
    lay(project, {name: "\ufeffUse tabs.\r\nBe kind.\r\n"})
    assert converse(system="Own prompt").agent.components.system.endswith("\nUse tabs.\nBe kind.")


@pytest.mark.parametrize("link", ["AGENTS.md", ".agents/skills/ship/SKILL.md"])
@pytest.mark.parametrize("target", ["../private", ".env"])
def test_a_link_to_the_users_files_is_not_followed(project, converse, link, target):
    lay(project, {target: CLEAN, ".agents/skills/ship/other": ""})
    (project / link).symlink_to(project / target)
    agent = converse().agent
    assert "Release" not in agent.components.system
    assert "is skipped: it is a link" in agent.warnings[0]
