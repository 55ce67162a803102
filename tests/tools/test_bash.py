import re

import pytest

from mm_tui.values.events import CallOutput
from tests.support.agents import is_alive, until
from tests.support.model import call


@pytest.fixture
def talk(converse):
    return converse(permissions="allow")


async def test_output_and_exit_code(talk, project):
    result = await talk.result(call("bash", command=r"pwd; cat; printf '\033[31mred\033[0m \377\r\n' >&2; exit 3"))
    assert result.text == f"{project}\nred \ufffd\n[exit code 3]"
    assert (result.status, result.data.exit_code, result.data.output_lines) == ("failed", 3, 2)


async def test_output_is_shown_while_the_command_runs(talk, project):
    async def release(event):
        if isinstance(event, CallOutput):
            (project / event.text.strip()).touch()

    talk.model.script(call("bash", command="echo go; until [ -e go ]; do sleep 0.01; done"))
    await talk.agent.complete("Go", on_event=release)
    assert talk.model.requests[-1]["messages"][-1]["content"] == "go\n[exit code 0]\n[it changed 1 file(s): go]"


async def test_a_time_out_ends_the_whole_group_even_if_it_ignores_sigterm(talk):
    result = await talk.result(call("bash", command="trap '' TERM; sleep 1000 & echo $!; wait", timeout=2))
    child, ending = result.text.split("\n")
    assert ending == "[stopped after 2 s; give a longer timeout]"
    await until(lambda: not is_alive(child))


async def test_a_time_out_ends_what_began_a_process_group_of_its_own(talk):
    child = (await talk.result(call("bash", command="set -m; sleep 1000 & echo $!; wait", timeout=1))).text.split()[0]
    await until(lambda: not is_alive(child))


@pytest.mark.parametrize("job_control", ["+m", "-m"])
async def test_a_command_in_the_background_outlives_the_call_but_not_mm(talk, job_control):
    child = (await talk.result(call("bash", command=f"set {job_control}; sleep 1000 & echo $!"))).text.split()[0]
    assert is_alive(child)
    await talk.agent.close()
    await until(lambda: not is_alive(child))


async def test_long_output_keeps_head_and_tail_and_the_rest_is_free_to_read(talk):
    text = (await talk.result(call("bash", command="seq 3000000"))).text
    assert (text[:4], text.split("\n")[-2], len(text) < 31_000) == ("1\n2\n", "3000000", True)
    file = re.search(r"read_file (\S+) has the first 10,000,000 bytes", text)[1]
    talk.agent.mode = "ask"
    assert (await talk.result(call("read_file", path=file, offset=500_000, limit=1))).text.startswith("500000\n")


async def test_a_null_character_is_an_error(talk):
    assert (await talk.result(call("bash", command="a\0b"))).text.startswith("error: the command cannot be started")
