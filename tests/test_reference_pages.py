"""The reference pages name all that the code has."""

import re
from typing import get_args

import pytest
from msgspec import inspect, to_builtins

from mm_tui.agent.records import Lost, Record
from mm_tui.cli.arguments import SUBCOMMANDS, main_parser
from mm_tui.config import schema
from mm_tui.config.loading import load
from mm_tui.tools import (
    ask_user,
    bash,
    fetch,
    job,
    other_agent,
    read_skill,
    todo,
)
from mm_tui.tools.files import apply_patch, edit_file, read_file, search, write_file
from mm_tui.values.events import Event
from tests.support.programs import CHECKOUT
from tests.support.projects import lay


def page(name):
    return (CHECKOUT / "docs" / f"{name}.md").read_text()


def rows(text):
    """The other cells of each table row, by each name in its first."""
    table = (
        line.strip("| ").split(" | ") for line in text.replace("| |", "|  |").splitlines() if line.startswith("| `")
    )
    return {name: cells[1:] for cells in table for name in names(cells[0])}


def names(text):
    return re.findall(r"`([^`]+)`", text)


def test_every_key_of_the_agent_file_with_its_default():
    defaults = {}
    for key, value in to_builtins(schema.Config()).items():
        is_section = isinstance(value, dict) and value
        defaults |= {f"{key}.{inner}": item for inner, item in value.items()} if is_section else {key: value}
    keys, entries = map(rows, page("agent-file").split("| An entry of"))
    assert keys.keys() == defaults.keys()
    assert {key: names(keys[key][0]) for key in keys} == {
        key: [str(value).lower() if isinstance(value, bool) else str(value)] if value or value is False else []
        for key, value in defaults.items()
    }
    kinds = {
        "lsp.servers": schema.ServerConfig,
        "hooks": schema.Hook,
        "mcpServers": schema.McpServerConfig,
        "agents": schema.OtherAgent,
    }
    for key, kind in kinds.items():
        assert set(names(entries[key][0])) == set(kind.__struct_encode_fields__)


@pytest.mark.parametrize("name", ["agent-file", "permissions", "extending", "sandbox"])
def test_each_example_loads(project, name):
    for example in re.findall(r"```yaml\n(.*?)```", page(name), re.DOTALL):
        assert load(project, lay(project, {"a.yaml": example, "reviewer.yaml": ""}) / "a.yaml").warnings == ()


def test_every_option_and_command():
    documented = {word for name in names(page("command-line")) for word in name.split()}
    assert set(re.findall(r"(?<![\w-])--[a-z]+", main_parser().format_help())) | set(SUBCOMMANDS) <= documented


@pytest.mark.parametrize(("name", "union"), [("command-line", Event), ("conversations", Record)])
def test_every_event_and_record_with_its_fields(name, union):
    table = rows(page(name))
    for kind in set(get_args(union)) - {Lost}:
        assert tuple(names(table[kind.__struct_config__.tag][0])) == kind.__struct_encode_fields__


@pytest.mark.parametrize(
    "tool",
    [
        bash.Bash,
        job.JobTool,
        apply_patch.ApplyPatch,
        todo.Todo,
        ask_user.AskUser,
        fetch.Fetch,
        read_file.ReadFile,
        write_file.WriteFile,
        edit_file.EditFile,
        search.Search,
        read_skill.ReadSkill,
        other_agent.OtherAgent,
    ],
)
def test_every_field_of_a_tool(tool):
    section = page("tools").split(f"\n## {tool.name}\n")[1].partition("\n## ")[0]
    assert set(rows(section)) == {field.name for field in inspect.type_info(tool.arguments).fields}


def test_every_hook_event():
    assert set(get_args(schema.HookEvent)) <= rows(page("extending")).keys()


def test_every_link_within_the_manual_leads_somewhere():
    for file in (*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", file.read_text()):
            target = file.parent / path if path else file
            assert target.exists(), (file.name, path)
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text()) if anchor else ()
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (file.name, path, anchor)
