import asyncio
import threading

import pytest

from mm_tui.values import events
from mm_tui.values.errors import ModelError
from tests.support.agents import is_alive, until
from tests.support.model import call, calls, cut, gated, hang, say, status
from tests.support.projects import contents, lay


def roles(request):
    return [message["role"] for message in request["messages"][1:]]


async def test_reads_run_side_by_side_and_their_results_keep_the_order_of_the_calls(project, model, converse):
    lay(project, {"a": "first", "b": "second"})
    talk = converse()
    await talk.turn(calls(call("search", pattern="first"), call("read_file", path="b")))
    assert [event.call_id for event in talk.heard(events.CallEnded)] == ["call_1_1", "call_1_0"]
    assert [message["content"] for message in model.requests[1]["messages"][3:]] == [
        "1 match(es):\na:1  first",
        "second",
    ]


async def test_a_read_after_a_write_in_one_reply_sees_it(converse):
    steps = call("write_file", path="a", content="1"), call("bash", command="echo 2 >> a"), call("read_file", path="a")
    assert (await converse(permissions="allow").results(*steps))[2].text == "12"


async def test_a_cancel_while_the_model_speaks_hands_the_prompt_back(model, converse):
    talk = converse()
    turn = asyncio.create_task(talk.turn(hang(say("Let me")), prompt="Oops"))
    await until(lambda: "".join(delta.text for delta in talk.heard(events.TextDelta)) == "Let me")
    talk.agent.cancel()
    ending = await turn
    assert (ending.stop_reason, ending.text, ending.handed_back) == ("cancelled", "Let me", True)
    await until(model.hung_up.is_set)
    await talk.turn(prompt="Again")
    assert model.requests[-1]["messages"][1:] == [{"role": "user", "content": "Again"}]


async def test_a_cancel_in_a_command_ends_it_and_keeps_what_it_printed(project, model, converse):
    talk = converse(permissions="allow")
    slow = call("bash", command="sleep 100 & echo $!; wait")
    turn = asyncio.create_task(talk.turn(calls(slow, call("bash", command="touch never"))))
    await until(lambda: talk.heard(events.CallOutput))
    child = int(talk.heard(events.CallOutput)[0].text)
    talk.agent.cancel()
    ending = await turn
    assert (ending.handed_back, ending.recap.commands, contents(project)) == (False, 1, {})
    await until(lambda: not is_alive(child))
    await talk.turn()
    told = [message["content"] for message in model.requests[-1]["messages"][3:5]]
    assert told == [f"{child}\n[cancelled by the user while it ran]", "cancelled by the user"]


@pytest.mark.parametrize("pause", [0, 1, 3])
async def test_a_cancel_at_any_event_leaves_calls_files_and_history_in_step(project, model, converse, pause):
    script = (
        calls(say("First."), call("read_file", path="a"), call("search", pattern="x")),
        calls(call("edit_file", path="a", old_text="1", new_text="2"), call("write_file", path="b", content="2")),
        call("bash", command="true"),
        say("Done."),
    )
    model.script(*[lambda body: script[roles(body).count("assistant")]] * 400)
    for point in range(100):
        (lay(project, {"a": "1"}) / "b").unlink(missing_ok=True)
        talk, heard = converse(), []

        async def cancel_there(event, talk=talk, heard=heard, point=point):
            heard.append(event)
            if len(heard) == point + 1:
                talk.agent.cancel()
                for _ in range(pause):
                    await asyncio.sleep(0)

        talk.answers.extend([True, True])
        ending = await talk.agent.complete("Go", on_event=cancel_there)

        started = [event.call.id for event in heard if event.type == "tool_call"]
        assert sorted(started) == sorted(event.call_id for event in heard if event.type == "tool_result")
        assert [event for event in heard if event.type == "turn_end"] == [ending] == heard[-1:]
        history = talk.agent.history
        assert contents(project) == ({"a": b"2", "b": b"2"} if history.made else {"a": b"1"})
        assert ending.handed_back == (not history.records)
        assert not any("interrupted" in str(message) for message in history.whole_messages())
        if ending.stop_reason == "end_turn":
            break
    assert point > 20


