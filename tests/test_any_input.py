"""Whatever a model, a disk or a user hands to mm's own parsers is read or refused, and never breaks them.

MM_FUZZ_RUNS=20000 makes it the long test.
"""

import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mm_tui.agent import shell
from mm_tui.agent.changing import Frontend
from mm_tui.agent.skills import find_skills
from mm_tui.api.agent import Agent
from mm_tui.api.prompts import user_message
from mm_tui.api.replay import as_markdown
from mm_tui.config.folders import project_state_folder
from mm_tui.values.errors import UsageError
from mm_tui.values.events import ignore
from mm_tui.values.messages import ToolCall
from mm_tui.window.code.markdown import Markdown
from tests.support.agents import NO_SERVERS, TY
from tests.support.projects import agent_file, lay

fuzzed = settings(
    max_examples=int(os.environ.get("MM_FUZZ_RUNS", "150")), suppress_health_check=[HealthCheck.function_scoped_fixture]
)
ODD = [
    *"\0\n\r\t\\'\"`*?[]{}()~$!#|&;<>:@-./ ",
    "\ud800",
    "\udcff",
    "\ufeff",
    "é",
    "a",
    "a.py",
    "1",
    "9" * 30,
    "x" * 300,
]


def text_of(*pieces):
    return st.lists(st.sampled_from([*ODD, *pieces]), max_size=12).map("".join)


VALUES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), text_of("rename", "diagnostics", "~nobody")),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(text_of(), inner, max_size=2),
    max_leaves=3,
)


@pytest.fixture
async def agent(project, model):
    lay(project, {"a": "a\n"})
    async with Agent(agent_file(project, model, lsp=TY, permissions="readonly"), cwd=project) as agent:
        yield agent


@fuzzed
@given(st.data())
async def test_any_call(agent, data):
    tool = agent.components.tools[data.draw(st.sampled_from(sorted(agent.components.tools)))]
    schema = tool.parameters()
    fields = {name: data.draw(text_of("symbols")) for name in schema.get("required", ())}
    fields |= data.draw(st.dictionaries(st.sampled_from(sorted(schema["properties"])), VALUES, max_size=3))
    call = ToolCall("1", tool.name, json.dumps(fields))
    if tool.name in ("bash", "lsp"):  # these are only read, since running them would start a program
        job = agent.components.runner.read(call)
        assert job.result or job.arguments
    else:
        results = []
        await agent.components.runner.run([call], Frontend(ignore, None), lambda _, result: results.append(result))
        assert "mm could not carry this out" not in results[0].text


@fuzzed
@given(text_of("sudo ", "sh -c ", "eval ", "<<EOF\n", "EOF", "git push", "$(", "2>&1"))
def test_any_shell_command(command):
    script = shell.parse(command)
    assert not (script.is_plain and set(command) & set("$`"))


@fuzzed
@given(text_of("---\n", "name: ", "description: ", "\n  ", "!!python/name:os.system "))
def test_any_skill(project, front):
    lay(project, {".agents/skills/s/SKILL.md": f"---\ndescription: {front}\n---\nBody".encode(errors="surrogatepass")})
    warnings = []
    assert len(find_skills(project, None, warnings)) + len(warnings) == len(find_skills(project / "none", None, [])) + 1


@fuzzed
@given(text_of(" @", '@"', ".png"))
async def test_any_prompt(agent, text):
    user_message(text, (), agent.components.context).text.encode()


@fuzzed
@given(
    text_of("> " * 30, "- " * 30, "|a|b|\n|-|-|\n", "```", "1. ", "![", "&#0;", "&#xd800;", "\n\n"), st.integers(1, 50)
)
def test_any_markdown(text, width):
    assert all(row.text.replace("\ufeff", "").isprintable() for row in Markdown(text).rows(width))


RECORDS = Path(__file__).with_name("api").joinpath("format-1.jsonl").read_text().splitlines()


@fuzzed
@given(st.data())
async def test_any_damage_to_a_stored_conversation(project, model, data):
    lines = data.draw(st.lists(st.sampled_from(RECORDS), max_size=12))
    for place in data.draw(st.sets(st.integers(0, len(lines) - 1), max_size=2)) if lines else ():
        record = json.loads(lines[place])
        lines[place] = json.dumps(record | {data.draw(st.sampled_from(sorted(record))): data.draw(VALUES)})
    lay(project_state_folder(project), {"conversations/c.jsonl": "\n".join([RECORDS[0], *lines])})
    try:
        async with Agent(agent_file(project, model, lsp=NO_SERVERS), cwd=project, resume="c") as agent:
            as_markdown(agent)
            messages = agent.history.whole_messages()
    except UsageError:
        return
    calls = [made.id for message in messages for made in getattr(message, "calls", ())]
    assert calls == [message.call_id for message in messages if hasattr(message, "call_id")]
