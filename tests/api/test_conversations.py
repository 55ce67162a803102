import asyncio
import resource
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from mm_tui.agent.store import stored_conversations
from mm_tui.api import revisions
from mm_tui.api.replay import as_markdown, replay
from mm_tui.config.folders import project_state_folder, state_folder
from mm_tui.values.errors import ModelError, UsageError
from tests.support.agents import until
from tests.support.model import call, calls, hang, say, status
from tests.support.programs import MM
from tests.support.projects import agent_file, contents, lay

FORMAT_1 = Path(__file__).with_name("format-1.jsonl")


def texts(request):
    return [message.get("content") or "" for message in request["messages"][1:]]


@pytest.fixture
def stored(project):
    folder = project_state_folder(project) / "conversations"
    folder.mkdir(parents=True)
    return Path(shutil.copy(FORMAT_1, folder / "sample.jsonl"))


async def test_a_resumed_conversation_sends_what_it_would_have_sent(project, model, converse):
    lay(project, {"a": b"\xff 1"})
    talk = converse(permissions="allow")
    await talk.turn(calls(say("Hm\u2028"), call("search"), call("edit_file", path="a", old_text="1", new_text="2")))
    live = [event for event in talk.events if event.type in ("prompt", "tool_call", "tool_result")]
    await talk.agent.close()
    again = converse(resume="")
    assert [event for event in replay(again.agent) if event.type in ("prompt", "tool_call", "tool_result")] == live
    await again.turn()
    assert model.requests[2]["messages"][:-2] == model.requests[1]["messages"]


async def test_format_1_still_opens(stored, project, model, converse):
    lay(project, {"a.txt": "two\n"})
    talk = converse(resume="sample")
    assert (talk.agent.warnings, stored_conversations(project)[0].title) == ([], "Change one to two")
    assert "-one\n+two" in as_markdown(talk.agent)
    talk.answers.append(True)
    await revisions.undo(talk.agent, talk.emit)
    assert contents(project) == {"a.txt": b"one\n"}
    await talk.turn()
    assert texts(model.requests[0])[:-1] == ["[Notes on the conversation so far]\nChanged a.txt.", "Thanks", "Welcome."]


async def test_only_the_user_can_read_it(converse):
    talk = converse()
    await talk.turn()
    assert [path.stat().st_mode & 0o077 for path in (state_folder(), talk.agent.history.store.file)] == [0, 0]


async def test_with_sessions_off_nothing_is_stored(project, converse):
    await converse(sessions={"enabled": False}).turn()
    with pytest.raises(UsageError, match="no stored conversation"):
        converse(resume="")


async def test_a_prompt_that_failed_is_not_the_last_conversation(stored, converse):
    talk = converse()
    with pytest.raises(ModelError):
        await talk.turn(status(400))
    await talk.agent.close()
    assert converse(resume="").agent.history.id == "sample"


async def test_a_half_written_last_line_costs_only_itself(stored, model, converse):
    stored.write_bytes(stored.read_bytes()[:-20])
    talk = converse(resume="")
    assert talk.agent.warnings == ["conversation sample: 1 damaged or half-written line(s) were skipped"]
    await talk.turn(prompt="Next")
    await talk.agent.close()
    await converse(resume="").turn()
    assert texts(model.requests[-1])[-4:] == ["Thanks", "Next", "Done", "Go"]


@pytest.mark.parametrize("number", range(len(FORMAT_1.read_bytes().splitlines())))
async def test_after_damage_to_any_line_every_call_still_has_its_result(stored, model, converse, number):
    lines = stored.read_bytes().splitlines(keepends=True)
    stored.write_bytes(b"".join([*lines[:number], b"\0\xff{\n", *lines[number + 1 :]]))
    talk = converse(resume="")
    assert as_markdown(talk.agent)
    await talk.turn()
    messages = model.requests[0]["messages"]
    asked = [made["id"] for message in messages for made in message.get("tool_calls", ())]
    assert asked == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert {"Thanks", "Welcome."} & set(texts(model.requests[0]))


def test_a_newer_format_is_refused_and_left_alone(stored, converse):
    stored.write_bytes(newer := b'{"format":3}\n{"role":"hologram"}\n')
    with pytest.raises(UsageError, match="has format 3; upgrade mm"):
        converse(resume="")
    assert stored.read_bytes() == newer


async def test_two_agents_cannot_hold_one_conversation(stored, converse):
    first = converse(resume="")
    with pytest.raises(UsageError, match="open in another mm"):
        converse(resume="")
    await first.agent.reset()
    assert converse(resume="sample").agent.history.records


@contextmanager
def disk_that_is_full_at(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


async def test_on_a_full_disk_the_turn_goes_on_and_is_stored_once_there_is_room(model, converse):
    talk = converse()
    await talk.turn(prompt="x" * 300_000)
    with disk_that_is_full_at(talk.agent.history.store.file.stat().st_size + 10):
        assert (await talk.turn(say("Kept"))).text == "Kept"
    assert "the conversation cannot be stored (File too large)" in talk.notices
    await talk.agent.close()
    again = converse(resume="")
    assert (again.agent.warnings, again.agent.history.messages[-1].text) == ([], "Kept")


@pytest.mark.parametrize(
    ("last_step", "told"),
    [
        (hang(say("Half a")), []),
        (call("bash", command="touch began; sleep 1000"), ["", "interrupted: mm ended during this call"]),
    ],
    ids=["in a reply", "in a command"],
)
async def test_after_sigkill_everything_that_had_finished_is_there(project, model, converse, last_step, told):
    model.script(call("write_file", path="a", content="1"), last_step)
    command = [MM, "-config", agent_file(project, model, permissions="allow", lsp={"servers": []}), "-p", "First"]
    mm = await asyncio.create_subprocess_exec(
        *command, cwd=project, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    await until(lambda: (project / "began").exists() if told else len(model.requests) == 2)
    mm.send_signal(signal.SIGKILL)
    await mm.wait()
    await converse(resume="").turn()
    expected = ["First", "", "created a: 1 line(s)", *told, "Go"]
    assert [text[: len(start)] for text, start in zip(texts(model.requests[-1]), expected, strict=True)] == expected


async def test_a_conversation_cut_off_at_any_byte_opens_with_its_whole_lines(stored, converse):
    content, talk = stored.read_bytes(), converse()
    for end in range(0, len(content), 7):
        stored.write_bytes(content[:end])
        await talk.agent.reset("sample")
        prompts = [text for _, text in revisions.prompts(talk.agent)]
        assert ("Change one to two" in prompts) == (b'two"}' in content[:end])
        await talk.agent.reset()
