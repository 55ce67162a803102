import asyncio
import json
from dataclasses import dataclass

import pytest

import mm_tui
from mm_tui import Agent, MmError, UsageError
from tests.support.agents import NO_SERVERS, until
from tests.support.model import call, calls, hang, say
from tests.support.projects import agent_file, contents, lay

WRITE = call("write_file", path="a", content="1")


@pytest.fixture
def start(project, model):
    return lambda **options: Agent(config=agent_file(project, model, lsp=NO_SERVERS), cwd=project, **options)


def test_every_public_name_is_there():
    assert all(getattr(mm_tui, name) for name in mm_tui.__all__)
    assert not hasattr(mm_tui, "Struct")


async def test_complete_stream_and_reset(start, model):
    model.script(say("One"), say("Two words", thought="Hm"))
    async with start() as agent:
        answer = await agent.complete("a")
        assert (answer.text, answer.stop_reason) == ("One", "end_turn")
        events = [event async for event in agent.stream("b")]
        assert [event.type for event in events if event.type != "text"] == [
            "prompt",
            "thought",
            "reply_end",
            "turn_end",
        ]
        assert "".join(event.text for event in events if event.type == "text") == events[-1].text == "Two words"
        await agent.reset()
        await agent.complete("c")
    assert [len(body["messages"]) for body in model.requests] == [2, 4, 2]
    with pytest.raises(MmError, match="closed"):
        await agent.complete("d")


async def allow_later(question):
    return question.kind == "edit" and question.change.files[0].after == "1" and question.verdict is not None


@pytest.mark.parametrize(
    ("callback", "files"),
    [(None, {}), (lambda call: True, {"a": b"1"}), (allow_later, {"a": b"1"}), (lambda call: 1 / 0, {})],
)
async def test_the_permission_callback(start, project, model, callback, files):
    model.script(WRITE)
    async with start(on_permission=callback) as agent:
        assert (await agent.complete("Go")).stop_reason == "end_turn"
    assert contents(project) == files


@dataclass
class Point:
    x: int
    y: int


async def test_functions_are_tools(start, model):
    def shift(point: Point, by: int = 1) -> Point:
        """Moves a point."""
        return Point(point.x + by, point.y)

    async def greet(name: str | None) -> str:
        return f"Hello, {name.title()}"

    steps = call("shift", point={"x": 1, "y": 2}), call("greet", name="ada"), call("greet", name=None), call("shift")
    model.script(calls(*steps))
    async with start(tools=[shift, greet]) as agent:
        await agent.complete("Go")
    offered = model.requests[0]["tools"][-2]["function"]
    assert (offered["description"], offered["parameters"]["required"]) == ("Moves a point.", ["point"])
    moved, hello, raised, wrong = (message["content"] for message in model.requests[1]["messages"][3:])
    assert (json.loads(moved), hello) == ({"x": 2, "y": 2}, "Hello, Ada")
    assert raised.startswith("error: greet raised AttributeError")
    assert wrong.startswith("error: missing required field point")


def takes_anything(*words): ...


def takes_a_loop(loop: asyncio.AbstractEventLoop): ...


@pytest.mark.parametrize("function", [lambda: 1, takes_anything, takes_a_loop])
def test_a_function_that_cannot_be_a_tool_is_refused_at_once(start, function):
    with pytest.raises(UsageError):
        start(tools=[function])


def test_a_bad_agent_file_is_an_error(project):
    with pytest.raises(UsageError, match=r"bad\.yaml:1: maxTurns"):
        Agent(config=lay(project, {"bad.yaml": "maxTurns: many"}) / "bad.yaml", cwd=project)


async def test_a_second_turn_while_one_runs_is_refused_and_harms_neither(start, model):
    model.script(hang(say("So far")))
    async with start() as agent:
        said = []
        first = asyncio.create_task(agent.complete("a", on_event=lambda event: asyncio.sleep(0, said.append(event))))
        await until(lambda: said and said[-1].type == "text" and said[-1].text.endswith("far"))
        with pytest.raises(MmError, match="still running"):
            await agent.complete("b")
        agent.cancel()
        assert (await agent.complete("c")).text == "Done"
        assert ((await first).text, (await first).stop_reason) == ("So far", "cancelled")


async def test_an_abandoned_stream_cancels_its_turn(start, model):
    model.script(hang(say("So far")), say("Next"), hang(say("Again")))
    async with start() as agent:
        async for event in agent.stream("a"):
            if event.type == "text":
                break
        assert (await agent.complete("b")).text == "Next"
        kept = agent.stream("c")
        while (await anext(kept)).type != "text":
            pass
    assert [event async for event in kept][-1].stop_reason == "cancelled"


async def test_a_time_limit_around_a_turn_works(start, model):
    model.script(hang())
    async with start() as agent:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(agent.complete("a"), 0.05)
        assert (agent.is_busy, agent.history.records) == (False, [])


async def test_eight_agents_side_by_side_lose_no_edit(start, project, model):
    lay(project, {"list": "".join(f"todo {n}\n" for n in range(8))})

    def step(body):
        number, last = body["messages"][1]["content"], body["messages"][-1]["content"]
        edit = call("edit_file", path="list", old_text=f"todo {number}", new_text=f"done {number}")
        return say(number) if last.startswith("edited") else edit

    async def work(number):
        async with start(on_permission=lambda call: True) as agent:
            return (await agent.complete(str(number))).text

    model.script(*[step] * 100)
    assert await asyncio.gather(*map(work, range(8))) == list("01234567")
    assert (project / "list").read_text() == "".join(f"done {n}\n" for n in range(8))