async def test_a_cancel_during_a_question_changes_nothing(project, converse):
    talk = converse()

    async def walk_away(question):
        talk.agent.cancel()
        await asyncio.Event().wait()

    ending = await talk.turn(call("write_file", path="a", content="1"), answers=[walk_away])
    assert (ending.stop_reason, ending.handed_back, contents(project)) == ("cancelled", True, {})


async def test_max_turns_ends_the_turn_and_the_next_goes_on(model, converse):
    talk = converse(maxTurns=2)
    ending = await talk.turn(call("search", pattern="a"), call("search", pattern="b"))
    assert (ending.stop_reason, len(model.requests)) == ("max_turn_requests", 2)
    assert "maxTurns" in talk.notices
    await talk.turn()
    assert roles(model.requests[-1]) == ["user", "assistant", "tool", "assistant", "tool", "user"]


async def test_a_model_that_fails_at_once_leaves_no_trace_of_the_prompt(converse):
    talk = converse()
    with pytest.raises(ModelError, match="400"):
        await talk.turn(status(400, "bad"))
    assert talk.agent.history.records == []


async def test_a_model_that_fails_after_a_command_does_not_run_it_twice(project, model, converse):
    talk = converse(permissions="allow")
    command = call("bash", command="echo once >> log")
    with pytest.raises(ModelError, match="cut off"):
        await talk.turn(command, status(503, "busy", {"retry-after": "0"}), *[cut(calls(say("And"), command))] * 3)
    await talk.turn()
    assert roles(model.requests[-1]) == ["user", "assistant", "tool", "assistant", "user"]
    assert contents(project) == {"log": b"once\n"}


async def test_what_the_user_says_meanwhile_enters_at_the_next_step(model, converse):
    talk, gate = converse(), threading.Event()
    turn = asyncio.create_task(talk.turn(gated("Hm", gate, call("search"))))
    await until(lambda: talk.heard(events.TextDelta))
    talk.agent.steer("In French")
    gate.set()
    await turn
    assert roles(model.requests[-1]) == ["user", "assistant", "tool", "user"]


@pytest.mark.parametrize(("patterns", "requests"), [("aaaaaaaa", 4), ("abababababab", 7)])
async def test_a_model_that_repeats_its_calls_is_stopped(model, converse, patterns, requests):
    talk = converse()
    ending = await talk.turn(*(call("search", pattern=pattern) for pattern in patterns))
    assert (ending.stop_reason, len(model.requests)) == ("max_turn_requests", requests)
    assert "keeps making the same call" in talk.notices


async def test_the_same_check_between_different_attempts_is_no_repetition(converse):
    ending = await converse().turn(*(call("search", pattern=pattern) for pattern in "axbxcxdxex"))
    assert ending.stop_reason == "end_turn"


async def test_a_model_that_repeats_its_words_is_stopped(converse):
    talk = converse()
    ending = await talk.turn(hang(say("I will now look at the file. " * 400)))
    assert (ending.stop_reason, talk.notices) == ("max_tokens", "stopped: the model keeps repeating the same words")


async def test_a_long_answer_with_similar_lines_is_no_repetition(converse):
    text = "".join(f"Step {n}: look at the file again.\n" for n in range(400)) + "=" * 6000
    assert (await converse().turn(say(text))).text == text


async def test_a_cancel_while_the_connection_is_being_made_is_not_lost(model, converse):
    """The HTTP client cancels its own task there, and must not take the user's cancel for its own."""
    talk = converse()
    model.script(*[hang()] * 60)
    for steps in range(60):
        turn = asyncio.create_task(talk.agent.complete("Go"))
        for _ in range(steps + 1):
            await asyncio.sleep(0)
        talk.agent.cancel()
        assert (await turn).stop_reason == "cancelled"
