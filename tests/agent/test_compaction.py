import json
from itertools import pairwise

import pytest

from mm_tui.api.replay import replay
from mm_tui.values.errors import ContextOverflow
from tests.support.agents import TY
from tests.support.model import call, calls, say, status
from tests.support.projects import lay

WINDOW = 4096
TOO_LONG = status(400, {"error": {"message": "the request exceeds the available context size"}})


class SmallServer:
    """Counts a token for three bytes, which is less than real models get, and refuses what does not fit."""

    def __init__(self, model, steps):
        self.steps, self.refused = iter(steps), 0
        model.script(*[self.answer] * 500)

    def answer(self, body):
        tokens = len(json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()) // 3
        if tokens > WINDOW:
            self.refused += 1
            return TOO_LONG
        step = next(self.steps, say("Done")) if body.get("tools") else say("Wordy notes. " * 200)
        return step.__class__(step.text, calls=step.calls, prompt_tokens=tokens)


@pytest.mark.parametrize("letter", ["x", "語"])
@pytest.mark.parametrize("configured", [WINDOW, 200_000], ids=["before an overflow", "after an overflow"])
async def test_a_long_turn_fits_4096_tokens(project, model, converse, letter, configured):
    lay(project, {f"{n}": f"{n} {letter * 20}\n" * 20 for n in range(40)})
    pairs = (calls(call("read_file", path=f"{n}"), call("read_file", path=f"{n + 1}")) for n in range(0, 40, 2))
    server, talk = SmallServer(model, pairs), converse(contextWindow=configured, lsp=TY)
    assert (await talk.turn(prompt="Read them all")).text == "Done"

    assert (server.refused == 0) == (configured == WINDOW)
    requests = [body["messages"] for body in model.requests if body.get("tools")]
    for messages in requests:
        asked = [made["id"] for message in messages for made in message.get("tool_calls", ())]
        assert asked == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        assert "Read them all" in messages[1]["content"]
    restarts = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(requests))
    assert 0 < restarts <= talk.notices.count("compacted") <= 20

    await talk.agent.close()
    again = converse(resume="").agent
    assert sum(event.type == "tool_result" for event in replay(again)) == 40
    assert again.history.messages == talk.agent.history.messages


async def test_one_result_that_does_not_fit_is_summarised(project, model, converse):
    lay(project, {"a": "".join(f"line {n}\n" for n in range(2000))})
    SmallServer(model, [call("read_file", path="a")])
    assert (await converse().turn()).text == "Done"


async def test_a_prompt_that_can_never_fit_ends_with_the_reason(model, converse):
    SmallServer(model, [])
    talk = converse(contextWindow=WINDOW)
    await talk.turn()
    with pytest.raises(ContextOverflow):
        await talk.turn(prompt="word " * 10_000)
    assert (len(talk.agent.history.messages), len(model.requests)) == (2, 2)


async def test_instructions_that_nearly_fill_the_context_do_not_make_every_step_compact(model, converse):
    SmallServer(model, [call("search", pattern=f"{n}") for n in range(5)])
    talk = converse(contextWindow=WINDOW, system="Be good. " * 950)
    assert ((await talk.turn()).text, talk.notices) == ("Done", "")


async def test_compacting_on_request(model, converse):
    talk = converse()
    assert await talk.agent.compact() is False
    await talk.turn(call("read_skill", name="debugging"), prompt="Why?")
    model.script(say("The notes"))
    assert await talk.agent.compact("Keep the paths")
    assert model.requests[-1]["messages"][-1]["content"].endswith("Keep the paths")
    await talk.turn()
    summary = model.requests[-1]["messages"][1]["content"]
    assert all(part in summary for part in ("The notes", "debugging", "Why?"))
