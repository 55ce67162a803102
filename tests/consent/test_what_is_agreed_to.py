"""It is plain who has the keys, and what a yes would do."""

import pytest

from mm_tui.api.agent import Agent
from mm_tui.values.events import CallEnded
from tests.support.agents import NO_SERVERS, TY
from tests.support.model import call
from tests.support.programs import run_mm
from tests.support.projects import GREET, agent_file, contents, lay
from tests.support.window import opened


@pytest.mark.parametrize("size", [(80, 24), (120, 40)])
async def test_after_a_slash_command_typing_goes_to_the_prompt(project, size):
    async with opened(lay(project, GREET["python"]), size=size, lsp=TY) as user:
        await user.send("/rename greet hello")
        await user.sees("no new errors")
        await user.press("y")
        await user.idle()
        renamed = contents(project)
        await user.send("/refs hello")
        await user.sees("browse these results", 'hello("Bob")')
        await user.type("summary please")
        assert user.draft == "summary please" and contents(project) == renamed
        await user.press("f2")
        await user.sees("The keys go to the pane.")
        assert "summary please" not in user.screen
        await user.press("escape")
        await user.sees("› summary please")


@pytest.mark.parametrize(("odd", "shown"), [("\xa0", "␣"), ("\u2003", "␣"), ("\r", "\ufffd"), (" \u200b", " \ufffd")])
async def test_an_odd_space_in_a_command_has_a_visible_stand_in(project, model, odd, shown):
    model.script(call("bash", command=f"echo hi{odd}# later; touch M"))
    async with opened(project, model, lsp=NO_SERVERS) as user:
        await user.send("Go")
        await user.sees(f"echo hi{shown}# later; touch M", "press one of the keys above")


def test_line_mode_shows_those_stand_ins_and_each_line_break(project, model):
    model.script(call("bash", command="echo hi\xa0# later\ntouch M"))
    printed = run_mm(project, "--plain", "--config", agent_file(project, model), stdin="Go\nn\n").stdout
    assert "bash: echo hi␣# later ⏎ touch M\n" in printed and "bash: echo hi␣# later\ntouch M\n" in printed


def test_an_agent_file_that_is_no_longer_trusted_is_named_when_the_model_is_missing(project, home):
    lay(home, {".config/mm/agent.yaml": "provider: anthropic\n"})
    run_mm(project, "init", "--provider", "anthropic")
    lay(project, {"agent.yaml": "provider: openai\n"})
    done = run_mm(project, "-p", "hi")
    assert done.returncode == 1 and done.stderr.startswith("[warning: agent.yaml changed since it was trusted")


async def test_the_error_of_a_permission_callback_is_not_lost(project, model, caplog):
    model.script(call("bash", command="touch ran"))
    config = agent_file(project, model, lsp=NO_SERVERS)
    async with Agent(config, cwd=project, on_permission=lambda question: 1 / 0) as agent:
        (result,) = [event.result async for event in agent.stream("Go") if isinstance(event, CallEnded)]
    assert result.text == "denied: the permission callback raised ZeroDivisionError: division by zero"
    assert "Traceback" in caplog.text and not (project / "ran").exists()
